"""The figures that every comparison reports."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .estimates import Estimate
from .pvalues import Alternative, for_alternative

Row: TypeAlias = dict[str, Any]
Tails: TypeAlias = Callable[[float], tuple[float, float]]  # From a supposed difference to both one-sided p-values.


def finding(
    estimate: Estimate, depth_effect: float, alternative: Alternative = "two-sided", tails: Tails | None = None
) -> Row:
    """Return the difference, with an interval and a p-value that hold whether or not depth explains a part of it.

    `tails` stands in for the estimate's own t-test.
    """
    tails = tails or estimate.tails
    low, high = estimate.interval()
    plain = tails(0)
    beyond_depth = tails(depth_effect) if depth_effect else plain
    greater, less = np.maximum(plain, beyond_depth)
    return {
        "difference": estimate.difference,
        "ci_low": low - max(depth_effect, 0),
        "ci_high": high - min(depth_effect, 0),
        "depth_effect": depth_effect,
        "pvalue": for_alternative(alternative, greater, less),
    }
