"""Bring two groups of cells to the same depth, by dropping molecules of the deeper one at random.

Regression on depth cannot stand in for this: within a group, deep cells are also large, and differ in their biology.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeVar

import numpy as np
from scipy import stats

from ..blocks.block import Block
from ..blocks.rows import normalise
from ..jit import kernel
from .smoothing import content_keys

T = TypeVar("T")

_DEPTHS_DIFFER = 0.1  # A p-value. Above it, depth varies between the groups as it does between random sets of cells.
_MOST_MOLECULES = 1e12


@dataclass(frozen=True)
class Thinning:
    """Each cell's molecules, and the share of them to keep."""

    depths: np.ndarray
    kept: np.ndarray
    target_sum: float | None

    @classmethod
    def to_match(cls, depths: np.ndarray, sides: np.ndarray, levels: np.ndarray, target_sum: float | None) -> Self:
        """In each level, thin a cell of side 0 or 1 to the depth at its own quantile of the other side, if less."""
        kept = np.ones(len(depths))
        for level in np.unique(levels[sides >= 0]):
            first, second = (np.flatnonzero((levels == level) & (sides == side) & (depths > 0)) for side in (0, 1))
            if min(len(first), len(second)) < 2:
                continue
            if stats.ks_2samp(depths[first], depths[second], method="asymp").pvalue > _DEPTHS_DIFFER:
                continue
            for own, other in ((first, second), (second, first)):
                quantiles = (stats.rankdata(depths[own]) - 0.5) / len(own)
                targets = np.interp(quantiles, (np.arange(len(other)) + 0.5) / len(other), np.sort(depths[other]))
                kept[own] = np.minimum(targets / depths[own], 1)
        return cls(depths, kept, target_sum)

    def before(self, function: Callable[[Block], T]) -> Callable[[Block], T]:
        """Make `function` see thinned blocks of linear values."""
        return partial(self._apply, function) if (self.kept < 1).any() else function

    def _apply(self, function: Callable[[Block], T], block: Block) -> T:
        # Each cell is seeded by its own genes and drawn in their order, so that storage changes nothing.
        rows = block.to_csr()
        rows.sort_indices()
        seeds = content_keys(block.indptr, rows.indices).astype(np.uint32)
        _thin(block.indptr, rows.data, self.depths[block.rows], self.kept[block.rows], seeds)
        rows.eliminate_zeros()
        indptr = rows.indptr.astype(np.int64)
        values, _ = normalise(indptr, rows.data, 0.0, float(self.target_sum or 0))
        return function(replace(block, indptr=indptr, indices=rows.indices, data=values))


@kernel
def _thin(indptr: np.ndarray, data: np.ndarray, depths: np.ndarray, kept: np.ndarray, seeds: np.ndarray) -> None:
    for row in range(len(kept)):
        if kept[row] == 1:
            continue
        np.random.seed(seeds[row])  # noqa: NPY002  # Inside numba this is the thread's own generator.
        values = data[indptr[row] : indptr[row + 1]]
        molecule = values.astype(np.float64).sum() / depths[row]
        for i in range(len(values)):
            count = int(min(max(values[i] / molecule + 0.5, 1), _MOST_MOLECULES))
            left = np.random.random() < kept[row] if count == 1 else np.random.binomial(count, kept[row])  # noqa: NPY002
            values[i] *= left / count
