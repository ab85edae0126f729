"""Tables of SCENT's and LandSCENT's results."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results.old import stored
from .._results.root_cell import find_root
from .._utils.docs import shared_parameters
from .._utils.lazy import in_memory, loaded
from .._utils.log import warn

__all__ = [
    "coexpression_clusters",
    "landmark_graph",
    "landmarks",
    "landscent",
    "potency_pseudotime",
    "potency_root",
    "random_matrix_genes",
    "recipe_landscent",
    "scent",
]

_PAIR_COLUMNS = {
    "source": object,
    "target": object,
    "partial_correlation": float,
    "correlation": float,
    "score_drop": float,
    "is_edge": bool,
}


@shared_parameters
def random_matrix_genes(
    adata: AnnData, *, key: str = "random_matrix_genes", table: Literal["genes", "components"] = "genes"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.pp.random_matrix_genes`.

    Parameters
    ----------
    adata
        Cells with that result.
    {key}
    table
        Which table.

    Returns
    -------
    For `"genes"`, a row per chosen `gene`. For `"components"`, each `component`, its `eigenvalue` and `significant`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.pp.random_matrix_genes(adata)
    >>> components = scp.get.random_matrix_genes(adata, table="components")
    """
    _check_table(table, "genes", "components")
    result = stored(adata, key, made_by="pp.random_matrix_genes")
    if table == "genes":
        return pd.DataFrame({"gene": list(result["genes"])})
    values = np.array(result["eigenvalues"])
    numbers = np.arange(1, len(values) + 1)
    return pd.DataFrame({"component": numbers, "eigenvalue": values, "significant": values > result["edge"]})


@shared_parameters
def recipe_landscent(adata: AnnData, *, key: str = "recipe_landscent") -> pd.DataFrame:
    """Return what :func:`scpotency.pp.recipe_landscent` measured.

    Parameters
    ----------
    adata
        The filtered cells.
    {key}

    Returns
    -------
    A row per cell before the filter: `cell`, `n_genes`, `mito_fraction`, `kept`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.pp.recipe_landscent(adata, max_mito=0.3)
    >>> len(scp.get.recipe_landscent(adata))
    668
    """
    return stored(adata, key, made_by="pp.recipe_landscent")["table"].reset_index(drop=True)


