"""From cells to the replicates of a comparison. A unit is the cells that one sample has in one group."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from .rank_tests import without_noise

Paired: TypeAlias = bool | Literal["auto"]


@dataclass(frozen=True)
class Replicates:
    """The rows of a comparison: each sample of either side or, for pairs, each sample's difference between them."""

    own: sparse.csr_array  # Samples of the group × units: the share of its cells that each unit holds.
    other: sparse.csr_array
    paired: bool
    ids: np.ndarray  # Of the rows. They mean the same in every level.

    @cached_property
    def from_units(self) -> sparse.csr_array:
        """Rows × units."""
        return self.own - self.other if self.paired else sparse.vstack([self.own, self.other], format="csr")

    @property
    def in_group(self) -> np.ndarray:
        """The term whose coefficient is the difference between the sides."""
        return (np.arange(len(self.ids)) < self.own.shape[0]).astype(np.float64)

    def values(self, unit_values: np.ndarray, magnitude: float | None = None) -> np.ndarray:
        """Return each row's value, without the rounding errors of numbers of that size, by default their own."""
        return without_noise(self.from_units @ unit_values, magnitude or np.abs(unit_values).max())


class Units:
    """The units that have cells, in the order of their groups and then of their samples."""

    def __init__(self, groups: np.ndarray, samples: np.ndarray) -> None:
        n_samples = samples.max() + 1
        pairs = groups * n_samples + samples
        distinct = np.unique(pairs)
        self.of_cell = np.searchsorted(distinct, pairs)
        self.groups, self.samples = np.divmod(distinct, n_samples)
        self.sizes = np.bincount(self.of_cell)

    def are_paired(self, group: np.ndarray, reference: np.ndarray, paired: Paired) -> bool:
        """Settle `"auto"`: pair if most samples of the rarer side have both."""
        own, other = (np.unique(self.samples[side[self.groups]]) for side in (group, reference))
        n_in_both = len(np.intersect1d(own, other, assume_unique=True))
        if paired == "auto":
            return 2 * n_in_both > min(len(own), len(other))
        if paired and not n_in_both:
            raise ValueError("paired=True, but no sample has cells in both groups of a pair. Pass paired='auto'.")
        return bool(paired)

    def replicates(self, group: np.ndarray, reference: np.ndarray, *, paired: bool) -> Replicates:
        """Pool each sample's units on each side. Pairs leave out the samples that lack a side."""
        sides = [group[self.groups], reference[self.groups]]
        if paired:
            in_both = np.intersect1d(*(self.samples[units] for units in sides))
            sides = [units & np.isin(self.samples, in_both) for units in sides]
        (own_samples, own), (other_samples, other) = map(self._pooled, sides)
        ids = own_samples if paired else np.concatenate([2 * own_samples, 2 * other_samples + 1])
        return Replicates(own, other, paired, ids)

    def _pooled(self, units: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        samples, rows = np.unique(self.samples[units], return_inverse=True)
        sizes = self.sizes[units]
        shares = sizes / np.bincount(rows, sizes)[rows]
        return samples, sparse.csr_array((shares, (rows, np.flatnonzero(units))), (len(samples), len(self.sizes)))
