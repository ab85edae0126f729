"""Plots of the filter, the gene choice and the clusters."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from .._obs.groups import read_groups
from .._results.old import stored
from .._utils.docs import shared_parameters
from ._cells import color_by_group, embedding
from ._common import COLORS, GREY, axes, finish

__all__ = ["coexpression_clusters", "random_matrix_genes", "recipe_landscent"]


@shared_parameters
def recipe_landscent(
    adata: AnnData, *, key: str = "recipe_landscent", ax: Axes | None = None, show: bool | None = None
) -> Axes:
    """Draw the cells that :func:`scpotency.pp.recipe_landscent` kept and removed, with its limits.

    Parameters
    ----------
    adata
        The filtered cells.
    {key}
    {ax}
    {show}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.pp.recipe_landscent(adata, max_mito=0.3)
    >>> ax = scp.pl.recipe_landscent(adata, show=False)
    """
    cells, params = get.recipe_landscent(adata, key=key), adata.uns[key]["params"]
    drawn = axes(ax, figsize=(5.5, 3.5))
    kept = cells["kept"].to_numpy()
    points = np.column_stack([cells["n_genes"], 100 * cells["mito_fraction"]])
    names = [f"Removed ({(~kept).sum():,})", f"Kept ({kept.sum():,})"]
    color_by_group(drawn, points, kept.astype(int), names, [GREY, COLORS[0]])
    drawn.axvline(params["min_genes"], color="black", linestyle="--", linewidth=0.8)
    drawn.axhline(100 * params["max_mito"], color="black", linestyle="--", linewidth=0.8)
    drawn.set(xlabel="Genes detected", ylabel="Mitochondrial reads (%)")
    return finish(drawn, show=show, ax=ax)


@shared_parameters
def random_matrix_genes(
    adata: AnnData, *, key: str = "random_matrix_genes", ax: Axes | None = None, show: bool | None = None
) -> Axes:
    """Draw the eigenvalues of the expression against the bound for noise.

    Parameters
    ----------
    adata
        Cells after :func:`scpotency.pp.random_matrix_genes`.
    {key}
    {ax}
    {show}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.pp.random_matrix_genes(adata)
    >>> ax = scp.pl.random_matrix_genes(adata, show=False)
    """
    table, result = get.random_matrix_genes(adata, key=key, table="components"), adata.uns[key]
    table = table[table["eigenvalue"] > 1e-3 * result["edge"]]
    drawn = axes(ax)
    for significant, name, color in ((True, "Significant", COLORS[1]), (False, "Noise", GREY)):
        part = table[table["significant"] == significant]
        drawn.scatter(part["component"], part["eigenvalue"], s=12, color=color, linewidths=0, label=name)
    drawn.axhline(result["edge"], color="black", linestyle="--", linewidth=0.8, label="Marchenko–Pastur edge")
    if len(table):
        drawn.set(xscale="log", yscale="log")
    title = f"{len(result['genes']):,} genes; significant components: {result['n_significant']}"
    drawn.set(xlabel="Component", ylabel="Eigenvalue", title=title)
    drawn.legend(frameon=False)
    return finish(drawn, show=show, ax=ax)


@shared_parameters
def coexpression_clusters(
    adata: AnnData,
    *,
    key: str = "coexpression_cluster",
    basis: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the clusters on their embedding, or for PAM the silhouette width of each number of clusters.

    Parameters
    ----------
    adata
        Cells after :func:`scpotency.tl.coexpression_clusters`.
    {key}
    basis
        Draw the clusters on this embedding, whichever method found them.
    {ax}
    {show}

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.coexpression_clusters(adata)
    >>> ax = scp.pl.coexpression_clusters(adata, show=False)
    >>> ax = scp.pl.coexpression_clusters(adata, basis="tsne", show=False)
    """
    basis = basis or stored(adata, key, made_by="tl.coexpression_clusters")["params"].get("basis")
    if basis is not None:
        return finish(embedding(adata, basis, read_groups(adata, key, argument="key"), key, ax), show=show, ax=ax)
    fits = get.coexpression_clusters(adata, key=key, table="fits")
    chosen = fits[fits["chosen"]]
    drawn = axes(ax)
    drawn.plot(fits["n_clusters"], fits["silhouette"], "o-", color=COLORS[0], markersize=4)
    drawn.scatter(chosen["n_clusters"], chosen["silhouette"], s=130, c="none", edgecolors=COLORS[1], label="Chosen")
    drawn.set(xlabel="Number of clusters", ylabel="Mean silhouette width", xticks=fits["n_clusters"])
    drawn.margins(0.08)
    drawn.legend(frameon=False)
    return finish(drawn, show=show, ax=ax)
