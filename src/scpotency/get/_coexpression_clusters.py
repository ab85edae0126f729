"""Tables of the clusters."""

from typing import Literal

import pandas as pd
from anndata import AnnData

from .._obs import read_groups
from .._results import find_cells, params_if_kept, stored
from .._utils import check_choice


def coexpression_clusters(
    adata: AnnData, *, key: str = "coexpression_cluster", table: Literal["clusters", "fits"] = "clusters"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.coexpression_clusters`.

    Parameters
    ----------
    {holder}
    {key}
    {table}

    Returns
    -------
    For `"clusters"`, each `cluster`, its `n_cells` and PAM's `medoid` cell. For PAM's `"fits"`, each `n_clusters`
    with its `cost` (mean distance to the medoid), mean `silhouette` width and whether it was `chosen`.

    {examples_on_intestine}
    >>> scp.tl.coexpression_clusters(adata, method="pam")
    >>> scp.get.coexpression_clusters(adata, table="fits")["n_clusters"].tolist()
    [2, 3, 4, 5, 6, 7, 8, 9]
    """
    check_choice("table", table, ("clusters", "fits"))
    if table == "fits":
        result = stored(adata, key, "coexpression_clusters")
        if "fits" not in result:
            raise ValueError(f"{key!r} comes from {result['params']['method']}. Only method='pam' has a table of fits.")
        return result["fits"].reset_index(drop=True)
    params = params_if_kept(adata, key, "coexpression_clusters")
    clusters = read_groups(adata, key, argument="key")
    counted = pd.DataFrame({"cluster": clusters.names, "n_cells": clusters.sizes})
    if params.get("method") != "pam":
        return counted
    fitted = stored(adata, key, "coexpression_clusters")["table"]
    medoids = dict(zip(fitted["cluster"], fitted["medoid"], strict=True))
    for medoid, cell in zip(fitted["medoid"][::-1], find_cells(adata, fitted["medoid"][::-1]), strict=True):
        if cell >= 0 and clusters.codes[cell] >= 0:  # Its cluster may have been renamed, or merged with a larger one.
            medoids[clusters.names[clusters.codes[cell]]] = medoid
    return counted.assign(medoid=counted["cluster"].map(medoids))
