"""The default ESFW: a gene's variance, times the votes of the genes that it sorts with beyond depth and batch.

Each gene has one vote, which it splits among its partners by their squared ESS. The genes of a large module split
theirs many ways, so a gene gets no more for being in a large module than in a small one that is as tight.
"""

from functools import partial

import numpy as np
from scipy.ndimage import median_filter

from ..jit import kernel
from .dependence import Dependence
from .equation import entropy

CUTS = 0, 1  # Standard deviations above a gene's mean. The second finds small groups that express it strongly.

_LEAST_INFORMATION = 7.0  # nats, which chance gives one pair in 5,000
_ABSTENTION = 0.1**2  # What a gene keeps back: as much as it gives a partner with an ESS of 0.1.
_GENES_IN_TREND = 201
_VOTE_POWER, _EXCESS_POWER = 0.75, 2  # Chosen on the development sets of benchmarks/gene_selection.py.


def count_votes(genes: Dependence) -> np.ndarray:
    """Return the votes that each gene gets."""
    per_entropy = 1 / (genes.n_cells * np.log(2) * entropy(genes.n_cells, genes.counts))
    return genes.add_up(partial(_split_votes, per_entropy), _LEAST_INFORMATION)


def corrected_moments(
    n_cells: int,
    mean: np.ndarray,
    variance: np.ndarray,
    n_detected: np.ndarray,
    faint: np.ndarray,
    n_gained: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and variance once each corrected entry counts as a typical value of its new state.

    `faint` holds the number, sum and sum of squares of the values that were detected, but too low to be on.
    """
    n_on = n_detected - faint[0]
    growth_on = 1 + n_gained / np.maximum(n_on, 1)
    growth_off = 1 - n_gained / np.maximum(n_cells - n_on, 1)
    from_off = faint[1:] / n_cells
    from_on = np.array([mean, variance + mean**2]) - from_off
    new_mean, new_square = growth_on * from_on + growth_off * from_off
    return new_mean, np.where(n_gained == 0, variance, new_square - new_mean**2)


def adjusted_weights(votes: np.ndarray, mean: np.ndarray, variance: np.ndarray, between: np.ndarray) -> np.ndarray:
    """Join the votes at all cuts with the moments of the logarithms. `between` is the variance between batches.

    Variance decides what a gene adds to a PCA. As much as genes of the same mean have is mostly sampling noise.
    """
    varies = np.flatnonzero(variance > 0)
    by_mean = varies[np.lexsort((variance[varies], mean[varies]))]
    within = np.maximum(variance - between, 0)[by_mean]
    # As one row of a table: SciPy 1.15.0 gives wrong medians for some short vectors.
    window = 1, min(_GENES_IN_TREND, len(by_mean))
    (typical,) = median_filter(variance[None, by_mean], window, mode="reflect")
    weights = np.zeros(len(votes))
    weights[by_mean] = votes[by_mean] ** _VOTE_POWER * within * (within / typical) ** _EXCESS_POWER
    weights[by_mean] *= within / variance[by_mean]
    return weights


@kernel(fastmath={"reassoc", "contract"})
def _split_votes(per_entropy: np.ndarray, voters: np.ndarray, information: np.ndarray) -> np.ndarray:
    votes, squares = np.zeros(len(per_entropy)), np.empty(len(per_entropy))
    for row, voter in enumerate(voters):
        total, own = _ABSTENTION, per_entropy[voter]
        for partner in range(len(votes)):
            ess = information[row, partner] * min(own, per_entropy[partner])
            squares[partner] = ess * ess
            total += ess * ess
        share = 1 / total
        for partner in range(len(votes)):
            votes[partner] += squares[partner] * share
    return votes
