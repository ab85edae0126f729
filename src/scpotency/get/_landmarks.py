"""Tables of landmarks and their graph."""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._obs import Groups, cross_sums, pair_states
from .._results import Record, kind_of, obs_column, params_if_kept, require_current, stored
from .._utils import check_choice, logger, warn

_PAIR_COLUMNS = {
    "source": object,
    "target": object,
    "score_drop": float,
    "effect_size": float,
    "connectivity": float,
    "partial_correlation": float,
    "correlation": float,
    "is_edge": bool,
}


def landmarks(
    adata: AnnData, *, key: str = "landmark", table: Literal["landmarks", "pairs"] = "landmarks"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.landmarks`.

    Parameters
    ----------
    {holder}
    {key}
    table
        The `"landmarks"`, most potent first, or all `"pairs"` of a state and a cluster.

    Returns
    -------
    Columns `landmark`, `state`, `cluster`, `n_cells`, `fraction`, `mean_score`, and for pairs `is_landmark`. A subset
    keeps the landmarks that still have cells, and counts their cells again.

    {examples_on_intestine}
    >>> scp.tl.scent(adata)
    >>> scp.get.landmarks(adata).loc[0, "state"]
    'PS1'
    """
    check_choice("table", table, ("landmarks", "pairs"))
    result = stored(adata, key, "landmarks")
    pairs, params = result["table"].reset_index(drop=True), result["params"]
    if {key, params["states"], params["groupby"], params["score"]} <= set(adata.obs.columns):
        pairs, pair_of_cell = pair_states(adata, params["states"], params["groupby"], params["score"])
        labels = pd.Categorical(obs_column(adata, key, argument="key"))
        names = ["", *map(str, labels.categories)]  # The first is for cells in no landmark.
        counts = cross_sums(Groups(pair_of_cell, list(pairs["landmark"])), Groups(labels.codes.astype(int) + 1, names))
        commonest = counts.argmax(axis=1)
        pairs["is_landmark"] = commonest > 0
        pairs["landmark"] = pairs["landmark"].mask(pairs["is_landmark"], np.array(names, dtype=object)[commonest])
    else:  # There is nothing to count anew.
        require_current(adata, key, all_cells=True)
    if table == "pairs":
        return pairs
    chosen = pairs[pairs["is_landmark"]].drop(columns="is_landmark")
    return chosen.sort_values("mean_score", ascending=False, kind="stable", ignore_index=True)


def landmark_graph(
    adata: AnnData, *, key: str = "landmark_graph", table: Literal["edges", "pairs", "nodes", "centroids"] = "edges"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.landmark_graph`.

    Parameters
    ----------
    {holder}
    {key}
    {table}

    Returns
    -------
    For `"edges"`: `source` (the more potent), `target`, `score_drop`, its `effect_size`, the `connectivity` (the
    share of the smaller landmark's links that lead to the other), and the `partial_correlation` and `correlation` of
    their mean expression. SCENT's rule has no `effect_size` or `connectivity`. Without an edge, the log and the
    table's `attrs["reason"]` say why.
    `"pairs"` has every pair, with `is_edge`. `"nodes"` has each `landmark`, its `n_cells` and `mean_score`, most
    potent first. `"centroids"` has mean log2(x + 1), genes by landmarks.

    {examples_on_intestine}
    >>> scp.tl.scent(adata)
    >>> bool((scp.get.landmark_graph(adata)["score_drop"] > 0).all())
    True
    """
    check_choice("table", table, ("edges", "pairs", "nodes", "centroids"))
    result = stored(adata, key, "landmark_graph")
    warn_of_replaced_landmarks(adata, result, result["params"]["landmarks"], "landmark_graph")
    nodes = result.get("nodes", pd.DataFrame(columns=["landmark", "n_cells", "mean_score"])).reset_index(drop=True)
    if table == "nodes":
        if "state" in nodes:
            named = pairs_behind(adata, result).drop_duplicates("landmark").set_index("landmark")
            for column in ("state", "cluster"):
                nodes[column] = nodes["landmark"].map(named[column]).fillna(nodes[column])
        return nodes
    if table == "centroids":
        values = np.array(result.get("centroids", np.empty((0, 0)))).T
        return pd.DataFrame(values, index=pd.Index(result.get("genes", []), name="gene"), columns=nodes["landmark"])
    pairs = result.get("table", pd.DataFrame(columns=list(_PAIR_COLUMNS)).astype(_PAIR_COLUMNS))
    if "connectivity" in pairs:  # What decides an edge comes first, and under SCENT's rule that is stored first.
        pairs = pairs[list(_PAIR_COLUMNS)]
    if table == "edges":
        pairs = pairs[pairs["is_edge"]].drop(columns="is_edge")
    pairs = pairs.reset_index(drop=True)
    if "reason" in result:
        pairs.attrs["reason"] = str(result["reason"])
        if table == "edges":
            logger.info("%s", result["reason"])
    return pairs


def pairs_behind(adata: AnnData, graph: Record) -> pd.DataFrame:
    """Return the pairs from which a graph's landmarks were chosen, under the present names of states and clusters."""
    key = graph["params"]["landmarks"]
    is_kept = key in adata.obs.columns and params_if_kept(adata, key, "landmarks")
    return landmarks(adata, key=key, table="pairs") if is_kept else graph["made_from"]


def warn_of_replaced_landmarks(adata: AnnData, result: Record, key: str, function: str) -> None:
    """Tell by its copy of the landmarks whether a record of format 1, which has no fingerprint, was overtaken."""
    if "fingerprint" in result or "made_from" not in result or kind_of(adata, key) != "landmarks":
        return
    if not result["made_from"].equals(stored(adata, key, "landmarks")["table"]):
        warn(f"A later call has replaced the landmarks, and perhaps states and clusters. Run scp.tl.{function} again.")
