"""The options that the Entropy Sorting functions share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.sorting.equation import FLAVORS
from .._matrix import Mask, read_mask
from .._results import kind_of, require_current
from .._utils import check_between, check_choice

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
