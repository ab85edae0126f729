"""Kernels that bring rows of any matrix into the form of a block, and onto the linear scale."""

import numpy as np

from ..jit import inner_kernel, kernel, lean_kernel
from ..simd.floats import exp2m1

# Smaller values would underflow to zero, or to denormal numbers, which are slow.
_SMALLEST = np.float32(1e-30)


@kernel
def compress_dense(dense: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the `indptr`, `indices` and `data` of a dense block."""
    indptr = np.zeros(len(dense) + 1, np.int64)
    indices = np.empty(dense.size + 1, np.int32)
    data = np.empty(dense.size + 1, dense.dtype)
    filled = np.uint64(0)
    for row in range(len(dense)):
        for column, value in enumerate(dense[row]):
            indices[filled] = column
            data[filled] = value
            filled += np.uint64(value != 0)  # No branch to mispredict.
        indptr[row + 1] = filled
    return indptr, indices[:filled], data[:filled]


@kernel
def rows_of_sorted_columns(indptr: np.ndarray, indices: np.ndarray, start: int, stop: int) -> tuple:
    """Return the `indptr` and the entries' positions for rows `start:stop` of a CSC matrix, without a full scan."""
    n_columns = len(indptr) - 1
    first = np.empty(n_columns, np.int64)
    pointers = np.zeros(n_columns + 1, np.int64)
    for column in range(n_columns):
        rows = indices[indptr[column] : indptr[column + 1]]
        low = high = np.searchsorted(rows, start)
        while high < len(rows) and rows[high] < stop:
            high += 1
        first[column] = indptr[column] + low
        pointers[column + 1] = pointers[column] + high - low
    positions = np.empty(pointers[-1], np.int64)
    for column in range(n_columns):
        for entry in range(pointers[column], pointers[column + 1]):
            positions[entry] = first[column] + entry - pointers[column]
    return pointers, positions


def has_repeats(indptr: np.ndarray, indices: np.ndarray, n_columns: int) -> bool:
    """Tell whether a row stores a column twice. Unsorted rows are common, and too costly to sort."""
    return _has_repeats(indptr, indices, np.full(n_columns, -1, np.int32))


@lean_kernel
def _has_repeats(indptr: np.ndarray, indices: np.ndarray, seen_in: np.ndarray) -> bool:
    for row in range(len(indptr) - 1):
        columns = indices[indptr[row] : indptr[row + 1]]
        later = columns[1:]
        unsorted = False
        for i in range(len(later)):
            unsorted |= later[i] <= columns[i]
        if unsorted:
            for column in columns:
                if seen_in[column] == row:
                    return True
                seen_in[column] = row
    return False


def keep_columns(indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, new_index: np.ndarray) -> tuple:
    """Renumber the columns of compressed rows, dropping those whose `new_index` is negative."""
    kept_indptr = np.zeros_like(indptr)
    kept_indices = np.empty(len(indices) + 1, np.int32)
    kept_data = np.empty(len(data) + 1, data.dtype)
    _keep_columns(indptr, indices, data, new_index, kept_indptr, kept_indices, kept_data)
    return kept_indptr, kept_indices[: kept_indptr[-1]], kept_data[: kept_indptr[-1]]


@lean_kernel
def _keep_columns(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    new_index: np.ndarray,
    kept_indptr: np.ndarray,
    kept_indices: np.ndarray,
    kept_data: np.ndarray,
) -> None:
    filled = np.uint64(0)
    for row in range(len(indptr) - 1):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            column = new_index[np.uint32(indices[entry])]
            kept_indices[filled] = column
            kept_data[filled] = data[entry]
            filled += np.uint64(column >= 0)
        kept_indptr[row + 1] = filled


@inner_kernel(fastmath={"reassoc", "contract"})
def _total(values: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


def normalise(indptr: np.ndarray, data: np.ndarray, log2_base: float, target_sum: float) -> tuple:
    """Undo log(v + 1) and scale each row; return float32 values and the totals before scaling.

    A `log2_base` of 0 means linear values, and a `target_sum` of 0 no scaling.
    """
    values = np.empty(len(data), np.float32)
    totals = np.empty(len(indptr) - 1)
    _normalise(indptr, data, float(log2_base), float(target_sum), values, totals)
    return values, totals


@lean_kernel(fastmath={"contract"})
def _normalise(
    indptr: np.ndarray, data: np.ndarray, log2_base: float, target_sum: float, values: np.ndarray, totals: np.ndarray
) -> None:
    for row in range(len(totals)):
        stored, linear = data[indptr[row] : indptr[row + 1]], values[indptr[row] : indptr[row + 1]]
        if log2_base:
            for i in range(len(stored)):
                linear[i] = exp2m1(np.float32(stored[i]) * np.float32(log2_base))
        else:
            for i in range(len(stored)):
                linear[i] = stored[i]
        totals[row] = _total(linear)
        factor = np.float32(target_sum / totals[row] if target_sum and totals[row] else 1.0)
        for i in range(len(linear)):
            linear[i] = max(linear[i] * factor, _SMALLEST)
