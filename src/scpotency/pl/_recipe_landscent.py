"""The plot of LandSCENT's filter."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._results import stored
from ._cells import Coloring, draw_cells
from ._common import COLORS, GREY, axes, finish


def recipe_landscent(
    adata: AnnData, *, key: str = "recipe_landscent", ax: Axes | None = None, show: bool | None = None
) -> Axes:
    """Draw the cells that :func:`scpotency.pp.recipe_landscent` kept and removed, with its limits.

    {parameters_holder_and_key}
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.pp.recipe_landscent(adata, max_mito=0.3)
    >>> ax = scp.pl.recipe_landscent(adata, show=False)
    """
    result = stored(adata, key, "recipe_landscent")
    cells, params = result["table"], result["params"]
    drawn = axes(ax)
    kept = cells["kept"].to_numpy()
    points = np.column_stack([cells["n_genes"], 100 * cells["mito_fraction"]])
    names = [f"Removed ({(~kept).sum():,})", f"Kept ({kept.sum():,})"]
    draw_cells(drawn, points, Coloring.of_groups(kept.astype(int), names, [GREY, COLORS[0]]))
    drawn.axvline(params["min_genes"], color="black", linestyle="--", linewidth=0.8)
    drawn.axhline(100 * params["max_mito"], color="black", linestyle="--", linewidth=0.8)
    drawn.set(xlabel="Genes detected", ylabel="Mitochondrial reads (%)")
    return finish(drawn, show=show, ax=ax)
