"""How much of a difference between groups could come from their depth of sequencing.

The amount is not subtracted, as it is only a bound: deeper cells are also larger, and differ in their biology too.
A difference has to hold both with and without it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from .adjustment import stratum_means
from .estimates import Estimate
from .pvalues import for_alternative

_DEPTH_DIFFERS = 0.1  # A p-value. Above it, depth varies between replicates like any other noise, and is counted so.
_MARGIN = 2  # Halving the counts moves signalling entropy by up to twice what its slope between cells predicts.
_TINY = 1e-9


@dataclass(frozen=True)
class Depth:
    """Each cell's depth and, where that is known, what counting adds to its score."""

    log_depth: np.ndarray
    bias: np.ndarray | None = None

    @classmethod
    def of_counts(cls, counts: np.ndarray) -> Self:
        """Take the cells' total counts. Those that are unknown stand at the mean."""
        is_known = np.isfinite(counts) & (counts > 0)
        logs = np.log(counts[is_known])
        log_depth = np.zeros(len(counts))
        log_depth[is_known] = logs - logs.mean() if len(logs) else 0
        return cls(log_depth)

    @classmethod
    def of_potency(cls, potency: np.ndarray, standard_errors: np.ndarray) -> Self:
        """Take potency's noise for its depth.

        The logit of potency does not follow depth, but its noise does, and noise draws the mean towards a half.
        """
        slopes = np.where((potency > 0) & (potency < 1), potency * (1 - potency), np.nan)
        logit_variances = np.maximum((standard_errors / slopes) ** 2, _TINY)
        curvatures = slopes * (1 - 2 * potency)
        bias = np.clip(curvatures * logit_variances / 2, -standard_errors, standard_errors)
        return cls(cls.of_counts(1 / logit_variances).log_depth, np.nan_to_num(bias))

    def take(self, rows: np.ndarray) -> "Depth":
        return Depth(self.log_depth[rows], None if self.bias is None else self.bias[rows])


def depth_columns(depth: Depth | None, scores: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return cells × log depth and bias. An unknown bias is read off the scores' slope on depth within strata."""
    if depth is None:
        return np.zeros((len(scores), 2))
    bias = depth.log_depth * depth_slopes(depth.log_depth, scores, strata) if depth.bias is None else depth.bias
    return np.column_stack([depth.log_depth, bias])


def depth_slopes(log_depth: np.ndarray, values: np.ndarray | sparse.csr_array, strata: np.ndarray) -> np.ndarray:
    """Bound the slope of values, or of each column of them, on depth, from their regression within strata."""
    centred = log_depth - stratum_means(log_depth, strata)[strata]
    scatter = centred @ centred
    return (centred @ values) * (_MARGIN / scatter if scatter > _TINY else 0)


def slope_error(depth: Depth | None, scores: np.ndarray, strata: np.ndarray) -> float:
    """Return the standard error of the bound on the slope, which is large if cells were thinned to one depth."""
    if depth is None or depth.bias is not None:
        return 0.0
    log_depth, centred = (values - stratum_means(values, strata)[strata] for values in (depth.log_depth, scores))
    scatter, df = log_depth @ log_depth, len(scores) - strata.max() - 2
    if scatter <= _TINY or df < 1:
        return np.inf
    squares = max(0, centred @ centred - (log_depth @ centred) ** 2 / scatter)
    return _MARGIN * float(np.sqrt(squares / df / scatter))


def depth_effect(log_depth: Estimate, bias: float, difference: float = 0, slope_error: float = 0) -> float:
    """Return the difference in bias, if the sides differ in depth.

    Doubt about the slope moves it towards the observed `difference`, by up to two standard errors.
    """
    if not for_alternative("two-sided", *log_depth.tails()) < _DEPTH_DIFFERS:
        return 0.0
    direction = np.sign(difference)
    unexplained = max(0, direction * (difference - bias))
    return float(bias + direction * min(unexplained, 2 * slope_error * abs(log_depth.difference)))
