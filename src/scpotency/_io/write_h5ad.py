"""Write .h5ad that anndata 0.11, R and CELLxGENE read, without loading the matrices that are on disk."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import write_elem
from scipy import sparse

from .._utils import warn
from .stores import SLOTS, layers_of, matrices_of
from .temporary import cannot_write, new_hdf5
from .workspace import PIECE_VALUES, Matrix, is_stored, size_of


def write_h5ad(adata: AnnData, path: Path) -> None:
    with new_hdf5(path) as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        for slot in SLOTS:
            write_elem(file, slot, _portable(getattr(adata, slot)))
        write_elem(file, "layers", {})
        for name, layer in layers_of(adata).items():
            _write_matrix(file["layers"], name, layer)
        if adata.X is not None:
            _write_matrix(file, "X", adata.X)
        if adata.raw is not None:
            raw = file.create_group("raw")
            raw.attrs.update({"encoding-type": "raw", "encoding-version": "0.1.0"})
            _write_matrix(raw, "X", adata.raw.X)
            write_elem(raw, "var", _portable(adata.raw.var))
            write_elem(raw, "varm", _portable(adata.raw.varm))  # type: ignore[arg-type]


def refuse_unwritable(adata: AnnData, folder: Path) -> None:
    """Try out the annotations in a temporary folder, and see that it has room for the matrices."""
    entries = {f"{slot}[{name!r}]": entry for slot in SLOTS for name, entry in getattr(adata, slot).items()}
    entries |= {"list of cells": adata.obs[[]], "list of genes": adata.var[[]]}
    if adata.raw is not None:
        entries["raw.var"] = adata.raw.var
    trial = folder / "trial.h5"
    with new_hdf5(trial) as file:
        for place, entry in entries.items():
            if _is_numeric_array(entry):
                continue
            try:
                write_elem(file, "entry", _portable(entry.to_frame() if isinstance(entry, pd.Series) else entry))
            except Exception as error:
                cause = f"The input's {place} cannot be saved in an .h5ad ({error})."
                raise ValueError(f"{cause} Rename, convert or remove it.") from error
    trial.unlink()
    needed, free = sum(map(_size_in_file, matrices_of(adata).values())), shutil.disk_usage(folder).free
    if 0 < free < needed:  # Some network disks always report none.
        problem = f"the output takes at least {needed / 2**20:,.0f} MiB, and {free / 2**20:,.0f} MiB are free"
        raise OSError(cannot_write(folder.parent, OSError(problem)))


def with_unique_names(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """Add a number to repeated names, which CELLxGENE refuses, and keep the names as given in a column."""
    if frame.index.is_unique:
        return frame
    column = "given_name"
    while column in frame.columns:
        column += "_"
    warn(
        f"{frame.index.duplicated().sum():,} {what} names are repeats, and get -1, -2, ... in the output. "
        f"The column {column!r} keeps them as they were."
    )
    scratch = AnnData(obs=frame[[]])
    scratch.obs_names_make_unique()
    return frame.assign(**{column: frame.index.to_numpy()}).set_axis(scratch.obs_names.rename(None))


def _is_numeric_array(entry: Any) -> bool:
    return (sparse.issparse(entry) or isinstance(entry, np.ndarray)) and entry.dtype.kind in "biuf"


def _size_in_file(matrix: Matrix) -> int:
    stored = getattr(matrix, "group", matrix)
    if isinstance(stored, h5py.Group):
        return sum(map(_size_in_file, stored.values()))
    if isinstance(stored, h5py.Dataset):
        return stored.id.get_storage_size()
    return size_of(matrix)


def _write_matrix(group: h5py.Group, name: str, matrix: Any) -> None:
    if is_stored(matrix):
        _copy(getattr(matrix, "group", matrix), group, name)
        if isinstance(group[name], h5py.Dataset):  # R's writers leave out its encoding.
            group[name].attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
    else:
        write_elem(group, name, matrix)


def _copy(source: Any, group: h5py.Group, name: str) -> None:
    if isinstance(source, h5py.HLObject):
        group.copy(source, name, expand_soft=True, expand_external=True)  # Compressed chunks stay as they are.
        return
    if hasattr(source, "dtype"):
        target = group.create_dataset(name, source.shape, source.dtype)
        chunk_rows = source.chunks[0]
        row_values = max(1, int(np.prod(source.shape[1:])))
        step = chunk_rows * max(1, PIECE_VALUES // (chunk_rows * row_values))
        for start in range(0, source.shape[0], step):
            target[start : start + step] = source[start : start + step]
    else:
        target = group.create_group(name)
        for key in ("data", "indices", "indptr"):
            _copy(source[key], target, key)
    target.attrs.update(dict(source.attrs))


def _portable(value: Any) -> Any:
    """Avoid the two newer encodings: `None`, which older anndata left out too, and nullable strings."""
    if isinstance(value, Mapping):
        return {key: _portable(item) for key, item in value.items() if item is not None}
    if isinstance(value, pd.DataFrame):
        columns = {name: _portable(column.array) for name, column in value.items()}
        index = pd.Index(_portable(value.index.array), dtype=_plain_dtype(value.index), name=value.index.name)
        series = {name: pd.Series(values, index, _plain_dtype(values), copy=False) for name, values in columns.items()}
        return pd.DataFrame(series, index, copy=False)
    if isinstance(value, pd.Categorical):
        categories = value.categories.astype(_plain_dtype(value.categories))
        return pd.Categorical.from_codes(value.codes, dtype=pd.CategoricalDtype(categories, value.ordered))
    if isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray) and _is_text(value):
        text = np.asarray(value, dtype=object)
        return _portable(pd.Categorical(text)) if text.ndim == 1 and pd.isna(text).any() else text
    return np.asarray(value) if isinstance(value, pd.arrays.NumpyExtensionArray) else value


def _is_text(values: Any) -> bool:
    return isinstance(values.dtype, pd.StringDtype) or str(values.dtype) == "object" or values.dtype.kind == "T"


def _plain_dtype(values: Any) -> Any:
    return object if _is_text(values) else values.dtype
