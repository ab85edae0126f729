"""Add results to the input without losing anything that it had."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._utils import warn
from .stores import SLOTS

_PREFIX = "previous_"


def add_results(original: AnnData, analysed: AnnData) -> None:
    """Copy what is new or changed into `original`, whose own entries of those names get a prefix."""
    moved = [
        f"{slot}[{name!r}]"
        for slot in SLOTS
        for name in list(getattr(analysed, slot))
        if put(getattr(original, slot), name, getattr(analysed, slot)[name])
    ]
    if moved:
        warn(f"The input's own {', '.join(moved)} are kept with the prefix {_PREFIX!r}.")


def put(entries: Any, name: str, value: Any) -> bool:
    """Set an entry, and return whether another had to make way."""
    taken = name in entries
    if taken and _same(entries[name], value):
        return False
    if taken:
        put(entries, _PREFIX + name, entries[name])
    entries[name] = value.array if isinstance(value, pd.Series) else value
    return taken


def _same(old: Any, new: Any) -> bool:
    """Compare by content: a result that an earlier run already gave is not kept twice."""
    if old is new:
        return True
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return old.keys() == new.keys() and all(_same(old[key], new[key]) for key in old)
    if isinstance(old, pd.DataFrame) and isinstance(new, pd.DataFrame):
        return _same(dict(old.items()), dict(new.items()))
    if isinstance(old, pd.Series) and isinstance(new, pd.Series) and old.array.equals(new.array):
        return True
    old, new = np.asarray(old, dtype=object), np.asarray(new, dtype=object)
    if old.shape != new.shape or not all(pd.api.types.is_scalar(array.item(0)) for array in (old, new) if array.size):
        return False
    return pd.Series(old.ravel(), dtype=object).equals(pd.Series(new.ravel(), dtype=object))
