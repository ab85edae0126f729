"""Store results in an AnnData, and find them again."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ._loaded import loaded


def writable(adata: AnnData, *, copy: bool) -> AnnData:
    """Return the object to write results into. Call it after all that can fail."""
    if not copy:
        if adata.isbacked and adata.is_view:
            raise ValueError("A subset of a backed object cannot hold results. Pass copy=True, or use the whole file.")
        return adata
    return adata.to_memory(copy=True) if adata.isbacked else adata.copy()


def record(params: Mapping[str, Any], **results: Any) -> dict[str, Any]:
    """Build an `uns` entry that survives saving. `None` is left out, as older readers cannot decode it."""
    return _storable({"params": params, **results, "version": _version()})


def stored(adata: AnnData, key: str, *, made_by: str) -> Mapping[str, Any]:
    """Return `uns[key]`, or say which function writes it."""
    if key not in adata.uns:
        raise KeyError(f"adata.uns has no {key!r}. Run scp.{made_by} first, or pass the key that you gave it.")
    return loaded(adata.uns[key])


def obs_column(adata: AnnData, name: str, *, argument: str) -> pd.Series:
    """Return a column of `obs` in memory, also from a lazily read object."""
    if name not in adata.obs.columns:
        columns = ", ".join(map(str, adata.obs.columns)) or "none"
        raise KeyError(
            f"{argument}={name!r} is not a column of adata.obs. Compute it first, or choose one of: {columns}."
        )
    return in_memory(adata.obs[[name]])[name]


def score_values(adata: AnnData, score: str) -> np.ndarray:
    """Return a numeric column of `obs` as float64, NaN where a cell has no score."""
    if score == "signalling_entropy" and score not in adata.obs.columns and "potency" in adata.obs.columns:
        raise KeyError(f'adata.obs has no {score!r}. Pass score="potency", or run scp.tl.{score} first.')
    column = obs_column(adata, score, argument="score")
    if not pd.api.types.is_numeric_dtype(column):
        raise TypeError(f"adata.obs[{score!r}] holds {column.dtype}. Pass a column of numbers as score=.")
    values = column.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    if np.isinf(values).any():
        raise ValueError(f"adata.obs[{score!r}] has infinite values. Set them to NaN to leave those cells out.")
    if np.isnan(values).all():
        raise ValueError(f"No cell has a value in adata.obs[{score!r}]. Compute the score on cells with counts.")
    return values


def in_memory(frame: Any) -> pd.DataFrame:
    """Return `obs` or `var` as a DataFrame; `read_lazy` gives another type."""
    return frame if isinstance(frame, pd.DataFrame) else frame.to_memory()


def _storable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _storable(item) for key, item in value.items() if item is not None}
    if isinstance(value, tuple | pd.Index | pd.Series):
        return list(value)
    if isinstance(value, PurePath):
        return value.name
    return value


@cache
def _version() -> str:
    return version("scpotency")
