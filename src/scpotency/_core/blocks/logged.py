"""log2(v + 1) of a block: chosen columns of it, and its sums per gene."""

import numpy as np
from scipy import sparse

from ..jit import kernel
from ..simd.floats import log2
from .block import Block
from .rows import keep_columns


@kernel
def log2_plus(values: np.ndarray, pseudocount: float) -> np.ndarray:
    """Return log2(values + pseudocount) of float32 values."""
    logs = np.empty_like(values)
    for i in range(len(values)):
        logs[i] = log2(values[i] + np.float32(pseudocount))
    return logs


def log_columns(new_index: np.ndarray, n_columns: int, wanted: np.ndarray, block: Block) -> sparse.csr_array:
    """Return the logs of the renumbered columns, for the block's share of the `wanted` cells."""
    indptr, indices, values = keep_columns(block.indptr, block.indices, block.data, new_index)
    logs = Block(block.start, indptr, indices, log2_plus(values, 1.0), n_columns).to_csr()
    return logs if wanted[block.rows].all() else logs[wanted[block.rows]]


def log_sums(block: Block) -> np.ndarray:
    """Return three rows: each column's number of non-zeros, sum of logs and sum of squared logs."""
    return _power_sums(block.indices, log2_plus(block.data, 1.0), block.n_columns).T


@kernel
def _power_sums(indices: np.ndarray, values: np.ndarray, n_columns: int) -> np.ndarray:
    sums = np.zeros((n_columns, 3))
    for i in range(len(indices)):
        column, value = np.uint32(indices[i]), np.float64(values[i])
        sums[column, 0] += 1
        sums[column, 1] += value
        sums[column, 2] += value * value
    return sums
