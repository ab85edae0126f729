"""Compare a score between groups after adjusting for covariates, with cells or with samples as the replicates.

Groups are numbered from 0, and none is empty. A side of a comparison is a mask over them.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .adjustment import adjusted_scores, fit_slopes, rank_efficiency, refuse_confounding, stratum_means
from .depth import Depth, DepthEffects
from .estimates import Estimate, GroupMoments
from .rank_tests import ECDF, rank_sum_test, replicate_test, without_noise
from .replicates import Replicates, Units
from .sample_model import Design

_LEVELS = (np.arange(256) + 0.5) / 256  # The quantiles that are kept for plotting.


@dataclass(frozen=True)
class Cells:
    """What is known of each cell."""

    scores: np.ndarray
    groups: np.ndarray
    covariates: sparse.csr_array
    samples: np.ndarray | None
    depth: Depth | None

    def take(self, rows: np.ndarray, groups: np.ndarray) -> "Cells":
        """Keep some cells, and give them newly numbered groups."""
        samples = None if self.samples is None else self.samples[rows]
        depth = None if self.depth is None else self.depth.take(rows)
        return Cells(self.scores[rows], groups, self.covariates[rows], samples, depth)


class GroupScores:
    """The scores of each group, sorted once for all comparisons."""

    def __init__(self, scores: np.ndarray, groups: np.ndarray) -> None:
        self.sizes = np.bincount(groups)
        self._by_group = scores[np.argsort(groups, kind="stable")]
        self._members = np.split(self._by_group, self.sizes.cumsum()[:-1])
        self._ecdfs = [ECDF.of(members) for members in self._members]

    def ecdf(self, side: np.ndarray) -> ECDF:
        return self._ecdfs[side.argmax()] if side.sum() == 1 else ECDF.of(self._by_group[side.repeat(self.sizes)])

    def quantiles(self) -> np.ndarray:
        """Return groups × evenly spaced quantiles."""
        return np.array([ecdf.quantiles(_LEVELS) for ecdf in self._ecdfs])

    def summary(self) -> dict[str, np.ndarray]:
        """Return the columns of a table with a row per group."""
        means = np.array([members.mean() for members in self._members])
        lower, median, upper = np.transpose([np.quantile(members, [0.25, 0.5, 0.75]) for members in self._members])
        return {
            "n_cells": self.sizes,
            "mean": means,
            "lower_quartile": lower,
            "median": median,
            "upper_quartile": upper,
        }


class ByCell:
    """Every cell is a replicate."""

    def __init__(self, cells: Cells) -> None:
        scores, groups, covariates = cells.scores, cells.groups, cells.covariates
        self._slopes = fit_slopes(scores, covariates, groups)
        self._mean_covariates = stratum_means(covariates, groups)
        refuse_confounding(self._slopes, self._mean_covariates)
        adjusted = adjusted_scores(scores, covariates, self._slopes.coefficients)
        self.scores = GroupScores(adjusted, groups)
        self._moments = GroupMoments(adjusted, groups)
        self._efficiency = rank_efficiency(self._slopes.residuals) if self._slopes.varies.any() else 1.0
        self._depth = DepthEffects(cells.depth, adjusted, groups)
        self._log_depth = GroupMoments(self._depth.log_depth, groups)

    def estimate(self, group: np.ndarray, reference: np.ndarray) -> Estimate:
        return self._moments.welch(group, reference).with_error(self._variance_from_slopes(group, reference))

    def mean(self, side: np.ndarray) -> float:
        return self._moments.mean(side)

    def depth_effect(self, group: np.ndarray, reference: np.ndarray) -> float:
        log_depth, scores = (each.welch(group, reference) for each in (self._log_depth, self._moments))
        return self._depth.of(self._weights(group, reference), log_depth, scores.difference)

    def rank_tails(self, group: np.ndarray, reference: np.ndarray, offset: float) -> tuple[float, float]:
        """Return the one-sided p-values for the group lying more, and less, than `offset` above the reference."""
        own, other = self.scores.ecdf(group), self.scores.ecdf(reference)
        from_slopes = self._efficiency * self._variance_from_slopes(group, reference)
        from_sampling = self._slopes.residual_variance * (1 / own.size + 1 / other.size)
        test = rank_sum_test(own.shifted(-offset), other)
        return test.widened(1 + from_slopes / from_sampling if from_sampling > 0 else 1).tails

    def _variance_from_slopes(self, group: np.ndarray, reference: np.ndarray) -> float:
        return self._slopes.variance_of_shift(self._weights(group, reference) @ self._mean_covariates)

    def _weights(self, group: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Return each group's weight in the difference between the sides."""
        own, other = group * self.scores.sizes, reference * self.scores.sizes
        return own / own.sum() - other / other.sum()


