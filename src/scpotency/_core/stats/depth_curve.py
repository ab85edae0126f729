"""How a predictor's mean and spread may follow sequencing depth, for tests that must not take that for biology."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

_HIGHEST_DEGREE = 6
_FEWEST_CELLS = 5
_CELLS_PER_BIN = 40
_MOST_BINS = 50
_LEAST_SPREAD = 0.5  # Of the overall spread: where depth all but fixes the values, what is left is not blown up.


@dataclass(frozen=True)
class DepthCurve:
    """Each cell's depth, and how freely the predictor may follow it."""

    depths: np.ndarray
    # Absolute potency is built not to move with depth, and only its noise falls. Any bend in its mean, or rise in its
    # spread, comes from cell types of different size, and to remove that would cost the genes that mark them.
    is_absolute: bool = False
    is_covariate: bool = True  # Whether log depth is also a term of the genes' own models.

    def of_cells(self, cells: np.ndarray) -> Self:
        return replace(self, depths=self.depths[cells])

    def terms(self) -> np.ndarray:
        """Return a polynomial in log depth without its constant, cells × terms, the linear term first.

        More cells would show a smaller misfit, so the degree is 1 for 30 cells, 2 for 100 and 6 from 10,000.
        There are no terms if the depths are equal, or the cells too few to spare one.
        """
        logs, n_cells = np.log1p(self.depths), len(self.depths)
        if n_cells < _FEWEST_CELLS or np.ptp(logs) < 1e-4:
            return np.empty((n_cells, 0))
        degree = int(np.clip(round(2 * np.log10(n_cells)) - 2, 1, 1 if self.is_absolute else _HIGHEST_DEGREE))
        scaled = np.interp(logs, (logs.min(), logs.max()), (-1, 1))
        return np.polynomial.legendre.legvander(scaled, degree)[:, 1:]

    def spread(self, residuals: np.ndarray) -> np.ndarray:
        """Return for each cell the root mean square of the residuals among cells of about its depth."""
        logs = np.log1p(self.depths)
        n_bins = int(np.clip(2 * np.sqrt(len(logs) / _CELLS_PER_BIN), 1, _MOST_BINS))
        edges = np.quantile(logs, np.arange(1, n_bins) / n_bins)
        _, bins, sizes = np.unique(np.searchsorted(edges, logs), return_inverse=True, return_counts=True)
        centres = np.bincount(bins, logs) / sizes
        spreads = np.sqrt(np.bincount(bins, residuals**2) / sizes)
        if self.is_absolute:
            spreads = np.minimum.accumulate(spreads)
        return np.interp(logs, centres, spreads).clip(min=_LEAST_SPREAD * residuals.std())
