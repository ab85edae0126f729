"""Landmarks, which LandSCENT calls cell states, and the lineage between them."""

from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .. import get
from .._cells import PERIPHERAL, CellSpace, undirected_graph
from .._core.geometry.lineage import weigh_pairs
from .._core.stats.partial_correlation import partial_correlations
from .._matrix import MatrixOptions, ScaleName, TargetSum, map_logs
from .._obs import Groups, pair_states, read_groups
from .._potency import Hierarchy, absolute_key, judge_hierarchy
from .._results import (
    all_or_nothing,
    kind_of,
    obs_column,
    params_if_kept,
    resolve_state_score,
    score_kind,
    score_values,
    store,
)
from .._utils import Message, Remedy, Seed, check_between, logger, warn
from ..pp._random_matrix_genes import choose_genes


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
    """Find landmarks: large groups of cells that share a potency state and a cluster.

    SCENT calls them landmarks, and LandSCENT cell states.

    Parameters
    ----------
    adata
        Cells with a score, states and clusters. The expression matrix is not read.
    states
        Column of `adata.obs` with the potency states.
    groupby
        Column of `adata.obs` with clusters or cell types. Cells labelled `"peripheral"` form no landmark.
    {score}
    min_fraction
        Least share, of the cells that have a state, in a landmark. The papers use 1% to 5%.
    min_cells
        Least number of cells in a landmark.
    {key_added}
    {copy}

    {returns_and_sets}

    `obs[key_added]`
        Names such as `"PS1-C2"`, in order of falling mean score; NaN for a cell in no landmark.
    `uns[key_added]`
        `"table"` (every pair of a state and a cluster) and `"params"`.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_states(adata)
    >>> scp.tl.landmarks(adata, groupby="label")
    >>> adata.obs["landmark"].cat.categories[0]
    'PS1-Crypt'
    """
    check_between("min_fraction", min_fraction, 0, 1, allow_low=True, allow_high=True)
    score = resolve_state_score(adata, score, states)
    table, pair_of_cell = pair_states(adata, states, groupby, score)
    is_large = (table["fraction"] >= min_fraction) & (table["n_cells"] >= max(1, min_cells))
    table["is_landmark"] = is_large & (table["cluster"] != PERIPHERAL)
    chosen = table[table["is_landmark"]].sort_values("mean_score", ascending=False, kind="stable")
    codes = chosen.index.get_indexer(pd.Index(pair_of_cell))

    if chosen.empty:
        cause = (
            f"There is no landmark: no pair of a state and a cluster holds {100 * min_fraction:g}% of the cells and "
            f"at least {min_cells}."
        )
        warn(Message(cause, Remedy("Lower {min_fraction}, or use fewer clusters.")))
    n_inside = chosen["n_cells"].sum()
    logger.info(f"Landmarks (large groups of one state and cluster): {len(chosen)}, with {n_inside:,} of the cells.")
    return store(
        adata,
        key_added,
        "landmarks",
        {"states": states, "groupby": groupby, "score": score, "min_fraction": min_fraction, "min_cells": min_cells},
        {"table": table},
        columns=[score, states, groupby],
        obs={key_added: pd.Categorical.from_codes(codes, pd.Index(chosen["landmark"].to_numpy()))},
        uns={f"{key_added}_colors": None},
        copy=copy,
    )


