"""Find a named matrix of an AnnData."""

from ast import literal_eval
from dataclasses import dataclass
from typing import Any

import pandas as pd
from anndata import AnnData

from .._utils import InPython, Message, Remedy, in_memory
from .split_layers import join_layers, parts_of

_SEURAT_LAYERS = ("counts", "data")
# Two sentences, as a command may have only one of the options.
NAME_ANOTHER_MATRIX = (
    Remedy("Name a layer of counts or normalised expression with {layer}."),
    Remedy("If raw holds them, pass {use_raw}.", use_raw=True),
)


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
        raise ValueError(Message("Two matrices are named.", Remedy("Give only one of {layer} and {use_raw}.")))
    if use_raw:
        if adata.raw is None:
            remedy = Remedy("Leave {use_raw} out, or pass {layer}.", use_raw=True)
            raise ValueError(Message("The data have no raw matrix.", remedy))
        source = Source(adata.raw.X, _raw_var(in_memory(adata.raw.var), in_memory(adata.var)), "raw")
    elif layer is not None:
        source = _layer(adata, layer)
    else:
        matrix = _main_matrix(adata)
        split = [name for name in _SEURAT_LAYERS if parts_of(name, layer_names(adata))]
        source = _layer(adata, split[0]) if matrix is None and split else Source(matrix, in_memory(adata.var), "X")
    if source.matrix is None:
        raise ValueError(Message("X is empty.", *NAME_ANOTHER_MATRIX))
    if 0 in source.matrix.shape:
        raise ValueError(f"{source.name} has shape {source.matrix.shape}. Check the filters that removed its content.")
    if source.matrix.dtype.kind not in "biuf":
        cause = f"{source.name} holds {source.matrix.dtype}, not numbers."
        raise TypeError(Message(cause, InPython("Convert it, for example with .astype('float32').")))
    return source


def _main_matrix(adata: AnnData) -> Any:
    try:
        return adata.X
    except KeyError:  # anndata 0.12 looks for it in the file, even if none was stored.
        return None


def _layer(adata: AnnData, name: str) -> Source:
    if not has_layer(adata, name):
        known = ", ".join(layer_names(adata)) or "none"
        raise KeyError(f"The data have no layer {name!r}. Their layers are: {known}.")
    if name in adata.layers:
        return Source(adata.layers[name], in_memory(adata.var), f"layers[{name!r}]")
    parts = {part: adata.layers[part] for part in parts_of(name, layer_names(adata))}
    return Source(join_layers(parts), in_memory(adata.var), f"layers['{name}.*']")


def matrix_arguments(name: str) -> dict[str, Any]:
    """Return the `layer` and `use_raw` that select the matrix which a `Source` calls `name`."""
    layer = literal_eval(name.removeprefix("layers"))[0].removesuffix(".*") if name.startswith("layers[") else None
    return {"layer": layer, "use_raw": name == "raw"}


def has_layer(adata: AnnData, name: str) -> bool:
    """Tell whether the layer is there, whole or in Seurat's parts."""
    return name in adata.layers or bool(parts_of(name, layer_names(adata)))


def _raw_var(raw: pd.DataFrame, var: pd.DataFrame) -> pd.DataFrame:
    """Return `raw.var`, with the columns that `var` has gained or renewed since, if both list the same genes."""
    if not raw.index.equals(var.index):
        return raw
    return pd.concat([raw.drop(columns=var.columns, errors="ignore"), var], axis=1)


def layer_names(adata: AnnData) -> list[str]:
    """List the layers, without the `None` that stands for `X` from anndata 0.13."""
    return [name for name in adata.layers if name is not None]
