"""Compare a score between groups after adjusting for covariates, with cells or with samples as the replicates.

Groups are numbered from 0, and none is empty. A side of a comparison is a mask over them.
"""

from math import comb
from typing import Literal

import numpy as np
from scipy import sparse

from .adjustment import adjusted_scores, fit_slopes, rank_efficiency, refuse_confounding, stratum_means
from .pvalues import Alternative
from .rank_tests import ECDF, auc, rank_sum_test, replicate_test, without_noise

_LEVELS = (np.arange(256) + 0.5) / 256  # The quantiles that are kept for plotting.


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

    def __init__(self, scores: np.ndarray, groups: np.ndarray, covariates: sparse.csr_array) -> None:
        self._slopes = fit_slopes(scores, covariates, groups)
        self._mean_covariates = stratum_means(covariates, groups)
        refuse_confounding(self._slopes, self._mean_covariates)
        adjusted = adjusted_scores(scores, covariates, self._slopes.coefficients)
        self.scores = GroupScores(adjusted, groups)
        self._mean_scores = stratum_means(adjusted, groups)
        self._efficiency = rank_efficiency(self._slopes.residuals) if self._slopes.varies.any() else 1.0

    def test(self, group: np.ndarray, reference: np.ndarray, alternative: Alternative) -> dict[str, float | str]:
        """Return a row of the table of tests."""
        own, other = self.scores.ecdf(group), self.scores.ecdf(reference)
        weights = group * self.scores.sizes / own.size - reference * self.scores.sizes / other.size
        from_slopes = self._efficiency * self._slopes.variance_of_shift(weights @ self._mean_covariates)
        from_sampling = self._slopes.residual_variance * (1 / own.size + 1 / other.size)
        test = rank_sum_test(own, other).widened(1 + from_slopes / from_sampling if from_sampling > 0 else 1)
        return {
            **_describe_cells(own, other),
            "difference": weights @ self._mean_scores,
            "test": "rank-sum",
            "pvalue": test.pvalue(alternative),
        }


class BySample:
    """Every sample is a replicate. A unit is the cells that a sample has in a group."""

    def __init__(
        self,
        scores: np.ndarray,
        groups: np.ndarray,
        covariates: sparse.csr_array,
        samples: np.ndarray,
        paired: bool | Literal["auto"],
    ) -> None:
        self._paired = paired
        self.n_underpowered = 0  # The tests so far that cannot reach p < 0.05.
        n_samples = samples.max() + 1
        pairs = groups * n_samples + samples
        distinct = np.unique(pairs)
        units = np.searchsorted(distinct, pairs)
        self.unit_groups, self.unit_samples = np.divmod(distinct, n_samples)
        self.unit_sizes = np.bincount(units)
        unit_covariates = stratum_means(covariates, units)

        # Covariates of cells are fitted within units, and those of whole samples between units.
        within = fit_slopes(scores, covariates, units)
        partly_adjusted = stratum_means(adjusted_scores(scores, covariates, within.coefficients), units)
        unfitted = np.hstack([np.eye(len(within.varies))[:, ~within.varies], within.null_space])
        of_samples = unit_covariates @ unfitted
        of_samples[np.abs(of_samples) < 1e-9] = 0  # What is left where terms cancel, as two equal labellings do.
        between = fit_slopes(partly_adjusted, sparse.csr_array(of_samples), self.unit_groups)
        refuse_confounding(between, stratum_means(of_samples, self.unit_groups))

        self._errors = unit_covariates @ np.hstack([within.error, unfitted @ between.error])
        self._df = max(1, (between if between.varies.any() else within).degrees_of_freedom)
        adjusted = adjusted_scores(scores, covariates, within.coefficients + unfitted @ between.coefficients)
        self.scores = GroupScores(adjusted, groups)
        self.unit_means = stratum_means(adjusted, units)

    def test(self, group: np.ndarray, reference: np.ndarray, alternative: Alternative) -> dict[str, float | str]:
        """Return a row of the table of tests."""
        own_samples, own = self._pooled(group)
        other_samples, other = self._pooled(reference)
        in_both, own_rows, other_rows = np.intersect1d(own_samples, other_samples, return_indices=True)
        paired = 2 * len(in_both) > min(len(own), len(other)) if self._paired == "auto" else bool(self._paired)
        if paired:
            if not len(in_both):
                raise ValueError("paired=True, but no sample has cells in both groups of a pair. Pass paired='auto'.")
            own, other = own[own_rows], other[other_rows]
        n_arrangements = 2 ** len(own) if paired else comb(len(own) + len(other), len(own))
        self.n_underpowered += n_arrangements <= (40 if alternative == "two-sided" else 20)

        difference, *errors = own.mean(axis=0) - other.mean(axis=0)
        own_means, other_means = (without_noise(side[:, 0], np.abs(self.unit_means).max()) for side in (own, other))
        shift_scale = float(np.linalg.norm(errors))
        test = replicate_test(own_means, other_means, paired=paired, shift_scale=shift_scale, shift_df=self._df)
        return {
            **_describe_cells(self.scores.ecdf(group), self.scores.ecdf(reference)),
            "difference": difference,
            "test": "signed-rank by sample" if paired else "rank-sum by sample",
            "samples_group": len(own),
            "samples_reference": len(other),
            "sample_auc": test.auc,
            "pvalue": test.pvalue(alternative),
        }

    def _pooled(self, side: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the samples that have cells on a side, and a row each: its mean score, then its error terms."""
        units = side[self.unit_groups]
        samples, rows = np.unique(self.unit_samples[units], return_inverse=True)
        shares = self.unit_sizes[units] / np.bincount(rows, self.unit_sizes[units])[rows]
        values = np.column_stack([self.unit_means[units], self._errors[units]])
        pooled = np.zeros((len(samples), values.shape[1]))
        np.add.at(pooled, rows, shares[:, None] * values)
        return samples, pooled


def _describe_cells(own: ECDF, other: ECDF) -> dict[str, float]:
    return {"n_group": own.size, "n_reference": other.size, "auc": auc(own, other)}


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
