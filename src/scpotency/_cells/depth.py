"""Find the depth of sequencing that a score may follow."""

from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.blocks.library import count_units, library_facts
from .._core.stats.depth import Depth
from .._matrix import MatrixOptions, read_expression
from .._results import is_absolute, kind_of, obs_column, score_kind, score_values
from .._utils import Message, Remedy, warn
from .quality import DEPTH_COLUMNS

DepthKey: TypeAlias = str | Literal[False] | None  # None looks for the depth, and False ignores it.


def read_depth(adata: AnnData, score: str, depth_key: DepthKey, cells: np.ndarray) -> tuple[Depth | None, str | None]:
    """Return the depth of the masked cells, if it can be known, and the column of `obs` that tells it, if any."""
    if depth_key is False:
        return None, None
    errors = f"{score}_se"
    if depth_key is None and is_absolute(adata, score) and errors in adata.obs.columns:
        return Depth.of_potency(score_values(adata, score)[cells], _numbers(adata, errors)[cells]), errors
    column = depth_key or next((name for name in DEPTH_COLUMNS if name in adata.obs.columns and name != score), None)
    if column is not None:
        return Depth.of_counts(_numbers(adata, column)[cells]), column
    if score_kind(adata, score) in (None, "potency"):
        return None, None
    counts = _total_counts(adata)
    if counts is None and kind_of(adata, score):
        cause = f"{score!r} rises with the depth of sequencing, and the matrix no longer tells each cell's depth."
        warn(Message(cause, Remedy("Name a column of total counts with {depth_key}.")))
    return None if counts is None else Depth.of_counts(counts[cells]), None


def _numbers(adata: AnnData, name: str) -> np.ndarray:
    column = obs_column(adata, name, argument="depth_key")
    if not pd.api.types.is_numeric_dtype(column):
        raise TypeError(Message(f"The column {name!r} holds {column.dtype}.", Remedy("Pass {depth_key} total counts.")))
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def _total_counts(adata: AnnData) -> np.ndarray | None:
    """Read each cell's total from the matrix, if that holds counts or was made from them."""
    try:
        expression = read_expression(adata, MatrixOptions(target_sum=None))
        facts = partial(library_facts, np.zeros((len(expression.var), 0), dtype=np.float32))
        totals, least, _ = np.vstack(list(expression.map(facts, description="Libraries"))).T
    except ValueError:  # It has been scaled or dropped since the cells were scored.
        return None
    return totals / count_units(least) if expression.scale.from_counts and totals.any() else totals
