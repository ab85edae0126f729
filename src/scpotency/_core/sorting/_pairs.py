"""Scores of all pairs of genes, a few rows at a time."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from .._threads import thread_map
from ._equation import Scores, score_pairs
from ._scaled import ScaledGenes
from ._lanes import VALUE_LANES
from ._tiles import BinaryGenes

T = TypeVar("T")


def map_pair_scores(
    genes: BinaryGenes | ScaledGenes,
    chosen: np.ndarray,
    reduce: Callable[[np.ndarray, Scores], T],
    *,
    flavor: int,
    by_expression: bool,
    n_jobs: int | None,
) -> Iterator[T]:
    """Yield `reduce(rows, scores of these rows against all genes)` for the `chosen` rows, in order."""

    def score_rows(first: int) -> T:
        rows = chosen[first : first + VALUE_LANES]
        pairs = genes.mass[rows, None], genes.mass, *genes.overlaps(rows)
        return reduce(rows, score_pairs(genes.n_cells, *pairs, flavor=flavor, by_expression=by_expression))

    return thread_map(score_rows, range(0, len(chosen), VALUE_LANES), n_jobs=n_jobs, description="Entropy sort scores")


def top_partners(rows: np.ndarray, ess: np.ndarray, n_partners: int) -> np.ndarray:
    """Mark each row's largest |ESS| with other genes, leaving out zeros. Of ties, the first genes are taken."""
    strength = np.abs(ess)
    strength[np.arange(len(rows)), rows] = 0
    place = max(0, strength.shape[1] - n_partners)
    weakest = np.partition(strength, place, axis=1)[:, place, None]
    marked, tied = strength > weakest, (strength == weakest) & (weakest > 0)
    return marked | tied & (tied.cumsum(axis=1, dtype=np.int32) <= n_partners - marked.sum(axis=1, keepdims=True))
