"""Read rows from every kind of matrix that an AnnData can hold."""

import sys
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from anndata.abc import CSCDataset, CSRDataset
from scipy import sparse

from .._core.blocks.rows import rows_of_sorted_columns
from .._core.simd.floats import LANES
from .._utils import InPython, Message, OnCommandLine

BLOCK_VALUES = 2**20
_MOST_ROWS = 1024
# Where rows can only be had by scanning all columns, take many at a time.
_SCAN_VALUES = 2**22
_DISK_SCAN_VALUES = 2**24
TALL_CHUNK = 20_000  # Rows. A taller dask chunk is cut up.
_SAMPLE_CELLS = 256
_SAMPLE_RUNS = 8
_RUN_LENGTH, _ROWS_PER_RUN, _MOST_RUNS = 6, 600, 128  # The wider sample: one row in a hundred, up to a limit.


def is_dask(matrix: Any) -> bool:
    """Tell a dask array, without importing dask."""
    return "dask.array" in sys.modules and isinstance(matrix, sys.modules["dask.array"].Array)


def is_in_memory(matrix: Any) -> bool:
    """Tell NumPy and SciPy matrices from backed and dask ones."""
    return isinstance(matrix, np.ndarray) or sparse.issparse(matrix)


def stored_values(matrix: Any) -> int:
    """Count the values that the matrix stores; for dask, estimate them."""
    if sparse.issparse(matrix):
        return matrix.nnz
    if isinstance(matrix, CSRDataset | CSCDataset):
        return matrix.group["data"].shape[0]  # type: ignore[union-attr]  # The abstract classes omit it.
    if is_dask(matrix) and sparse.issparse(matrix._meta):
        sample = sample_rows(matrix)
        return sample.nnz * matrix.shape[0] // sample.shape[0]
    return matrix.shape[0] * matrix.shape[1]


def rows_holding(values: int, matrix: Any) -> int:
    """Return how many rows store about so many values, in whole tiles."""
    return _rows_holding(values, matrix.shape[0], stored_values(matrix))


def rows_per_scan(n_rows: int, n_values: int) -> int:
    """Return how many rows to gather from strips of columns at once."""
    return _rows_holding(_SCAN_VALUES, n_rows, n_values)


