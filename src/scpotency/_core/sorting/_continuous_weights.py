"""The gene weights of ESFS and cESFW: mean ESS in the network of pairs with a positive EP, over the degree."""

import numpy as np

from .._jit import kernel
from .._threads import thread_map
from ._equation import CESFW, CONTINUOUS, score_pairs
from ._scaled import ScaledGenes
from ._lanes import VALUE_LANES

_MIN_ESS = 0.01
_MIN_EDGES = 5
_CESFW_MIN_MASS = 10


def cesfw_genes(genes: ScaledGenes, batches: np.ndarray | None) -> np.ndarray:
    """Return which genes cESFW weighs: those of enough mass that have no positive EP with any batch."""
    usable = (genes.mass >= _CESFW_MIN_MASS) & (genes.mass < genes.n_cells - _CESFW_MIN_MASS)
    if batches is None:
        return usable
    sizes = np.bincount(batches[batches >= 0])
    sums = genes.group_sums(batches, len(sizes))
    scores = score_pairs(genes.n_cells, sizes[:, None], genes.mass, sums, sums, flavor=CESFW, by_expression=False)
    # A gene that follows a batch exactly has no divergent mass, and so an EP of 0.
    return usable & ~((scores.ep > 0) | (np.abs(scores.ess) > 1 - 1e-9)).any(axis=0)


def continuous_weights(genes: ScaledGenes, chosen: np.ndarray, *, flavor: int, n_jobs: int | None) -> np.ndarray:
    """Weigh the genes in the mask `chosen`. The others, and those left without enough edges, get NaN."""
    order = np.flatnonzero(chosen)[np.argsort(genes.n_expressing[chosen], kind="stable")]

    def edges_to_sparser(first: int) -> tuple[np.ndarray, np.ndarray]:
        rows, others = order[first : first + VALUE_LANES], order[: first + VALUE_LANES]
        masses = genes.mass[rows, None], genes.mass[others]
        scores = score_pairs(genes.n_cells, *masses, *genes.overlaps(rows, others), flavor=flavor, by_expression=True)
        return _edges(rows, others, scores.ess, scores.ep, _MIN_ESS if flavor == CONTINUOUS else -np.inf)

    tasks = range(0, len(order), VALUE_LANES)[::-1]
    edges = list(thread_map(edges_to_sparser, tasks, n_jobs=n_jobs, description="ESFW"))
    while True:
        totals = np.zeros((len(chosen), 3))
        for ends, scores in edges:
            _add_edges(ends, scores, chosen, totals)
        degree, potential, weighted = totals.T
        connected = degree >= (_MIN_EDGES if flavor == CONTINUOUS else 1)
        if not degree[~connected].any():
            return np.divide(weighted, potential * degree, out=np.full(len(chosen), np.nan), where=connected)
        chosen = connected


@kernel
def _edges(
    rows: np.ndarray, others: np.ndarray, ess: np.ndarray, ep: np.ndarray, min_ess: float
) -> tuple[np.ndarray, np.ndarray]:
    """List each edge once. `others` ends with `rows`."""
    ends, scores = np.empty((ess.size, 2), np.int32), np.empty((ess.size, 2), np.float32)
    found = np.uint64(0)
    for row in range(len(rows)):
        for column in range(np.uint64(len(others) - len(rows) + row)):
            ends[found, 0], ends[found, 1] = rows[row], others[column]
            scores[found, 0], scores[found, 1] = ep[row, column], abs(ess[row, column])
            found += np.uint64((ep[row, column] > 0) & (ess[row, column] >= min_ess))
    return ends[:found].copy(), scores[:found].copy()


@kernel
def _add_edges(ends: np.ndarray, scores: np.ndarray, chosen: np.ndarray, totals: np.ndarray) -> None:
    for edge in range(len(ends)):
        if chosen[ends[edge, 0]] and chosen[ends[edge, 1]]:
            for end in range(2):
                gene = ends[edge, end]
                totals[gene, 0] += 1
                totals[gene, 1] += scores[edge, 0]
                totals[gene, 2] += np.float64(scores[edge, 0]) * scores[edge, 1]
