"""The empirical Bayes moderated t of Smyth (2004)."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from .gene_regression import shuffled_skewness, skewness


@dataclass(frozen=True)
class Comparison:
    """Two groups, gene by gene. `t` is NaN throughout if there is no variance to test with."""

    means: np.ndarray  # 2 × genes
    t: np.ndarray
    df: float
    skewness: np.ndarray  # Of t, when the labels are shuffled.
    prior_df: float
    prior_variance: float


def compare_groups(first: np.ndarray, second: np.ndarray) -> Comparison:
    """Compare two groups from their sums of the powers 0 to 3, each 4 × genes."""
    count, total, squares, _ = np.stack([first, second], axis=1)
    n = count[:, 0].sum()
    df = n - 2
    with np.errstate(divide="ignore", invalid="ignore"):
        means = total / count
        spread = (squares - total * means).sum(axis=0)
        variances = np.where(spread > 1e-13 * squares.sum(axis=0), spread, 0) / df
        n_first = count[0, 0]  # The sum of every power of the label, which is 1 or 0.
        skew = shuffled_skewness(n, skewness(n, n_first, n_first, n_first), skewness(*(first + second)))
    if df < 1 or not variances.any():
        return Comparison(means, np.full(len(variances), np.nan), np.nan, skew, np.nan, np.nan)
    prior_df, prior_variance = fit_variance_prior(variances, df)
    weight = df / (df + prior_df)
    moderated = weight * variances + (1 - weight) * prior_variance
    t = (means[0] - means[1]) / np.sqrt(moderated * (1 / count).sum(axis=0))
    # The variance cannot be better known than from all genes pooled.
    pooled_df = min(df + prior_df, df * len(variances))
    return Comparison(means, t, pooled_df, np.where(variances > 0, skew, 0), prior_df, prior_variance)


def fit_variance_prior(variances: np.ndarray, df: float | np.ndarray) -> tuple[float, float]:
    """Return the degrees of freedom and the scale of the prior, by the moments of the log variances."""
    median = np.median(variances)
    # Variances of zero have no logarithm; this floor is limma's.
    logs = np.log(np.maximum(variances, 1e-5 * (median if median > 0 else 1)))
    logs += np.log(df / 2) - special.digamma(df / 2)
    excess = logs.var(ddof=1) - np.mean(special.polygamma(1, df / 2)) if len(logs) > 1 else 0
    if excess <= 0:
        return np.inf, float(variances.mean())
    # The trigamma function lies between 1/x and 1/x + 1/x², which brackets its inverse.
    half = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 0.5 / excess, 2 / excess + 2, rtol=1e-13)
    return 2 * half, float(np.exp(logs.mean() + special.digamma(half) - np.log(half)))
