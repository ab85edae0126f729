"""Plots of landmarks: their cells, their genes and their lineage."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Rectangle

from .. import get
from .._obs import cross_sums, read_groups, state_colors
from .._results import obs_column, params_if_kept, stored
from .._utils import check_counts
from ..get._landmarks import pairs_behind
from ._cells import legend_beside
from ._common import COLORS, as_text, axes, finish, say_nothing_found
from ._labels import gene_labels, label_groups, score_name, width_for

_INK = "#3B4450"
# Where a node's label can go, and how it is then aligned.
_SIDES = (
    (1j, "center", "bottom"),
    (-1j, "center", "top"),
    (0.7 + 0.7j, "left", "bottom"),
    (-0.7 - 0.7j, "right", "top"),
    (-0.7 + 0.7j, "right", "bottom"),
    (0.7 - 0.7j, "left", "top"),
)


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
        labels = {"xlabel": as_text(groupby), "ylabel": "Landmark", "title": "Cells"}

    drawn = axes(ax, figsize=(max(3.5, 1.4 + 0.65 * len(columns)), 1.6 + 0.42 * len(rows)))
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
        Genes for each landmark: of those that peak in it, the ones farthest above the landmarks' mean.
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

    drawn = axes(ax, figsize=(width_for(values.shape[1]) + 0.8, 1.5 + 0.17 * len(shown)))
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


def landmark_graph(
    adata: AnnData,
    *,
    groupby: str | None = None,
    key: str = "landmark_graph",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the lineage of the landmarks, with mean potency as height.

    A node's area follows its cells, and an arrow's width its partial correlation.

    Parameters
    ----------
    {after_tool}
    groupby
        Add to each node its commonest label in this column of `adata.obs`.
    {key}
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.scent(adata)
    >>> ax = scp.pl.landmark_graph(adata, groupby="label", show=False)
    """
    result = stored(adata, key, "landmark_graph")
    params = result["params"]
    nodes = get.landmark_graph(adata, key=key, table="nodes").set_index("landmark")
    if nodes.empty:
        return finish(say_nothing_found(axes(ax), "No landmarks"), show=show, ax=ax)
    edges = get.landmark_graph(adata, key=key)
    nodes["x"] = _sideways(nodes, get.landmark_graph(adata, key=key, table="pairs"))
    nodes["area"] = 60 + 440 * nodes["n_cells"] / nodes["n_cells"].max()
    notes = {} if groupby is None else _commonest(adata, params["landmarks"], groupby)

    drawn = axes(ax, figsize=(max(5.5, 2.2 + 0.6 * len(nodes)), 4.4))
    colors = [COLORS[0]] * len(nodes)
    if "state" in nodes:
        states = list(pairs_behind(adata, result)["state"].unique())
        palette = dict(zip(states, state_colors(len(states)), strict=True))
        colors = [palette.get(state, _INK) for state in nodes["state"]]
        handles = [Line2D([], [], marker="o", linestyle="", color=color) for color in palette.values()]
        legend_beside(drawn, handles, states, "State")
    drawn.scatter(nodes["x"], nodes["mean_score"], s=nodes["area"], c=colors, edgecolors="white", zorder=3)
    for source, target, strength in edges[["source", "target", "partial_correlation"]].itertuples(index=False):
        ends = nodes.loc[[source, target]]
        gaps = np.sqrt(ends["area"].to_numpy()) / 2 + 1.5
        arrow = FancyArrowPatch(
            *ends[["x", "mean_score"]].to_numpy(),
            arrowstyle="-|>",
            connectionstyle="arc3,rad=0.12",
            mutation_scale=11,
            shrinkA=gaps[0],
            shrinkB=gaps[1],
            linewidth=0.4 + 3 * abs(strength),
            color="#6B7480",
        )
        drawn.add_artist(arrow)  # As a patch, its bow would stretch the axis.
    low, high = nodes["mean_score"].min(), nodes["mean_score"].max()
    span = high - low or 0.1 * abs(high) or 1
    places = nodes["x"] / len(nodes) + 0.6j * nodes["mean_score"] / span
    for name, node in nodes.iterrows():
        joined = [*edges["target"][edges["source"] == name], *edges["source"][edges["target"] == name]]
        direction, across, up = _freest_side((places[joined] - places[name]).to_numpy())
        offset = direction * (np.sqrt(node["area"]) / 2 + 3)
        drawn.annotate(
            as_text(f"{name}\n{notes[name]}" if name in notes else name),
            (node["x"], node["mean_score"]),
            xytext=(offset.real, offset.imag),
            textcoords="offset points",
            ha=across,
            va=up,
            fontsize="small",
            bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5},
        )
    margin = span * (0.25 if notes else 0.15)
    drawn.set_ylim(low - margin, high + margin)
    drawn.set(
        xticks=[],
        xlim=(-0.4 - 0.14 * len(nodes), 1.14 * len(nodes) - 0.6),
        ylabel=as_text(f"{score_name(params['score'])} (mean)"),
    )
    drawn.spines["bottom"].set_visible(False)
    return finish(drawn, show=show, ax=ax)


def _sideways(nodes: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
    """Give each node a column of its own, joined nodes side by side: their order in the graph's Fiedler vector."""
    if len(nodes) < 3:
        return np.arange(len(nodes))
    weights = np.zeros((len(nodes), len(nodes)))
    source, target = (nodes.index.get_indexer(pd.Index(pairs[end])) for end in ("source", "target"))
    weights[source, target] = pairs["partial_correlation"].abs().where(pairs["is_edge"], 1e-3)
    weights += weights.T
    order = np.linalg.eigh(np.diag(weights.sum(axis=1)) - weights)[1][:, 1]
    return np.argsort(np.argsort(order if order[0] < 0 else -order))


def _freest_side(arrows: np.ndarray) -> tuple[complex, str, str]:
    """Return the side of a node that is farthest from its arrows, which are complex numbers."""
    return max(_SIDES, key=lambda side: np.abs(np.angle(arrows / side[0])).min(initial=np.pi))


def _commonest(adata: AnnData, landmarks: str, groupby: str) -> dict[object, str]:
    landmark, group = read_groups(adata, landmarks, argument="landmarks"), read_groups(adata, groupby)
    counts = cross_sums(landmark, group)
    shares = counts.max(axis=1) / landmark.sizes
    commonest = zip(landmark.names, counts.argmax(axis=1), shares, strict=True)
    return {name: f"{group.names[code]}\n{share:.0%}" for name, code, share in commonest}


def _label_cells(ax: Axes, rows: list[str], columns: list[str]) -> None:
    label_groups(ax, columns, margin=0.5)
    ax.set_yticks(range(len(rows)), rows)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)
