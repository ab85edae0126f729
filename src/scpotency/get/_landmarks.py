"""Tables of landmarks and their graph."""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._obs import pair_states
from .._results import Record, is_stale, kind_of, stored
from .._utils import check_choice, warn

_PAIR_COLUMNS = {
    "source": object,
    "target": object,
    "partial_correlation": float,
    "correlation": float,
    "score_drop": float,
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
    keeps the landmarks that it has cells of, and counts these anew.

    {examples_on_intestine}
    >>> scp.tl.scent(adata)
    >>> scp.get.landmarks(adata).loc[0, "state"]
    'PS1'
    """
    check_choice("table", table, ("landmarks", "pairs"))
    result = stored(adata, key, "landmarks")
    pairs, params = result["table"].reset_index(drop=True), result["params"]
    if is_stale(adata, key, all_cells=True):
        counted, _ = pair_states(adata, params["states"], params["groupby"], params["score"])
        counted = counted.merge(pairs[["landmark", "is_landmark"]], how="left")
        pairs = counted.assign(is_landmark=counted["is_landmark"].eq(True) & (counted["n_cells"] > 0))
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
    For `"edges"`: `source` (the more potent), `target`, `partial_correlation`, `correlation` and `score_drop`.
    `"pairs"` has every pair, with `is_edge`. `"nodes"` has each `landmark`, its `n_cells` and `mean_score`, most
    potent first. `"centroids"` has mean log2(v + 1), genes by landmarks.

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
        return nodes
    if table == "centroids":
        values = np.array(result.get("centroids", np.empty((0, 0)))).T
        return pd.DataFrame(values, index=pd.Index(result.get("genes", []), name="gene"), columns=nodes["landmark"])
    pairs = result.get("table", pd.DataFrame(columns=list(_PAIR_COLUMNS)).astype(_PAIR_COLUMNS))
    if table == "edges":
        pairs = pairs[pairs["is_edge"]].drop(columns="is_edge")
    return pairs.reset_index(drop=True)


def warn_of_replaced_landmarks(adata: AnnData, result: Record, key: str, function: str) -> None:
    """Tell by its copy of the landmarks whether a record of format 1, which has no fingerprint, was overtaken."""
    if "fingerprint" in result or "made_from" not in result or kind_of(adata, key) != "landmarks":
        return
    if not result["made_from"].equals(stored(adata, key, "landmarks")["table"]):
        warn(f"A later call has replaced the landmarks, and perhaps states and clusters. Run scp.tl.{function} again.")
