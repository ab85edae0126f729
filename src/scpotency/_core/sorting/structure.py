"""Tell data with any dependence between genes from noise, in which Entropy Sorting would still rank and correct."""

import numpy as np

from .equation import BINARY, entropy
from .pairs import PairScorer
from .tiles import BinaryGenes

NO_STRUCTURE = "No two genes depend on each other beyond chance: there is no structure, or too few cells to show it."

_LEVEL = 0.01
_ROWS_AT_ONCE = 8


def has_structure(bits: np.ndarray, n_cells: int, *, n_jobs: int | None) -> bool:
    """Return whether any pair is dependent, after Bonferroni's correction. Real data answers in the first rows."""
    genes = BinaryGenes(bits, n_cells, n_jobs=n_jobs)
    scorer, everything = PairScorer(genes, flavor=BINARY, by_expression=True), np.arange(len(bits))
    # Independent genes reach t nats of information, over all cells, with a probability of about exp(-t).
    needed = np.log(len(bits) ** 2 / 2 / _LEVEL)
    with np.errstate(divide="ignore"):
        least_ess = needed / (n_cells * np.log(2) * np.abs(entropy(n_cells, genes.mass)))
    n_parts = -(-len(bits) // _ROWS_AT_ONCE)
    for first in range(n_parts):
        rows = everything[first::n_parts]
        overlaps, _ = genes.overlaps(rows)
        limits = np.minimum(least_ess[rows, None], least_ess)
        possible = scorer.bound(rows, everything, overlaps, overlaps) > limits
        row, column = np.nonzero(possible & (rows[:, None] != everything))
        ess = scorer.score(rows[row], column, overlaps[row, column], overlaps[row, column]).ess
        if (np.abs(ess) > limits[row, column]).any():
            return True
    return False
