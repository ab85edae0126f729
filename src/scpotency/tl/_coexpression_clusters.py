"""Cell types: communities of the neighbour graph, SCENT's medoids, or LandSCENT's dense regions of an embedding."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._cells import EMBEDDED_CELLS, PERIPHERAL, CellSpace, around_medoids, finite_coordinates, in_graph, named_by_size
from .._core.geometry.nearest import spread_labels
from .._core.geometry.tsne import dense_regions
from .._matrix import MatrixOptions, ScaleName, TargetSum, sample_cells
from .._results import all_or_nothing, store
from .._utils import Message, Remedy, Seed, check_between, check_choice, logger, warn
from ..pp._random_matrix_genes import choose_genes

_MEDOID_CELLS = 2000


def coexpression_clusters(
    adata: AnnData,
    *,
    method: Literal["louvain", "pam", "hdbscan", "dbscan"] | None = None,
    resolution: float = 1,
    neighbors_key: str | None = None,
    n_clusters: int | Iterable[int] | None = None,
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
    """Cluster cells by expression: in the neighbour graph, or as SCENT or LandSCENT does.

    Parameters
    ----------
    adata
        Cells with expression, in memory or not. Louvain needs only a graph, and the density methods an embedding.
    method
        `"louvain"` takes the consensus of many searches for communities in the neighbour graph. `"pam"` partitions
        around medoids, on (1 − Pearson r)/2 of log expression (SCENT). `"hdbscan"` and `"dbscan"` find the dense
        regions of an embedding, and call the other cells `"peripheral"` (LandSCENT).
        The default is `"louvain"`, or `"pam"` if `n_clusters` or `mask_var` is given.
    resolution
        Louvain: a higher value gives more clusters.
    neighbors_key
        Louvain: the graph to use, as in scanpy. The default graph is added if absent.
    n_clusters
        PAM: the number of clusters, or several to choose from by mean silhouette width; by default 2 to 9.
    mask_var
        PAM: the genes, as a mask or a column of `adata.var`. By default those of
        :func:`~scpotency.pp.random_matrix_genes`, which is run if it has not been.
    basis
        Density methods: the embedding in `adata.obsm`. By default the UMAP or else the t-SNE, added if absent.
    use_rep
        What a new graph or t-SNE is made from. By default `"X_pca"`, or else LandSCENT's own components.
    min_cluster_size
        HDBSCAN: the fewest cells in a cluster. By default 2% of the cells, and at least 5.
    min_samples
        Density methods: the number of fitted cells that make a neighbourhood dense.
    eps
        DBSCAN: the radius of a neighbourhood. The paper's 5 suits a t-SNE about 200 units wide.
    max_cells
        Fit on a random sample of this many cells; each other cell joins its nearest medoid or fitted cell.
        Louvain always fits all cells.
        `"auto"` is 2,000 for PAM, whose memory grows with its square, and otherwise 3,500. `None` takes all.
    {matrix}
    {target_sum}
    rng
        Random seed, for the sample of cells and for Louvain's searches.
    {n_jobs}
    {key_added}
    {copy}

    {returns_and_sets}

    `obs[key_added]`
        `"C1"`, `"C2"`, ... from the largest down. Under PAM a cell with none of the genes has NaN.
    `uns[key_added]`
        `"table"` (sizes, and PAM's medoids), `"params"`, and for PAM `"fits"` (cost and silhouette of each number).

    {examples_on_intestine}
    >>> scp.tl.coexpression_clusters(adata)
    >>> scp.tl.coexpression_clusters(adata, method="hdbscan", key_added="cell_type_by_density")
    """
    asks_for_pam = n_clusters is not None or mask_var is not None
    if method is None:
        method = "pam" if asks_for_pam else "louvain"
    check_choice("method", method, ("louvain", "pam", "hdbscan", "dbscan"))
    check_between("resolution", resolution, 0, np.inf)
    if method == "louvain" and asks_for_pam:
        cause = "Louvain's clusters come from the neighbour graph, so neither their number nor their genes can be set."
        raise ValueError(Message(cause, Remedy("Change {resolution}, or pass {method}.", method="pam")))
    if max_cells == "auto":
        max_cells = _MEDOID_CELLS if method == "pam" else EMBEDDED_CELLS
    sample = sample_cells(adata.n_obs, max_cells, rng)
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)

    with all_or_nothing(adata, copy=copy) as adata:
        medoids, fits = None, None
        if method == "louvain":
            labels = in_graph(CellSpace(adata, matrix_options, use_rep, rng, n_jobs), neighbors_key, float(resolution))
            params: dict[str, Any] = {"resolution": resolution, "neighbors_key": neighbors_key, "max_cells": None}
        elif method == "pam":
            counts = _cluster_counts(range(2, 10) if n_clusters is None else n_clusters)
            expression, genes, params = choose_genes(adata, mask_var, matrix_options, rng, n_jobs)
            params["n_genes"] = len(genes)
            labels, medoids, fits = around_medoids(expression, genes, sample, counts, n_jobs)
        else:
            basis = CellSpace(adata, matrix_options, use_rep, rng, n_jobs).embedding(basis)
            points = finite_coordinates(adata, basis)[:, :2]
            labels, params = _by_density(points, sample, method, min_cluster_size, min_samples, eps, n_jobs)
            params["basis"] = basis

        clusters, order = named_by_size(labels)
        if len(order) == 1 and not (isinstance(n_clusters, Integral) and n_clusters == 1):
            advice = " Another eps may split them." if method == "dbscan" else ""
            warn(f"The cells form one cluster.{advice}")
        n_unassigned = (labels < 0).sum()
        if n_unassigned and method == "pam":
            warn(f"{n_unassigned:,} cells express none of the chosen genes and have no cluster.")
        elif n_unassigned:
            clusters = clusters.add_categories(PERIPHERAL).fillna(PERIPHERAL)
        sizes = np.bincount(clusters.codes[clusters.codes >= 0])
        table = pd.DataFrame({"cluster": list(clusters.categories), "n_cells": sizes})
        if medoids is not None:
            table["medoid"] = list(adata.obs_names[medoids[order]].astype(str))
        listed = ", ".join(f"{row.cluster} {row.n_cells}" for row in table.itertuples())
        logger.info("Cells in each cluster: %s.", listed)
        store(
            adata,
            key_added,
            "coexpression_clusters",
            {"method": method, "max_cells": max_cells, **params},
            {"table": table, "fits": fits},
            obs={key_added: clusters},
            uns={f"{key_added}_colors": None},
        )
    return adata if copy else None


def _cluster_counts(n_clusters: int | Iterable[int]) -> list[int]:
    counts: list[Any] = list(n_clusters) if isinstance(n_clusters, Iterable) else [n_clusters]
    if not counts or not all(isinstance(count, Integral) for count in counts) or min(counts) < 1:
        raise ValueError(f"n_clusters is {n_clusters!r}. Give a whole number from 1, or several to choose from.")
    return sorted(set(counts))


def _by_density(
    points: np.ndarray,
    sample: np.ndarray,
    method: str,
    min_cluster_size: int | None,
    min_samples: int,
    eps: float,
    n_jobs: int | None,
) -> tuple[np.ndarray, dict[str, Any]]:
    """Return each cell's dense region, or -1, and the parameters that were used."""
    from sklearn.cluster import DBSCAN

    params: dict[str, Any]
    if method == "hdbscan":
        size = max(5, len(sample) // 50)
        if min_cluster_size is not None:
            size = max(2, round(min_cluster_size * len(sample) / len(points)))
        params = {"min_cluster_size": min_cluster_size, "min_samples": min(min_samples, size)}
        labels = dense_regions(points[sample], size, params["min_samples"])
    else:
        params = {"eps": eps, "min_samples": min_samples}
        labels = DBSCAN(**params).fit_predict(points[sample])
    if (labels < 0).all():
        warn("The embedding has no distinct dense regions, so no cell is peripheral.")
        labels[:] = 0
    return spread_labels(labels, points, sample, n_jobs=n_jobs), params
