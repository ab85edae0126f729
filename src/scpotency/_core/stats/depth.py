"""How much of a difference between groups could come from their depth of sequencing.

The amount is not subtracted, as it is not exact. A difference has to hold both with and without it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize, sparse

from ..scores.downsampling import Probes
from ..scores.noise_bias import noise_bias
from .adjustment import stratum_means
from .estimates import Estimate
from .pvalues import for_alternative

_DEPTH_DIFFERS = 0.1  # A p-value. Above it, depth varies between replicates like any other noise, and is counted so.
_MARGIN = 2  # Halving the counts can move a score by twice what its slope between cells predicts.
_TINY = 1e-9


@dataclass(frozen=True)
class Depth:
    """Each cell's depth and, if known, what counting adds to its score, or else cells in which to measure that."""

    log_depth: np.ndarray
    bias: np.ndarray | None = None
    probes: Probes | None = None

    @property
    def is_rough(self) -> bool:
        """Whether its effect can only be bounded, from a slope."""
        return self.bias is None and self.probes is None

    @classmethod
    def of_counts(cls, counts: np.ndarray, probes: Probes | None = None) -> Self:
        """Take the cells' total counts. Those that are unknown stand at the mean."""
        is_known = np.isfinite(counts) & (counts > 0)
        logs = np.log(counts[is_known])
        log_depth = np.zeros(len(counts))
        log_depth[is_known] = logs - logs.mean() if len(logs) else 0
        return cls(log_depth, probes=probes)

    @classmethod
    def of_potency(cls, potency: np.ndarray, standard_errors: np.ndarray) -> Self:
        """Take potency's noise for its depth, as only through noise does depth move its mean."""
        slopes = np.where((potency > 0) & (potency < 1), potency * (1 - potency), np.nan)
        logit_variances = np.maximum((standard_errors / slopes) ** 2, _TINY)
        return replace(cls.of_counts(1 / logit_variances), bias=noise_bias(potency, standard_errors))

    def take(self, rows: np.ndarray) -> "Depth":
        bias = None if self.bias is None else self.bias[rows]
        return Depth(self.log_depth[rows], bias, None if self.probes is None else self.probes.take(rows))


class DepthEffects:
    """What depth adds to any contrast of the strata's mean scores."""

    def __init__(self, depth: Depth | None, scores: np.ndarray, strata: np.ndarray) -> None:
        if depth is None:
            depth = Depth(np.zeros(len(scores)), np.zeros(len(scores)))
        self.log_depth = depth.log_depth
        self.mean_log_depth = stratum_means(depth.log_depth, strata)
        self._centred = depth.log_depth - self.mean_log_depth[strata]
        self._probes, self._slope_error = depth.probes, 0.0
        if depth.probes is not None:
            is_probe = depth.probes.of_cell >= 0
            by_score = np.argsort(depth.probes.of_cell[is_probe])
            self._rows, self._strata = depth.probes.of_cell[is_probe][by_score], strata[is_probe][by_score]
        elif depth.bias is not None:
            self._mean_bias = stratum_means(depth.bias, strata)
        else:
            self._mean_bias = self.mean_log_depth * self.slopes(scores)
            self._slope_error = _slope_error(self._centred, scores, strata)

    def slopes(self, values: np.ndarray | sparse.csr_array) -> np.ndarray:
        """Bound the slope of values, or of each column of them, on depth, from their regression within strata.

        It is a last resort: deeper cells are also larger, and differ in their biology too.
        """
        scatter = self._centred @ self._centred
        return (self._centred @ values) * (_MARGIN / scatter if scatter > _TINY else 0)

    def of(self, weights: np.ndarray, log_depth: Estimate, difference: float, gaps: np.ndarray | None = None) -> float:
        """Return the effect on the contrast with these weights, with two standard errors to spare.

        `log_depth` and `difference` are that contrast of the depths and of the scores. `gaps` gives each stratum the
        difference in log depth of its own level, if the contrast spans several.
        """
        if not depth_differs(log_depth):
            return 0.0
        if self._probes is None:
            bias, error = weights @ self._mean_bias, self._slope_error * abs(log_depth.difference)
        else:
            bias, error = self._measure(weights, np.full(len(weights), log_depth.difference) if gaps is None else gaps)
        direction = np.sign(difference)
        if direction * bias + 2 * error < 0:  # Depth hides a part of the difference.
            return float(bias - direction * 2 * error)
        unexplained = max(0, direction * (difference - bias))
        return float(bias + direction * min(unexplained, 2 * error))

    def _measure(self, weights: np.ndarray, gaps: np.ndarray) -> tuple[float, float]:
        """Downsample cells of the deeper side to the other's depth. Return what the contrast loses, and its error."""
        assert self._probes is not None
        is_deeper = weights * gaps > 0
        rows, strata = self._rows[is_deeper[self._strata]], self._strata[is_deeper[self._strata]]
        drawn = self._probes.draw(np.abs(weights[strata]) / np.bincount(strata)[strata])
        rows, strata = rows[drawn], strata[drawn]
        losses = self._probes.losses(rows, kept=np.exp(-np.abs(gaps[strata])))
        losses = (np.sign(gaps[strata]) * losses)[~np.isnan(losses)]
        if len(losses) < 2:
            return 0.0, np.inf
        total_weight = np.abs(weights[is_deeper]).sum()
        return total_weight * losses.mean(), total_weight * losses.std(ddof=1) / np.sqrt(len(losses))


def depth_differs(log_depth: Estimate) -> bool:
    """Tell whether the sides differ in depth by more than their replicates do."""
    return bool(for_alternative("two-sided", *log_depth.tails()) < _DEPTH_DIFFERS)


def levelling_effects(estimates: list[Estimate], bounds: list[float]) -> list[float]:
    """Choose each level's effect, between 0 and its bound, so that the levels' differences become most alike."""
    differences, variances, _ = np.reshape(estimates, (-1, 3)).T
    usable = variances > 0
    if not (usable.any() and any(bounds)):
        return bounds
    low, high = np.sort([differences, differences - bounds], axis=0)

    def pull(common: float) -> float:
        return float(((np.clip(common, low, high) - common)[usable] / variances[usable]).sum())

    common = optimize.brentq(pull, low[usable].min(), high[usable].max())
    return np.nan_to_num(differences - np.clip(common, low, high)).tolist()


def _slope_error(centred_depth: np.ndarray, scores: np.ndarray, strata: np.ndarray) -> float:
    """Return the standard error of the bound on the slope, which is large if cells were thinned to one depth."""
    centred = scores - stratum_means(scores, strata)[strata]
    scatter, df = centred_depth @ centred_depth, len(scores) - strata.max() - 2
    if scatter <= _TINY or df < 1:
        return np.inf
    squares = max(0, centred @ centred - (centred_depth @ centred) ** 2 / scatter)
    return _MARGIN * float(np.sqrt(squares / df / scatter))
