"""Nearest neighbours and the diffusion kernel, without the half minute that UMAP's take to compile."""

import numpy as np
from scipy import sparse

from ..._utils.threads import thread_map
from ..jit import lean_kernel

_QUERIES_AT_ONCE, _POINTS_AT_ONCE = 256, 1024  # Their products stay in the cache.
_RUN = 64
_CANDIDATES = 20_000  # The search is exact up to this many points.
_POINTS_PER_REGION = 400
_NARROWEST = 0.1  # The least squared width of a kernel, as a share of that of its neighbourhood.


def nearest(queries: np.ndarray, points: np.ndarray, count: int, *, n_jobs: int | None = 1) -> np.ndarray:
    """Return the `count` points nearest to each query, nearest first."""
    centre = points.mean(axis=0)  # Products in float32 lose the differences between points far from the origin.
    points = (points - centre).astype(np.float32)
    half_squares = np.einsum("ij,ij->i", points, points) / 2

    def search(start: int) -> np.ndarray:
        some = (queries[start : start + _QUERIES_AT_ONCE] - centre).astype(np.float32)
        best = np.full((len(some), count), np.inf, dtype=np.float32)
        found = np.zeros((len(some), count), dtype=np.int32)
        for first in range(0, len(points), _POINTS_AT_ONCE):
            part = slice(first, first + _POINTS_AT_ONCE)
            _keep_smallest(half_squares[part], some @ points[part].T, first, best, found)
        return found

    return np.vstack(list(thread_map(search, range(0, len(queries), _QUERIES_AT_ONCE), n_jobs=n_jobs)))


def spread_labels(labels: np.ndarray, points: np.ndarray, sample: np.ndarray, *, n_jobs: int | None) -> np.ndarray:
    """Give each point the label of its nearest in a labelled sample."""
    if len(sample) == len(points):
        return labels
    spread = labels[nearest(points, points[sample], 1, n_jobs=n_jobs)[:, 0]]
    spread[sample] = labels
    return spread


def neighbor_distances(
    points: np.ndarray, count: int, *, n_candidates: int = _CANDIDATES, n_jobs: int | None
) -> sparse.csr_matrix:
    """Return each point's distances to its `count` nearest others, searching the regions around its own."""
    centres = points[::_POINTS_PER_REGION]
    for _ in range(3):  # A few steps of k-means make the regions compact.
        closest = nearest(points, centres, 1, n_jobs=n_jobs)[:, 0]
        _, labels, sizes = np.unique(closest, return_inverse=True, return_counts=True)
        centres = np.column_stack([np.bincount(labels, column) for column in points.T]) / sizes[:, None]
    regions = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])

    def search(region: int) -> tuple[np.ndarray, np.ndarray]:
        own = regions[region]
        around = np.argsort(np.linalg.norm(centres - centres[region], axis=1), kind="stable")
        around = around[: np.searchsorted(np.cumsum(sizes[around]), max(n_candidates, count + 1)) + 1]
        candidates = np.concatenate([regions[other] for other in around])
        found = candidates[nearest(points[own], points[candidates], count + 1)]
        # Among copies of a point, the point itself need not come first, nor at all.
        others_first = np.argsort(found == own[:, None], axis=1, kind="stable")
        found = np.take_along_axis(found, others_first[:, :count], axis=1)
        return found, np.linalg.norm(points[found] - points[own, None], axis=2)

    indices = np.empty((len(points), count), dtype=np.int32)
    distances = np.empty((len(points), count), dtype=np.float32)
    results = thread_map(search, range(len(regions)), n_jobs=n_jobs, description="Neighbours")
    for own, result in zip(regions, results, strict=True):
        indices[own], distances[own] = result
    # A stored zero would be lost on the way, and scanpy expects as many entries in every row.
    np.maximum(distances, np.finfo(np.float32).tiny, out=distances)
    indptr = np.arange(0, indices.size + 1, count)
    return sparse.csr_matrix((distances.ravel(), indices.ravel(), indptr), shape=(len(points), len(points)))


def gaussian_connectivities(distances: sparse.csr_matrix) -> sparse.csr_matrix:
    """Weigh neighbours by the Gaussian kernel of Haghverdi et al., whose width is each cell's median distance."""
    squares = distances.data.reshape(distances.shape[0], -1) ** 2
    variances = np.median(squares, axis=1)
    # Among copies of one cell the median is 0, and their few other neighbours would be cut off.
    farthest = squares.max(axis=1)
    variances = np.maximum(variances, np.where(farthest > 0, farthest * _NARROWEST, 1))
    theirs = variances[distances.indices].reshape(squares.shape)
    both = variances[:, None] + theirs
    weights = np.sqrt(2 * np.sqrt(variances[:, None] / both * theirs / both)) * np.exp(-squares / both)
    one_way = sparse.csr_matrix((weights.ravel(), distances.indices, distances.indptr), shape=distances.shape)
    return one_way.maximum(one_way.T).sorted_indices()


@lean_kernel
def _keep_smallest(offsets: np.ndarray, products: np.ndarray, first: int, best: np.ndarray, found: np.ndarray) -> None:
    """Merge each row's `offsets - products` into its sorted `best`, and their columns into `found`."""
    last = best.shape[1] - 1
    for row in range(len(products)):
        worst = best[row, last]
        for start in range(0, len(offsets), _RUN):
            run_offsets, run_products = offsets[start : start + _RUN], products[row, start : start + _RUN]
            closer = np.int32(0)
            for i in range(len(run_offsets)):  # This loop vectorises, and most runs end with it.
                closer |= np.int32(run_offsets[i] - run_products[i] < worst)
            if not closer:
                continue
            for i in range(len(run_offsets)):
                value = run_offsets[i] - run_products[i]
                if value < worst:
                    place = last
                    while place > 0 and best[row, place - 1] > value:
                        best[row, place], found[row, place] = best[row, place - 1], found[row, place - 1]
                        place -= 1
                    best[row, place], found[row, place] = value, first + start + i
                    worst = best[row, last]
