"""Plots of the modules and markers that Entropy Sorting found."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from .._results.old import stored
from .._utils.checks import check_counts
from .._utils.docs import shared_parameters
from ._common import GREY, axes, finish, group_colors
from ._gene_names import gene_labels
from ._labels import label_groups, width_for

__all__ = ["combinatorial_markers", "gene_modules", "rank_genes_entropy_sort"]


@shared_parameters
def gene_modules(adata: AnnData, *, key: str = "gene_module", ax: Axes | None = None, show: bool | None = None) -> Axes:
    """Plot the genes' UMAP from :func:`~scpotency.tl.gene_modules`, coloured by module.

    Parameters
    ----------
    adata
        The object with modules.
    {key}
    {ax}
    {show}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.tl.gene_modules(adata, mask_var="structured")  # doctest: +SKIP
    >>> ax = scp.pl.gene_modules(adata)  # doctest: +SKIP
    """
    table, drawn = get.gene_modules(adata, key=key), axes(ax, figsize=(5.2, 3.8))
    parts = [(name, part) for name, part in table.groupby("module", observed=True)]
    colors = [*group_colors(len(parts)), GREY]
    for (name, part), color in zip([*parts, ("None", table[table["module"].isna()])], colors, strict=True):
        if len(part):
            drawn.scatter(
                part["umap1"], part["umap2"], s=8, lw=0, color=color, label=f"{name} ({len(part):,})", rasterized=True
            )
    drawn.set(xlabel="UMAP 1", ylabel="UMAP 2", xticks=[], yticks=[])
    placing: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "ncols": 1 + len(parts) // 15}
    drawn.legend(title="Module (genes)", frameon=False, markerscale=2, handletextpad=0.2, fontsize="small", **placing)
    return finish(drawn, show=show, ax=ax)


@shared_parameters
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
    adata
        The object with markers.
    n_genes
        How many genes for each group.
    gene_symbols
        The column of `var` with names to show.
    {key}
    {ax}
    {show}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.tl.rank_genes_entropy_sort(adata, groupby="type")
    >>> ax = scp.pl.rank_genes_entropy_sort(adata)
    """
    check_counts(n_genes=n_genes)
    table = get.rank_genes_entropy_sort(adata, key=key)
    genes, groups = table.groupby("group", sort=False).head(n_genes)["gene"].unique(), table["group"].unique()
    table = table[table["gene"].isin(genes)].drop_duplicates(["gene", "group"])
    scores = table.pivot(index="gene", columns="group", values="ess").loc[genes, groups]
    scores.index = gene_labels(adata, genes, gene_symbols)
    limit = np.nanmax(np.abs(scores.to_numpy())) or 1
    drawn = _genes_by_groups(ax, scores, "Entropy sort score", cmap="RdBu_r", vmin=-limit, vmax=limit)
    return finish(drawn, show=show, ax=ax)


@shared_parameters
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
    adata
        The object with markers.
    gene_symbols
        The column of `var` with names to show.
    {key}
    {ax}
    {show}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.entropy_sorting_synthetic()
    >>> scp.tl.combinatorial_markers(adata, groupby="type", n_markers=5)
    >>> ax = scp.pl.combinatorial_markers(adata)
    """
    entry = stored(adata, key, made_by="tl.combinatorial_markers")
    table, groups = entry["table"], list(entry["groups"])
    genes, means, members = (table[name].to_numpy().reshape(-1, len(groups)) for name in ("gene", "mean", "in_union"))
    order = np.argsort(means.argmax(axis=1), kind="stable")
    label = "Share of cells on" if entry["params"]["flavor"] == "binary" else "Mean scaled value"
    drawn = _genes_by_groups(
        ax,
        pd.DataFrame(means[order], gene_labels(adata, genes[order, 0], gene_symbols), groups),
        label,
        cmap="Blues",
        vmin=0,
        vmax=1,
    )
    rows, columns = np.nonzero(members[order])
    drawn.scatter(columns, rows, s=18, color="white", edgecolors="black", lw=0.8)
    drawn.set_title("Dots: the groups that a gene marks", fontsize="small")
    return finish(drawn, show=show, ax=ax)


def _genes_by_groups(ax: Axes | None, values: pd.DataFrame, label: str, **colors: Any) -> Axes:
    names_height = 0.06 * max(len(str(name)) for name in values.columns)
    ax = axes(ax, figsize=(width_for(values.shape[1]) + 0.6, min(40, max(2.8, 1 + 0.2 * len(values) + names_height))))
    image = ax.imshow(values.to_numpy(float), aspect="auto", interpolation="nearest", **colors)
    ax.figure.colorbar(image, ax=ax, label=label, shrink=min(1, 14 / len(values)))
    ax.set_yticks(range(len(values)), values.index, fontsize="small")
    label_groups(ax, values.columns)
    ax.set_xlim(-0.5, values.shape[1] - 0.5)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    return ax
