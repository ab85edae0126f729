"""Plots of landmarks: their cells and their genes."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from .. import get
from .._obs import cross_sums, read_groups
from .._results import obs_column, params_if_kept
from .._utils import check_counts
from ._common import COLORS, as_text, axes, figure_size, finish, say_nothing_found
from ._labels import gene_labels, label_groups, score_name, width_for

_INK = "#3B4450"


def landmarks(
    adata: AnnData,
    *,
    groupby: str | None = None,
    key: str = "landmark",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Count the cells in each potency state and cluster, with the landmarks framed.

    Parameters
    ----------
    {after_tool}
    groupby
        Instead, count each landmark's cells by this column of `adata.obs`, such as a time point or cell type.
    {key}
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.scent(adata)
    >>> ax = scp.pl.landmarks(adata, show=False)
    >>> ax = scp.pl.landmarks(adata, groupby="label", show=False)
    """
    if groupby is None:
        pairs = get.landmarks(adata, key=key, table="pairs")
        rows, columns = list(pairs["state"].unique()), list(pairs["cluster"].unique())
        counts, framed = (pairs[name].to_numpy().reshape(len(rows), -1) for name in ("n_cells", "is_landmark"))
        labels = {"xlabel": "Cluster", "ylabel": "Potency state", "title": "Cells, with landmarks framed"}
    else:
        params_if_kept(adata, key, "landmarks")
        if obs_column(adata, key, argument="key").isna().all():
            return finish(say_nothing_found(axes(ax), "No landmarks"), show=show, ax=ax)
        landmark, group = read_groups(adata, key, argument="key"), read_groups(adata, groupby)
        rows, columns = landmark.names, group.names
        counts, framed = cross_sums(landmark, group), np.zeros((0, 0), dtype=bool)
        labels = {"xlabel": as_text(score_name(groupby)), "ylabel": "Landmark", "title": "Cells"}

    drawn = axes(ax, figsize=figure_size(width=1 + 0.5 * len(columns), height=1.3 + 0.36 * len(rows)))
    drawn.imshow(counts, cmap="Blues", vmin=0, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        color = "white" if count > 0.55 * counts.max() else _INK
        drawn.text(column, row, f"{count:,}", ha="center", va="center", color=color, fontsize="small")
    for row, column in np.argwhere(framed):
        drawn.add_patch(Rectangle((column - 0.46, row - 0.44), 0.92, 0.88, fill=False, color=COLORS[1], linewidth=2))
    drawn.set(**labels)
    _label_cells(drawn, [as_text(row) for row in rows], columns)
    return finish(drawn, show=show, ax=ax)


def landmark_heatmap(
    adata: AnnData,
    *,
    n_genes: int = 5,
    gene_symbols: str | None = None,
    key: str = "landmark_graph",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the mean expression of the genes that most set each landmark apart.

    Parameters
    ----------
    adata
        Cells after :func:`scpotency.tl.landmark_graph`.
    n_genes
        Number of genes for each landmark. They are those that peak in it, and lie farthest above the landmarks' mean.
    gene_symbols
        Column of `adata.var` to name the genes by.
    {key}
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.scent(adata)
    >>> ax = scp.pl.landmark_heatmap(adata, show=False)
    """
    check_counts(n_genes=n_genes)
    centroids = get.landmark_graph(adata, key=key, table="centroids")
    if centroids.empty:
        return finish(say_nothing_found(axes(ax), "No landmarks"), show=show, ax=ax)
    values, several = centroids.to_numpy(), centroids.shape[1] > 1
    if several:
        values = values - values.mean(axis=1, keepdims=True)
    peaks = pd.DataFrame({"landmark": values.argmax(axis=1), "height": -values.max(axis=1)})
    shown = peaks.sort_values(["landmark", "height"]).groupby("landmark").head(n_genes).index
    names = gene_labels(adata, centroids.index[shown], gene_symbols)

    drawn = axes(ax, figsize=figure_size(width=width_for(values.shape[1]), height=1.5 + 0.16 * len(shown)))
    limit = np.abs(values[shown]).max() or 1
    colors = {"cmap": "RdBu_r", "vmin": -limit} if several else {"cmap": "Reds", "vmin": 0}
    image = drawn.imshow(values[shown], aspect="auto", vmax=limit, **colors)
    label = "log$_2$ expression, centred" if several else "log$_2$ expression"
    drawn.figure.colorbar(image, ax=drawn, label=label, shrink=0.6, pad=0.04)
    drawn.set_xlabel("Landmark, by falling potency")
    _label_cells(drawn, names, list(centroids.columns))
    for tick in drawn.get_yticklabels():
        tick.set(fontsize="small", fontstyle="italic")
    return finish(drawn, show=show, ax=ax)


def _label_cells(ax: Axes, rows: list[str], columns: list[str]) -> None:
    label_groups(ax, columns, margin=0.5)
    ax.set_yticks(range(len(rows)), rows)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)
