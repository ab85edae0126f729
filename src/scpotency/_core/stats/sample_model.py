"""A linear model on the samples' means, weighted by their precision, in one level or in several.

The mean of n cells has the variance σ²(λ + 1/n), where σ² is the variance of a sample's cells and λσ² that between
samples. λ only sets the weights: the size of the error comes from the residuals, as in any weighted regression.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg

from .estimates import Estimate, FTest, welch_anova
from .moderated_t import fit_variance_prior
from .replicates import Replicates

_ROUNDING = 1e-7  # Of a term of about unit size.
_NO_DIFFERENCE = 1e-12  # Of the values.
_SHARE_LENT = 0.5  # Of the prior's degrees of freedom, which a few samples overestimate when they agree by chance.


@dataclass(frozen=True)
class Design:
    """The replicates of one level."""

    ids: np.ndarray
    in_group: np.ndarray
    nuisance: np.ndarray  # Rows × terms: the intercept, unless the rows are differences, and covariates.
    inverse_sizes: np.ndarray
    cell_variance: float

    @classmethod
    def of(
        cls, replicates: Replicates, unit_sizes: np.ndarray, cell_variance: float, covariates: np.ndarray | None = None
    ) -> Self:
        from_units = replicates.from_units
        terms = [np.ones((len(replicates.ids), 0 if replicates.paired else 1))]
        terms += [] if covariates is None else [from_units @ covariates]
        inverse_sizes = from_units.power(2) @ (1 / unit_sizes)
        return cls(replicates.ids, replicates.in_group, np.hstack(terms), inverse_sizes, cell_variance or 1.0)

    def weights(self, ratio: float) -> np.ndarray:
        return 1 / (self.cell_variance * (ratio + self.inverse_sizes))


class Fit:
    """Weighted least squares for the difference between the sides, ready for any values."""

    def __init__(self, design: Design, ratio: float) -> None:
        self.design = design
        self.weights = design.weights(ratio)
        self.root_weights = np.sqrt(self.weights)
        nuisance = _basis(self.root_weights[:, None] * design.nuisance, self.root_weights)
        tested = _residuals(nuisance, self.root_weights * design.in_group)
        length = np.linalg.norm(tested)
        self.is_estimable = bool(length > _ROUNDING * self.root_weights.max(initial=0))
        tested = tested / length if self.is_estimable else np.zeros_like(tested)
        self.basis = np.column_stack([nuisance, tested]) if self.is_estimable else nuisance
        self.df = len(tested) - self.basis.shape[1] if self.is_estimable else 0
        self.unscaled_variance = length**-2.0 if self.is_estimable else np.nan
        self.coefficients = self.root_weights * tested * np.sqrt(self.unscaled_variance)  # Of the rows' values.

    @property
    def leverages(self) -> np.ndarray:
        return np.square(self.basis).sum(axis=1)

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Return the residuals, each times the root of its weight."""
        weighted = self.root_weights * values
        residuals = _residuals(self.basis, weighted)
        return residuals * (np.abs(residuals).max() > _NO_DIFFERENCE * np.abs(weighted).max())

    def estimate(self, values: np.ndarray) -> Estimate:
        if not self.is_estimable:
            return Estimate()
        difference = float(self.coefficients @ values)
        if abs(difference) < _NO_DIFFERENCE * np.abs(values).max():
            difference = 0.0
        if not self.df:
            return Estimate(difference)
        residual_variance = np.square(self.residuals(values)).sum() / self.df
        if difference and not residual_variance:  # Samples that agree exactly still have the error of their cells.
            residual_variance = 1.0
        return Estimate(difference, residual_variance * self.unscaled_variance, self.df)


def fit_levels(designs: list[Design], values: list[np.ndarray]) -> list[Fit]:
    """Weigh all levels with one λ, as a few samples say little about a level's own."""
    squares = df = information = 0.0
    for design, own in zip(designs, values, strict=True):
        by_cells = Fit(design, 0)
        if by_cells.df:
            squares += np.square(by_cells.residuals(own)).sum()
            df += by_cells.df
            information += (1 - by_cells.leverages) @ (1 / design.inverse_sizes)
    ratio = _variance_ratio(squares, df, information)
    return [Fit(design, ratio) for design in designs]


def moderated_estimates(fits: list[Fit], values: list[np.ndarray]) -> list[Estimate]:
    """Let the levels lend one another degrees of freedom, as limma's genes do.

    The same donors are behind every level. Where their residuals go together, the levels repeat one another, and
    lend only what they really add. No variance is lowered, as donors may truly differ more in one level.
    """
    estimates = [fit.estimate(own) for fit, own in zip(fits, values, strict=True)]
    usable = [level for level, estimate in enumerate(estimates) if estimate.variance > 0]
    if len(usable) < 2:
        return estimates
    dfs = np.array([fits[level].df for level in usable])
    variances = np.array([estimates[level].variance / fits[level].unscaled_variance for level in usable])
    prior_df, prior_variance = fit_variance_prior(variances, dfs)
    residuals = [fits[level].residuals(values[level]) for level in usable]
    n_independent = _independent_levels([fits[level].design.ids for level in usable], residuals, dfs.max())
    prior_df = _SHARE_LENT * min(prior_df, dfs.mean() * (n_independent - 1))
    for level, df, variance in zip(usable, dfs, variances, strict=True):
        moderated = max(variance, (df * variance + prior_df * prior_variance) / (df + prior_df))
        difference = estimates[level].difference
        estimates[level] = Estimate(difference, moderated * fits[level].unscaled_variance, df + prior_df)
    return estimates


