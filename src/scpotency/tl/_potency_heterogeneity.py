"""How evenly each group's cells spread over the potency states."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import entr

from .._obs.groups import read_groups
from .._obs.states import read_states
from .._results.old import record
from .._results.writing import writable
from .._utils.docs import shared_parameters

__all__ = ["potency_heterogeneity"]


@shared_parameters
def potency_heterogeneity(
    adata: AnnData,
    *,
    groupby: str | None = None,
    state_key: str = "potency_state",
    key_added: str = "potency_heterogeneity",
    copy: bool = False,
) -> AnnData | None:
    """Measure how evenly each group's cells spread over the potency states.

    This is the Shannon index of the group's shares of the K states, divided by ln K: 0 if all its cells are in one
    state, and 1 if they spread evenly. Cells without a state or a group are left out.

    Parameters
    ----------
    adata
        Cells with potency states.
    groupby
        Column of `adata.obs` with the groups. By default all cells are one group.
    state_key
        Column of `adata.obs` with the states.
    {key_added}
    copy
        Return a changed copy instead of writing to `adata`.

    Returns
    -------
    The copy if `copy=True`, otherwise `None`. Sets `uns[key_added]`, which
    :func:`scpotency.get.potency_heterogeneity` returns as a table.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.potency_states(adata)
    >>> scp.tl.potency_heterogeneity(adata, groupby="label")
    >>> table = scp.get.potency_heterogeneity(adata)
    """
    states, colors = read_states(adata, state_key)
    groups = read_groups(adata, groupby, among=states.codes >= 0)
    n_groups, n_states = len(groups.names), len(states.names)
    pairs = (groups.codes * n_states + states.codes)[groups.codes >= 0]
    shares = np.bincount(pairs, minlength=n_groups * n_states).reshape(n_groups, n_states) / groups.sizes[:, None]
    index = entr(shares).sum(axis=1) / np.log(n_states) if n_states > 1 else 0.0
    table = pd.DataFrame({"group": groups.names, "n_cells": groups.sizes, "heterogeneity": np.clip(index, 0, 1)})

    adata = writable(adata, copy=copy)
    adata.uns[key_added] = record(
        {"groupby": groupby, "state_key": state_key}, table=table, shares=shares, states=states.names, colors=colors
    )
    return adata if copy else None
