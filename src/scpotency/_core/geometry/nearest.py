"""Nearest neighbours and the diffusion kernel, without the half minute that UMAP's take to compile."""

from typing import Any

import numpy as np
from scipy import sparse

from ..._utils.threads import thread_map
from ..jit import inner_kernel, lean_kernel
from ..simd.floats import LANES, any_less, load, new_tile, splat, store, where_less
from .links import membership

_QUERIES_AT_ONCE, _POINTS_AT_ONCE = 1024, 2048  # They stay in the cache.
_CANDIDATES = 20_000  # The search is exact up to this many points.
_POINTS_PER_REGION = 400
_THINNING = 5  # One point in so many is enough to move the regions' centres.
_NARROWEST = 0.1  # The least squared width of a kernel, as a share of that of its neighbourhood.


def nearest(queries: np.ndarray, points: np.ndarray, count: int, *, n_jobs: int | None = 1) -> np.ndarray:
    """Return the `count` points nearest to each query, nearest first.

    Positions are held as float32, which is exact for up to 16 million points. Callers search a sample or a region.
    """
    points = np.ascontiguousarray(points, dtype=np.float32)

    def search(start: int) -> np.ndarray:
        some = queries[start : start + _QUERIES_AT_ONCE]
        tiles = _side_by_side(some)
        best, found = (new_tile(len(tiles) * count).reshape(len(tiles), count, LANES) for _ in range(2))
        best[:] = np.inf
        _keep_nearest(tiles, points, best, found)
        return found.transpose(0, 2, 1).reshape(-1, count)[: len(some)].astype(np.int32)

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
    centres, regions = _regions(points, n_jobs)
    sizes = np.array([len(region) for region in regions])

    def search(region: int) -> tuple[np.ndarray, np.ndarray]:
        own = regions[region]
        around = np.argsort(np.linalg.norm(centres - centres[region], axis=1), kind="stable")
        around = around[: np.searchsorted(np.cumsum(sizes[around]), max(n_candidates, count + 1)) + 1]
        candidates = np.concatenate([regions[other] for other in around])
        found = candidates[nearest(points[own], points.take(candidates, axis=0), count + 1)]
        # Among copies of a point, the point itself need not come first, nor at all.
        others_first = np.argsort(found == own[:, None], axis=1, kind="stable")
        found = np.take_along_axis(found, others_first[:, :count], axis=1)
        differences = points.take(found, axis=0) - points[own, None]
        return found, np.sqrt(np.einsum("ijk,ijk->ij", differences, differences))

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
    one_way = one_way.sorted_indices()  # Sorted rows merge quickly, and stay sorted.
    return one_way.maximum(one_way.T)


def _regions(points: np.ndarray, n_jobs: int | None) -> tuple[np.ndarray, list[np.ndarray]]:
    """Split the points into compact regions by a few steps of k-means; return the centres and the members."""
    centres = points[::_POINTS_PER_REGION]
    for some in (points[::_THINNING], points[::_THINNING], points):
        closest = nearest(some, centres, 1, n_jobs=n_jobs)[:, 0]
        _, labels, sizes = np.unique(closest, return_inverse=True, return_counts=True)
        centres = membership(labels).T @ some / sizes[:, None]
    return centres, np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])


def _side_by_side(queries: np.ndarray) -> np.ndarray:
    """Return tiles × axes × lanes, with a query in each lane. Spare lanes repeat the last."""
    n_tiles, n_axes = -(-len(queries) // LANES), queries.shape[1]
    padded = queries.take(np.arange(n_tiles * LANES), axis=0, mode="clip")
    tiles = new_tile(n_tiles * n_axes).reshape(n_tiles, n_axes, LANES)
    tiles[:] = padded.reshape(n_tiles, LANES, n_axes).transpose(0, 2, 1)
    return tiles


@lean_kernel
def _keep_nearest(tiles: np.ndarray, points: np.ndarray, best: np.ndarray, found: np.ndarray) -> None:
    """Fill each lane of `best` with its query's least squared distances, ascending, and `found` with those points."""
    last = len(points) - 1
    for start in range(0, len(points), _POINTS_AT_ONCE):
        for tile in range(len(tiles)):
            queries, own_best, own_found = tiles[tile], best[tile], found[tile]
            for first in range(start, min(start + _POINTS_AT_ONCE, len(points)), 4):
                # Four sums at once, as each must wait for its last addition.
                a, b, c, d = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
                to_a = to_b = to_c = to_d = splat(0)
                for axis in range(points.shape[1]):
                    query = load(queries, axis)
                    to_a = _add_square(to_a, query, points, a, axis)
                    to_b = _add_square(to_b, query, points, b, axis)
                    to_c = _add_square(to_c, query, points, c, axis)
                    to_d = _add_square(to_d, query, points, d, axis)
                for point, squares in enumerate((to_a, to_b, to_c, to_d), first):
                    if any_less(squares, load(own_best, len(own_best) - 1)) and point <= last:
                        _insert(own_best, own_found, squares, splat(point))


@inner_kernel
def _add_square(total: Any, query: Any, points: np.ndarray, point: int, axis: int) -> Any:
    difference = query - splat(points[np.uint64(point), np.uint64(axis)])
    return total + difference * difference


@inner_kernel
def _insert(best: np.ndarray, found: np.ndarray, squares: Any, point: Any) -> None:
    """Move down what is further than the point, in all lanes at once and without a branch."""
    below, below_found = splat(-1), point
    for place in range(len(best)):
        here, here_found = load(best, place), load(found, place)
        store(best, place, where_less(squares, here, where_less(squares, below, below, squares), here))
        store(found, place, where_less(squares, here, where_less(squares, below, below_found, point), here_found))
        below, below_found = here, here_found
