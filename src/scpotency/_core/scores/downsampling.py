"""Measure what a score owes to depth, by scoring some of the cells again with fewer counts."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..blocks.block import Block
from ..blocks.rows import normalise
from .left_out import Scorer

_ALL_CELLS = 10_000  # To hold, and to score again over all comparisons.
_FEWEST_CELLS, _MOST_CELLS = 10, 2000  # For one comparison.
_REPEATS = 4  # Of a cell. The error of the measurement is then small beside that of the comparison.
_BLOCK_ROWS = 256


@dataclass(frozen=True)
class Probes:
    """The counts of some cells, in the order of their scores."""

    of_cell: np.ndarray  # Each cell's row of `counts`, or -1.
    counts: sparse.csr_array
    scores: np.ndarray
    scorer: Scorer
    target_sum: float | None
    n_comparisons: int

    def take(self, cells: np.ndarray) -> "Probes":
        return replace(self, of_cell=self.of_cell[cells])

    def draw(self, weights: np.ndarray) -> np.ndarray:
        """Return positions for one comparison, each about as often as its weight says."""
        n_draws = min(_REPEATS * len(weights), _cells_for_each(2 * self.n_comparisons))
        return np.searchsorted(weights.cumsum(), _midpoints(n_draws) * weights.sum())

    def losses(self, rows: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """Return how far each row's score falls when each of its molecules has the chance `kept` to stay."""
        counts = self.counts[rows]
        counts.data = np.random.default_rng(0).binomial(counts.data, np.repeat(kept, np.diff(counts.indptr)))
        counts.eliminate_zeros()
        return self.scores[rows] - score_counts(counts, self.scorer, self.target_sum)


def choose_probes(scores: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return cells at evenly spaced ranks of the score in each stratum, in the order of their scores."""
    sizes = np.bincount(strata)
    most = _cells_for_each(len(sizes))
    members = np.split(np.lexsort((scores, strata)), sizes.cumsum()[:-1])
    chosen = np.concatenate([own[(_midpoints(min(most, len(own))) * len(own)).astype(int)] for own in members])
    return chosen[np.argsort(scores[chosen], kind="stable")]


def score_counts(counts: sparse.csr_array, scorer: Scorer, target_sum: float | None) -> np.ndarray:
    """Scale each row to the target sum, and score it."""
    scores = np.empty(counts.shape[0])
    for start in range(0, len(scores), _BLOCK_ROWS):
        rows = counts[start : start + _BLOCK_ROWS]
        indptr = rows.indptr.astype(np.int64)
        values, _ = normalise(indptr, rows.data.astype(np.float32), 0.0, float(target_sum or 0))
        block = Block(start, indptr, rows.indices.astype(np.int32), values, counts.shape[1])
        scores[block.rows] = scorer(block)
    return scores


def _cells_for_each(n_parts: int) -> int:
    return int(np.clip(_ALL_CELLS // n_parts, _FEWEST_CELLS, _MOST_CELLS))


def _midpoints(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count
