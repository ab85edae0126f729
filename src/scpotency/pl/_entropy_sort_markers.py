"""Plots of the markers that Entropy Sorting found."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from .._results import StaleResultError, stored
from .._utils import check_counts
from ._common import axes, figure_size, finish
from ._labels import gene_labels, label_groups, width_for


def rank_genes_entropy_sort(
    adata: AnnData,
    *,
    n_genes: int = 3,
    gene_symbols: str | None = None,
    key: str = "rank_genes_entropy_sort",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the scores of each group's best genes from :func:`~scpotency.tl.rank_genes_entropy_sort`, in all groups.

    Parameters
    ----------
    {holder}
    n_genes
        How many genes for each group, of those with a positive score.
    {gene_labels}
    {key}
    {ax_show_and_returns}

    {examples_on_synthetic}
    >>> scp.tl.rank_genes_entropy_sort(adata, groupby="type")
    >>> ax = scp.pl.rank_genes_entropy_sort(adata)
    """
    check_counts(n_genes=n_genes)
    table = get.rank_genes_entropy_sort(adata, key=key)
    genes = table[table["ess"] > 0].groupby("group", sort=False).head(n_genes)["gene"].unique()
    if not len(genes):
        raise ValueError(f"No gene of {key!r} marks a group. Rank again with larger groups, or a lower min_cells.")
    groups = table["group"].unique()
    table = table[table["gene"].isin(genes)].drop_duplicates(["gene", "group"])
    scores = table.pivot(index="gene", columns="group", values="ess").loc[genes, groups]
    scores.index = gene_labels(adata, genes, gene_symbols)
    limit = np.nanmax(np.abs(scores.to_numpy()))
    drawn = _genes_by_groups(ax, scores, "Entropy sort score", cmap="RdBu_r", vmin=-limit, vmax=limit)
    return finish(drawn, show=show, ax=ax)


def combinatorial_markers(
    adata: AnnData,
    *,
    gene_symbols: str | None = None,
    key: str = "combinatorial_markers",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the markers from :func:`~scpotency.tl.combinatorial_markers` in each group, with dots on their unions.

    Parameters
    ----------
    {holder}
    {gene_labels}
    {key}
    {ax_show_and_returns}

    {examples_on_synthetic}
    >>> scp.tl.combinatorial_markers(adata, groupby="type", n_markers=5)
    >>> ax = scp.pl.combinatorial_markers(adata)
    """
    record = stored(adata, key, "combinatorial_markers")
    table, groups = record["table"], list(record["groups"])
    remaining = get.combinatorial_markers(adata, key=key)["gene"]
    if remaining.empty:
        raise StaleResultError(f"All markers of {key!r} have been removed. Run scp.tl.combinatorial_markers again.")
    if len(remaining) * len(groups) < len(table):
        table = table[table["gene"].isin(remaining)]
    genes, means, members = (table[name].to_numpy().reshape(-1, len(groups)) for name in ("gene", "mean", "in_union"))
    order = np.argsort(means.argmax(axis=1), kind="stable")
    values = pd.DataFrame(means[order], gene_labels(adata, genes[order, 0], gene_symbols), groups)
    label = "Share of cells on" if record["params"]["flavor"] == "binary" else "Mean scaled value"
    drawn = _genes_by_groups(ax, values, label, cmap="Blues", vmin=0, vmax=1)
    rows, columns = np.nonzero(members[order])
    drawn.scatter(columns, rows, s=18, color="white", edgecolors="black", lw=0.8)
    drawn.set_title("Dots: the groups that a gene marks", fontsize="small")
    return finish(drawn, show=show, ax=ax)


def _genes_by_groups(ax: Axes | None, values: pd.DataFrame, label: str, **colors: Any) -> Axes:
    height = np.clip(1.5 + 0.17 * len(values), 2.8, 40)
    ax = axes(ax, figsize=figure_size(width=width_for(values.shape[1]) + 0.6, height=height))
    image = ax.imshow(values.to_numpy(float), aspect="auto", interpolation="nearest", **colors)
    ax.figure.colorbar(image, ax=ax, label=label, shrink=min(1, 14 / len(values)))
    ax.set_yticks(range(len(values)), values.index, fontsize="small", fontstyle="italic")
    label_groups(ax, values.columns, margin=0.5)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    return ax
