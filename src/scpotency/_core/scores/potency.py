"""Absolute potency, from the mean weight of the distinct genes in a small draw of a cell's transcripts.

Each gene has two weights. The *stemness* axis runs from differentiated to pluripotent. Totipotency is another
programme, not more of the same, so a *cleavage* axis raises the odds of the cells that carry an early embryo's
transcripts, and leaves all others as they are.

Blocks have the model's genes as their columns.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ..blocks.block import Block
from .draw import features, mean_weights

CLASSES = ("differentiated", "unipotent", "oligopotent", "multipotent", "pluripotent", "totipotent")
MIN_MOLECULES = 100  # Here the error is already over a class.
MIN_COVERAGE = 0.6  # Below it, one group in ten is off by half a class, so classes are withheld.
_CLEAVAGE_ONSET = 0.25  # The axis is 1 at four cells and halves with each stage, so this is the morula.
_CLEAVAGE_POWER = 2
_CLEAVAGE_EVIDENCE = 3  # Standard errors past the onset, or a stray count would make a shallow cell totipotent.


class Model(NamedTuple):
    """What training learns. The calibration is folded into the stemness weights."""

    entrez: np.ndarray
    weights: np.ndarray  # Stemness and cleavage × genes.
    intercept: float  # Of stemness.
    typical_shares: np.ndarray  # Of each gene, in the median training profile; they sum to 1.


class Scores(NamedTuple):
    """What one pass finds in each cell. The first three are NaN where `molecules` are too few."""

    stemness: np.ndarray
    cleavage: np.ndarray  # 0 unless it is clearly past its onset.
    variances: np.ndarray  # Of the logit of potency, from counting.
    molecules: np.ndarray
    genes: np.ndarray

    def of(self, cells: np.ndarray) -> "Scores":
        """Keep some of the cells."""
        return Scores(*(column[cells] for column in self))

    @property
    def logits(self) -> np.ndarray:
        """The logit of potency."""
        return _logits(self.stemness, self.cleavage)

    @property
    def potency(self) -> np.ndarray:
        """The score, from 0 to 1."""
        return special.expit(self.logits)

    @property
    def standard_errors(self) -> np.ndarray:
        """Half the width, in potency, of one standard error either side of the logit."""
        logits, errors = self.logits, np.sqrt(self.variances)
        return (special.expit(logits + errors) - special.expit(logits - errors)) / 2


def score(model: Model, block: Block) -> Scores:
    """Score each row from that row alone."""
    means, variances, molecules = mean_weights(block.indptr, block.indices, block.data, model.weights)
    means[:, molecules < MIN_MOLECULES - 0.01] = np.nan  # Normalising rounds a count either way.
    stemness, cleavage = means[0] + model.intercept, means[1]
    stemness_slopes = special.expit(np.log(len(CLASSES)) - stemness)
    is_cleaving = cleavage > _CLEAVAGE_ONSET + _CLEAVAGE_EVIDENCE * np.sqrt(variances[1])
    cleavage_slopes = _CLEAVAGE_POWER / np.where(is_cleaving, cleavage, np.inf)
    # The axes rest on different genes, so their errors are all but independent.
    total_variances = stemness_slopes**2 * variances[0] + cleavage_slopes**2 * variances[1]
    return Scores(stemness, is_cleaving * cleavage, total_variances, molecules, np.diff(block.indptr))


def class_codes(potency: np.ndarray) -> np.ndarray:
    """Return each cell's place in `CLASSES`, or -1 for NaN."""
    bounds = np.arange(1, len(CLASSES)) / len(CLASSES)
    return np.where(np.isnan(potency), -1, np.digitize(potency, bounds))


def coverage(model: Model, is_measured: np.ndarray) -> float:
    """Return the share of a typical cell's transcripts that the measured genes would catch."""
    return float(model.typical_shares[is_measured].sum())


def share_coefficients(scores: Scores, in_group: np.ndarray, in_reference: np.ndarray) -> np.ndarray:
    """Weigh scored cells so that their features, times the genes' weights, sum to the difference in mean potency.

    The result is both axes × cells. A cell's potency differs from a common starting point by exactly a secant's slope
    times the change in each axis, and that change is a sum over genes. Stemness starts at the midpoint of the two
    groups, and cleavage at 0.
    """
    group = in_group / in_group.sum()
    reference = in_reference / in_reference.sum()
    midpoint = (group + reference) / 2
    centre = midpoint @ scores.stemness
    at_centre = special.expit(_logits(centre, np.zeros(1)))
    by_stemness = special.expit(_logits(scores.stemness, np.zeros(1)))
    rises = np.array([by_stemness - at_centre, scores.potency - by_stemness])
    runs = np.array([scores.stemness - centre, scores.cleavage])
    slopes = np.divide(rises, runs, out=np.zeros_like(rises), where=np.abs(runs) > 1e-12)
    coefficients = (group - reference) * slopes
    coefficients[0] -= coefficients[0].sum() * midpoint
    return coefficients


def feature_sums(coefficients: np.ndarray, block: Block) -> np.ndarray:
    """Sum each gene's feature over the cells, once with each row of `coefficients`. Blocks add up."""
    parts = features(block.indptr, block.data), block.indices, block.indptr
    return coefficients[:, block.rows] @ sparse.csr_array(parts, (block.n_rows, block.n_columns))


def _logits(stemness: np.ndarray, cleavage: np.ndarray) -> np.ndarray:
    # Stemness alone gives 5/6 of its logistic, so it ends where the totipotent band begins.
    odds = (len(CLASSES) - 1) * special.expit(stemness - np.log(len(CLASSES)))
    return np.log(odds) + _CLEAVAGE_POWER * np.log(np.maximum(cleavage / _CLEAVAGE_ONSET, 1))
