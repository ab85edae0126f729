"""Landmarks, which LandSCENT calls cell states: well-filled pairs of a potency state and a cluster."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._cells.landscape import score_of_states
from .._obs.groups import read_groups
from .._results.old import record
from .._results.scores import score_values
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn
from ._coexpression_clusters import PERIPHERAL

__all__ = ["landmarks"]


@shared_parameters
def landmarks(
    adata: AnnData,
    *,
    states: str = "potency_state",
    groupby: str = "coexpression_cluster",
    score: str | None = None,
    min_fraction: float = 0.05,
    min_cells: int = 1,
    key_added: str = "landmark",
    copy: bool = False,
) -> AnnData | None:
    """Find the pairs of a potency state and a cluster that hold many cells: SCENT's landmarks, LandSCENT's cell states.

    Parameters
    ----------
    adata
        Cells with a score, states and clusters. The expression matrix is not read.
    states
        Column of `adata.obs` with the potency states.
    groupby
        Column of `adata.obs` with clusters or cell types. Cells labelled `"peripheral"` form no landmark.
    score
        Column of `adata.obs` that orders the landmarks. By default the one that the states were fitted to.
    min_fraction
        Least share, of the cells that have a state, in a landmark. The papers use 1% to 5%.
    min_cells
        Least number of cells in a landmark.
    {key_added}
    {copy}

    Returns
    -------
    The copy if `copy=True`, otherwise `None`. Sets:

    `obs[key_added]`
        Names such as `"PS1-C2"`, in order of falling mean score; NaN for a cell in no landmark.
    `uns[key_added]`
        `"table"` (every pair of a state and a cluster) and `"params"`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.potency_states(adata)
    >>> scp.tl.landmarks(adata, groupby="label")
    >>> adata.obs["landmark"].cat.categories[0]
    'PS1-Crypt'
    """
    if not 0 <= min_fraction <= 1:
        raise ValueError(f"min_fraction is {min_fraction!r}. Give a share from 0 to 1, such as 0.05.")
    score = score or score_of_states(adata, states)
    if key_added in (states, groupby, score):
        raise ValueError(f"key_added={key_added!r} would overwrite an input. Choose another name.")
    scores = score_values(adata, score)
    state = read_groups(adata, states, argument="states", among=~np.isnan(scores))
    cluster = read_groups(adata, groupby)

    paired = (state.codes >= 0) & (cluster.codes >= 0)
    pairs = (state.codes * len(cluster.names) + cluster.codes)[paired]
    table = pd.MultiIndex.from_product([state.names, cluster.names], names=["state", "cluster"]).to_frame(index=False)
    table.insert(0, "landmark", table["state"] + "-" + table["cluster"])
    table["n_cells"] = np.bincount(pairs, minlength=len(table))
    table["fraction"] = table["n_cells"] / (state.codes >= 0).sum()
    table["mean_score"] = np.bincount(pairs, scores[paired], len(table)) / table["n_cells"].replace(0, np.nan)
    table["is_landmark"] = (
        (table["fraction"] >= min_fraction) & (table["n_cells"] >= max(1, min_cells)) & (table["cluster"] != PERIPHERAL)
    )
    chosen = table[table["is_landmark"]].sort_values("mean_score", ascending=False, kind="stable")
    codes = np.full(adata.n_obs, -1)
    codes[paired] = chosen.index.get_indexer(pd.Index(pairs))
    column = pd.Categorical.from_codes(codes, pd.Index(chosen["landmark"].to_numpy()))

    if chosen.empty:
        warn(
            f"There is no landmark: no pair of a state and a cluster holds {100 * min_fraction:g}% of the cells and "
            f"at least {min_cells}. Lower min_fraction, or use fewer clusters."
        )
    logger.info("%s landmarks hold %s of %s cells.", len(chosen), chosen["n_cells"].sum(), adata.n_obs)
    params = {"states": states, "groupby": groupby, "score": score, "min_fraction": min_fraction}

    adata = writable(adata, copy=copy)
    adata.obs[key_added] = column
    adata.uns[key_added] = record(params | {"min_cells": min_cells}, table=table)
    adata.uns.pop(f"{key_added}_colors", None)
    return adata if copy else None
