"""The options that the Entropy Sorting functions share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.sorting.equation import FLAVORS
from .._results import kind_of, require_current
from .._utils import check_between, check_choice

Mask: TypeAlias = str | np.ndarray | pd.Series | None
Genes: TypeAlias = Sequence[str] | pd.Index | Mask
Threshold: TypeAlias = float | str | np.ndarray | pd.Series


@dataclass(frozen=True, eq=False)
class SortingOptions:
    """The public arguments of the same names, which say how to read the genes."""

    flavor: str
    threshold: Threshold
    percentile: float
    n_jobs: int | None

    def __post_init__(self) -> None:
        check_choice("flavor", self.flavor, FLAVORS)
        check_between("percentile", self.percentile, 0, 100, allow_high=True)

    @property
    def code(self) -> int:
        """The kernels' number for the flavour."""
        return FLAVORS[self.flavor]

    @property
    def is_binary(self) -> bool:
        return self.flavor == "binary"


def source_records(adata: AnnData, key_added: str, layer: str | None, mask: Mask = None) -> list[str]:
    """Name our results behind a layer and a selection of genes. They must be current."""
    column = str(mask if isinstance(mask, str) else getattr(mask, "name", ""))
    keys = []
    if layer is not None and kind_of(adata, layer) in ("ffaves", "ffaves_impute"):
        keys.append(layer)
    if column.endswith("_selected") and kind_of(adata, column.removesuffix("_selected")):
        keys.append(column.removesuffix("_selected"))
    keys = [key for key in keys if key != key_added]  # A result may refine the one that it replaces.
    for key in keys:
        require_current(adata, key)
    return keys


def read_mask(table: pd.DataFrame, mask: Genes, *, argument: str = "mask_var") -> np.ndarray:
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


def gene_positions(var: pd.DataFrame, genes: Genes) -> np.ndarray:
    """Return the columns of genes given by name, in that order, or by a mask or the name of one."""
    if isinstance(genes, str) and genes in var.index:
        genes = [genes]
    if genes is None or isinstance(genes, str) or np.asarray(genes).dtype == bool:
        return np.flatnonzero(read_mask(var, genes, argument="genes"))
    names = pd.Index(list(genes)).unique()
    unknown = names.difference(var.index)
    if len(unknown) or not len(names):
        raise KeyError(f"genes must be among adata.var_names, but got {list(unknown[:10])}. Check their spelling.")
    return var.index.get_indexer_for(names)
