"""Partial correlations from the pseudo-inverse of a correlation matrix, as R's corpcor computes them."""

import numpy as np
from scipy import linalg


def partial_correlations(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the correlations between rows, and those given all other rows. A flat row has NaN in both."""
    varies = np.ptp(profiles, axis=1) > 0
    plain, partial = np.full((2, len(profiles), len(profiles)), np.nan)
    if varies.any():
        pairs = np.ix_(varies, varies)
        plain[pairs] = np.corrcoef(profiles[varies])
        precision = linalg.pinvh(plain[pairs])
        scale = np.sqrt(precision.diagonal())
        partial[pairs] = -precision / np.outer(scale, scale) + 2 * np.eye(len(scale))
    return plain, partial
