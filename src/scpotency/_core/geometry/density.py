"""Kernel density and local means on a plane, from cells binned once."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

_BINS = 160
_MARGIN = 2.5  # Bandwidths around the cells, so that surfaces come down to the ground.
_FINEST = 1 / 70  # Narrowest bandwidth, as a share of the cells' extent; finer detail would not show.
_TAIL = 0.05  # Weight of each kernel against the one half as wide.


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

    @property
    def step(self) -> np.ndarray:
        return np.array([self.x[1] - self.x[0], self.y[1] - self.y[0]])

    def density(self, cells: np.ndarray) -> np.ndarray:
        """Return the masked cells per unit area, smoothed with a Gaussian kernel."""
        return gaussian_filter(self._sums(cells) / self.step.prod(), self.bandwidth / self.step, mode="constant")

    def local_mean(self, values: np.ndarray) -> np.ndarray:
        """Return Nadaraya and Watson's kernel mean of the cells' values, leaving out NaN.

        The kernel is a Gaussian of half the bandwidth plus ever wider and weaker ones, which bridge the gaps.
        """
        known = ~np.isnan(values)
        binned = np.array([self._sums(known, values[known]), self._sums(known)])
        smoothed, width, weight = np.zeros_like(binned), self.bandwidth / self.step / 2, 1.0
        while width.min() < _BINS / 2:
            smoothed += weight * gaussian_filter(binned, width, mode="constant", axes=(1, 2))
            width, weight = 2 * width, _TAIL * weight
        return smoothed[0] / smoothed[1]

    def heights_at(self, surface: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Interpolate a surface at `points` (2 x cells); beyond the grid there is no ground."""
        places = (points - [self.x[:1], self.y[:1]]) / self.step[:, None]
        return map_coordinates(surface, places, order=1, cval=-np.inf)

    def in_sight(self, surface: np.ndarray, points: np.ndarray, toward_eye: np.ndarray, slack: float) -> np.ndarray:
        """Mask the points of a surface that no part of it hides by more than `slack`.

        `toward_eye` is a direction in x and y, as shares of the grid's sides, and in the surface's unit of height.
        """
        start = self.heights_at(surface, points) + slack
        across = toward_eye[:2, None] * [[np.ptp(self.x)], [np.ptp(self.y)]]
        is_seen = np.ones(len(start), dtype=bool)
        for distance in np.linspace(0, 1.5, _BINS // 2)[1:]:
            is_seen &= self.heights_at(surface, points + distance * across) <= start + distance * toward_eye[2]
        return is_seen

    def one_per_bin(self, cells: np.ndarray) -> np.ndarray:
        """Draw one of the masked cells from every bin that has some, in random order."""
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(cells))
        return shuffled[np.sort(np.unique(self.bin_of_cell[shuffled], return_index=True)[1])]

    def means(self, values: Iterable[np.ndarray], cells: np.ndarray) -> np.ndarray:
        """Average each row of `values` over the masked cells of every bin that has some."""
        bins = self.bin_of_cell[cells]
        counts = np.bincount(bins)
        return np.array([np.bincount(bins, row[cells])[counts > 0] for row in values]) / counts[counts > 0]

    def _sums(self, cells: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.bin_of_cell[cells], values, minlength=_BINS**2).reshape(_BINS, _BINS)