def landmark_graph(
    adata: AnnData,
    *,
    landmarks: str = "landmark",
    score: str | None = None,
    min_drop: float = 0.03,
    neighbors_key: str | None = None,
    use_rep: str | None = None,
    threshold: float | None = None,
    mask_var: str | np.ndarray | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    rng: Seed = 0,
    n_jobs: int | None = None,
    key_added: str = "landmark_graph",
    copy: bool = False,
) -> AnnData | None:
    """Infer a lineage between landmarks, or between your own cell types.

    An edge joins two groups if they touch in the neighbour graph and potency clearly falls from one to the other.
    Among cells without progenitors there is no edge.

    Parameters
    ----------
    adata
        Cells with expression, in memory or not, and landmarks.
    landmarks
        Column of `adata.obs` from :func:`~scpotency.tl.landmarks`, whose score is then the default, or any groups.
    {score}
    min_drop
        The least drop in absolute potency, of which a class spans 0.17. Any of our scores sets the order of the
        landmarks, and absolute potency must confirm each drop. It is ignored for a score of your own.
    neighbors_key
        The graph to use, as in scanpy. The default graph is added if absent.
    use_rep
        What a new graph is made from. By default `"X_pca"`, or else LandSCENT's own components.
    threshold
        Use SCENT's rule instead: an edge needs only a partial correlation of the landmarks' mean expression above
        this. The paper has 0.1.
    mask_var
        The genes of that mean expression, as a mask or a column of `adata.var`. By default those of
        :func:`~scpotency.pp.random_matrix_genes`, which is run if it has not been.
    {matrix}
    {target_sum}
    rng
        Seed for choosing the genes.
    {n_jobs}
    {key_added}
    {copy}

    {returns_and_sets}

    `uns[key_added]`
        The landmarks, their mean expression and the edges, which :func:`scpotency.get.landmark_graph` returns as
        tables. If there is no edge, `"reason"` says why.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.landmark_graph(adata, landmarks="label")
    >>> scp.get.landmark_graph(adata).loc[0, ["source", "target"]].tolist()
    ['Crypt', 'V1']
    """
    check_between("min_drop", min_drop, 0, 1, allow_low=True)
    if threshold is not None:
        check_between("threshold", threshold, -1, 1, allow_low=True, allow_high=True)
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    score = resolve_state_score(adata, score, landmarks)
    scores = score_values(adata, score)
    rule = {"min_drop": min_drop, "neighbors_key": neighbors_key} if threshold is None else {"threshold": threshold}
    params = {"landmarks": landmarks, "score": score, **rule}
    columns = [landmarks, score]
    are_ours = kind_of(adata, landmarks) == "landmarks" and params_if_kept(adata, landmarks, "landmarks")
    made_from = get.landmarks(adata, key=landmarks, table="pairs") if are_ours else None
    if obs_column(adata, landmarks, argument="landmarks").isna().all():
        empty = {"made_from": made_from, "reason": "There is no landmark, so the graph is empty."}
        warn(str(empty["reason"]))
        return store(adata, key_added, "landmark_graph", params, empty, columns=columns, copy=copy)

    groups = read_groups(adata, landmarks, argument="landmarks", among=~np.isnan(scores))
    grouped = groups.codes >= 0
    nodes = pd.DataFrame({"landmark": groups.names, "n_cells": groups.sizes})
    nodes["mean_score"] = np.bincount(groups.codes[grouped], scores[grouped]) / groups.sizes
    if made_from is not None:
        named = made_from[["landmark", "state", "cluster"]].drop_duplicates("landmark")
        nodes = nodes.merge(named, how="left").fillna("unknown")
    nodes = nodes.sort_values("mean_score", ascending=False, kind="stable")
    groups = groups.take(list(nodes.index))

    with all_or_nothing(adata, copy=copy) as adata:
        expression, genes, gene_params = choose_genes(adata, mask_var, matrix_options, rng, n_jobs)
        if len(nodes) >= len(genes):
            raise ValueError(f"{len(nodes)} landmarks need more than {len(genes)} genes. Pass a wider mask_var.")
        sums = map_logs(expression, genes, partial(_group_sums, groups), n_jobs=n_jobs, description="Centroids")
        centroids = sum(sums) / groups.sizes[:, None]
        table = _pairs(nodes, centroids)

        hierarchy = judge_hierarchy(adata, score, matrix_options, n_jobs=n_jobs)
        if threshold is not None:
            table["is_edge"] = table["partial_correlation"] > threshold
            reason = f"There is no partial correlation above {threshold:g}, so the graph has no edge."
        elif len(nodes) > 1:
            graph = undirected_graph(CellSpace(adata, matrix_options, use_rep, rng, n_jobs), neighbors_key)
            columns_of_rule, reason = _connected_drops(graph, groups, *_tested_drop(adata, score, hierarchy, min_drop))
            table = table.assign(**columns_of_rule)
        if len(nodes) == 1:
            table["is_edge"], reason = False, "There is one landmark, so the graph has no edge."
        if hierarchy.verdict == "no progenitors":
            table["is_edge"], reason = False, f"There are no progenitors, so the graph has no edge. {hierarchy.reason}"

        has_edges = table["is_edge"].any()
        if not has_edges:
            warn(reason)
        logger.info("Lineage edges among the %s landmarks: %s.", len(nodes), table["is_edge"].sum())
        results = {
            "nodes": nodes.reset_index(drop=True),
            "table": table if len(table) else None,
            "genes": np.array(expression.var.index[genes].astype(str), dtype=object),
            "centroids": centroids.astype(np.float32),
            "made_from": made_from,
            "reason": None if has_edges else reason,
        }
        store(adata, key_added, "landmark_graph", params | gene_params, results, columns=columns)
    return adata if copy else None


def _group_sums(groups: Groups, logs: sparse.csr_array, rows: slice) -> np.ndarray:
    members = groups.codes[rows] == np.arange(len(groups.names))[:, None]
    return (sparse.csr_array(members, dtype=np.float64) @ logs).toarray()


def _pairs(nodes: pd.DataFrame, centroids: np.ndarray) -> pd.DataFrame:
    correlation, partial_correlation = partial_correlations(centroids)
    source, target = np.triu_indices(len(nodes), 1)
    names, means = nodes["landmark"].to_numpy(), nodes["mean_score"].to_numpy()
    return pd.DataFrame(
        {
            "source": names[source],
            "target": names[target],
            "partial_correlation": partial_correlation[source, target],
            "correlation": correlation[source, target],
            "score_drop": means[source] - means[target],
        }
    )


def _tested_drop(adata: AnnData, score: str, hierarchy: Hierarchy, min_drop: float) -> tuple[np.ndarray, float]:
    """Return the values that must fall along an edge, and by how much. Our other scores fall among mature cells too."""
    is_ours = score_kind(adata, score) or absolute_key(adata, score)
    if not is_ours or hierarchy.potency is None:
        return score_values(adata, score), 0
    # The middle of its range is a cell's own potency, unless its neighbours contradict that.
    return (hierarchy.potency.lower + hierarchy.potency.upper) / 2, min_drop


def _connected_drops(
    graph: sparse.csr_array, groups: Groups, values: np.ndarray, min_drop: float
) -> tuple[dict[str, np.ndarray], str]:
    """Return the default rule's columns for the table of pairs, and what to say if it finds no edge."""
    evidence = weigh_pairs(graph, groups.codes, values)
    matrices = {
        "effect_size": evidence.effect_size,
        "connectivity": evidence.connectivity,
        "is_edge": evidence.edges(min_drop),
    }
    pairs = np.triu_indices(len(groups.names), 1)
    lack = "Potency does not clearly fall between connected landmarks"
    if not evidence.is_connected.any():
        lack = "No cells connect any two landmarks"
    return {name: matrix[pairs] for name, matrix in matrices.items()}, f"{lack}, so the graph has no edge."
