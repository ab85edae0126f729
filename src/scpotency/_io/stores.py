"""Open .h5ad and zarr with every matrix left on disk, and swap an object's matrices."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData, OldFormatWarning
from anndata.io import read_elem, sparse_dataset

from .._matrix import matrix_arguments, select_matrix
from .._utils import loaded

SLOTS = ("obs", "var", "obsm", "varm", "obsp", "varp", "uns")
_INDEX = "_index"


def read_store(root: Any) -> AnnData:
    """Read the annotations of an HDF5 or zarr group. anndata's backed mode would load the layers, and has no zarr."""
    with warnings.catch_warnings(action="ignore", category=OldFormatWarning):  # R's writers leave out the encodings.
        parts = _annotations(root, SLOTS)
        if "raw/X" in root:
            parts["raw"] = {"X": _on_disk(root["raw/X"]), **_annotations(root["raw"], ("var", "varm"))}
    layers = {name: _on_disk(root["layers"][name]) for name in root.get("layers", ())}
    return AnnData(_on_disk(root["X"]) if "X" in root else None, layers=layers, **parts)


def values_of(dataset: h5py.Dataset) -> np.ndarray:
    """Read an HDF5 data set, with its text decoded."""
    return dataset.asstr("utf-8")[...] if h5py.check_string_dtype(dataset.dtype) else dataset[...]


def matrices_of(adata: AnnData) -> dict[str, Any]:
    """Return the matrices under the names that the scores' records give them."""
    found = {"X": adata.X, "raw": None if adata.raw is None else adata.raw.X}
    found |= {layer_name(name): layer for name, layer in layers_of(adata).items()}
    return {name: matrix for name, matrix in found.items() if matrix is not None}


def cells_of_matrix(adata: AnnData, name: str, cells: np.ndarray) -> AnnData:
    """Read some cells of the matrix that a score's record names, with its genes."""
    source = select_matrix(adata, **matrix_arguments(name))
    return AnnData(loaded(source.matrix[cells]), var=source.var.copy())


def layers_of(adata: AnnData) -> dict[str, Any]:
    """Return the layers, without the entry for `X` that newer anndata has."""
    return {name: adata.layers[name] for name in adata.layers if name is not None}


def layer_name(layer: str) -> str:
    """Name a layer as the scores' records do."""
    return f"layers[{layer!r}]"


def with_matrices(adata: AnnData, replacements: Mapping[str, Any]) -> AnnData:
    """Return an object with these matrices, whose annotations can be replaced without touching those of `adata`."""
    matrices = matrices_of(adata) | dict(replacements)
    parts: dict[str, Any] = {slot: dict(getattr(adata, slot)) for slot in SLOTS}
    parts |= {"obs": adata.obs.copy(), "var": adata.var.copy()}
    if adata.raw is not None:
        varm = dict(adata.raw.varm)  # type: ignore[arg-type]
        parts["raw"] = {"X": matrices["raw"], "var": adata.raw.var, "varm": varm}
    return AnnData(matrices.get("X"), layers={name: matrices[layer_name(name)] for name in layers_of(adata)}, **parts)


def _annotations(group: Any, slots: Iterable[str]) -> dict[str, Any]:
    parts = {slot: read_elem(group[slot]) for slot in slots if slot in group}
    return {slot: _named_table(part) if slot in ("obs", "var") else part for slot, part in parts.items()}


def _named_table(table: Any) -> pd.DataFrame:
    """SeuratDisk leaves the names in a column `_index`, which anndata neither uses nor can write."""
    if isinstance(table, Mapping):
        table = pd.DataFrame({title: values for title, values in table.items() if np.ndim(values) == 1})
    if _INDEX not in table.columns:
        return table
    names = pd.Index(table.pop(_INDEX).astype(str), dtype=object).rename(None)
    old_names = table.index.astype(str)
    if all(map(str.isdecimal, old_names)):
        return table.set_axis(names)
    if list(names) != list(old_names):
        table["other_index"] = names
    return table


def _on_disk(element: Any) -> Any:
    if element.attrs.get("encoding-type") == "null":
        return None
    return element if hasattr(element, "dtype") else sparse_dataset(element)
