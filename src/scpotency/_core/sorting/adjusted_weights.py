"""The default ESFW: a gene's variance, times the votes of the genes that it sorts with beyond depth and batch.

Each gene has one vote, which it splits among its partners by their squared ESS. The genes of a large module split
theirs many ways, so a gene gets no more for being in a large module than in a small one that is as tight.
"""

import numpy as np

from ..jit import kernel
from .dependence import Dependence
from .equation import entropy

CUTS = 0, 1  # Standard deviations above a gene's mean. The second finds small groups that express it strongly.

_LEAST_INFORMATION = 7.0  # nats, which chance gives one pair in 5,000
_ABSTENTION = 0.1**2  # What a gene keeps back: as much as it gives a partner with an ESS of 0.1.
_VOTE_POWER = 0.75  # Chosen on the development sets of benchmarks/gene_selection.py.


def count_votes(genes: Dependence) -> np.ndarray:
    """Return the votes that each gene gets."""
    per_entropy = 1 / (genes.n_cells * np.log(2) * entropy(genes.n_cells, genes.counts))

    def vote(voters: np.ndarray, information: np.ndarray) -> np.ndarray:
        return _split_votes(voters, information, per_entropy)

    return sum(genes.map(vote, _LEAST_INFORMATION, "ESFW"), np.zeros(len(per_entropy)))


def adjusted_weights(votes: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Join the votes at all cuts with the variance of the logarithms, which decides what a gene adds to a PCA."""
    return variance * votes**_VOTE_POWER


@kernel(fastmath={"reassoc", "contract"})
def _split_votes(voters: np.ndarray, information: np.ndarray, per_entropy: np.ndarray) -> np.ndarray:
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
