"""LandSCENT's t-SNE, and the dense regions in it."""

import numpy as np
from scipy import sparse

from ..jit import lean_kernel
from .nearest import nearest, neighbor_distances

_PERPLEXITY = 30
# Steps, exaggeration and momentum. From principal components, a longer first phase gives no better map.
_PHASES = ((100, 12, 0.5), (250, 1, 0.8))
_PLACING_NEIGHBORS = 10
_LARGEST_SHARE = 0.75


def tsne(points: np.ndarray, sample: np.ndarray, *, n_jobs: int | None) -> np.ndarray:
    """Embed a sample, and put each other point at the median of its neighbours there (Kobak and Berens 2019)."""
    fitted = points[sample]
    if not np.ptp(fitted, axis=0).any():
        return np.zeros((len(points), 2), dtype=np.float32)
    embedded = _descend(affinities(fitted), _start(fitted))
    if len(sample) == len(points):
        return embedded
    neighbors = nearest(points, fitted, _PLACING_NEIGHBORS, n_jobs=n_jobs)
    placed = np.median(embedded[neighbors], axis=1)
    placed[sample] = embedded
    return placed


def affinities(points: np.ndarray) -> sparse.csr_array:
    """Return the joint probabilities of neighbours, from a Gaussian around each point with the same perplexity."""
    perplexity = min(_PERPLEXITY, (len(points) - 1) / 3)
    graph = neighbor_distances(points, min(int(3 * perplexity) + 1, len(points) - 1), n_jobs=1)
    squares = graph.data.reshape(len(points), -1).astype(np.float64) ** 2
    squares -= squares.min(axis=1, keepdims=True)
    squares /= np.maximum(squares.mean(axis=1, keepdims=True), np.finfo(float).tiny)
    log_precisions = np.zeros(len(points))
    for step in 0.5 ** np.arange(-2, 14):  # Bisection.
        precisions = np.exp(log_precisions)
        weights = np.exp(-precisions[:, None] * squares)
        totals = weights.sum(axis=1)
        entropies = np.log(totals) + precisions * np.vecdot(weights, squares) / totals
        log_precisions += step * np.sign(entropies - np.log(perplexity))
    weights /= totals[:, None]
    one_way = sparse.csr_array((weights.ravel(), graph.indices, graph.indptr), shape=graph.shape)
    return ((one_way + one_way.T) / (2 * len(points))).astype(np.float32)


def _start(points: np.ndarray) -> np.ndarray:
    """Return the first two principal components, as 2 × points and very small."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    _, axes = np.linalg.eigh(centred.T @ centred)
    places = (centred @ axes[:, :-3:-1]).T
    return np.ascontiguousarray(1e-4 * places / places[0].std(), dtype=np.float32)


def _descend(joint: sparse.csr_array, places: np.ndarray) -> np.ndarray:
    """Lower the Kullback–Leibler divergence by gradient descent with momentum and gains; return points × 2."""
    pairs = sparse.triu(joint, format="csr")
    rate = max(places.shape[1] / 48, 50)
    for n_steps, exaggeration, momentum in _PHASES:
        moves, gains = np.zeros_like(places), np.ones_like(places)
        for _ in range(n_steps):
            pulls, pushes, total = forces(pairs, places)
            gradient = 4 * (exaggeration * pulls - pushes / total)
            gains = np.maximum(np.where(moves * gradient < 0, gains + 0.2, gains * 0.8), 0.01)
            moves = momentum * moves - rate * gains * gradient
            places += moves
    return np.ascontiguousarray(places.T)


def forces(pairs: sparse.csr_array, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return attraction, repulsion and the sum that normalises it, from the joint probabilities' upper triangle.

    All pairs are taken exactly: for a few thousand points, vectors make that several times quicker than a tree.
    """
    pulls, pushes = np.zeros_like(places), np.zeros_like(places)
    return pulls, pushes, _add_forces(pairs.indptr, pairs.indices, pairs.data, places, pulls, pushes)


@lean_kernel(fastmath=True)
def _add_forces(
    indptr: np.ndarray,
    indices: np.ndarray,
    joint: np.ndarray,
    places: np.ndarray,
    pulls: np.ndarray,
    pushes: np.ndarray,
) -> float:
    """Visit each pair once, and move its two points in opposite directions."""
    xs, ys = places[0], places[1]
    one, total = np.float32(1), 0.0
    for i in range(len(xs)):
        x, y = xs[i], ys[i]
        along_x = along_y = near = np.float32(0)
        for j in range(np.uint64(i)):
            dx, dy = x - xs[j], y - ys[j]
            weight = one / (one + dx * dx + dy * dy)
            near += weight
            push_x, push_y = weight * weight * dx, weight * weight * dy
            along_x += push_x
            along_y += push_y
            pushes[0, j] -= push_x
            pushes[1, j] -= push_y
        pushes[0, i], pushes[1, i] = along_x, along_y
        total += 2 * np.float64(near)
        along_x = along_y = np.float32(0)
        for link in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            other = np.uint32(indices[link])
            dx, dy = x - xs[other], y - ys[other]
            weight = joint[link] / (one + dx * dx + dy * dy)
            along_x += weight * dx
            along_y += weight * dy
            pulls[0, other] -= weight * dx
            pulls[1, other] -= weight * dy
        pulls[0, i] += along_x
        pulls[1, i] += along_y
    return total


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
