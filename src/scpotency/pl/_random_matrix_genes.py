"""The plot of SCENT's choice of genes."""

from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from .._results import stored
from ._common import COLORS, GREY, axes, finish


def random_matrix_genes(
    adata: AnnData, *, key: str = "random_matrix_genes", ax: Axes | None = None, show: bool | None = None
) -> Axes:
    """Draw the eigenvalues of the expression against the bound for noise.

    Parameters
    ----------
    adata
        Cells after :func:`scpotency.pp.random_matrix_genes`.
    {key}
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.pp.random_matrix_genes(adata)
    >>> ax = scp.pl.random_matrix_genes(adata, show=False)
    """
    result = stored(adata, key, "random_matrix_genes")
    table = get.random_matrix_genes(adata, key=key, table="components")
    table = table[table["eigenvalue"] > 1e-3 * result["edge"]]
    drawn = axes(ax)
    for significant, name, color in ((True, "Significant", COLORS[1]), (False, "Noise", GREY)):
        part = table[table["significant"] == significant]
        drawn.scatter(
            part["component"], part["eigenvalue"], s=12, color=color, linewidths=0, label=name, rasterized=True
        )
    drawn.axhline(result["edge"], color="black", linestyle="--", linewidth=0.8, label="Marchenko–Pastur edge")
    if len(table):
        drawn.set(xscale="log", yscale="log")
    title = f"Significant components: {result['n_significant']}\nGenes chosen: {len(result['genes']):,}"
    drawn.set(xlabel="Component", ylabel="Eigenvalue")
    drawn.set_title(title, fontsize="small")
    drawn.legend(frameon=False, fontsize="small", handlelength=1.2, loc="lower left")
    return finish(drawn, show=show, ax=ax)
