"""The heights of the landscape."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from .._cells import read_landscape
from .._results import score_values


def potency_landscape(
    adata: AnnData,
    *,
    states: str | Sequence[str] | None = None,
    basis: str | None = None,
    dimensions: tuple[int, int] | None = None,
    score: str | None = None,
    state_key: str = "potency_state",
    smoothing: float = 1,
) -> pd.DataFrame:
    """Return the heights that :func:`scpotency.pl.potency_landscape` draws.

    Parameters
    ----------
    adata
        Cells with an embedding.
    states
        States to estimate; `"all"` stands for all cells. By default all cells and each state.
    score
        A numeric column of `obs`, such as `"potency"`, whose local mean is wanted too.
    basis, dimensions, state_key, smoothing
        As in :func:`scpotency.pl.potency_landscape`.

    Returns
    -------
    A row per state and grid point: `state`, `x`, `y`, and `density` in cells per unit area of the embedding.
    With `score`, `mean_score` is the height of the Waddington view, which is the same for all states.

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
    if score is not None:
        terrain = landscape.terrain(score_values(adata, score)).ravel()
        parts = [{**part, "mean_score": terrain} for part in parts]
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)
