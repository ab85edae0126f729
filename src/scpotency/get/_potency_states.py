"""Tables of potency states, their heterogeneity and their landscape."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._cells.landscape import read_landscape
from .._obs.states import read_states
from .._results.old import stored
from .._utils.docs import shared_parameters

__all__ = ["potency_heterogeneity", "potency_landscape", "potency_states"]


@shared_parameters
def potency_states(
    adata: AnnData, *, key: str = "potency_state", table: Literal["states", "bic", "cells"] = "states"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.potency_states`.

    Parameters
    ----------
    adata
        Cells with potency states.
    {key}
    table
        Which table.

    Returns
    -------
    For `"states"`, a row per component: `state` (`"none"` if it wins no cell), `n_cells`, `min_score`, `mean_score`,
    `max_score`, and the `weight`, `mean` and `sd` of the Gaussian on the transformed scale. For `"bic"`, a row per
    model: `n_components`, `variance`, `log_likelihood`, `bic` (higher is better), `degenerate`, `chosen`. For
    `"cells"`, a row per cell: its `state` and the probability of each.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.potency_states(adata)
    >>> int(scp.get.potency_states(adata)["n_cells"].sum())
    668
    """
    result = stored(adata, key, made_by="tl.potency_states")
    if table == "cells":
        states, _ = read_states(adata, key)
        names = [name for name in result["table"]["state"] if name != "none"]
        cells = pd.DataFrame(np.array(adata.obsm[f"{key}_probabilities"]), index=adata.obs_names, columns=names)
        cells.insert(0, "state", pd.Categorical.from_codes(states.codes, states.names, ordered=True))
        return cells
    if table not in ("states", "bic"):
        raise ValueError(f"table is {table!r}. Choose 'states', 'bic' or 'cells'.")
    return result["table" if table == "states" else table].reset_index(drop=True)


@shared_parameters
def potency_heterogeneity(adata: AnnData, *, key: str = "potency_heterogeneity") -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.potency_heterogeneity`.

    Parameters
    ----------
    adata
        Cells with that result.
    {key}

    Returns
    -------
    A row per group: `group`, `n_cells`, `heterogeneity`, and for each state the share of the group's cells in it.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.potency_states(adata, n_states=2)
    >>> scp.tl.potency_heterogeneity(adata, groupby="label")
    >>> list(scp.get.potency_heterogeneity(adata).columns)
    ['group', 'n_cells', 'heterogeneity', 'PS1', 'PS2']
    """
    result = stored(adata, key, made_by="tl.potency_heterogeneity")
    shares = pd.DataFrame(np.array(result["shares"]), columns=list(result["states"]))
    return pd.concat([result["table"].reset_index(drop=True), shares], axis=1)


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
