"""The plot of gene modules."""

from typing import Any

from anndata import AnnData
from matplotlib.axes import Axes

from .. import get
from ._common import GREY, axes, finish
from ._palette import group_colors


def gene_modules(adata: AnnData, *, key: str = "gene_module", ax: Axes | None = None, show: bool | None = None) -> Axes:
    """Plot the genes' UMAP from :func:`~scpotency.tl.gene_modules`, coloured by module.

    {parameters_holder_and_key}
    {ax_show_and_returns}

    {examples_on_synthetic}
    >>> scp.tl.gene_modules(adata, mask_var="structured")  # doctest: +SKIP
    >>> ax = scp.pl.gene_modules(adata)  # doctest: +SKIP
    """
    table = get.gene_modules(adata, key=key)
    drawn = axes(ax)
    parts = list(table.groupby("module", observed=True))
    unassigned = "None", table[table["module"].isna()]
    for (name, part), color in zip([*parts, unassigned], [*group_colors(len(parts)), GREY], strict=True):
        if len(part):
            label = f"{name} ({len(part):,})"
            drawn.scatter(part["umap1"], part["umap2"], s=8, lw=0, color=color, label=label, rasterized=True)
    drawn.set(xlabel="UMAP 1", ylabel="UMAP 2", xticks=[], yticks=[])
    placing: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "ncols": 1 + len(parts) // 15}
    drawn.legend(title="Module (genes)", frameon=False, markerscale=2, handletextpad=0.2, fontsize="small", **placing)
    return finish(drawn, show=show, ax=ax)
