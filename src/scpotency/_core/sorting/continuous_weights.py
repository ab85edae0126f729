"""The gene weights of ESFS and cESFW: mean ESS in the network of pairs with a positive EP, over the degree."""

import numpy as np

from ..._utils.threads import thread_map
from ..jit import kernel
from ..simd.integers import VALUE_LANES
from .equation import CESFW, CONTINUOUS, score_pairs
from .pairs import PairScorer
from .scaled import ScaledGenes

_MIN_ESS = 0.01
_MIN_EDGES = 5
_CESFW_MIN_MASS = 10
_MOST_HELD = 2**24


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
    min_ess, min_edges = (_MIN_ESS, _MIN_EDGES) if flavor == CONTINUOUS else (-np.inf, 1)
    scorer = PairScorer(genes, flavor=flavor, by_expression=True)

    def edges_to_sparser(first: int) -> tuple[np.ndarray, np.ndarray]:
        rows, others = order[first : first + VALUE_LANES], order[: first + VALUE_LANES]
        most, least = genes.overlaps(rows, others)
        # Only the larger overlap can give a positive ESS.
        possible = scorer.bound(rows, others, most, most) >= min_ess
        possible[:, first:] &= np.tri(len(rows), k=-1, dtype=bool)
        pairs = _listed(possible, rows, others, most, least)
        scores = scorer.score(*pairs)
        joined = np.flatnonzero((scores.ep > 0) & (scores.ess >= min_ess))
        ends = np.array([gene[joined] for gene in pairs[:2]], dtype=np.int32)
        return ends, np.array([scores.ep[joined], np.abs(scores.ess[joined])], dtype=np.float32)

    # Genes are removed in rounds. Edges are held between them as far as memory allows, and else found again.
    tasks, n_held = range(0, len(order), VALUE_LANES)[::-1], 0
    held: list[tuple[np.ndarray, np.ndarray]] = []
    while True:
        totals = np.zeros((len(chosen), 3))
        for edges in held:
            _add_edges(*edges, chosen, totals)
        for edges in thread_map(edges_to_sparser, tasks[len(held) :], n_jobs=n_jobs, description="ESFW"):
            _add_edges(*edges, chosen, totals)
            n_held += edges[0].shape[1]
            if n_held <= _MOST_HELD:
                held.append(edges)
        degree, potential, weighted = totals.T
        connected = degree >= min_edges
        if not degree[~connected].any():
            return np.divide(weighted, potential * degree, out=np.full(len(chosen), np.nan), where=connected)
        chosen = connected


@kernel
def _listed(
    marked: np.ndarray, rows: np.ndarray, others: np.ndarray, most: np.ndarray, least: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the two genes and the two overlaps of each marked pair."""
    genes, overlaps = np.empty((2, marked.size + 1), np.int64), np.empty((2, marked.size + 1))
    found = np.uint64(0)
    for row in range(len(rows)):
        for column in range(len(others)):
            genes[0, found], genes[1, found] = rows[row], others[column]
            overlaps[0, found], overlaps[1, found] = most[row, column], least[row, column]
            found += np.uint64(marked[row, column])
    return genes[0, :found], genes[1, :found], overlaps[0, :found], overlaps[1, :found]


@kernel
def _add_edges(ends: np.ndarray, scores: np.ndarray, chosen: np.ndarray, totals: np.ndarray) -> None:
    for edge in range(ends.shape[1]):
        if chosen[ends[0, edge]] and chosen[ends[1, edge]]:
            for end in range(2):
                gene = ends[end, edge]
                totals[gene, 0] += 1
                totals[gene, 1] += scores[0, edge]
                totals[gene, 2] += np.float64(scores[0, edge]) * scores[1, edge]
