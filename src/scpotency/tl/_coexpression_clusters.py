"""Cell types: SCENT's medoids, or LandSCENT's dense regions of an embedding."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._cells.graph import EMBEDDED_CELLS, CellGraph
from .._core.geometry import medoids as pam
from .._core.geometry.nearest import spread_labels
from .._matrix.chosen_genes import gene_columns, map_logs, sample_cells
from .._matrix.expression import Expression, read_expression
from .._matrix.options import MatrixOptions, TargetSum
from .._matrix.scale import ScaleName
from .._results.old import record
from .._results.undo import undone_on_error
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn
from .._utils.seeds import Seed
from ..pp._random_matrix_genes import random_matrix_genes

__all__ = ["coexpression_clusters"]

PERIPHERAL = "peripheral"

_MEDOID_CELLS = 2000
_LARGEST_SHARE = 0.75


@shared_parameters
def coexpression_clusters(
    adata: AnnData,
    *,
    method: Literal["pam", "hdbscan", "dbscan"] = "pam",
    n_clusters: int | Iterable[int] = range(2, 10),
    mask_var: str | np.ndarray | None = None,
    basis: str | None = None,
    use_rep: str | None = None,
    min_cluster_size: int | None = None,
    min_samples: int = 15,
    eps: float = 5,
    max_cells: int | Literal["auto"] | None = "auto",
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ScaleName = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    rng: Seed = 0,
    n_jobs: int | None = None,
    key_added: str = "coexpression_cluster",
    copy: bool = False,
) -> AnnData | None:
    """Cluster cells by expression, as SCENT or LandSCENT does.

    Parameters
    ----------
    adata
        Cells with expression, in memory or not. The density methods need only an embedding.
    method
        `"pam"` partitions around medoids, on (1 − Pearson r)/2 of log expression (SCENT). `"hdbscan"` and `"dbscan"`
        find the dense regions of an embedding, and call the other cells `"peripheral"` (LandSCENT).
    n_clusters
        PAM: the number of clusters, or several to choose from by mean silhouette width.
    mask_var
        PAM: the genes, as a mask or a column of `adata.var`. By default those of
        :func:`~scpotency.pp.random_matrix_genes`, which is run if it has not been.
    basis
        Density methods: the embedding in `adata.obsm`. By default the UMAP or else the t-SNE, added if absent.
    use_rep
        What a new t-SNE is made from. By default `"X_pca"`, or else LandSCENT's own components.
    min_cluster_size
        HDBSCAN: the fewest cells in a cluster. By default 2% of the cells, and at least 5.
    min_samples
        Density methods: the number of fitted cells that make a neighbourhood dense.
    eps
        DBSCAN: the radius of a neighbourhood. The paper's 5 suits a t-SNE about 200 units wide.
    max_cells
        Fit on a random sample of this many cells; each other cell joins its nearest medoid or fitted cell.
        `"auto"` is 2,000 for PAM, whose memory grows with its square, and otherwise 3,500. `None` takes all.
    {matrix}
    {target_sum}
    rng
        Seed of the samples.
    {n_jobs}
    {key_added}
    {copy}

    Returns
    -------
    The copy if `copy=True`, otherwise `None`. Sets:

    `obs[key_added]`
        `"C1"`, `"C2"`, ... by falling size. Under PAM a cell with none of the genes has NaN.
    `uns[key_added]`
        `"table"` (sizes, and PAM's medoids), `"params"`, and for PAM `"fits"` (cost and silhouette of each number).

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.coexpression_clusters(adata)
    >>> scp.tl.coexpression_clusters(adata, method="hdbscan", key_added="cell_type_by_density")
    """
    if method not in ("pam", "hdbscan", "dbscan"):
        raise ValueError(f"method is {method!r}. Choose 'pam', 'hdbscan' or 'dbscan'.")
    if max_cells == "auto":
        max_cells = _MEDOID_CELLS if method == "pam" else EMBEDDED_CELLS
    cells = sample_cells(adata.n_obs, max_cells, rng)
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    params: dict[str, Any] = {"method": method, "max_cells": max_cells}

    adata = writable(adata, copy=copy)
    with undone_on_error(adata):
        if method == "pam":
            counts = _cluster_counts(n_clusters)
            if mask_var is None:
                mask_var = "random_matrix_genes"
                if mask_var not in adata.var.columns:
                    random_matrix_genes(
                        adata, **matrix_options.arguments, target_sum=target_sum, rng=rng, n_jobs=n_jobs
                    )
            expression = read_expression(adata, matrix_options)
            columns = gene_columns(adata, expression, mask_var)
            labels, medoids, fits = _around_medoids(expression, columns, cells, counts, n_jobs)
            params |= {"mask_var": mask_var if isinstance(mask_var, str) else None, "n_genes": len(columns)}
            params |= expression.provenance
        else:
            graph = CellGraph(adata, matrix_options, use_rep, rng, n_jobs)
            params["basis"], points = graph.embedding(basis)
            if method == "hdbscan":
                size = max(5, len(cells) // 50)
                if min_cluster_size is not None:
                    size = max(2, round(min_cluster_size * len(cells) / len(points)))
                fitted = _hdbscan(points[cells], size, min(min_samples, size))
                params |= {"min_cluster_size": min_cluster_size, "min_samples": min(min_samples, size)}
            else:
                from sklearn.cluster import DBSCAN

                fitted = DBSCAN(eps, min_samples=min_samples).fit_predict(points[cells])
                params |= {"eps": eps, "min_samples": min_samples}
            if (fitted < 0).all():
                warn("The embedding has no distinct dense regions, so no cell is peripheral.")
                fitted[:] = 0
            labels, medoids, fits = spread_labels(fitted, points, cells, n_jobs=n_jobs), None, None
            graph.write(adata)

        sizes = np.bincount(labels[labels >= 0])
        order = np.argsort(-sizes, kind="stable")
        names = [f"C{number + 1}" for number in range(len(order))]
        codes = np.append(np.argsort(order), -1 if method == "pam" else len(names))[labels]
        if (codes == len(names)).any():
            names.append(PERIPHERAL)
        table = pd.DataFrame({"cluster": names, "n_cells": np.bincount(codes[codes >= 0])})
        if medoids is not None:
            table["medoid"] = list(adata.obs_names[medoids[order]].astype(str))

        if len(order) == 1 and not (isinstance(n_clusters, Integral) and n_clusters == 1):
            advice = " Another eps may split them." if method == "dbscan" else ""
            warn(f"The cells form one cluster.{advice}")
        if unassigned := (codes < 0).sum():
            warn(f"{unassigned:,} cells express none of the chosen genes and have no cluster.")
        logger.info(
            "Cells in each cluster: %s.", ", ".join(f"{row.cluster} {row.n_cells}" for row in table.itertuples())
        )
        adata.obs[key_added] = pd.Categorical.from_codes(codes, names)
        adata.uns[key_added] = record(params, table=table, fits=fits)
        adata.uns.pop(f"{key_added}_colors", None)
    return adata if copy else None


def _cluster_counts(n_clusters: int | Iterable[int]) -> list[int]:
    counts: list[Any] = list(n_clusters) if isinstance(n_clusters, Iterable) else [n_clusters]
    if not counts or not all(isinstance(count, Integral) for count in counts) or min(counts) < 1:
        raise ValueError(f"n_clusters is {n_clusters!r}. Give a whole number from 1, or several to choose from.")
    return sorted(set(counts))


def _around_medoids(
    expression: Expression, columns: np.ndarray, cells: np.ndarray, counts: list[int], n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """Return each cell's cluster, the medoid cells and the table of fits."""
    logs = expression.log_matrix(columns, cells, n_jobs=n_jobs)
    usable = pam.row_spread(logs) > 0
    if not usable.any():
        raise ValueError("No cell expresses the chosen genes. Pass another mask_var.")
    logs, cells = logs[usable], cells[usable]
    distances = pam.correlation_distances(logs)
    start = pam.build(distances, max(counts))
    if len(counts) == 1 and len(start) < counts[0]:
        raise ValueError(f"n_clusters is {counts[0]}, but only {len(start)} cells differ. Ask for fewer.")
    fits = [pam.partition(distances, start[:count]) for count in counts if count <= len(start)]
    fits = fits or [pam.partition(distances, start)]
    best = max(fits, key=lambda fit: np.nan_to_num(fit.silhouette))  # One cluster has no silhouette: count it as 0.

    medoids = pam.unit_rows(logs[best.medoids])
    assigned = map_logs(
        expression,
        columns,
        lambda block, _: pam.nearest_medoid(block, medoids),
        n_jobs=n_jobs,
        description="Assigning cells",
    )
    labels = np.concatenate(list(assigned))
    labels[cells] = best.labels
    table = pd.DataFrame(
        {"n_clusters": len(fit.medoids), "cost": fit.cost, "silhouette": fit.silhouette, "chosen": fit is best}
        for fit in fits
    )
    return labels, cells[best.medoids], table


def _hdbscan(points: np.ndarray, min_cluster_size: int, min_samples: int) -> np.ndarray:
    from hdbscan import HDBSCAN

    # HDBSCAN merges cell types that a ridge of cells connects. Split such a giant, unless that dissolves it.
    for largest in (int(_LARGEST_SHARE * len(points)), 0):
        model = HDBSCAN(min_cluster_size, min_samples=min_samples, max_cluster_size=largest, core_dist_n_jobs=1)
        labels = model.fit_predict(points.astype(np.float64))
        if np.mean(labels < 0) <= 0.5:
            return labels
    return np.full(len(points), -1)  # It never returns a single cluster, only chance clumps within one.
