"""Tables of potency states and their heterogeneity."""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._obs import NO_STATE, read_fit, read_states, summarise_states
from .._results import params_if_kept, require_current, score_values, stored
from .._utils import check_choice


def potency_states(
    adata: AnnData, *, key: str = "potency_state", table: Literal["states", "bic", "cells"] = "states"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.potency_states`.

    Parameters
    ----------
    {holder}
    {key}
    {table}

    Returns
    -------
    For `"states"`, a row per component: `state` (`"none"` if it has no cell), `n_cells`, `min_score`, `mean_score`,
    `max_score`, and the `weight`, `mean` and `sd` of the Gaussian on the transformed scale. For `"bic"`, a row per
    model: `n_components`, `variance`, `log_likelihood`, `bic` (higher is better), `degenerate`, `chosen`. For
    `"cells"`, a row per cell: its `state` and the probability of each. Cells are counted as they are labelled now.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_states(adata)
    >>> int(scp.get.potency_states(adata)["n_cells"].sum())
    668
    """
    check_choice("table", table, ("states", "bic", "cells"))
    if table == "cells":
        has_record = params_if_kept(adata, key, "potency_states")
        if f"{key}_probabilities" not in adata.obsm:
            raise KeyError(f"adata.obsm has no '{key}_probabilities'. Run scp.tl.potency_states first.")
        states, _ = read_states(adata, key)
        cells = pd.DataFrame(np.array(adata.obsm[f"{key}_probabilities"]), index=adata.obs_names)
        fitted = [name for name in read_fit(adata, key)["state"] if name != NO_STATE] if has_record else []
        cells.columns = fitted if len(fitted) == cells.shape[1] else [f"PS{number + 1}" for number in cells]
        cells.insert(0, "state", pd.Categorical.from_codes(states.codes, pd.Index(states.names), ordered=True))
        return cells
    result = stored(adata, key, "potency_states")
    if table == "bic":
        return result["bic"].reset_index(drop=True)
    fit, score = read_fit(adata, key), result["params"]["score"]
    if not {key, score} <= set(adata.obs.columns):  # There is nothing to count anew.
        require_current(adata, key, all_cells=True)
        return fit
    states, _ = read_states(adata, key)
    names = [*fit["state"], *(name for name in states.names if name not in set(fit["state"]))]
    return summarise_states(names, states, score_values(adata, score)).join(fit[["weight", "mean", "sd"]])


def potency_heterogeneity(adata: AnnData, *, key: str = "potency_heterogeneity") -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.potency_heterogeneity`.

    {parameters_holder_and_key}

    Returns
    -------
    A row per group: `group`, `n_cells`, `heterogeneity`, and for each state the share of the group's cells in it.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_states(adata, n_states=2)
    >>> scp.tl.potency_heterogeneity(adata, groupby="label")
    >>> list(scp.get.potency_heterogeneity(adata).columns)
    ['group', 'n_cells', 'heterogeneity', 'PS1', 'PS2']
    """
    result = stored(adata, key, "potency_heterogeneity")
    shares = pd.DataFrame(np.array(result["shares"]), columns=list(result["states"]))
    return pd.concat([result["table"].reset_index(drop=True), shares], axis=1)
