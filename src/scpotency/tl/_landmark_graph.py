"""SCENT's lineage: partial correlations between landmarks, directed by potency."""

from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._cells.landscape import score_of_states
from .._core.stats.partial_correlation import partial_correlations
from .._matrix.chosen_genes import gene_columns, map_logs
from .._matrix.expression import read_expression
from .._matrix.options import MatrixOptions, TargetSum
from .._matrix.scale import ScaleName
from .._obs.groups import Groups, read_groups
from .._results.old import record
from .._results.records import obs_column
from .._results.scores import score_values
from .._results.undo import undone_on_error
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.lazy import loaded
from .._utils.log import logger, warn
from .._utils.seeds import Seed
from ..pp._random_matrix_genes import random_matrix_genes

__all__ = ["landmark_graph"]


@shared_parameters
def landmark_graph(
    adata: AnnData,
    *,
    landmarks: str = "landmark",
    score: str | None = None,
    threshold: float = 0.1,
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
    """Join landmarks whose mean expression is alike given all the others, from higher to lower potency.

    Parameters
    ----------
    adata
        Cells with expression, in memory or not, and landmarks.
    landmarks
        Column of `adata.obs` from :func:`~scpotency.tl.landmarks`, or any groups of cells.
    score
        Column of `adata.obs` whose mean directs the edges. By default the landmarks' own, or signalling entropy.
    threshold
        An edge needs a partial correlation above this.
    mask_var
        The genes, as a mask or a column of `adata.var`. By default those of
        :func:`~scpotency.pp.random_matrix_genes`, which is run if it has not been.
    {matrix}
    {target_sum}
    rng
        Seed for choosing the genes.
    {n_jobs}
    {key_added}
    {copy}

    Returns
    -------
    The copy if `copy=True`, otherwise `None`. Sets:

    `uns[key_added]`
        `"params"`; given a landmark, `"nodes"`, `"genes"` and `"centroids"` (landmarks by genes, mean log2(v + 1));
        given two, `"table"` (every pair, with `is_edge`).

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.landmark_graph(adata, landmarks="label")
    >>> scp.get.landmark_graph(adata).loc[0, ["source", "target"]].tolist()
    ['Crypt', 'V1']
    """
    if not -1 <= threshold <= 1:
        raise ValueError(f"threshold is {threshold!r}. Give a partial correlation from -1 to 1, such as 0.1.")
    pairs = loaded(adata.uns.get(landmarks, {}).get("table"))
    made_from = pairs if isinstance(pairs, pd.DataFrame) and "is_landmark" in pairs else None
    score = score or score_of_states(adata, landmarks)
    scores = score_values(adata, score)
    params = {"landmarks": landmarks, "score": score, "threshold": threshold}
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)

    if obs_column(adata, landmarks, argument="landmarks").isna().all():
        warn("There is no landmark, so the graph is empty.")
        adata = writable(adata, copy=copy)
        adata.uns[key_added] = record(params, made_from=made_from)
        return adata if copy else None

    groups = read_groups(adata, landmarks, argument="landmarks", among=~np.isnan(scores))
    grouped = groups.codes >= 0
    nodes = pd.DataFrame({"landmark": groups.names, "n_cells": groups.sizes})
    nodes["mean_score"] = np.bincount(groups.codes[grouped], scores[grouped]) / groups.sizes
    if made_from is not None:
        nodes = nodes.merge(made_from[["landmark", "state", "cluster"]], how="left").fillna("unknown")
    nodes = nodes.sort_values("mean_score", ascending=False, kind="stable")

    adata = writable(adata, copy=copy)
    with undone_on_error(adata):
        if mask_var is None:
            mask_var = "random_matrix_genes"
            if mask_var not in adata.var.columns:
                random_matrix_genes(adata, **matrix_options.arguments, target_sum=target_sum, rng=rng, n_jobs=n_jobs)
        expression = read_expression(adata, matrix_options)
        columns = gene_columns(adata, expression, mask_var)
        if len(nodes) >= len(columns):
            raise ValueError(f"{len(nodes)} landmarks need more than {len(columns)} genes. Pass a wider mask_var.")
        sums = map_logs(expression, columns, partial(_group_sums, groups), n_jobs=n_jobs, description="Centroids")
        centroids = (sum(sums) / groups.sizes[:, None])[nodes.index]
        table = _pairs(nodes, centroids, threshold)

        if not table["is_edge"].any():
            reason = "is one landmark" if len(nodes) == 1 else f"is no partial correlation above {threshold:g}"
            warn(f"There {reason}, so the graph has no edge.")
        logger.info("%s edges join %s landmarks.", table["is_edge"].sum(), len(nodes))
        adata.uns[key_added] = record(
            params | {"mask_var": mask_var if isinstance(mask_var, str) else None} | expression.provenance,
            nodes=nodes.reset_index(drop=True),
            table=table if len(table) else None,
            genes=np.array(expression.var.index[columns].astype(str), dtype=object),
            centroids=centroids.astype(np.float32),
            made_from=made_from,
        )
    return adata if copy else None


def _group_sums(groups: Groups, logs: sparse.csr_array, rows: slice) -> np.ndarray:
    members = groups.codes[rows] == np.arange(len(groups.names))[:, None]
    return (sparse.csr_array(members, dtype=np.float64) @ logs).toarray()


def _pairs(nodes: pd.DataFrame, centroids: np.ndarray, threshold: float) -> pd.DataFrame:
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
            "is_edge": partial_correlation[source, target] > threshold,
        }
    )
