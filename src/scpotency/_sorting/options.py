"""Check the options that the Entropy Sorting functions share."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._core.sorting.equation import FLAVORS
from .._utils.checks import check_between

Mask: TypeAlias = str | np.ndarray | pd.Series | None


def flavor_code(flavor: str, percentile: float, *, allowed: Sequence[str] = tuple(FLAVORS)) -> int:
    """Return the kernels' number for a flavour."""
    if flavor not in allowed:
        raise ValueError(f"flavor is {flavor!r}. Choose from: {', '.join(allowed)}.")
    check_between("percentile", percentile, 0, 100, allow_high=True)
    return FLAVORS[flavor]


def read_mask(table: pd.DataFrame, mask: Mask, *, argument: str = "mask_var") -> np.ndarray:
    """Return a boolean column of `var` or `obs`, given by name or by value. `None` chooses all."""
    if mask is None:
        return np.ones(len(table), bool)
    if isinstance(mask, str) and mask not in table.columns:
        columns = ", ".join(map(str, table.select_dtypes(bool).columns)) or "none"
        raise KeyError(f"{argument}={mask!r} is not a column. Compute it first, or choose a boolean one: {columns}.")
    values = np.asarray(table[mask] if isinstance(mask, str) else mask)
    if values.dtype != bool or values.shape != (len(table),):
        raise ValueError(
            f"{argument} must hold True or False {len(table):,} times, but has {values.size:,} of {values.dtype}."
        )
    if not values.any():
        raise ValueError(f"{argument} is False everywhere. Choose at least one.")
    return values


def gene_positions(var: pd.DataFrame, genes: Any) -> np.ndarray:
    """Return the columns of genes given by name, in that order, or by a mask or the name of one."""
    if isinstance(genes, str) and genes in var.index:
        genes = [genes]
    if isinstance(genes, str) or np.asarray(genes).dtype == bool:
        return np.flatnonzero(read_mask(var, genes, argument="genes"))
    names = pd.Index(list(genes)).unique()
    if len(unknown := names.difference(var.index)) or not len(names):
        raise KeyError(f"genes must be among adata.var_names, but got {list(unknown[:10])}. Check their spelling.")
    return var.index.get_indexer_for(names)
