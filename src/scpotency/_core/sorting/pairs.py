"""Scores of pairs of genes, a few rows at a time. A cheap bound on ESS spares most pairs their logarithms."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from scipy import sparse

from ..._utils.threads import thread_map
from ..jit import kernel
from ..simd.integers import VALUE_LANES
from .equation import Scores, entropy, score_pairs
from .scaled import ScaledGenes
from .tiles import BinaryGenes

T = TypeVar("T")

PAIR_SCORES = "ess", "ep", "overlap"


class PairScorer:
    """Scores some genes (rows) against others (columns)."""

    def __init__(self, genes: BinaryGenes | ScaledGenes, *, flavor: int, by_expression: bool) -> None:
        self.genes, self._flavor, self._by_expression = genes, flavor, by_expression
        # A constant gene has no score, whatever stands here.
        mass = np.where((genes.mass > 0) & (genes.mass < genes.n_cells), genes.mass, genes.n_cells / 2)
        nats = np.log(2) * entropy(genes.n_cells, mass)
        self._facts = np.array([genes.mass, 1 / (mass * (genes.n_cells - mass)), 1 / nats])

    def score(self, rows: np.ndarray, columns: np.ndarray, most: np.ndarray, least: np.ndarray) -> Scores:
        """Score pairs from their overlaps. Arguments broadcast."""
        pairs = self.genes.mass[rows], self.genes.mass[columns], most, least
        return score_pairs(self.genes.n_cells, *pairs, flavor=self._flavor, by_expression=self._by_expression)

    def bound(self, rows: np.ndarray, columns: np.ndarray, most: np.ndarray, least: np.ndarray) -> np.ndarray:
        """Return an upper bound on |ESS| for rows x columns: mutual information never exceeds chi-squared over N."""
        facts = (self._facts.take(genes, axis=1) for genes in (rows, columns))
        return _bound(float(self.genes.n_cells), *facts, most, least)

    def all_pairs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, Scores]:
        """Return the genes and the scores of every pair of a row with any gene, row by row."""
        genes, partners = np.meshgrid(rows, np.arange(len(self.genes.mass)), indexing="ij")
        pairs = genes.ravel(), partners.ravel()
        return *pairs, self.score(*pairs, *(overlap.ravel() for overlap in self.genes.overlaps(rows)))

    def top_pairs(
        self, rows: np.ndarray, allowed: np.ndarray, n_partners: int
    ) -> tuple[np.ndarray, np.ndarray, Scores]:
        """Like `all_pairs`, for each row's largest |ESS| with other genes in the mask `allowed`. Zeros are left out."""
        most, least = self.genes.overlaps(rows)
        bound = self.bound(rows, np.arange(len(allowed)), most, least)
        bound *= allowed
        bound[np.arange(len(rows)), rows] = 0

        def scores_at(row: np.ndarray, column: np.ndarray) -> Scores:
            return self.score(rows[row], column, most[row, column], least[row, column])

        # The likeliest partners set a floor, which a better partner's bound must reach.
        n_likely = min(4 * n_partners, len(allowed))
        likely = np.arange(len(rows))[:, None], np.argpartition(bound, -n_likely, axis=1)[:, -n_likely:]
        likely_strength = np.abs(scores_at(*likely).ess) * (bound[likely] > 0)
        floor = np.sort(likely_strength, axis=1)[:, -min(n_partners, n_likely)] * (1 - 1e-9)
        row, column = np.divmod(np.flatnonzero(bound > floor[:, None]), len(allowed))
        scores = scores_at(row, column)
        strength = np.abs(scores.ess)
        order = np.flatnonzero((strength >= floor[row]) & (strength > 0))
        order = order[np.lexsort((-strength[order], row[order]))]
        rank_in_row = np.arange(len(order)) - np.searchsorted(row[order], row[order])
        kept = np.sort(order[rank_in_row < n_partners])
        return rows[row[kept]], column[kept], Scores(*(score[kept] for score in scores))


def ess_matrix(scorer: PairScorer, *, n_jobs: int | None) -> np.ndarray:
    """Return the ESS of all genes with all."""
    genes = np.arange(len(scorer.genes.mass))
    parts = _map_rows(lambda rows: scorer.all_pairs(rows)[2].ess.astype(np.float32), genes, n_jobs=n_jobs)
    return np.concatenate(list(parts)).reshape(len(genes), -1)


def sparse_scores(
    scorer: PairScorer,
    genes: np.ndarray,
    wanted: np.ndarray,
    allowed: np.ndarray,
    n_partners: int | None,
    *,
    n_jobs: int | None,
) -> dict[str, sparse.csr_matrix]:
    """Score each `wanted` gene with all of the scorer's, or with its top partners among the `allowed`.

    The masks and the matrices cover all genes, among which the scorer's are at the positions `genes`.
    """

    def score(rows: np.ndarray) -> list[np.ndarray]:
        *pairs, scores = scorer.top_pairs(rows, allowed[genes], n_partners) if n_partners else scorer.all_pairs(rows)
        positions = [genes[gene].astype(np.int32) for gene in pairs]
        return positions + [getattr(scores, name).astype(np.float32) for name in PAIR_SCORES]

    parts = _map_rows(score, np.flatnonzero(wanted[genes]), n_jobs=n_jobs)
    rows, columns, *values = map(np.concatenate, zip(*parts, strict=True))
    indptr = np.searchsorted(rows, np.arange(len(wanted) + 1))
    return {
        name: sparse.csr_matrix((data, columns.copy(), indptr), shape=(len(wanted), len(wanted)))
        for name, data in zip(PAIR_SCORES, values, strict=True)
    }


def _map_rows(function: Callable[[np.ndarray], T], rows: np.ndarray, *, n_jobs: int | None) -> Iterator[T]:
    """Yield `function(a few rows)`, in order."""
    parts = [rows[first : first + VALUE_LANES] for first in range(0, len(rows), VALUE_LANES)]
    return thread_map(function, parts, n_jobs=n_jobs, description="Entropy sort scores")


@kernel
def _bound(n: float, rows: np.ndarray, columns: np.ndarray, most: np.ndarray, least: np.ndarray) -> np.ndarray:
    bound = np.empty(most.shape)
    for row in range(rows.shape[1]):
        mass, per_variance, per_entropy = rows[0, row], rows[1, row], rows[2, row]
        for column in range(columns.shape[1]):
            expected = mass * columns[0, column]
            excess = max(most[row, column] * n - expected, expected - least[row, column] * n)
            bound[row, column] = (
                excess * excess * per_variance * columns[1, column] * min(per_entropy, columns[2, column])
            )
    return bound
