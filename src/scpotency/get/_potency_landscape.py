"""The densities of the landscape."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from .._cells import read_landscape


def potency_landscape(
    adata: AnnData,
    *,
    states: str | Sequence[str] | None = None,
    basis: str | None = None,
    dimensions: tuple[int, int] | None = None,
    state_key: str = "potency_state",
    smoothing: float = 1,
) -> pd.DataFrame:
    """Return the densities that :func:`scpotency.pl.potency_landscape` draws.

    Parameters
    ----------
    adata
        Cells with an embedding.
    states
        States to estimate; `"all"` stands for all cells. By default all cells and each state.
    basis, dimensions, state_key, smoothing
        As in :func:`scpotency.pl.potency_landscape`.

    Returns
    -------
    A row per state and grid point: `state`, `x`, `y`, and `density` in cells per unit area of the embedding.

    Examples
    --------
    >>> import scpotency as scp
    >>> list(scp.get.potency_landscape(scp.datasets.intestine()).columns)
    ['state', 'x', 'y', 'density']
    """
    landscape = read_landscape(
        adata,
        basis=basis,
        dimensions=dimensions,
        state_key=state_key,
        states=states,
        default_states="each",
        smoothing=smoothing,
    )
    x, y = (axis.ravel() for axis in np.meshgrid(landscape.grid.x, landscape.grid.y, indexing="ij"))
    parts = [{"state": layer.name, "x": x, "y": y, "density": layer.density.ravel()} for layer in landscape.layers]
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)
