"""Per-cell scores that need only a cell's non-zeros."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from ..blocks.block import Block
from ..blocks.logged import log2_plus
from ..blocks.nodes import NodeMap
from ..jit import inner_kernel, lean_kernel
from ..simd.floats import log2

_SUMS = {"reassoc", "contract"}
_SINGLE_PRECISION_RUN = 512


def degree_correlation(node_of_column: np.ndarray, degree: np.ndarray) -> Callable[[Block], np.ndarray]:
    """Return the CCAT kernel: the correlation of log2(v + 1) with the degree, NaN where all values are equal."""
    if np.ptp(degree) == 0:
        raise ValueError("All matched genes have equally many partners, so CCAT is undefined. Use another network.")
    is_shared = NodeMap(node_of_column, len(degree)).is_shared
    partners = np.where(is_shared, -1 - node_of_column, degree[node_of_column]).astype(np.float32)
    partners[node_of_column < 0] = 0
    return partial(_correlate, partners, degree.astype(np.float32), degree.mean(), degree.std())


def _correlate(partners: np.ndarray, degree: np.ndarray, mean: float, deviation: float, block: Block) -> np.ndarray:
    sums = np.zeros((block.n_rows, 3))
    found = np.empty_like(partners)
    pooled, pooled_degree = np.empty((2, len(degree)), np.float32)
    place, seen_in = np.full((2, len(degree)), -1)
    scratch = found, pooled, pooled_degree, place, seen_in
    _add_degree_sums(block.indptr, block.indices, block.data, partners, degree, *scratch, sums)
    total, squares, product = sums.T
    scatter = squares - total**2 / len(degree)
    scatter[scatter <= 1e-6 * squares] = np.nan
    return (product - total * mean) / (np.sqrt(scatter * len(degree)) * deviation)


@lean_kernel
def _add_degree_sums(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    partners: np.ndarray,
    degree: np.ndarray,
    found: np.ndarray,
    pooled: np.ndarray,
    pooled_degree: np.ndarray,
    place: np.ndarray,
    seen_in: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`partners` gives a column's degree, 0 outside the network, or -1 - node where columns share the node."""
    for row in range(len(sums)):
        columns, values = indices[indptr[row] : indptr[row + 1]], data[indptr[row] : indptr[row + 1]]
        n_pooled = 0
        for i in range(len(columns)):
            found[i] = code = partners[np.uint32(columns[i])]
            if code < 0:
                node = np.int64(-1 - code)
                if seen_in[node] != row:
                    seen_in[node], place[node] = row, n_pooled
                    pooled[n_pooled], pooled_degree[n_pooled] = 0, degree[node]
                    n_pooled += 1
                pooled[place[node]] += values[i]
        _add_log_sums(values, found, sums[row])
        _add_log_sums(pooled[:n_pooled], pooled_degree, sums[row])


@inner_kernel(fastmath=_SUMS)
def _add_log_sums(values: np.ndarray, degree: np.ndarray, sums: np.ndarray) -> None:
    for low in range(0, len(values), _SINGLE_PRECISION_RUN):
        run, degrees = values[low : low + _SINGLE_PRECISION_RUN], degree[low:]
        run_total = run_squares = run_product = np.float32(0)
        for i in range(len(run)):
            log = log2(run[i] + np.float32(1)) * np.float32(degrees[i] > 0)
            run_total += log
            run_squares += log * log
            run_product += log * degrees[i]
        sums[0] += run_total
        sums[1] += run_squares
        sums[2] += run_product


def share_entropy(n_outcomes: int, block: Block) -> np.ndarray:
    """Return the entropy of each row's shares over ln(n_outcomes); NaN for an empty row."""
    bits = np.empty(block.n_rows)
    _fill_entropies(block.indptr, block.data, log2_plus(block.data, 0.0), bits)
    return np.clip(bits / np.log2(n_outcomes), 0, 1)


def set_entropy(members: Sequence[np.ndarray], n_columns: int) -> partial[np.ndarray]:
    """Return the kernel for `share_entropy` of the mean expression of sets of columns."""
    set_means = sparse.lil_array((len(members), n_columns), dtype=np.float32)
    for row, columns in enumerate(members):
        set_means[row, columns] = 1 / len(columns)
    return partial(_entropy_of_means, set_means.T.tocsr())


def _entropy_of_means(set_means: sparse.csr_array, block: Block) -> np.ndarray:
    means = block.to_csr() @ set_means
    parts = means.indptr.astype(np.int64), means.indices, means.data.astype(np.float32)
    return share_entropy(means.shape[1], Block(block.start, *parts, means.shape[1]))


@lean_kernel(fastmath=_SUMS)
def _fill_entropies(indptr: np.ndarray, values: np.ndarray, logs: np.ndarray, bits: np.ndarray) -> None:
    for row in range(len(bits)):
        total = weighted = 0.0
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            total += values[entry]
            weighted += np.float64(values[entry]) * logs[entry]
        bits[row] = np.log2(total) - weighted / total
