"""Smooth curves through many cells: local linear regression on binned positions."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

N_STEPS = 201
_FEWEST_CELLS = 3  # Within the kernel. A curve is not drawn across a gap.
_LEAST_SPREAD = 1e-6  # In squared bandwidths. Cells at one position have no slope.


class Curves(NamedTuple):
    """Steps × genes; NaN where there are too few cells."""

    mean: np.ndarray
    standard_error: np.ndarray


def local_linear(steps: np.ndarray, values: sparse.csr_array, weights: np.ndarray, bandwidth: float) -> Curves:
    """Fit each column of cells × genes, given each cell's step below `N_STEPS` and its weight.

    `bandwidth` is the Gaussian kernel's deviation, as a share of all steps. The errors are Huber and White's, since
    the noise of expression changes with its mean.
    """
    by_step = sparse.csr_array((weights, (steps, np.arange(len(steps)))), shape=(N_STEPS, len(steps)))
    totals = by_step.sum(axis=1)
    grid = np.linspace(0, 1, N_STEPS)
    offsets = (grid - grid[:, None]) / bandwidth
    kernel = np.exp(-(offsets**2) / 2)

    near = kernel @ totals
    shares = kernel / np.maximum(near, np.finfo(float).eps)[:, None]
    centre = ((shares * offsets) @ totals)[:, None]
    spread = ((shares * (offsets - centre) ** 2) @ totals)[:, None]
    smoother = shares * (1 - centre * (offsets - centre) / np.maximum(spread, _LEAST_SPREAD))
    mean = smoother @ (by_step @ values).toarray()

    squared = by_step.power(2)
    sums, squares = (squared @ values).toarray(), (squared @ values.power(2)).toarray()
    residuals = squares - 2 * mean * sums + mean**2 * squared.sum(axis=1)[:, None]
    standard_error = np.sqrt(smoother**2 @ np.maximum(residuals, 0))

    has_cells = totals > 0
    is_inside = np.maximum.accumulate(has_cells) & np.maximum.accumulate(has_cells[::-1])[::-1]
    is_known = (is_inside & (near >= _FEWEST_CELLS))[:, None]
    return Curves(np.where(is_known, mean, np.nan), np.where(is_known, standard_error, np.nan))
