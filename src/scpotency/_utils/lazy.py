"""Annotations in memory: `read_lazy` leaves tables and arrays on disk."""

from collections.abc import Mapping
from typing import Any

import pandas as pd


def loaded(entry: Any) -> Any:
    """Return a stored value, or a mapping of them, with lazy tables and arrays read."""
    if hasattr(type(entry), "to_memory"):
        return entry.to_memory()
    if hasattr(type(entry), "compute"):
        return entry.compute()
    return {key: loaded(item) for key, item in entry.items()} if isinstance(entry, Mapping) else entry


def in_memory(frame: Any) -> pd.DataFrame:
    return frame if isinstance(frame, pd.DataFrame) else frame.to_memory()