def _rows_holding(values: int, n_rows: int, n_values: int) -> int:
    return max(1, values * n_rows // max(1, n_values) // LANES) * LANES


def rows_per_block(matrix: Any) -> int:
    """Return the height of a block that is quick to work on and small to hold."""
    return min(_MOST_ROWS, rows_holding(BLOCK_VALUES, matrix))


def rows_per_read(matrix: Any) -> int:
    """Return how many rows to fetch at once."""
    if isinstance(matrix, CSCDataset) or is_dask(matrix):
        return rows_holding(_DISK_SCAN_VALUES, matrix)
    if _is_csc(matrix) and not matrix.has_sorted_indices:
        return rows_holding(_SCAN_VALUES, matrix)
    stored_chunk = getattr(matrix, "chunks", None)
    if stored_chunk:  # A compressed chunk should be unpacked only once.
        whole_chunks = -(-rows_per_block(matrix) // stored_chunk[0]) * stored_chunk[0]
        return min(whole_chunks, rows_holding(_DISK_SCAN_VALUES, matrix))
    return rows_per_block(matrix)


def is_stored_by_columns(matrix: Any) -> bool:
    """Tell a matrix on disk of which any rows cost a scan of the whole, and that is too large to read at once."""
    if is_dask(matrix):  # `read_lazy` cuts CSC by columns alone.
        return matrix.numblocks[0] == 1 and matrix.numblocks[1] > 1 and matrix.shape[0] > TALL_CHUNK
    return isinstance(matrix, CSCDataset) and stored_values(matrix) > _SCAN_VALUES


def column_strips(matrix: Any) -> Iterator[Any]:
    """Yield a matrix that is stored by columns from left to right."""
    if is_dask(matrix):
        return (strip.compute() for strip in matrix.blocks.ravel())
    indptr = matrix.group["indptr"][...]
    cuts = np.searchsorted(indptr, np.arange(_SCAN_VALUES, indptr[-1], _SCAN_VALUES))
    bounds = np.unique([0, *cuts, matrix.shape[1]]).tolist()
    return (matrix[:, left:right] for left, right in pairwise(bounds))


def read_rows(matrix: Any, rows: slice | np.ndarray) -> Any:
    """Return the rows as a dense array or a CSR matrix. An index array must be sorted."""
    if isinstance(matrix, CSCDataset):  # anndata would load the whole matrix to slice its rows.
        part = sparse.hstack([strip[rows] for strip in column_strips(matrix)])
    elif _is_csc(matrix) and isinstance(rows, slice) and matrix.has_sorted_indices:
        indptr, positions = rows_of_sorted_columns(matrix.indptr, matrix.indices, rows.start, rows.stop)
        parts = matrix.data[positions], matrix.indices[positions] - rows.start, indptr.astype(np.int32)
        part = sparse.csc_array(parts, shape=(rows.stop - rows.start, matrix.shape[1]))
    elif isinstance(matrix, CSRDataset) and isinstance(rows, slice):
        part = _read_stored_rows(matrix, rows)
    elif is_dask(matrix):
        part = matrix[rows].compute()
    else:
        part = matrix[rows]
    return part.tocsr() if sparse.issparse(part) else np.asarray(part)


def sample_rows(matrix: Any) -> sparse.csr_array:
    """Return a few hundred rows from all over the matrix, as float64 without repeated or zero entries."""
    return _read_sample(matrix, _sampled_rows(matrix))


def wider_sample(matrix: Any, sample: sparse.csr_array, batches: list[np.ndarray]) -> Iterator[sparse.csr_array]:
    """Yield the result of `sample_rows`, and more rows: of small batches, and from all over a matrix of many cells.

    Each of `batches` has a code for every row.
    """
    n_rows = matrix.shape[0]
    sampled = _sampled_rows(matrix)
    wanted = [_rows_of_small_batches(codes, sampled) for codes in batches]
    n_runs = min(n_rows // _ROWS_PER_RUN, _MOST_RUNS)
    is_costly = is_dask(matrix) or isinstance(matrix, CSCDataset) or _is_csc(matrix)  # Each would be a whole pass.
    if not is_costly and (n_runs * _RUN_LENGTH > _SAMPLE_CELLS or not is_in_memory(matrix)):
        wanted.append(_runs(n_rows, max(n_runs, _SAMPLE_CELLS // _RUN_LENGTH), min(_RUN_LENGTH, n_rows)))
    rows = np.setdiff1d(np.concatenate([sampled, *wanted]), sampled)
    yield sample
    step = max(1, len(rows)) if is_costly else _SAMPLE_CELLS
    for first in range(0, len(rows), step):
        yield _read_sample(matrix, rows[first : first + step])


def _rows_of_small_batches(codes: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    codes = codes + 1  # Cells without a label are a batch too.
    sizes = np.bincount(codes)
    n_sampled = np.bincount(codes[sampled], minlength=len(sizes))
    missed = np.flatnonzero(n_sampled < np.minimum(sizes, _RUN_LENGTH))
    largest = missed[np.argsort(-sizes[missed], kind="stable")[:_MOST_RUNS]]
    return np.concatenate([sampled[:0], *(np.flatnonzero(codes == code)[:_RUN_LENGTH] for code in largest)])


def _sampled_rows(matrix: Any) -> np.ndarray:
    n_rows = matrix.shape[0]
    if n_rows <= _SAMPLE_CELLS:
        return np.arange(n_rows)
    n_runs = _SAMPLE_CELLS if is_in_memory(matrix) else _SAMPLE_RUNS  # On disk each place costs a whole chunk.
    return _runs(n_rows, n_runs, _SAMPLE_CELLS // n_runs)


def _runs(n_rows: int, n_runs: int, length: int) -> np.ndarray:
    """Return evenly spread runs of consecutive rows."""
    starts = np.linspace(0, n_rows - length, n_runs).astype(int)
    return np.unique(starts[:, None] + np.arange(length))


def _read_sample(matrix: Any, rows: np.ndarray) -> sparse.csr_array:
    sample = sparse.csr_array(read_rows(matrix, rows).astype(np.float64))
    sample.sum_duplicates()
    sample.eliminate_zeros()
    return sample


def require_in_memory(matrix: Any, *, needed_by: str) -> None:
    """Refuse a backed or dask matrix, saying how much memory it would take."""
    if is_in_memory(matrix):
        return
    values = stored_values(matrix)
    index_bytes = 0 if values == matrix.shape[0] * matrix.shape[1] else 4
    size = values * (matrix.dtype.itemsize + index_bytes) / 2**30
    cause = f"{needed_by} needs the matrix in memory, where it would take about {size:.2g} GiB."
    in_python = InPython("Load it with adata.to_memory(), or only some cells with adata[cells].to_memory().")
    raise ValueError(Message(cause, in_python, OnCommandLine("Raise {memory} above that.")))


def _read_stored_rows(matrix: Any, rows: slice) -> sparse.csr_array:
    """Slice the file's own arrays: anndata 0.12 holds the GIL for milliseconds on every slice."""
    indptr = matrix.group["indptr"][rows.start : rows.stop + 1]
    entries = slice(int(indptr[0]), int(indptr[-1]))
    parts = matrix.group["data"][entries], matrix.group["indices"][entries], (indptr - indptr[0]).astype(np.int32)
    return sparse.csr_array(parts, shape=(len(indptr) - 1, matrix.shape[1]))


def _is_csc(matrix: Any) -> bool:
    return sparse.issparse(matrix) and matrix.format == "csc"
