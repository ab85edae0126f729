"""Absolute potency, from the mean weight of the distinct genes in a small draw of a cell's transcripts.

Each gene has three weights. The *stemness* axis orders all cells. The top two classes are programmes of their own, not
more of the same: a cell needs the *pluripotency* axis to pass the multipotent class, and the *cleavage* axis raises the
odds of the cells that carry an early embryo's transcripts.

Blocks have the model's genes as their columns.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ..blocks.block import Block
from .draw import features, mean_weights

CLASSES = ("differentiated", "unipotent", "oligopotent", "multipotent", "pluripotent", "totipotent")
MIN_MOLECULES = 100  # Here the error is already about a class.
MIN_COVERAGE = 0.6  # Below it, one group in ten is off by half a class, so classes are withheld.
_PLURIPOTENCY_ONSET = 0.3, 0.5  # Tissue cells lie below these values, and most pluripotent cells above.
_CLEAVAGE_ONSET = 0.25  # The axis is 1 at four cells and halves with each stage, so this is the morula.
_CLEAVAGE_POWER = 2
_CLEAVAGE_EVIDENCE = 3  # Standard errors past the onset, or a stray count would make a shallow cell totipotent.


class Model(NamedTuple):
    """What training learns. The calibration is folded into the stemness weights."""

    entrez: np.ndarray
    weights: np.ndarray  # Stemness, pluripotency and cleavage × genes.
    intercept: float  # Of stemness.
    typical_shares: np.ndarray  # Of each gene, in the median training profile; they sum to 1.


class Scores(NamedTuple):
    """What one pass finds in each cell. The first four are NaN where `molecules` are too few."""

    stemness: np.ndarray
    pluripotency: np.ndarray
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
        return _logits(self.stemness, self.pluripotency, self.cleavage)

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
    axes, variances, molecules = mean_weights(block.indptr, block.indices, block.data, model.weights)
    errors = np.sqrt(variances)
    axes[:, molecules < MIN_MOLECULES - 0.01] = np.nan  # Normalising rounds a count either way.
    axes[0] += model.intercept
    is_cleaving = axes[2] > _CLEAVAGE_ONSET + _CLEAVAGE_EVIDENCE * errors[2]
    axes[2] *= is_cleaving
    errors[2] *= is_cleaving
    # Each axis moves by its own error, and the effects are taken to be independent.
    steps = np.eye(len(axes))[:, :, None] * errors
    effects = np.array([_logits(*(axes + step)) - _logits(*(axes - step)) for step in steps]) / 2
    stemness, pluripotency, cleavage = axes
    return Scores(stemness, pluripotency, cleavage, (effects**2).sum(axis=0), molecules, np.diff(block.indptr))


def class_codes(potency: np.ndarray) -> np.ndarray:
    """Return each cell's place in `CLASSES`, or -1 for NaN."""
    bounds = np.arange(1, len(CLASSES)) / len(CLASSES)
    return np.where(np.isnan(potency), -1, np.digitize(potency, bounds))


def coverage(model: Model, is_measured: np.ndarray) -> float:
    """Return the share of a typical cell's transcripts that the measured genes would catch."""
    return float(model.typical_shares[is_measured].sum())


def share_coefficients(scores: Scores, in_group: np.ndarray, in_reference: np.ndarray) -> np.ndarray:
    """Weigh scored cells so that their features, times the genes' weights, sum to the difference in mean potency.

    The result is axes × cells. A cell's potency differs from a common starting point by exactly a secant's slope
    times the change in each axis, and that change is a sum over genes. Stemness starts at the midpoint of the two
    groups, and the other axes at 0.
    """
    group = in_group / in_group.sum()
    reference = in_reference / in_reference.sum()
    midpoint = (group + reference) / 2
    centre = midpoint @ scores.stemness
    zeros = np.zeros_like(scores.stemness)
    path = [
        _logits(centre + zeros, zeros, zeros),
        _logits(scores.stemness, zeros, zeros),
        _logits(scores.stemness, scores.pluripotency, zeros),
        scores.logits,
    ]
    rises = np.diff(special.expit(path), axis=0)
    runs = np.array([scores.stemness - centre, scores.pluripotency, scores.cleavage])
    slopes = np.divide(rises, runs, out=np.zeros_like(rises), where=np.abs(runs) > 1e-12)
    coefficients = (group - reference) * slopes
    coefficients[0] -= coefficients[0].sum() * midpoint
    return coefficients


def feature_sums(coefficients: np.ndarray, block: Block) -> np.ndarray:
    """Sum each gene's feature over the cells, once with each row of `coefficients`. Blocks add up."""
    parts = features(block.indptr, block.data), block.indices, block.indptr
    return coefficients[:, block.rows] @ sparse.csr_array(parts, (block.n_rows, block.n_columns))


def _logits(stemness: np.ndarray, pluripotency: np.ndarray, cleavage: np.ndarray) -> np.ndarray:
    stemness = np.clip(stemness, -25, 25)  # Beyond, rounding would put a cell on the bound of its class.
    potency = 5 / 6 * special.expit(stemness)  # It ends where the totipotent class begins.
    lacking = np.where(cleavage > 0, 0, np.interp(pluripotency, _PLURIPOTENCY_ONSET, (1, 0)))
    potency -= lacking * np.maximum(potency - 3 / 6, 0) / 2  # Now it may end where the pluripotent class begins.
    return special.logit(potency) + _CLEAVAGE_POWER * np.log(np.maximum(cleavage / _CLEAVAGE_ONSET, 1))
