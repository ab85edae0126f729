"""Groups of cells: their codes and names."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results import obs_column
from .._utils import InPython, Message, Remedy

Labels: TypeAlias = Hashable | Sequence[Hashable]  # One label or several, each as its value or as text.


@dataclass(frozen=True)
class Groups:
    """The groups of an `obs` column that have cells."""

    codes: np.ndarray  # Each cell's position in `names`; -1 for a cell in no group.
    names: list[str]
    column: str | None = None
    values: Sequence[Hashable] = ()  # The labels as the column holds them.

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]

    def require_several(self) -> None:
        if len(self.names) < 2:
            raise ValueError(f"adata.obs[{self.column!r}] has one group. Pass a groupby with two or more.")

    def positions(self, labels: Labels) -> list[int]:
        wanted = as_list(labels)
        known = {label: position for each in (self.names, self.values) for position, label in enumerate(each)}
        positions = [known.get(label, known.get(str(label), -1)) for label in wanted]
        if -1 in positions:
            unknown = [label for label, position in zip(wanted, positions, strict=True) if position < 0]
            choices = ", ".join(self.names[:30])
            raise ValueError(
                f"The column {self.column!r} has no usable cells labelled {unknown}. Choose from: {choices}."
            )
        if not 0 < len(set(positions)) == len(positions):
            raise ValueError(
                f"Name at least one group of the column {self.column!r}, and each only once: got {wanted}."
            )
        return positions

    def take(self, positions: list[int]) -> "Groups":
        """Keep some groups, in that order."""
        new_codes = np.full(len(self.names), -1)
        new_codes[positions] = np.arange(len(positions))
        codes = np.where(self.codes >= 0, new_codes[self.codes], -1)
        names = [self.names[position] for position in positions]
        values = [self.values[position] for position in positions] if self.values else []
        return Groups(codes, names, self.column, values)


def read_groups(
    adata: AnnData,
    column: str | None,
    *,
    argument: str = "groupby",
    only: Labels | None = None,
    among: np.ndarray | None = None,
) -> Groups:
    """Read a column's groups in their own order, or `only` those named; `among` masks the cells that count.

    Without a column, all cells are one group.
    """
    if pd.api.types.is_list_like(column):
        by_type = InPython("To compare conditions inside each cell type, pass them as groupby= and within=.")
        raise TypeError(Message(f"{argument} is {column!r}, and takes the name of one column.", by_type))
    if column is None:
        labels = pd.Categorical.from_codes(np.zeros(adata.n_obs, dtype=int), pd.Index(["all"]))
    else:
        labels = pd.Categorical(obs_column(adata, column, argument=argument))
    codes = labels.codes if among is None else np.where(among, labels.codes, -1)
    values = list(labels.categories)
    groups = Groups(codes.astype(np.intp), list(map(str, values)), column, values)
    present = np.flatnonzero(groups.sizes).tolist()
    if not present:
        remedy = Remedy(f"Pass another column as {{{argument}}}.")
        raise ValueError(Message(f"No usable cell has a label in the column {column!r}.", remedy))
    if len(present) < len(values):
        groups = groups.take(present)
    return groups if only is None else groups.take(groups.positions(only))


def read_within(
    adata: AnnData, within: str | None, groupby: str | None, *, among: np.ndarray | None = None
) -> Groups | None:
    """Read the levels, such as cell types, inside each of which a test is made."""
    if within is None:
        return None
    if within == groupby:
        remedy = Remedy("Pass the conditions as {groupby}, and the cell types as {within}.")
        raise ValueError(Message(f"The groups of {groupby!r} cannot be compared within themselves.", remedy))
    return read_groups(adata, within, argument="within", among=among)


def chosen_cells(adata: AnnData, groupby: str | None, group: Labels | None) -> tuple[np.ndarray, dict[str, str]]:
    """Mask the cells of one or several groups, or all without `groupby`, and describe the choice for the record."""
    if (groupby is None) != (group is None):
        raise ValueError("groupby= and group= go together: name a column of adata.obs, and the label to keep in it.")
    groups = read_groups(adata, groupby, only=group)
    return groups.codes >= 0, {} if groupby is None else {"groupby": groupby, "group": ", ".join(groups.names)}


def as_list(names: Any) -> list[Any]:
    """Accept one name in place of several."""
    return list(names) if pd.api.types.is_list_like(names) else [names]
