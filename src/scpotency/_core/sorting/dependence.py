"""The information that two binary genes share beyond what chance, depth and batch would give them."""

from collections.abc import Callable, Iterator
from itertools import starmap

import numpy as np

from ..._utils.threads import one_blas_thread, thread_map
from ..jit import kernel
from .bits import orient
from .depth import Strata
from .equation import x_log_ratio
from .tiles import all_overlaps, build_tiles

NO_STRUCTURE = (
    "No two genes depend on each other beyond chance and sequencing depth: there is no structure, or too few cells "
    "to show it."
)

_LEVEL = 0.01
_ROWS_AT_ONCE = 32
_ROWS_IN_TASK = 256  # So many read a tile while it is in the cache.


def needed_information(n_tests: float) -> float:
    """Return the nats that chance reaches in any of so many pairs once in 100 times: one reaches t in exp(-t)."""
    return float(np.log(n_tests / _LEVEL))


class Dependence:
    """On/off genes, ready to be tested in pairs. `bits` is oriented in place."""

    def __init__(self, bits: np.ndarray, strata: Strata, *, n_jobs: int | None) -> None:
        self.n_cells = strata.n_cells
        self.counts = orient(bits, self.n_cells)[0].astype(np.float64)
        self._bits, self._n_jobs = bits, n_jobs
        self._profiles = strata.profiles(bits, n_jobs=n_jobs)
        self._tiles = build_tiles(bits, np.arange(len(bits)), n_jobs=n_jobs)

    def information(self, genes: np.ndarray, least: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield a few of `genes` at a time, and the nats by which they exceed `least` with each other gene."""
        overlaps = all_overlaps(self._bits, genes, self._tiles)
        for first in range(0, len(genes), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            added = self._profiles[genes[rows]] @ self._profiles.T
            excess = _excess_information(float(self.n_cells), genes[rows], self.counts, overlaps[rows], added, least)
            yield genes[rows], excess

    def add_up(self, function: Callable[[np.ndarray, np.ndarray], np.ndarray], least: float) -> np.ndarray:
        """Return the sum of `function(genes, their information)`, which has a number for each gene, over all genes."""
        genes, nothing = np.arange(len(self.counts)), np.zeros(len(self.counts))
        tasks = [genes[first : first + _ROWS_IN_TASK] for first in range(0, len(genes), _ROWS_IN_TASK)]

        def work(task: np.ndarray) -> np.ndarray:
            return sum(starmap(function, self.information(task, least)), nothing)

        with one_blas_thread():  # Sums over threads round differently.
            return sum(thread_map(work, tasks, n_jobs=self._n_jobs, description="ESFW"), nothing)

    def has_structure(self) -> bool:
        """Tell whether any pair is dependent, after Bonferroni's correction. Real data answers in the first rows."""
        genes = np.arange(len(self.counts))
        needed = needed_information(len(genes) ** 2 / 2)
        n_tasks = -(-len(genes) // _ROWS_IN_TASK)
        first_look = genes[:: -(-len(genes) // _ROWS_AT_ONCE)]
        tasks = [first_look, *(genes[first::n_tasks] for first in range(n_tasks))]
        return any(excess.any() for task in tasks for _, excess in self.information(task, needed))


@kernel(forceinline=True)
def expected_overlap(n: float, a: float, b: float, overlap: float, added: float) -> float:
    """Return the overlap nearest to the observed that lies between those of chance and of depth.

    Depth alone would not do: cells that detect equally many of few genes make those genes exclude each other.
    """
    return a * b / n + min(max(overlap - a * b / n, min(added, 0.0)), max(added, 0.0))


@kernel(forceinline=True)
def may_reach(n: float, a: float, b: float, overlap: float, expected: float, least: float) -> bool:
    """Tell without logarithms whether `information` can exceed `least`: it never exceeds chi-squared."""
    both, first, second, neither = expected, a - expected, b - expected, n - a - b + expected
    reciprocals = (both + first) * second * neither + both * first * (second + neither)
    return (overlap - expected) ** 2 * reciprocals > least * both * first * second * neither


@kernel(forceinline=True)
def must_reach(a: float, b: float, overlap: float, expected: float, least: float) -> bool:
    """Tell without logarithms whether `information` surely exceeds `least`.

    Each of the table's cells adds at least its squared deviation over twice the larger of its two counts.
    """
    higher, lower = max(overlap, expected), min(overlap, expected)
    reciprocals = 1 / higher + 1 / (min(a, b) - lower)
    return (overlap - expected) ** 2 * reciprocals > 2 * least


@kernel(forceinline=True)
def information(n: float, a: float, b: float, overlap: float, expected: float) -> float:
    """Return half the G statistic of a 2 x 2 table. Against chance, that is N times the mutual information."""
    with_first = x_log_ratio(overlap, expected) + x_log_ratio(a - overlap, a - expected)
    return with_first + x_log_ratio(b - overlap, b - expected) + x_log_ratio(n - a - b + overlap, n - a - b + expected)


@kernel
def _excess_information(
    n: float, genes: np.ndarray, counts: np.ndarray, overlaps: np.ndarray, added: np.ndarray, least: float
) -> np.ndarray:
    excess = np.zeros(added.shape)
    expected, is_promising = np.empty(len(counts)), np.empty(len(counts), np.uint8)
    partners, tables = np.empty(len(counts) + 1, np.uint32), np.empty((3, len(counts)))
    for row, gene in enumerate(genes):
        own = counts[gene]
        for other in range(len(counts)):
            overlap = np.float64(overlaps[row, other])
            expected[other] = expected_overlap(n, own, counts[other], overlap, added[row, other])
            is_promising[other] = may_reach(n, own, counts[other], overlap, expected[other], least)
        is_promising[gene] = False

        # Gathered first, so that the logarithms are taken on whole vectors.
        found = 0
        for other in range(len(counts)):
            partners[np.uint64(found)] = other
            found += is_promising[other]
        for pair in range(found):
            other = partners[pair]
            tables[0, pair], tables[1, pair], tables[2, pair] = counts[other], overlaps[row, other], expected[other]
        for pair in range(found):
            expected[pair] = information(n, own, tables[0, pair], tables[1, pair], tables[2, pair])
        for pair in range(found):
            excess[row, partners[pair]] = max(expected[pair] - least, 0.0)
    return excess
