"""The potency score of single cells: how much of a small draw of transcripts serves the genome."""

import numpy as np
from scipy import sparse, stats

from ..blocks.block import Block
from ..blocks.nodes import NodeMap
from ..jit import kernel
from ..simd.floats import exp2m1

DRAW = 100  # Transcripts. Few enough for the shallowest cells that people keep.
POWER = 3
WALK_ON = 0.7
_WALK_STEPS = 40


def closeness(adjacency: sparse.csr_array, is_anchor: np.ndarray, walk_on: float = WALK_ON) -> np.ndarray:
    """Return the chance that a short random walk from each node stops on an anchor."""
    steps = walk_on / np.maximum(np.diff(adjacency.indptr), 1)
    stop_here = (1 - walk_on) * is_anchor
    chance = stop_here
    for _ in range(_WALK_STEPS):
        chance = stop_here + steps * (adjacency @ chance)
    return chance


def gene_weights(closeness: np.ndarray, power: float = POWER) -> np.ndarray:
    """Turn closeness into weights by rank, so that they mean the same on any network. The median gene weighs 0."""
    # Single precision ties the genes that differ by the order of a sum alone.
    ranks = (stats.rankdata(closeness.astype(np.float32)) - 0.5) / len(closeness)
    return ranks**power - 0.5**power


def expected_draw(nodes: NodeMap, weights: np.ndarray, size: float, block: Block) -> np.ndarray:
    """Return two rows: the expected weight of a draw's distinct genes, per transcript, and each cell's molecules."""
    block = nodes(block)
    return _expected_draw(block.indptr, weights.astype(np.float32)[block.indices], block.data, float(size))


@kernel(fastmath={"reassoc", "contract"})
def _expected_draw(indptr: np.ndarray, all_weights: np.ndarray, data: np.ndarray, size: float) -> np.ndarray:
    out = np.zeros((2, len(indptr) - 1))
    for row in range(len(indptr) - 1):
        values, weights = data[indptr[row] : indptr[row + 1]], all_weights[indptr[row] : indptr[row + 1]]
        if not len(values):
            out[0, row] = np.nan
            continue
        unit = _lower_quartile(values)
        molecules = 0.0
        for i in range(len(values)):
            molecules += values[i]
        molecules /= unit
        # Each molecule is kept with chance f, so a gene of k molecules is seen with chance 1 - (1 - f)^k.
        rate = np.float32(-np.log1p(-min(size / molecules, 1 - 1e-9)) / np.log(2))
        total = 0.0
        for i in range(len(values)):
            odds = exp2m1(min(values[i] / unit * rate, np.float32(30)))
            total += weights[i] * (odds / (odds + np.float32(1)))
        out[0, row], out[1, row] = total / min(size, molecules), molecules
    return out


@kernel
def _lower_quartile(values: np.ndarray) -> np.float32:
    """Find what one molecule is worth. The least value would do for counts, but not after ambient correction."""
    bits = values.view(np.int32)  # Positive floats sort as their bits do.
    low = high = bits[0]
    for i in range(len(bits)):
        low, high = min(low, bits[i]), max(high, bits[i])
    guess = low  # Right at once for UMI counts.
    while low < high:
        below = np.int32(0)
        for i in range(len(bits)):
            below = np.int32(below + np.int32(bits[i] <= guess))
        if 4 * below >= len(bits):
            high = guess
        else:
            low = np.int32(guess + 1)
        guess = np.int32(low + (high - low) // 2)
    return np.int32(low).view(np.float32)
