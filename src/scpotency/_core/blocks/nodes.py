"""Move a block from the matrix's columns to the network's nodes."""

import numpy as np

from ..jit import kernel
from ..simd.floats import log2
from .block import Block


class NodeMap:
    """Where each column goes: to a node, which other columns may share, or nowhere (-1)."""

    def __init__(self, node_of_column: np.ndarray, n_nodes: int) -> None:
        self.node_of_column = np.ascontiguousarray(node_of_column, dtype=np.int32)
        self.n_nodes = n_nodes
        self.is_shared = np.bincount(self.node_of_column + 1, minlength=n_nodes + 1)[self.node_of_column + 1] > 1
        # A shared node is coded as -2 - node, so that one look-up serves the common case.
        self._codes = np.where(self.is_shared, -2 - self.node_of_column, self.node_of_column)

    def __call__(self, block: Block) -> Block:
        """Return the block by node, with the columns that share a node summed."""
        indptr, nodes, values = _by_node(block.indptr, block.indices, block.data, self._codes, self.n_nodes)
        return Block(block.start, indptr, nodes, values, self.n_nodes)

    def logged(self, block: Block, pseudocount: float) -> Block:
        """Return log2(v + pseudocount) of the block by node."""
        nodes = self(block)
        _log_in_place(nodes.data, np.float32(pseudocount))
        return nodes


@kernel
def _by_node(indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, codes: np.ndarray, n_nodes: int) -> tuple:
    node_indptr = np.zeros_like(indptr)
    nodes, values = np.empty(len(data) + 1, np.int32), np.empty(len(data) + 1, data.dtype)
    position = np.full(n_nodes, -1, np.int64)
    filled = np.uint64(0)
    for row in range(len(indptr) - 1):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            node = codes[np.uint32(indices[entry])]
            if node < -1:
                node = -2 - node
                if position[node] >= node_indptr[row]:
                    values[position[node]] += data[entry]
                    continue
                position[node] = filled
            nodes[filled], values[filled] = node, data[entry]
            filled += np.uint64(node >= 0)  # No branch to mispredict.
        node_indptr[row + 1] = filled
    return node_indptr, nodes[:filled], values[:filled]


@kernel
def _log_in_place(values: np.ndarray, pseudocount: np.float32) -> None:
    for i in range(len(values)):
        values[i] = log2(values[i] + pseudocount)
