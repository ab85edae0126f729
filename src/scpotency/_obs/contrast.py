"""A group of cells against a reference."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from .._utils import logger
from .groups import Groups, Labels

REST = "rest"


@dataclass(frozen=True)
class Contrast:
    """Two sides, each of one or several groups."""

    groups: Groups
    in_group: np.ndarray  # A mask over the groups.
    in_reference: np.ndarray
    group: str  # The side as text.
    reference: str
    within: Groups | None = None  # The levels, such as cell types, inside each of which the sides are compared.

    @classmethod
    def of(cls, groups: Groups, group: Labels | None, reference: Labels, *, within: Groups | None = None) -> Self:
        """Set `group`, by default the first, against `reference`."""
        tested = [0] if group is None else groups.positions(group)
        contrast = cls._between(groups, tested, _named_reference(groups, reference, tested))
        return replace(contrast, within=within)

    @classmethod
    def each(cls, groups: Groups, reference: Labels | None) -> list[Self]:
        """Set each group against `reference` or, without one, against each later group."""
        positions = range(len(groups.names))
        if reference is None:
            return [cls._between(groups, [first], [second]) for first, second in combinations(positions, 2)]
        named = _named_reference(groups, reference, tested=[])
        return [cls._between(groups, [position], named) for position in positions if position not in named]

    @classmethod
    def _between(cls, groups: Groups, tested: list[int], named: list[int]) -> Self:
        """Without `named` groups, the reference is all those not tested."""
        in_group, in_named = np.zeros((2, len(groups.names)), dtype=bool)
        in_group[tested] = in_named[named] = True
        group, reference = (", ".join(groups.names[position] for position in side) for side in (tested, named))
        if (in_group & in_named).any():
            raise ValueError(f"The group {group!r} and the reference {reference!r} share cells. Name different groups.")
        if named:
            return cls(groups, in_group, in_named, group, reference)
        return cls(groups, in_group, ~in_group, group, "other groups" if REST in groups.names else REST)

    @property
    def codes(self) -> np.ndarray:
        """For each cell, 1 in the group, 0 in the reference and -1 in neither, or in no level of `within`."""
        side_of_group = np.select([self.in_group, self.in_reference], [1, 0], -1).astype(np.int8)
        is_used = (self.groups.codes >= 0) & (self.levels >= 0)
        return np.where(is_used, side_of_group[self.groups.codes], np.int8(-1))

    @property
    def levels(self) -> np.ndarray:
        """For each cell, its position in `within.names`, or -1. Without `within`, all cells are in level 0."""
        return np.zeros_like(self.groups.codes) if self.within is None else self.within.codes

    @property
    def names(self) -> dict[str, str]:
        return {"group": self.group, "reference": self.reference}


def _named_reference(groups: Groups, reference: Labels, tested: list[int]) -> list[int]:
    """Return the reference's groups, or none for the rest. A group named "rest" wins, unless it is being tested."""
    if not (isinstance(reference, str) and reference == REST):
        return groups.positions(reference)
    if REST not in groups.names:
        return []
    position = groups.names.index(REST)
    if position in tested:
        logger.info("The group named %r is being tested, so the reference is all other groups.", REST)
        return []
    logger.info("The reference is the group named %r, not all other groups.", REST)
    return [position]
