"""Per-cell scores that need only a cell's non-zeros."""

import numpy as np
from scipy import sparse

from ._block import Block
from ._jit import kernel
from ._logged import log2_plus
from ._nodes import NodeMap

_SUMS = {"reassoc", "contract"}


def degree_correlation(to_nodes: NodeMap, degree: np.ndarray, block: Block) -> np.ndarray:
    """Return CCAT: the Pearson correlation of log2(v + 1) with the degree. NaN where a cell's values are all equal."""
    nodes = to_nodes(block)
    centred = degree - degree.mean()
    standard = centred / np.sqrt(np.square(centred).sum())
    return _correlations(nodes.indptr, nodes.indices, log2_plus(nodes.data, 1.0), standard)


@kernel(fastmath=_SUMS)
def _correlations(indptr: np.ndarray, nodes: np.ndarray, logs: np.ndarray, standard: np.ndarray) -> np.ndarray:
    correlations = np.empty(len(indptr) - 1)
    for row in range(len(correlations)):
        total = squares = product = 0.0
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            value = np.float64(logs[entry])
            total += value
            squares += value * value
            product += value * standard[np.uint32(nodes[entry])]
        scatter = squares - total * total / len(standard)
        correlations[row] = product / np.sqrt(scatter) if scatter > 1e-11 * squares else np.nan
    return correlations


def share_entropy(n_outcomes: int, block: Block) -> np.ndarray:
    """Return the entropy of each row's shares over ln(n_outcomes); NaN for an empty row."""
    bits = _entropies(block.indptr, block.data, log2_plus(block.data, 0.0))
    return np.clip(bits / np.log2(n_outcomes), 0, 1)


def set_entropy(set_means: sparse.csr_array, block: Block) -> np.ndarray:
    """Return `share_entropy` of the mean expression of gene sets; `set_means` is columns × sets."""
    means = block.to_csr() @ set_means
    parts = means.indptr.astype(np.int64), means.indices, means.data.astype(np.float32)
    return share_entropy(means.shape[1], Block(block.start, *parts, means.shape[1]))


@kernel(fastmath=_SUMS)
def _entropies(indptr: np.ndarray, values: np.ndarray, logs: np.ndarray) -> np.ndarray:
    bits = np.empty(len(indptr) - 1)
    for row in range(len(bits)):
        total = weighted = 0.0
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            total += values[entry]
            weighted += np.float64(values[entry]) * logs[entry]
        bits[row] = np.log2(total) - weighted / total
    return bits
