"""Split a difference in the mean score into a change of composition and a shift within levels (Kitagawa 1955).

With shares π and means m of the levels on either side, the difference is Σ Δπ·mean(m) + Σ mean(π)·Δm. Each part is
linearised into a value for every sample, so that the model of the samples' means gives its interval as well.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .adjustment import stratum_means
from .depth import Depth, DepthEffects, depth_differs
from .estimates import Estimate
from .findings import Row, finding
from .replicates import Paired, Replicates, Units
from .sample_model import Design, Fit, fit_levels


@dataclass(frozen=True)
class Split:
    """One difference, level by level. A level that one side lacks counts as composition alone."""

    shares: np.ndarray  # Group and reference × levels.
    means: np.ndarray  # NaN where the share is 0.
    composition: np.ndarray  # Of each level. A level adds to it by growing only if it lies above the overall mean.
    shift: np.ndarray
    unit_shifts: np.ndarray


@dataclass(frozen=True)
class Decomposed:
    """One comparison: rows by the name of the part, and by the position of the class."""

    parts: dict[str, Row]
    classes: list[Row]
    split: Split


class Decomposition:
    """The share and the summed values of each level in each unit."""

    def __init__(
        self,
        scores: np.ndarray,
        units: Units,
        levels: np.ndarray,
        classes: np.ndarray,
        depth: Depth | None,
        class_doubts: np.ndarray | None,
    ) -> None:
        """`classes` are numbered from 0, with -1 for none. `class_doubts` has a row for each cell, if it is known."""
        self._units, self._levels = units, levels
        self._shares = self._by_level(np.ones(len(scores)))
        self._scores = self._by_level(scores)
        self._unit_means = stratum_means(scores, units.of_cell)
        residual_df = len(scores) - len(units.sizes)
        squares = np.square(scores - self._unit_means[units.of_cell]).sum()
        self._cell_variance = squares / max(residual_df, 1) or scores.var()

        self._strata = Units(units.of_cell, levels)
        self._depth = DepthEffects(depth, scores, self._strata.of_cell)
        self._log_depth = self._by_level(self._depth.log_depth)
        with_none = sparse.csr_array((np.ones(len(classes)), classes + 1, np.arange(len(classes) + 1)))
        in_class = with_none[:, 1:]
        self.class_shares = stratum_means(in_class, units.of_cell)
        self._class_slopes = self._depth.slopes(in_class)
        self._class_doubts = None if class_doubts is None else stratum_means(class_doubts, self._strata.of_cell)

    def compare(self, group: np.ndarray, reference: np.ndarray, paired: Paired) -> Decomposed:
        replicates = self._units.replicates(group, reference, paired=self._units.are_paired(group, reference, paired))
        fit = self._fit(replicates, self._unit_means, self._cell_variance)
        unit_weights = fit.coefficients @ replicates.from_units
        split, of_depth = (_split(self._shares, sums, unit_weights) for sums in (self._scores, self._log_depth))
        # Cell types differ in size, so only the depth that differs within them is taken for technical.
        depth = fit.estimate(replicates.values(of_depth.unit_shifts, magnitude=1))
        weights = self._weights_in_shift(unit_weights, split)
        gaps = np.nan_to_num(of_depth.means[0] - of_depth.means[1])[self._strata.samples]
        effect = self._depth.of(weights, depth, split.shift.sum(), gaps)
        magnitude = np.abs(self._unit_means).max()
        total, shift = (replicates.values(part, magnitude) for part in (self._unit_means, split.unit_shifts))
        composition = replicates.values(self._unit_means - split.unit_shifts, magnitude)
        counts = {"samples_group": replicates.own.shape[0], "samples_reference": replicates.other.shape[0]}
        parts = {
            "total": finding(fit.estimate(total), effect),
            "composition": finding(fit.estimate(composition), 0.0),
            "shift": finding(fit.estimate(shift), effect),
        }
        classes = [
            self._test_class(replicates, shares, bound)
            for shares, bound in zip(self.class_shares.T, self._class_bounds(weights, depth), strict=True)
        ]
        parts = {name: row | counts | {"paired": replicates.paired} for name, row in parts.items()}
        return Decomposed(parts, classes, split)

    def _weights_in_shift(self, unit_weights: np.ndarray, split: Split) -> np.ndarray:
        """Write the shift as a contrast of the strata's means. A stratum is one level in one unit."""
        units, levels = self._strata.groups, self._strata.samples
        in_side = unit_weights[units] * self._strata.sizes / self._units.sizes[units]
        own, other = split.shares[:, levels]
        in_both = (own > 0) & (other > 0)
        in_level = np.divide(in_side, np.where(in_side > 0, own, other), out=np.zeros(len(units)), where=in_both)
        return in_level * (own + other) / 2

    def _class_bounds(self, weights: np.ndarray, depth: Estimate) -> np.ndarray:
        """Return how far depth could move each class's share.

        Its direction is unknown: noise spreads cells over the classes, but smoothing draws noisy cells together.
        """
        if not depth_differs(depth):
            return np.zeros(len(self._class_slopes))
        if self._class_doubts is None:
            return np.abs(self._class_slopes * depth.difference)
        return np.abs(weights @ self._class_doubts)

    def _test_class(self, replicates: Replicates, shares: np.ndarray, depth_bound: float) -> Row:
        cell_variance = np.average(shares * (1 - shares), weights=self._units.sizes) or shares.var()
        fit = self._fit(replicates, shares, cell_variance)
        unit_weights = fit.coefficients @ replicates.from_units
        own, other = _side_weights(unit_weights) @ shares
        estimate = fit.estimate(replicates.values(shares))
        row = finding(estimate, -depth_bound if estimate.difference < 0 < depth_bound else depth_bound)
        return {"share_group": own, "share_reference": other, **row, "paired": replicates.paired}

    def _fit(self, replicates: Replicates, unit_values: np.ndarray, cell_variance: float) -> Fit:
        design = Design.of(replicates, self._units.sizes, cell_variance)
        return fit_levels([design], [replicates.values(unit_values)])[0]

    def _by_level(self, values: np.ndarray) -> sparse.csr_array:
        """Return units × levels: the sum of the values, over the unit's number of cells."""
        units = self._units.of_cell
        return sparse.csr_array((values / self._units.sizes[units], (units, self._levels)))


