"""Move a block from the matrix's columns to the network's nodes."""

import numpy as np

from ._block import Block
from ._jit import kernel
from ._rows import keep_columns


class NodeMap:
    """Where each column goes: to a node, which other columns may share, or nowhere (-1)."""

    def __init__(self, node_of_column: np.ndarray, n_nodes: int) -> None:
        self.node_of_column = np.ascontiguousarray(node_of_column, dtype=np.int32)
        self.n_nodes = n_nodes
        self._shared = np.bincount(node_of_column[node_of_column >= 0], minlength=n_nodes) > 1

    def __call__(self, block: Block) -> Block:
        """Return the block by node, with the columns that share a node summed."""
        parts = keep_columns(block.indptr, block.indices, block.data, self.node_of_column)
        if self._shared.any():
            parts = _sum_shared(*parts, self._shared)
        return Block(block.start, *parts, self.n_nodes)


@kernel
def _sum_shared(indptr: np.ndarray, nodes: np.ndarray, values: np.ndarray, shared: np.ndarray) -> tuple:
    """Merge each row's repeated nodes, in place."""
    merged = np.zeros_like(indptr)
    position = np.full(len(shared), -1, np.int64)
    filled = np.uint64(0)
    for row in range(len(indptr) - 1):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            node = np.uint32(nodes[entry])
            if shared[node]:
                if position[node] >= merged[row]:
                    values[position[node]] += values[entry]
                    continue
                position[node] = filled
            nodes[filled], values[filled] = node, values[entry]
            filled += np.uint64(1)
        merged[row + 1] = filled
    return merged, nodes[:filled], values[:filled]
