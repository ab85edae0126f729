"""What all tests share: alternatives, Monte Carlo p-values and multiple testing."""

from typing import Literal, get_args

import numpy as np
from scipy import stats

Alternative = Literal["two-sided", "greater", "less"]
Correction = Literal["bonferroni", "fdr"]
ALTERNATIVES = get_args(Alternative)
CORRECTIONS = get_args(Correction)


def doubled(one_sided: float) -> float:
    """Return the p-value for a side that was chosen after seeing the data."""
    return float(np.minimum(1, 2 * one_sided))


def for_alternative(alternative: Alternative, greater: float, less: float) -> float:
    """Return the p-value, given both one-sided ones."""
    return {"greater": greater, "less": less, "two-sided": doubled(np.minimum(greater, less))}[alternative]


def monte_carlo_pvalue(observed: float, null: np.ndarray, alternative: Alternative = "greater") -> float:
    """Return the share of draws that are as extreme as the observed value, which counts as one more."""
    rounding = 1e-12 + 1e-9 * abs(observed)
    greater = (1 + np.count_nonzero(null >= observed - rounding)) / (1 + len(null))
    less = (1 + np.count_nonzero(null <= observed + rounding)) / (1 + len(null))
    return for_alternative(alternative, float(greater), float(less))


def simes(pvalues: np.ndarray) -> float:
    """Return the p-value of no effect in any of some tests, which holds if they are positively dependent."""
    return float(stats.false_discovery_control(pvalues).min())


def adjust_pvalues(pvalues: np.ndarray, correction: Correction = "fdr") -> np.ndarray:
    """Adjust for the number of p-values that are not NaN."""
    tested = ~np.isnan(pvalues)
    adjusted = np.minimum(pvalues * tested.sum(), 1)
    if correction == "fdr" and tested.any():
        adjusted[tested] = stats.false_discovery_control(pvalues[tested])
    return adjusted
