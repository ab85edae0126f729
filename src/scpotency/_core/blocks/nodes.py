"""Move a block from the matrix's columns to the network's nodes."""

import numpy as np

from ..jit import lean_kernel
from .block import Block
from .logged import log2_in_place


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
        indptr = np.zeros_like(block.indptr)
        nodes = np.empty(len(block.data) + 1, np.int32)
        values = np.empty(len(nodes), block.data.dtype)
        position = np.full(self.n_nodes, -1, np.int64)
        _by_node(block.indptr, block.indices, block.data, self._codes, position, indptr, nodes, values)
        return Block(block.start, indptr, nodes[: indptr[-1]], values[: indptr[-1]], self.n_nodes)

    def logged(self, block: Block, pseudocount: float) -> Block:
        """Return log2(v + pseudocount) of the block by node."""
        nodes = self(block)
        np.add(nodes.data, np.float32(pseudocount), out=nodes.data)
        log2_in_place(nodes.data)
        return nodes


@lean_kernel
def _by_node(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    codes: np.ndarray,
    position: np.ndarray,
    node_indptr: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
) -> None:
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
