"""Take covariates out of a score without taking out the difference between groups."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .rank_tests import without_noise

_NEGLIGIBLE = 1e-9  # Share of a covariate's variance that is rounding error.


class InestimableError(ValueError):
    """These cells cannot tell the covariates' effect from the groups'."""


@dataclass(frozen=True)
class Slopes:
    """Least-squares slopes of a score on covariates, from differences within strata alone."""

    varies: np.ndarray  # The covariates that differ within some stratum; the others have slope 0.
    coefficients: np.ndarray
    error: np.ndarray  # Its product with its transpose is the slopes' covariance.
    null_space: np.ndarray  # Columns: combinations of the varying covariates that are constant in every stratum.
    residuals: np.ndarray
    residual_variance: float
    degrees_of_freedom: int

    def variance_of_shift(self, difference: np.ndarray) -> float:
        """Return the variance that adjusting adds to a contrast whose mean covariates differ by `difference`."""
        return float(np.square(difference @ self.error).sum())


def stratum_means(values: np.ndarray | sparse.csr_array, strata: np.ndarray) -> np.ndarray:
    """Average the rows in each stratum; strata are numbered from 0, and none is empty."""
    shares = 1 / np.bincount(strata)[strata]
    means = sparse.csc_array((shares, strata, np.arange(len(strata) + 1))).tocsr() @ values
    return means if isinstance(means, np.ndarray) else means.toarray()


def fit_slopes(scores: np.ndarray, covariates: sparse.csr_array, strata: np.ndarray) -> Slopes:
    """Regress on covariates of about unit size, with an intercept for each stratum."""
    means, sizes = stratum_means(covariates, strata), np.bincount(strata)
    gram = (covariates.T @ covariates).toarray()
    scatter = gram - (means.T * sizes) @ means
    varies = np.diag(scatter) > _NEGLIGIBLE * np.diag(gram)
    eigenvalues, directions = np.linalg.eigh(scatter[np.ix_(varies, varies)])
    is_estimable = eigenvalues > _NEGLIGIBLE * np.diag(gram).max(initial=0)
    embed = np.eye(len(varies))[:, varies]
    root = embed @ directions[:, is_estimable] / np.sqrt(eigenvalues[is_estimable])
    null_space = embed @ directions[:, ~is_estimable]

    centred = scores - stratum_means(scores, strata)[strata]
    coefficients = root @ (root.T @ (covariates.T @ centred))
    residuals = centred - (covariates @ coefficients - (means @ coefficients)[strata])
    df = len(scores) - len(sizes) - int(is_estimable.sum())
    if is_estimable.any() and df < 1:
        raise InestimableError("There are too few cells or samples for so many covariates. Use fewer covariates.")
    variance = float(residuals @ residuals / max(df, 1))
    return Slopes(varies, coefficients, root * np.sqrt(variance), null_space, residuals, variance, df)


def refuse_confounding(slopes: Slopes, means: np.ndarray) -> None:
    """Raise if the strata's `means` differ in a covariate, or a combination of them, whose slope is unknown."""
    unfitted = np.hstack([means @ slopes.null_space, means[:, ~slopes.varies]])
    if np.ptp(unfitted, axis=0).max(initial=0) > 1e-6:
        raise InestimableError(
            "The covariates tell some groups apart completely, so their effect cannot be separated from the groups'. "
            "Leave out that covariate, or use order= to compare only groups that share its values."
        )


def adjusted_scores(scores: np.ndarray, covariates: sparse.csr_array, coefficients: np.ndarray) -> np.ndarray:
    """Return the scores that the cells would have at the mean covariates."""
    if not coefficients.any():
        return scores
    effect = covariates @ coefficients
    return without_noise(scores - (effect - effect.mean()), np.abs(scores).max())


def rank_efficiency(residuals: np.ndarray) -> float:
    """Return how many times more precisely ranks locate a shift than means do: 12σ²(∫f²)², and at least 1."""
    ordered = np.sort(residuals)[:: max(1, len(residuals) // 4000)]
    reach = 0.2 * (ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4])
    if reach <= 0:
        return 1.0
    near = np.searchsorted(ordered, ordered + reach, side="right") - np.arange(1, len(ordered) + 1)
    overlap = near.sum() / (len(ordered) * (len(ordered) - 1) * reach)
    return max(1.0, 12 * float(residuals.var() * overlap**2))
