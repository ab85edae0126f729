"""Add results to the input without losing anything that it had."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results import kind_of, with_renamed_inputs
from .._utils import warn
from .stores import SLOTS

_PREFIX = "previous_"
_SUFFIXES = ("", "_probabilities", "_se", "_selected", "_weight")  # Of the entries that are read with a record.


def add_results(original: AnnData, analysed: AnnData) -> None:
    """Copy what is new or changed into `original`, whose replaced or withdrawn entries get a prefix."""
    records = [key for key in analysed.uns if kind_of(original, key)]
    outputs = {key + end for key in records if not is_same(original.uns[key], analysed.uns[key]) for end in _SUFFIXES}
    changed = [  # All are found first, as `analysed` also holds the prefixed entries that are about to move.
        (slot, name, value)
        for slot in SLOTS
        for name, value in getattr(analysed, slot).items()
        if name in outputs or name not in getattr(original, slot) or not is_same(getattr(original, slot)[name], value)
    ]
    withdrawn = [  # Such as the root of an earlier run, where there now is none.
        (slot, name) for slot in SLOTS for name in getattr(original, slot) if name not in getattr(analysed, slot)
    ]
    moved = [(slot, old) for slot, name, new in changed for old in put(getattr(original, slot), name, new, always=True)]
    for slot, name in withdrawn:
        entries = getattr(original, slot)
        moved += [(slot, old) for old in (name, *put(entries, _PREFIX + name, entries.pop(name), always=True))]
    new_names = {name: _PREFIX + name for _, name in moved}
    for slot, name in moved:
        if slot == "uns" and kind_of(original, new_names[name]):
            original.uns[new_names[name]] = with_renamed_inputs(original.uns[new_names[name]], new_names)
    if moved:
        listed = ", ".join(f"{slot}[{name!r}]" for slot, name in moved)
        warn(f"The input's own {listed} are kept with the prefix {_PREFIX!r}.")


def put(entries: Any, name: str, value: Any, *, always: bool = False) -> list[str]:
    """Set an entry, and return the names of those that had to make way. An equal one does so only if `always`."""
    if name in entries and not always and is_same(entries[name], value):
        return []
    moved = [name, *put(entries, _PREFIX + name, entries[name], always=always)] if name in entries else []
    entries[name] = value.array if isinstance(value, pd.Series) else value
    return moved


def is_same(old: Any, new: Any) -> bool:
    """Compare by content: a result that an earlier run already gave is not kept twice."""
    if old is new:
        return True
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return old.keys() == new.keys() and all(is_same(old[key], new[key]) for key in old)
    if isinstance(old, pd.DataFrame) and isinstance(new, pd.DataFrame):
        return is_same(dict(old.items()), dict(new.items()))
    if isinstance(old, pd.Series) and isinstance(new, pd.Series) and old.array.equals(new.array):
        return True
    old, new = np.asarray(old, dtype=object), np.asarray(new, dtype=object)
    if old.shape != new.shape or not all(pd.api.types.is_scalar(array.item(0)) for array in (old, new) if array.size):
        return False
    return pd.Series(old.ravel(), dtype=object).equals(pd.Series(new.ravel(), dtype=object))
