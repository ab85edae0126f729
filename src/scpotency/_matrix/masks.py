"""Read a user's choice of genes or cells."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

Mask: TypeAlias = str | np.ndarray | pd.Series | None


def read_mask(
    table: pd.DataFrame, mask: Mask | Sequence[bool] | Sequence[str], *, argument: str = "mask_var"
) -> np.ndarray:
    """Return a boolean column of `var` or `obs`, given by name or by value. `None` chooses all."""
    if mask is None:
        return np.ones(len(table), bool)
    if isinstance(mask, str) and mask not in table.columns:
        columns = ", ".join(map(str, table.select_dtypes(bool).columns)) or "none"
        raise KeyError(f"{argument}={mask!r} is not a column. Compute it first, or choose a boolean one: {columns}.")
    if isinstance(mask, pd.Series) and mask.index.is_unique and table.index.isin(mask.index).all():
        mask = mask.reindex(table.index)  # It may have been sorted, or made before a subset.
    values = np.asarray(table[mask] if isinstance(mask, str) else mask)
    if values.dtype != bool or values.shape != (len(table),):
        raise ValueError(
            f"{argument} must hold True or False {len(table):,} times, but has {values.size:,} of {values.dtype}."
        )
    if not values.any():
        raise ValueError(f"{argument} is False everywhere. Choose at least one.")
    return values