class BySample:
    """Every sample is a replicate. Its arrays have a row for each unit."""

    def __init__(self, cells: Cells) -> None:
        assert cells.samples is not None
        scores, covariates = cells.scores, cells.covariates
        self.units = Units(cells.groups, cells.samples)
        units = self.units.of_cell
        unit_covariates = stratum_means(covariates, units)

        # Covariates of cells are fitted within units, and those of whole samples between units.
        within = fit_slopes(scores, covariates, units)
        self.partly_adjusted = stratum_means(adjusted_scores(scores, covariates, within.coefficients), units)
        unfitted = np.hstack([np.eye(len(within.varies))[:, ~within.varies], within.null_space])
        of_samples = unit_covariates @ unfitted
        of_samples[np.abs(of_samples) < 1e-9] = 0  # What is left where terms cancel, as two equal labellings do.
        between = fit_slopes(self.partly_adjusted, sparse.csr_array(of_samples), self.units.groups)
        refuse_confounding(between, stratum_means(of_samples, self.units.groups))

        self._of_samples = of_samples
        self._cell_variance = within.residual_variance or scores.var()
        self.errors_within = unit_covariates @ within.error
        self._errors = np.hstack([self.errors_within, of_samples @ between.error])
        self._df = max(1, (between if between.varies.any() else within).degrees_of_freedom)
        adjusted = adjusted_scores(scores, covariates, within.coefficients + unfitted @ between.coefficients)
        self.scores = GroupScores(adjusted, cells.groups)
        self.means = stratum_means(adjusted, units)
        self.depth = DepthEffects(cells.depth, adjusted, units)

    def design(self, replicates: Replicates) -> Design:
        return Design.of(replicates, self.units.sizes, self._cell_variance, self._of_samples)

    def sample_means(self, replicates: Replicates) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean score of each sample of the group, and of the reference."""
        magnitude = np.abs(self.means).max()
        own, other = (without_noise(side @ self.means, magnitude) for side in (replicates.own, replicates.other))
        return own, other

    def rank_tails(self, replicates: Replicates, offset: float) -> tuple[float, float]:
        """Return the one-sided p-values for the group lying more, and less, than `offset` above the reference."""
        own, other = self.sample_means(replicates)
        errors = (replicates.own @ self._errors).mean(axis=0) - (replicates.other @ self._errors).mean(axis=0)
        scale = float(np.linalg.norm(errors))
        test = replicate_test(own - offset, other, paired=replicates.paired, shift_scale=scale, shift_df=self._df)
        return test.tails


def kernel_density(quantiles: np.ndarray, n_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a grid over a group's scores, and on it their Gaussian kernel density, up to a factor."""
    grid = np.linspace(quantiles[0], quantiles[-1], 150)
    bandwidth = 0.9 * quantiles.std() * min(n_cells, 2000) ** -0.2
    distances = (grid[:, None] - quantiles) / bandwidth
    return grid, np.exp(-(distances**2) / 2).sum(axis=1)


def roc_curve(own: np.ndarray, others: np.ndarray, other_sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return false and true positive rates, from the quantiles of a group and of each group of its reference."""
    scores = np.unique(own)
    # At and just above each of the group's scores, so that only ties make slanted steps.
    cuts = np.sort([-np.inf, *scores, *np.nextafter(scores, np.inf), np.inf])[::-1]
    true_rate, *false_rates = (1 - np.searchsorted(quantiles, cuts) / len(own) for quantiles in (own, *others))
    return np.average(false_rates, axis=0, weights=other_sizes), true_rate
