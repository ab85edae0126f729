"""A difference with its standard error: its t-test, its interval, and whether several are alike."""

from typing import NamedTuple

import numpy as np
from scipy import special

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    """A difference whose error follows Student's t. What cannot be known is NaN."""

    difference: float = np.nan
    variance: float = np.nan
    df: float = np.nan

    def tails(self, offset: float = 0) -> tuple[float, float]:
        """Return the one-sided p-values for the difference being greater, and less, than `offset`."""
        excess = self.difference - offset
        if self.variance == 0:
            return float(excess <= 0), float(excess >= 0)
        t = excess / np.sqrt(self.variance)
        return float(special.stdtr(self.df, -t)), float(special.stdtr(self.df, t))

    def interval(self) -> tuple[float, float]:
        reach = special.stdtrit(self.df, (1 + CONFIDENCE) / 2) * np.sqrt(self.variance)
        return self.difference - reach, self.difference + reach

    def less(self, offset: float) -> "Estimate":
        return self._replace(difference=self.difference - offset)

    def with_error(self, variance: float) -> "Estimate":
        """Add an independent error, whose variance is well known."""
        return self._replace(variance=self.variance + variance)


class FTest(NamedTuple):
    """Whether a difference is the same in several levels."""

    n_levels: int
    f: float = np.nan
    df_levels: float = np.nan
    df_residual: float = np.nan

    @property
    def pvalue(self) -> float:
        return float(special.fdtrc(self.df_levels, self.df_residual, self.f))


class GroupMoments:
    """The size, mean and sum of squares of each group, from which any two sides are compared."""

    def __init__(self, values: np.ndarray, groups: np.ndarray) -> None:
        self._sizes = np.bincount(groups)
        self._origin = values[0]  # So that equal values have exactly equal means.
        self._means = np.bincount(groups, values - self._origin) / self._sizes
        self._squares = np.bincount(groups, (values - self._origin - self._means[groups]) ** 2)

    def mean(self, side: np.ndarray) -> float:
        return self._origin + self._of_side(side)[1]

    def welch(self, group: np.ndarray, reference: np.ndarray) -> Estimate:
        """Estimate the difference of two means, without taking their variances to be equal."""
        sizes, means, squares = np.transpose([self._of_side(group), self._of_side(reference)])
        if sizes.min() < 2:
            return Estimate(means[0] - means[1])
        variances = squares / (sizes - 1) / sizes
        df = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum() if variances.any() else sizes.sum() - 2
        return Estimate(means[0] - means[1], variances.sum(), df)

    def _of_side(self, side: np.ndarray) -> tuple[float, float, float]:
        sizes, means = self._sizes[side], self._means[side]
        mean = sizes @ means / sizes.sum()
        return sizes.sum(), mean, self._squares[side].sum() + sizes @ (means - mean) ** 2


def welch_anova(estimates: list[Estimate]) -> FTest:
    """Test whether independent estimates differ (Welch 1951)."""
    usable = [estimate for estimate in estimates if estimate.variance > 0]
    count = len(usable)
    if count < 2:
        return FTest(count)
    differences, variances, dfs = np.transpose(usable)
    shares = (1 / variances) / (1 / variances).sum()
    mean_square = ((differences - shares @ differences) ** 2 / variances).sum() / (count - 1)
    uncertainty = ((1 - shares) ** 2 / dfs).sum() / (count**2 - 1)
    return FTest(count, mean_square / (1 + 2 * (count - 2) * uncertainty), count - 1, 1 / (3 * uncertainty))
