"""Normalised local entropy: how evenly the walk leaves each gene, from 0 to 1.

With s = Ax it is (log s - A(x log x) / s) / log degree, so it takes two of the walk's products.
"""

import numpy as np

from ..blocks.block import Block
from ..blocks.logged import log2_plus
from ..jit import kernel
from ..simd.floats import LANES, log2, new_tile, splat, store
from .product import neighbour_sum
from .walk import FLOOR, Walk, fill_tile

_FLOOR_LOG = np.float32(FLOOR * np.log2(FLOOR))
POWERS = 4


def local_entropies(walk: Walk, nodes: np.ndarray, block: Block) -> np.ndarray:
    """Return cells × distinct `nodes`; NaN for a cell without counts in the network."""
    x = walk.weights(block)
    column_of_node = np.full(x.n_columns, -1)
    column_of_node[nodes] = np.arange(len(nodes))
    values = np.empty((len(nodes), block.n_rows), np.float32)
    _visit(walk, x, column_of_node[walk.plan.node_of_slot], values)
    values[:, np.diff(x.indptr) == 0] = np.nan
    return values.clip(0, 1, out=values).T


def local_entropy_sums(walk: Walk, codes: np.ndarray, block: Block) -> dict[int, np.ndarray]:
    """Return sums of the powers 0 to 3, as slots × 4, over the cells of each code in the block.

    Cells of code -1, and cells without counts in the network, are left out.
    """
    rows = np.flatnonzero(codes[block.rows] >= 0)
    x = walk.weights(block.take_rows(rows))
    own_codes = np.where(np.diff(x.indptr) > 0, codes[block.rows][rows], -1)
    unwritten = np.full(x.n_columns, -1), np.empty((0, 0), np.float32)
    present = np.unique(own_codes[own_codes >= 0])
    return {code: _visit(walk, x.keep_rows(own_codes == code), *unwritten) for code in present}


def _visit(walk: Walk, x: Block, column_of_slot: np.ndarray, values: np.ndarray) -> np.ndarray:
    plan, degree = walk.plan, walk.degree_of_slot
    inverse_log = np.divide(1, np.log2(degree), out=np.zeros_like(degree), where=degree > 1)
    sums = np.zeros((x.n_columns, POWERS))
    sums[:, 0] = x.n_rows
    cells = x.indptr, x.indices, x.data, x.data * log2_plus(x.data, 0.0)
    tiles = new_tile(plan.tile_rows), new_tile(plan.tile_rows)
    _local(*cells, *tiles, plan.terms, plan.bounds, plan.kept_in, degree, inverse_log, column_of_slot, values, sums)
    return sums


@kernel(fastmath={"reassoc", "contract"})
def _local(
    indptr: np.ndarray,
    slots: np.ndarray,
    x: np.ndarray,
    x_log_x: np.ndarray,
    tile: np.ndarray,
    log_tile: np.ndarray,
    terms: np.ndarray,
    bounds: np.ndarray,
    kept_in: np.ndarray,
    degree: np.ndarray,
    inverse_log: np.ndarray,
    column_of_slot: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add every slot's powers to `sums`, and write the slots that have a column to `values`."""
    n_cells, n_slots = len(indptr) - 1, len(degree)
    entropy = np.empty((1, LANES), np.float32)
    for first in range(0, n_cells, LANES):
        lanes = min(LANES, n_cells - first)
        fill_tile(tile, n_slots, indptr[first:], slots, x, FLOOR)
        fill_tile(log_tile, n_slots, indptr[first:], slots, x_log_x, _FLOOR_LOG)
        for slot in range(n_slots):
            s = neighbour_sum(tile, terms, bounds, kept_in, slot) + splat(FLOOR * degree[slot])
            u = neighbour_sum(log_tile, terms, bounds, kept_in, slot) + splat(_FLOOR_LOG * degree[slot])
            store(entropy, 0, (log2(s) - u / s) * splat(inverse_log[slot]))
            total = squares = cubes = 0.0
            for lane in range(lanes):
                value = np.float64(entropy[0, lane])
                total += value
                squares += value * value
                cubes += value * value * value
            sums[slot, 1] += total
            sums[slot, 2] += squares
            sums[slot, 3] += cubes
            column = column_of_slot[slot]
            if column >= 0:
                for lane in range(lanes):
                    values[column, first + lane] = entropy[0, lane]
