"""Choose the matrix that Entropy Sorting reads: `X` unless it has been scaled, and then what the scores would read."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._genes import GeneOptions, map_genes, measured_in_all
from .._matrix import Expression, Mask, Source, as_expression, choose_unscaled, layer_names, read_mask, select_matrix
from .._results import kind_of, params_of
from .._utils import InPython, Message, in_memory, logger


@dataclass(frozen=True)
class SortingSource(Source):
    """A matrix that may have more genes than `var`, as `raw` does. All count for depth; those of `var` are sorted."""

    columns: np.ndarray | slice  # Of the matrix, for the genes of `var`.
    layer: str | None
    is_left_out: np.ndarray | None = None  # The columns that one of several joined data sets never measured.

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
        expression = as_expression(Source(self.matrix, pd.DataFrame(index=range(self.matrix.shape[1])), self.name))
        return expression if self.is_left_out is None else expression.without(self.is_left_out)

    def chosen(self, mask_var: Mask) -> np.ndarray:
        """Mask the genes of `var` that the user chose and that all cells measured."""
        mask = read_mask(self.var, mask_var)
        return mask if self.is_left_out is None else mask & ~self.is_left_out[self.columns]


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
    if source.name != "raw" or all_of_raw or source.var.index.equals(adata.var_names):
        return SortingSource(source.matrix, source.var, source.name, slice(None), layer)

    names = source.var.index
    if not (names.is_unique and adata.var_names.is_unique and adata.var_names.isin(names).all()):
        cause = "The genes cannot be matched with those of raw: their names repeat, or have changed since."
        raise ValueError(Message(cause, InPython("Run this on adata.raw.to_adata().")))
    if len(names) > adata.n_vars:
        cause = f"Only {adata.n_vars:,} of the {len(names):,} genes of raw are still in var, and only those are used."
        logger.info(Message(cause, InPython("For all, use adata.raw.to_adata().")))
    return SortingSource(source.matrix, in_memory(adata.var), "raw", names.get_indexer(adata.var_names), None)


def on_measured_genes(
    adata: AnnData, source: SortingSource, *, batch_key: str | None = None, n_jobs: int | None
) -> SortingSource:
    """Leave out the genes that an outer join filled with zeros. They would sort with each other perfectly."""
    origin = source
    if source.layer is not None and kind_of(adata, source.layer) == "ffaves":
        with suppress(KeyError, ValueError):  # What FFAVES read may be gone.
            origin = source_of_ffaves(adata, source.layer)
    is_left_out = _unmeasured(adata, origin, batch_key, n_jobs)
    if is_left_out is None or not is_left_out.any():
        return source
    return replace(source, is_left_out=is_left_out if origin is source else is_left_out[origin.columns])


def _unmeasured(adata: AnnData, source: SortingSource, batch_key: str | None, n_jobs: int | None) -> np.ndarray | None:
    var = in_memory(adata.raw.var) if source.name == "raw" else source.var
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            mapped = map_genes(var, GeneOptions())
    except ValueError:  # Sorting needs no identifiers, and its features may be peaks.
        return None
    if (mapped.entrez < 0).all():
        return None
    expression = as_expression(Source(source.matrix, var, source.name))
    if (expression.sample.data == 1).all():  # A threshold leaves blocks of zeros too.
        return None
    return measured_in_all(adata, expression, mapped, batch_key=batch_key, n_jobs=n_jobs).is_left_out


def source_of_ffaves(adata: AnnData, ffaves_key: str) -> SortingSource:
    """Return the matrix that a run of FFAVES read, or what stands in for an `X` that has been scaled since."""
    params = params_of(adata, ffaves_key, "ffaves")
    return sorting_source(adata, params.get("layer"), bool(params.get("use_raw")) or None)
