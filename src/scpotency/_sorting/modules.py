"""Gene modules: embed the rows of an ESS matrix, and cluster them."""

import numpy as np
import scanpy as sc
from anndata import AnnData

_MIN_DISTANCE = 0.1


def embed_genes(ess: np.ndarray, n_neighbors: int, seed: int) -> np.ndarray:
    """Return the UMAP of the rows."""
    scratch = AnnData(ess)
    # Every scanpy takes n_pcs=0 to mean X, whereas use_rep is deprecated from 1.13.
    sc.pp.neighbors(scratch, n_neighbors=min(n_neighbors, len(ess) - 1), n_pcs=0, random_state=seed)
    sc.tl.umap(scratch, min_dist=_MIN_DISTANCE, random_state=seed)
    (points,) = scratch.obsm.values()  # Its key depends on scanpy's preset.
    return np.asarray(points)


def cluster_genes(points: np.ndarray, n_modules: int | None, min_size: int, seed: int) -> np.ndarray:
    """Return each gene's module, numbered from the largest, or -1."""
    if n_modules is not None:
        from sklearn.cluster import KMeans

        labels = KMeans(n_modules, n_init=10, random_state=seed).fit_predict(points)
    elif len(points) >= 2 * min_size:
        from hdbscan import HDBSCAN

        labels = HDBSCAN(min_cluster_size=min_size, core_dist_n_jobs=1).fit_predict(points)
    else:
        labels = np.full(len(points), -1)
    in_module = labels >= 0
    largest_first = np.argsort(-np.bincount(labels[in_module]), kind="stable")
    labels[in_module] = largest_first.argsort()[labels[in_module]]
    return labels