@shared_parameters
def coexpression_clusters(
    adata: AnnData, *, key: str = "coexpression_cluster", table: Literal["clusters", "fits"] = "clusters"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.coexpression_clusters`.

    Parameters
    ----------
    adata
        Cells with that result.
    {key}
    table
        Which table.

    Returns
    -------
    For `"clusters"`, each `cluster`, its `n_cells` and PAM's `medoid` cell. For PAM's `"fits"`, each `n_clusters`
    with its `cost` (mean distance to the medoid), mean `silhouette` width and whether it was `chosen`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.coexpression_clusters(adata)
    >>> scp.get.coexpression_clusters(adata, table="fits")["n_clusters"].tolist()
    [2, 3, 4, 5, 6, 7, 8, 9]
    """
    _check_table(table, "clusters", "fits")
    result = stored(adata, key, made_by="tl.coexpression_clusters")
    if table == "fits" and "fits" not in result:
        raise ValueError(f"{key!r} comes from {result['params']['method']}. Only method='pam' has a table of fits.")
    return result["table" if table == "clusters" else table].reset_index(drop=True)


@shared_parameters
def landmarks(
    adata: AnnData, *, key: str = "landmark", table: Literal["landmarks", "pairs"] = "landmarks"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.landmarks`.

    Parameters
    ----------
    adata
        Cells with landmarks.
    {key}
    table
        The `"landmarks"`, most potent first, or all `"pairs"` of a state and a cluster.

    Returns
    -------
    Columns `landmark`, `state`, `cluster`, `n_cells`, `fraction`, `mean_score`, and for pairs `is_landmark`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.scent(adata)
    >>> scp.get.landmarks(adata).loc[0, "state"]
    'PS1'
    """
    _check_table(table, "landmarks", "pairs")
    pairs = stored(adata, key, made_by="tl.landmarks")["table"].reset_index(drop=True)
    if table == "pairs":
        return pairs
    chosen = pairs[pairs["is_landmark"]].drop(columns="is_landmark")
    return chosen.sort_values("mean_score", ascending=False, kind="stable", ignore_index=True)


@shared_parameters
def landmark_graph(
    adata: AnnData, *, key: str = "landmark_graph", table: Literal["edges", "pairs", "nodes", "centroids"] = "edges"
) -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.landmark_graph`.

    Parameters
    ----------
    adata
        Cells with that result.
    {key}
    table
        Which table.

    Returns
    -------
    For `"edges"`: `source` (the more potent), `target`, `partial_correlation`, `correlation` and `score_drop`.
    `"pairs"` has every pair, with `is_edge`. `"nodes"` has each `landmark`, its `n_cells` and `mean_score`, most
    potent first. `"centroids"` has mean log2(v + 1), genes by landmarks.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.scent(adata)
    >>> bool((scp.get.landmark_graph(adata)["score_drop"] > 0).all())
    True
    """
    _check_table(table, "edges", "pairs", "nodes", "centroids")
    result = stored(adata, key, made_by="tl.landmark_graph")
    nodes = result.get("nodes", pd.DataFrame(columns=["landmark", "n_cells", "mean_score"])).reset_index(drop=True)
    source = result["params"]["landmarks"]
    if _landmarks_changed(adata, result, source):
        message = f"adata.obs[{source!r}] has changed since this graph was made. Run scp.tl.landmark_graph again."
        warn(message)
    if table == "nodes":
        return nodes
    if table == "centroids":
        values = np.array(result.get("centroids", np.empty((0, 0)))).T
        return pd.DataFrame(values, index=pd.Index(result.get("genes", []), name="gene"), columns=nodes["landmark"])
    pairs = result.get("table", pd.DataFrame(columns=list(_PAIR_COLUMNS)).astype(_PAIR_COLUMNS))
    return (pairs if table == "pairs" else pairs[pairs["is_edge"]].drop(columns="is_edge")).reset_index(drop=True)


@shared_parameters
def potency_root(adata: AnnData, *, key: str = "potency_root") -> pd.DataFrame:
    """Return the root that :func:`scpotency.tl.potency_root` chose.

    Parameters
    ----------
    adata
        Cells with a root, which may have been subset or reordered since.
    {key}

    Returns
    -------
    One row: the `cell`, its present `index`, its `score`, `n_candidates` and `n_connected`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.landscent(adata)
    >>> int(scp.get.potency_root(adata).loc[0, "index"]) == adata.uns["iroot"]
    True
    """
    result = stored(adata, key, made_by="tl.potency_root")
    index = find_root(adata, key)
    if index is None:
        raise ValueError(f"The root {result['cell']!r} is no longer among the cells. Run scp.tl.potency_root again.")
    row = {name: result[name] for name in ("cell", "index", "score", "n_candidates", "n_connected")}
    return pd.DataFrame([row | {"index": index}])


@shared_parameters
def potency_pseudotime(adata: AnnData, *, key: str = "dpt") -> pd.DataFrame:
    """Return the results of :func:`scpotency.tl.potency_pseudotime`.

    Parameters
    ----------
    adata
        Cells with pseudotime.
    {key}

    Returns
    -------
    A row per cell: `pseudotime`, the `score` if there is one, and the `branch` if branches were looked for.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.landscent(adata)
    >>> list(scp.get.potency_pseudotime(adata).columns)
    ['pseudotime', 'score']
    """
    params = stored(adata, f"{key}_pseudotime", made_by="tl.potency_pseudotime")["params"]
    names = {f"{key}_pseudotime": "pseudotime"}
    if params["score"] in adata.obs.columns:
        names[params["score"]] = "score"
    if params["n_branchings"]:
        names[f"{key}_groups"] = "branch"
    return _cells(adata, names)


@shared_parameters
def scent(adata: AnnData, *, key: str = "scent") -> pd.DataFrame:
    """Return what :func:`scpotency.tl.scent` found for each cell.

    Parameters
    ----------
    adata
        Cells after that workflow.
    {key}

    Returns
    -------
    A row per cell: `score`, `state`, `cluster`, `landmark`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.scent(adata)
    >>> scp.get.scent(adata).shape
    (668, 4)
    """
    result = stored(adata, key, made_by="tl.scent or scp.tl.landscent")
    if _landmarks_changed(adata, result, "landmark"):
        warn(
            f"A later call has replaced the landmarks of {key!r}, and perhaps its states and clusters. "
            "Run it again, with copy=True to keep the results of each."
        )
    params = result["params"]
    names = {params["score"]: "score", "potency_state": "state", params["groupby"]: "cluster", "landmark": "landmark"}
    return _cells(adata, names)


@shared_parameters
def landscent(adata: AnnData, *, key: str = "landscent") -> pd.DataFrame:
    """Return what :func:`scpotency.tl.landscent` found for each cell.

    Parameters
    ----------
    adata
        Cells after that workflow.
    {key}

    Returns
    -------
    A row per cell: `score`, `state`, `cluster`, `landmark` (the cell state), `pseudotime`, `branch` if branches
    were looked for, and `is_root`.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.landscent(adata)
    >>> int(scp.get.landscent(adata)["is_root"].sum())
    1
    """
    stored(adata, key, made_by="tl.landscent")
    cells = scent(adata, key=key)
    for name, column in potency_pseudotime(adata).drop(columns="score", errors="ignore").items():
        cells[str(name)] = column.array
    return cells.assign(is_root=np.arange(adata.n_obs) == find_root(adata, "potency_root"))


def _landmarks_changed(adata: AnnData, result: Mapping[str, Any], key: str) -> bool:
    if "made_from" not in result or key not in adata.uns:
        return False
    return not result["made_from"].equals(loaded(adata.uns[key]["table"]))


def _cells(adata: AnnData, names: dict[str, str]) -> pd.DataFrame:
    return in_memory(adata.obs[list(names)]).rename(columns=names)


def _check_table(table: str, *choices: str) -> None:
    if table not in choices:
        raise ValueError(f"table is {table!r}. Choose from: {', '.join(map(repr, choices))}.")