def interaction_test(fits: list[Fit], values: list[np.ndarray]) -> FTest:
    """Test whether the difference is the same in all levels, with an intercept for each sample.

    This is the F-test of a split-plot design, with Huynh and Feldt's correction of its degrees of freedom.
    """
    values = [own for fit, own in zip(fits, values, strict=True) if fit.df]
    fits = [fit for fit in fits if fit.df]
    if len(fits) < 2:
        return FTest(len(fits))
    designs = [fit.design for fit in fits]
    ids = [design.ids for design in designs]
    if len(np.unique(np.concatenate(ids))) == sum(map(len, ids)):  # Sorted samples, each of one level.
        return welch_anova([fit.estimate(own) for fit, own in zip(fits, values, strict=True)])

    residuals, df = _with_sample_intercepts([Fit(design, 0) for design in designs], values)
    mean_size = np.mean(1 / np.concatenate([design.inverse_sizes for design in designs]))
    ratio = _variance_ratio(_sum_of_squares(residuals), df, df * mean_size)
    full = [Fit(design, ratio) for design in designs]
    null = [Fit(replace(design, in_group=0 * design.in_group), ratio) for design in designs]
    residuals, df = _with_sample_intercepts(full, values)
    null_residuals, null_df = _with_sample_intercepts(null, values)
    squares, null_squares = _sum_of_squares(residuals), _sum_of_squares(null_residuals)
    df_levels = null_df - df
    unexplained = sum(np.square(fit.residuals(own)).sum() for fit, own in zip(full, values, strict=True))
    if min(df, df_levels) < 1 or squares <= _NO_DIFFERENCE * unexplained:
        return FTest(len(fits))
    f = (max(0, null_squares - squares) / df_levels) / (squares / df)
    sphericity = min(1, _independent_levels(ids, residuals, max(fit.df for fit in fits)) / df_levels)
    return FTest(len(fits), f, sphericity * df_levels, sphericity * df)


def _with_sample_intercepts(fits: list[Fit], values: list[np.ndarray]) -> tuple[list[np.ndarray], int]:
    """Add intercepts that all levels share. Return each level's weighted residuals, and their degrees of freedom."""
    samples = np.unique(np.concatenate([fit.design.ids for fit in fits]))
    places = [np.searchsorted(samples, fit.design.ids) for fit in fits]
    scatter, moments = np.zeros((len(samples), len(samples))), np.zeros(len(samples))
    for fit, own, place in zip(fits, values, places, strict=True):
        explained = fit.root_weights[:, None] * fit.basis
        scatter[np.ix_(place, place)] += np.diag(fit.weights) - explained @ explained.T
        moments[place] += fit.root_weights * fit.residuals(own)
    inverse, rank = linalg.pinvh(scatter, rtol=_NO_DIFFERENCE, return_rank=True)
    intercepts = inverse @ moments
    residuals = [fit.residuals(own - intercepts[place]) for fit, own, place in zip(fits, values, places, strict=True)]
    return residuals, sum(len(fit.basis) - fit.basis.shape[1] for fit in fits) - rank


def _sum_of_squares(residuals: list[np.ndarray]) -> float:
    return float(sum(own @ own for own in residuals))


def _variance_ratio(squares: float, df: float, information: float) -> float:
    """Estimate λ from how far the residuals exceed what drawing cells would give (DerSimonian and Laird 1986).

    One standard error is added: too small a λ trusts large samples too much, whereas too large a one does no harm.
    """
    excess = max(0.0, squares - df) + np.sqrt(2 * df)
    return excess / information if information > _ROUNDING else 0.0


def _independent_levels(ids: list[np.ndarray], residuals: list[np.ndarray], df: int) -> float:
    """Estimate (tr Σ)² / tr Σ² of the levels' covariance: 1 if they move as one, and their number if independently."""
    distinct = np.unique(np.concatenate(ids))
    matrix = np.zeros((len(distinct), len(ids)))
    for level, (own_ids, own) in enumerate(zip(ids, residuals, strict=True)):
        matrix[np.searchsorted(distinct, own_ids), level] = own
    eigenvalues = linalg.svdvals(matrix) ** 2
    observed = eigenvalues.sum() ** 2 / np.square(eigenvalues).sum()
    if df < 2:  # One contrast of the samples cannot show how the levels go together.
        return 1.0
    unbiased = ((df + 1) * observed - 2) / max(df - observed, _ROUNDING)
    return float(np.clip(unbiased, 1, len(ids)))


def _basis(weighted_terms: np.ndarray, root_weights: np.ndarray) -> np.ndarray:
    """Return orthonormal columns that span the terms, less those that are zero but for rounding."""
    if not weighted_terms.size:
        return weighted_terms[:, :0]
    vectors, lengths, _ = np.linalg.svd(weighted_terms, full_matrices=False)
    return vectors[:, lengths > _ROUNDING * root_weights.max()]


def _residuals(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values - basis @ (basis.T @ values)
