"""LandSCENT's t-SNE, and the dense regions in it."""

import numpy as np
from threadpoolctl import threadpool_limits

from .nearest import nearest

_PERPLEXITY = 30
_PLACING_NEIGHBORS = 10
_LARGEST_SHARE = 0.75


def tsne(points: np.ndarray, sample: np.ndarray, *, n_jobs: int | None) -> np.ndarray:
    """Embed a sample, and put each other point at the median of its neighbours there (Kobak and Berens 2019)."""
    from sklearn.manifold import TSNE

    fitted = points[sample]
    if not np.ptp(fitted, axis=0).any():
        return np.zeros((len(points), 2), dtype=np.float32)
    perplexity = min(_PERPLEXITY, (len(sample) - 1) / 3)
    with threadpool_limits(1):  # Its result depends on the number of threads.
        embedded = TSNE(perplexity=perplexity, max_iter=500, angle=0.7, random_state=0).fit_transform(fitted)
    if len(sample) == len(points):
        return embedded
    neighbors = nearest(points, fitted, _PLACING_NEIGHBORS, n_jobs=n_jobs)
    placed = np.median(embedded[neighbors], axis=1)
    placed[sample] = embedded
    return placed


def dense_regions(points: np.ndarray, min_cluster_size: int, min_samples: int) -> np.ndarray:
    """Return HDBSCAN's labels, -1 outside any region."""
    from hdbscan import HDBSCAN

    # HDBSCAN merges cell types that a ridge of cells connects. Split such a giant, unless that dissolves it.
    for largest in (int(_LARGEST_SHARE * len(points)), 0):
        model = HDBSCAN(min_cluster_size, min_samples=min_samples, max_cluster_size=largest, core_dist_n_jobs=1)
        labels = model.fit_predict(points.astype(np.float64))
        if np.mean(labels < 0) <= 0.5:
            return labels
    return np.full(len(points), -1)  # It never returns a single cluster, only chance clumps within one.
