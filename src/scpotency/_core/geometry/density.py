"""Kernel density and local means on a plane, from cells binned once."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

_BINS = 160
_MARGIN = 2.5  # Bandwidths around the cells, so that surfaces come down to the ground.
_FINEST = 1 / 70  # Narrowest bandwidth, as a share of the cells' extent; finer detail would not show.


@dataclass(frozen=True)
class Grid:
    """Cells on a regular grid. Arrays over the grid are indexed [x, y]."""

    x: np.ndarray
    y: np.ndarray
    bandwidth: np.ndarray
    bin_of_cell: np.ndarray

    @classmethod
    def around(cls, points: np.ndarray, smoothing: float) -> "Grid":
        """Bin `points` (2 x cells), with the normal reference bandwidth times `smoothing`."""
        low, high = points.min(axis=1), points.max(axis=1)
        extent = np.where(high > low, high - low, 1)
        bandwidth = smoothing * np.maximum(1.06 * points.std(axis=1) * points.shape[1] ** -0.2, _FINEST * extent)
        nodes, step = np.linspace(low - _MARGIN * bandwidth, high + _MARGIN * bandwidth, _BINS, retstep=True)
        column, row = np.rint((points - nodes[0, :, None]) / np.reshape(step, (2, 1))).astype(np.intp)
        return cls(nodes[:, 0], nodes[:, 1], bandwidth, column * _BINS + row)

    def density(self, cells: np.ndarray) -> np.ndarray:
        """Return the masked cells per unit area, smoothed with a Gaussian kernel."""
        step = np.array([self.x[1] - self.x[0], self.y[1] - self.y[0]])
        counts = np.bincount(self.bin_of_cell[cells], minlength=_BINS**2).reshape(_BINS, _BINS)
        return gaussian_filter(counts / step.prod(), self.bandwidth / step, mode="constant")

    def means(self, values: Iterable[np.ndarray], cells: np.ndarray) -> np.ndarray:
        """Average each row of `values` over the masked cells of every bin that has some."""
        bins = self.bin_of_cell[cells]
        counts = np.bincount(bins)
        return np.array([np.bincount(bins, row[cells])[counts > 0] for row in values]) / counts[counts > 0]
