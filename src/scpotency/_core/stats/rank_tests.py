"""Rank tests between groups that were each sorted once, and rank correlations."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy import stats
from scipy.special import ndtr, ndtri

from .pvalues import Alternative, for_alternative

_EXACT_BELOW = 50


@dataclass(frozen=True)
class ECDF:
    """A sample's empirical distribution: its distinct values in rising order and how often each occurs."""

    values: np.ndarray
    counts: np.ndarray
    below: np.ndarray  # Members under each value; then all of them.
    cubes: float  # Σ counts³, for the correction for ties.

    @classmethod
    def of(cls, sample: np.ndarray) -> Self:
        values, counts = np.unique(sample, return_counts=True)
        counts = counts.astype(np.float64)
        return cls(values, counts, np.concatenate([[0], counts.cumsum()]), float(counts**2 @ counts))

    @property
    def size(self) -> int:
        return int(self.below[-1])

    def shifted(self, offset: float) -> "ECDF":
        return replace(self, values=self.values + offset)

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        return self.values[np.searchsorted(self.below, levels * self.size) - 1]


@dataclass(frozen=True)
class RankTest:
    """How often the first group is the higher, and the one-sided p-values for its being higher and lower."""

    auc: float
    greater: float
    less: float

    def widened(self, variance_ratio: float) -> "RankTest":
        """Return the test for a statistic whose variance is that many times what the ranks alone imply."""
        if variance_ratio == 1:
            return self
        smaller = float(ndtr(ndtri(min(self.greater, self.less)) / np.sqrt(variance_ratio)))
        if self.greater < self.less:
            return replace(self, greater=smaller, less=max(1 - smaller, smaller))
        return replace(self, greater=max(1 - smaller, smaller), less=smaller)

    @property
    def tails(self) -> tuple[float, float]:
        return self.greater, self.less

    def pvalue(self, alternative: Alternative) -> float:
        return for_alternative(alternative, *self.tails)


def auc(first: ECDF, second: ECDF) -> float:
    """Return the chance that a member of `first` exceeds one of `second`, ties counting half."""
    return _wins_and_cubes(first, second)[0] / (first.size * second.size)


def paired_auc(first: np.ndarray, second: np.ndarray) -> float:
    """Return the share of pairs in which `first` is the higher, ties counting half."""
    return float(np.mean(np.sign(without_noise(first - second, np.abs(first).max())) + 1) / 2)


def rank_sum_test(first: ECDF, second: ECDF) -> RankTest:
    """Wilcoxon's rank-sum test: exact for small samples without ties, else normal with both usual corrections."""
    wins, cubes = _wins_and_cubes(first, second)
    pairs, total = first.size * second.size, first.size + second.size
    if max(first.size, second.size) < _EXACT_BELOW and cubes == total:
        return replicate_test(first.values, second.values, paired=False)
    if len(first.values) == len(second.values) == 1 and first.values[0] == second.values[0]:
        return RankTest(0.5, 1.0, 1.0)
    sd = np.sqrt(pairs / 12 * (total + 1 - (cubes - total) / (total * (total - 1))))
    excess = wins - pairs / 2
    return RankTest(wins / pairs, float(ndtr((0.5 - excess) / sd)), float(ndtr((0.5 + excess) / sd)))


def replicate_test(
    first: np.ndarray, second: np.ndarray, *, paired: bool, shift_scale: float = 0, shift_df: int = 1
) -> RankTest:
    """Wilcoxon's rank-sum or signed-rank test on few values, whose offset may have a t-distributed error.

    The p-values are averaged over that error. For pairs, `auc` is the share in which `first` is the higher.
    """
    steps = np.linspace(-4, 4, 49) if shift_scale else np.zeros(1)
    errors = np.sinh(steps)  # Dense near 0, and far into the tails.
    shifts = shift_scale * errors[:, None]
    if paired:
        differences = without_noise(first - second, np.abs(first).max())
        share = paired_auc(first, second)
        nonzero = differences[differences != 0]
        if not len(nonzero):
            return RankTest(0.5, 1.0, 1.0)
        exact = len(nonzero) < _EXACT_BELOW and len(np.unique(np.abs(nonzero))) == len(nonzero)
        test = partial(stats.wilcoxon, nonzero + shifts, correction=True, method="exact" if exact else "approx")
    else:
        share = auc(ECDF.of(first), ECDF.of(second))
        n_distinct = len(np.union1d(first, second))
        if n_distinct == 1:
            return RankTest(0.5, 1.0, 1.0)
        exact = max(len(first), len(second)) < _EXACT_BELOW and n_distinct == len(first) + len(second)
        test = partial(stats.mannwhitneyu, first + shifts, second[None], method="exact" if exact else "asymptotic")
    weights = np.cosh(steps) * (1 + errors**2 / shift_df) ** (-(shift_df + 1) / 2)
    greater, less = (np.average(test(alternative=side, axis=1).pvalue, weights=weights) for side in ("greater", "less"))
    return RankTest(share, float(greater), float(less))


def rank_correlation(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Return Spearman's correlation and its p over the cells that have both values; NaN if either is constant."""
    known = np.isfinite(first) & np.isfinite(second)
    if known.sum() < 3 or not np.ptp(first[known]) or not np.ptp(second[known]):
        return np.nan, np.nan
    result = stats.spearmanr(first[known], second[known])
    return float(result.statistic), float(result.pvalue)


def rank_correlation_ratio(values: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Return the root of the share of rank variance that groups explain beyond chance, and Kruskal and Wallis's p."""
    known = np.isfinite(values) & (groups >= 0)
    _, groups, sizes = np.unique(groups[known], return_inverse=True, return_counts=True)
    n, n_groups = len(groups), len(sizes)
    if not 1 < n_groups < n or not np.ptp(values[known]):
        return np.nan, np.nan
    ranks = stats.zscore(stats.rankdata(values[known]))
    h = (n - 1) / n * (np.bincount(groups, ranks) ** 2 / sizes).sum()
    return float(np.sqrt(max(0, (h - n_groups + 1) / (n - n_groups)))), float(stats.chi2.sf(h, n_groups - 1))


def without_noise(values: np.ndarray, magnitude: float) -> np.ndarray:
    """Round off the last bits of computed values, which ranks would take for real differences."""
    return np.round(values / magnitude, 12) * magnitude if magnitude else values


def _wins_and_cubes(first: ECDF, second: ECDF) -> tuple[float, float]:
    if len(first.values) > len(second.values):
        losses, cubes = _wins_and_cubes(second, first)
        return first.size * second.size - losses, cubes
    place = np.searchsorted(second.values, first.values)
    tied = np.where(second.values.take(place, mode="clip") == first.values, second.counts.take(place, mode="clip"), 0)
    wins = first.counts @ (second.below[place] + tied / 2)
    return float(wins), first.cubes + second.cubes + 3 * float((first.counts * tied) @ (first.counts + tied))
