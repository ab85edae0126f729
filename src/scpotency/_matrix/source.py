"""Find a named matrix of an AnnData."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from anndata import AnnData

from .._utils.lazy import in_memory


@dataclass(frozen=True)
class Source:
    """A matrix, the table of its columns, and the name that messages and `uns` give it."""

    matrix: Any
    var: pd.DataFrame
    name: str


def select_matrix(adata: AnnData, *, layer: str | None = None, use_raw: bool | None = None) -> Source:
    """Return `X`, the layer or `raw`, as asked."""
    if not isinstance(adata, AnnData):
        raise TypeError(f"Expected an AnnData, got {type(adata).__name__}. Wrap cells × genes in anndata.AnnData().")
    if use_raw and layer is not None:
        raise ValueError(f"layer={layer!r} and use_raw=True name two matrices. Give one of them.")
    if use_raw:
        if adata.raw is None:
            raise ValueError("use_raw=True, but adata.raw is not set. Leave use_raw out, or pass layer=.")
        source = Source(adata.raw.X, _raw_var(adata), "raw")
    elif layer is not None:
        if layer not in adata.layers:
            raise KeyError(f"adata has no layer {layer!r}. Its layers are: {', '.join(layer_names(adata)) or 'none'}.")
        source = Source(adata.layers[layer], in_memory(adata.var), f"layers[{layer!r}]")
    else:
        source = Source(adata.X, in_memory(adata.var), "X")
    if source.matrix is None:
        raise ValueError("adata.X is empty. Name the expression matrix with layer= or use_raw=True.")
    if 0 in source.matrix.shape:
        raise ValueError(f"{source.name} has shape {source.matrix.shape}. Check the filters that removed its content.")
    if source.matrix.dtype.kind not in "biuf":
        raise TypeError(f"{source.name} holds {source.matrix.dtype}. Convert it to numbers, e.g. .astype('float32').")
    return source


def _raw_var(adata: AnnData) -> pd.DataFrame:
    """Return `raw.var`, with the columns that `var` has gained since, if both list the same genes."""
    raw, var = in_memory(adata.raw.var), in_memory(adata.var)
    if not raw.index.equals(var.index):
        return raw
    return pd.concat([raw, var.drop(columns=raw.columns, errors="ignore")], axis=1)


def layer_names(adata: AnnData) -> list[str]:
    """List the layers, without the `None` that stands for `X` from anndata 0.13."""
    return [name for name in adata.layers if name is not None]
