"""Join the layers `counts.1`, `counts.2`, ... in which Seurat 5 keeps each sample of a merged object."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from .._utils import Message, Remedy
from .containers import is_dask, is_in_memory, read_rows, rows_per_read


def parts_of(name: str, layers: list[str]) -> list[str]:
    """List the layers into which the layer `name` was split."""
    return [layer for layer in layers if layer.startswith(f"{name}.")]


def join_layers(layers: Mapping[str, Any]) -> Any:
    """Return one sparse matrix. Each layer has the object's shape, with zeros or NaN for the other layers' cells."""
    matrices = list(layers.values())
    names = ", ".join(layers)
    if all(map(is_dask, matrices)):
        import dask.array

        meta = sparse.csr_matrix((0, 0), dtype=matrices[0].dtype)
        aligned = [matrix.rechunk(matrices[0].chunks) for matrix in matrices]
        return dask.array.map_blocks(_add, names, *aligned, meta=meta)
    return _add(names, *map(_filled_entries, matrices))


def _filled_entries(matrix: Any) -> Any:
    """Read a few rows at a time: the NaN that pad a layer can far outnumber its values."""
    if is_in_memory(matrix) and sparse.issparse(matrix):
        return matrix
    n_rows, step = matrix.shape[0], rows_per_read(matrix)
    slabs = (read_rows(matrix, slice(top, min(top + step, n_rows))) for top in range(0, n_rows, step))
    return sparse.vstack([_without_padding(slab) for slab in slabs], format="csr")


def _without_padding(matrix: Any) -> sparse.csr_matrix:
    matrix = sparse.csr_matrix(matrix)
    if np.isnan(matrix.data).any():
        matrix = matrix.copy()  # It may be the user's.
        matrix.data[np.isnan(matrix.data)] = 0
        matrix.eliminate_zeros()
    return matrix


def _add(names: str, *matrices: Any) -> sparse.csr_matrix:
    parts = [_without_padding(matrix) for matrix in matrices]
    joined = reduce(lambda total, part: total + part, parts)
    if np.count_nonzero(joined.data) < sum(np.count_nonzero(part.data) for part in parts):
        cause = f"The layers {names} have values for the same cells and genes, so they are not parts of one matrix."
        raise ValueError(Message(cause, Remedy("Name one of them with {layer}.")))
    return joined
