"""Signalling entropy: the entropy rate of a walk on the network, weighted by a cell's expression.

With node weights x = log2(v + 1.1) and s = Ax, the rate is Σ x·s·ln(s/x) / Σ x·s. A tile holds x - `FLOOR`,
which is zero for undetected genes, so s is the tile's product plus `FLOOR` times the degree.
"""

from copy import copy

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from ..blocks.block import Block
from ..blocks.nodes import NodeMap
from ..jit import inner_kernel, lean_kernel
from ..simd.floats import LANES, load, log2, new_tile, splat, store
from .product import neighbour_sum, plan_product

PSEUDOCOUNT = 1.1
FLOOR = np.float32(np.log2(PSEUDOCOUNT))
_FLUSH_EVERY = 32  # Slots summed in single precision before the sum moves to double.


class Walk:
    """A connected network, prepared for scoring blocks of linear expression."""

    def __init__(self, adjacency: sparse.csr_array, node_of_column: np.ndarray) -> None:
        if adjacency.shape[0] < 3:
            raise ValueError("A walk on fewer than three connected genes has no entropy. Use a larger network.")
        self.plan = plan_product(adjacency)
        self.degree_of_slot = np.diff(adjacency.indptr)[self.plan.node_of_slot].astype(np.float32)
        self.log_eigenvalue = float(np.log(largest_eigenvalue(adjacency)))
        self._slot_of_node = np.argsort(self.plan.node_of_slot)
        self._to_slots = self._slot_map(node_of_column)

    def _slot_map(self, node_of_column: np.ndarray) -> NodeMap:
        return NodeMap(np.where(node_of_column < 0, -1, self._slot_of_node[node_of_column]), len(self._slot_of_node))

    def with_columns(self, node_of_column: np.ndarray) -> "Walk":
        """Return the same network with the genes placed differently on it."""
        walk = copy(self)
        walk._to_slots = self._slot_map(node_of_column)
        return walk

    def weights(self, block: Block) -> Block:
        """Return log2(v + 1.1) of the detected genes, by slot."""
        return self._to_slots.logged(block, PSEUDOCOUNT)

    def signalling_entropy(self, block: Block) -> np.ndarray:
        """Return each cell's entropy rate over the largest possible; NaN where no gene of the network is detected."""
        x, plan = self.weights(block), self.plan
        tile = new_tile(plan.tile_rows)
        partial = new_tile(2)
        sums = np.zeros((2, x.n_rows + LANES))
        steps = plan.terms, plan.bounds, plan.kept_in
        _add_rate_sums(x.indptr, x.indices, x.data, tile, *steps, self.degree_of_slot, partial, sums)
        entropy, mass = sums[:, : x.n_rows]
        bits = entropy / mass
        return np.where(np.diff(x.indptr) > 0, np.clip(bits * np.log(2) / self.log_eigenvalue, 0, 1), np.nan)


def largest_eigenvalue(adjacency: sparse.csr_array) -> float:
    """Return the largest eigenvalue of a symmetric 0/1 matrix."""
    start = np.diff(adjacency.indptr).astype(np.float64)
    # The eigenvalue's error is about the square of this tolerance.
    values = eigsh(adjacency.astype(np.float64), 1, which="LA", v0=start, tol=1e-7, return_eigenvectors=False)
    return float(values[0])


@inner_kernel
def fill_tile(
    tile: np.ndarray, n_slots: int, indptr: np.ndarray, slots: np.ndarray, values: np.ndarray, floor: np.float32
) -> None:
    """Write `values - floor` of the first `LANES` rows of `indptr` into a tile, and zero elsewhere."""
    for slot in range(n_slots):
        store(tile, slot, splat(0))
    for lane in range(min(LANES, len(indptr) - 1)):
        for entry in range(np.uint64(indptr[lane]), np.uint64(indptr[lane + 1])):
            tile[np.uint32(slots[entry]), np.uint32(lane)] = values[entry] - floor


@lean_kernel
def _add_rate_sums(
    indptr: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    tile: np.ndarray,
    terms: np.ndarray,
    bounds: np.ndarray,
    kept_in: np.ndarray,
    degree: np.ndarray,
    partial: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add up each cell's numerator and denominator. `sums` has spare columns for the last tile's empty lanes."""
    n_cells, n_slots = len(indptr) - 1, len(degree)
    for first in range(0, n_cells, LANES):
        fill_tile(tile, n_slots, indptr[first:], slots, weights, FLOOR)
        for low in range(0, n_slots, _FLUSH_EVERY):
            entropy = mass = splat(0)
            for slot in range(low, min(low + _FLUSH_EVERY, n_slots)):
                s = neighbour_sum(tile, terms, bounds, kept_in, slot) + splat(FLOOR * degree[np.uint64(slot)])
                x = load(tile, slot) + splat(FLOOR)
                entropy = entropy + x * s * log2(s / x)
                mass = mass + x * s
            store(partial, 0, entropy)
            store(partial, 1, mass)
            for lane in range(LANES):
                sums[0, first + lane] += partial[0, lane]
                sums[1, first + lane] += partial[1, lane]
