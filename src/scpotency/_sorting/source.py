"""Choose the matrix that Entropy Sorting reads: `X` unless it has been scaled, and then what the scores would read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._matrix import Expression, Source, as_expression, choose_unscaled, layer_names, select_matrix
from .._results import params_of
from .._utils import InPython, Message, in_memory, logger


@dataclass(frozen=True)
class SortingSource(Source):
    """A matrix that may have more genes than `var`, as `raw` does. All count for depth; those of `var` are sorted."""

    columns: np.ndarray | slice  # Of the matrix, for the genes of `var`.
    layer: str | None

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that name this matrix."""
        return {"layer": self.layer, "use_raw": self.name == "raw"}

    def for_columns(self, values: np.ndarray, missing: float = 0) -> np.ndarray:
        """Place the values of the genes of `var` among those of all columns."""
        placed = np.full(self.matrix.shape[1], missing, values.dtype)
        placed[self.columns] = values
        return placed

    def expression(self) -> Expression:
        """Return all columns as linear values, normalised unless the user has done so."""
        return as_expression(Source(self.matrix, pd.DataFrame(index=range(self.matrix.shape[1])), self.name))


def sorting_source(
    adata: AnnData, layer: str | None, use_raw: bool | None, *, all_of_raw: bool = False
) -> SortingSource:
    """Return the matrix for the genes of `adata.var`, which results are stored for, or else for `all_of_raw`."""
    if layer is None and use_raw is None:
        source = choose_unscaled(adata)
        layer = next((name for name in layer_names(adata) if source.name == f"layers[{name!r}]"), None)
        if source.name != "X":
            logger.info("X is scaled or empty, so Entropy Sorting reads %s.", source.name)
    else:
        source = select_matrix(adata, layer=layer, use_raw=use_raw)
    if source.name == "raw" and source.var.index.equals(adata.var_names):
        # raw keeps the selections and thresholds of the day that it was set, which may have been computed again.
        var = in_memory(adata.var)
        var = pd.concat([var, source.var.drop(columns=var.columns, errors="ignore")], axis=1)
        return SortingSource(source.matrix, var, "raw", slice(None), None)
    if source.name != "raw" or all_of_raw:
        return SortingSource(source.matrix, source.var, source.name, slice(None), layer)

    names = source.var.index
    if not (names.is_unique and adata.var_names.is_unique and adata.var_names.isin(names).all()):
        cause = "The genes cannot be matched with those of raw: their names repeat, or have changed since."
        raise ValueError(Message(cause, InPython("Run this on adata.raw.to_adata().")))
    if len(names) > adata.n_vars:
        cause = f"Only {adata.n_vars:,} of the {len(names):,} genes of raw are still in var, and those are sorted."
        logger.info(Message(cause, InPython("For all, use adata.raw.to_adata().")))
    return SortingSource(source.matrix, in_memory(adata.var), "raw", names.get_indexer(adata.var_names), None)


def source_of_ffaves(adata: AnnData, ffaves_key: str) -> SortingSource:
    """Return the matrix that a run of FFAVES read, or what stands in for an `X` that has been scaled since."""
    params = params_of(adata, ffaves_key, "ffaves")
    return sorting_source(adata, params.get("layer"), bool(params.get("use_raw")) or None)
