"""log2(v + 1) of a block: chosen columns of it, and its sums per gene."""

import numpy as np
from scipy import sparse

from ..jit import lean_kernel
from ..simd.floats import log2
from .block import Block
from .rows import keep_columns


def log2_plus(values: np.ndarray, pseudocount: float) -> np.ndarray:
    """Return log2(values + pseudocount) of float32 values."""
    logs = values + np.float32(pseudocount)
    log2_in_place(logs)
    return logs


@lean_kernel
def log2_in_place(values: np.ndarray) -> None:
    """Replace positive float32 values by their logarithms."""
    for i in range(len(values)):
        values[i] = log2(values[i])


def log_columns(new_index: np.ndarray, n_columns: int, block: Block) -> sparse.csr_array:
    """Return the logs of the renumbered columns."""
    indptr, indices, values = keep_columns(block.indptr, block.indices, block.data, new_index)
    parts = log2_plus(values, 1.0), indices.copy(), indptr.astype(np.int32)  # The copy frees the dropped entries.
    return sparse.csr_array(parts, shape=(block.n_rows, n_columns))


def log_sums(block: Block) -> np.ndarray:
    """Return three rows: each column's number of non-zeros, sum of logs and sum of squared logs."""
    sums = np.zeros((block.n_columns, 3))
    _add_powers(block.indices, log2_plus(block.data, 1.0), sums)
    return sums.T


@lean_kernel
def _add_powers(indices: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(indices)):
        column, value = np.uint32(indices[i]), np.float64(values[i])
        sums[column, 0] += 1
        sums[column, 1] += value
        sums[column, 2] += value * value