def _side_weights(unit_weights: np.ndarray) -> np.ndarray:
    """Part the weights of a difference into those of the group's mean and of the reference's."""
    return np.maximum([unit_weights, -unit_weights], 0)


def _split(unit_shares: sparse.csr_array, unit_sums: sparse.csr_array, unit_weights: np.ndarray) -> Split:
    side_weights = _side_weights(unit_weights)
    shares, sums = side_weights @ unit_shares, side_weights @ unit_sums
    is_present = shares > 0
    in_both = is_present.all(axis=0)
    means = np.divide(sums, shares, out=np.zeros_like(sums), where=is_present)
    mid_shares = in_both * shares.mean(axis=0)
    mid_means = means.sum(axis=0) / np.maximum(is_present.sum(axis=0), 1)
    overall_mean = sums.sum() / 2
    composition = (shares[0] - shares[1]) * (mid_means - overall_mean)
    changes = in_both * (means[0] - means[1])

    # A unit moves the shift through its levels' means, and through its shares of the levels that changed.
    unit_shifts = np.zeros(len(unit_weights))
    for side, sign in enumerate((1, -1)):
        gains = np.divide(mid_shares, shares[side], out=np.zeros_like(mid_shares), where=in_both)
        through_means = unit_sums @ gains - unit_shares @ (gains * means[side])
        through_shares = sign * (unit_shares @ changes) / 2
        unit_shifts += (side_weights[side] > 0) * (through_means + through_shares)
    shown_means = np.where(is_present, means, np.nan)
    return Split(shares, shown_means, composition, mid_shares * changes, unit_shifts)
