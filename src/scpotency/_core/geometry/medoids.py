"""Partitioning around medoids (Kaufman and Rousseeuw) on the correlation distance."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..jit import kernel

# A swap must gain more than rounding could, or two equally good medoids would take turns for ever.
_LEAST_GAIN = 1e-10


@dataclass(frozen=True)
class Partition:
    """Clusters of the points of a distance matrix."""

    medoids: np.ndarray
    labels: np.ndarray  # Positions in `medoids`.
    cost: float  # Mean distance to the medoid.
    silhouette: float  # Mean width; NaN for one cluster.


def row_spread(matrix: sparse.csr_array) -> np.ndarray:
    """Return the length of each row after centring: 0 for a flat row, which has no correlation."""
    matrix = matrix.astype(np.float64, copy=False)
    squares = matrix.power(2).sum(axis=1)
    centred = squares - matrix.sum(axis=1) ** 2 / matrix.shape[1]
    return np.sqrt(np.where(centred > 1e-12 * squares, centred, 0))


def unit_rows(matrix: sparse.csr_array) -> np.ndarray:
    """Centre and scale rows that are not flat, so that their products are Pearson correlations."""
    rows = matrix.astype(np.float64).toarray()
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= row_spread(matrix)[:, None]
    return rows


def correlation_distances(matrix: sparse.csr_array) -> np.ndarray:
    """Return (1 − Pearson r)/2 between rows."""
    rows = unit_rows(matrix)
    distances = np.clip((1 - rows @ rows.T) / 2, 0, 1)
    np.fill_diagonal(distances, 0)
    return distances


def nearest_medoid(matrix: sparse.csr_array, unit_medoids: np.ndarray) -> np.ndarray:
    """Return the medoid that each row correlates with best, or -1 for a flat row."""
    # The medoids are centred, so a row's own mean and length do not change their order.
    return np.where(row_spread(matrix) > 0, (matrix @ unit_medoids.T).argmax(axis=1), -1)


def build(distances: np.ndarray, count: int) -> np.ndarray:
    """Choose up to `count` medoids greedily; fewer where the points coincide. Each prefix starts a smaller k."""
    medoids = [int(distances.sum(axis=1).argmin())]
    nearest = distances[medoids[0]]
    while len(medoids) < count and nearest.max() > _LEAST_GAIN:
        medoids.append(int(np.minimum(distances, nearest).sum(axis=1).argmin()))
        nearest = np.minimum(nearest, distances[medoids[-1]])
    return np.array(medoids)


def partition(distances: np.ndarray, start: np.ndarray) -> Partition:
    """Make the best swap of a medoid for another point until none lowers the cost."""
    from sklearn.metrics import silhouette_score

    medoids = start.copy()
    while True:
        to_medoids = distances[medoids]
        labels, nearest = to_medoids.argmin(axis=0), to_medoids.min(axis=0)
        if len(medoids) == 1:
            return Partition(medoids, labels, float(nearest.mean()), np.nan)
        changes = _swap_changes(distances, labels, nearest, np.partition(to_medoids, 1, axis=0)[1], len(medoids))
        point, medoid = np.unravel_index(changes.argmin(), changes.shape)
        if changes[point, medoid] > -_LEAST_GAIN:
            break
        medoids[medoid] = point
    silhouette = silhouette_score(distances, labels, metric="precomputed") if len(medoids) < len(labels) else 0
    return Partition(medoids, labels, float(nearest.mean()), float(silhouette))


@kernel
def _swap_changes(
    distances: np.ndarray, labels: np.ndarray, nearest: np.ndarray, second: np.ndarray, count: int
) -> np.ndarray:
    """Return the change in cost of every swap in one pass (Schubert and Rousseeuw's FastPAM1)."""
    changes = np.zeros((len(labels), count))
    for candidate in range(len(labels)):
        gain = 0.0
        for point in range(len(labels)):
            distance = distances[candidate, point]
            if_medoid_stays = min(distance, nearest[point])
            gain += if_medoid_stays - nearest[point]
            changes[candidate, labels[point]] += min(distance, second[point]) - if_medoid_stays
        for medoid in range(count):
            changes[candidate, medoid] += gain
    return changes
