"""The genes that a small random draw of a cell's transcripts would show, which do not depend on its depth.

Rows hold positive float32 values, each gene at most once.
"""

import numpy as np

from ..jit import kernel
from ..simd.floats import exp2m1

DRAW = 200  # Transcripts. Larger draws are no more accurate, and shallow cells cannot supply them.
_MAX_KEPT = 0.999  # A cell smaller than the draw is taken whole, short of a logarithm of 0.


@kernel
def features(indptr: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Return each value's chance to be seen in the draw, scaled to sum to 1 in each row."""
    out = np.empty(len(data))
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        if stop > start:
            chances, _, genes, _ = _draw(data[start:stop])
            for i in range(len(chances)):
                out[start + i] = chances[i] / genes
    return out


@kernel(fastmath={"reassoc", "contract"})
def mean_weights(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, all_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean weight of the genes seen and its variance, axes × rows, and each row's molecules."""
    shape = len(all_weights), len(indptr) - 1
    means, variances, molecules = np.zeros(shape), np.zeros(shape), np.zeros(shape[1])
    for row in range(shape[1]):
        columns = indices[indptr[row] : indptr[row + 1]]
        if not len(columns):
            continue
        chances, noise, genes, molecules[row] = _draw(data[indptr[row] : indptr[row + 1]])
        weights = np.empty_like(chances)
        for axis in range(shape[0]):
            for i in range(len(columns)):  # On its own, so that the sums vectorise.
                weights[i] = all_weights[axis, np.uint32(columns[i])]
            total = 0.0
            for i in range(len(weights)):
                total += np.float64(chances[i]) * weights[i]
            mean = total / genes
            spread = 0.0
            for i in range(len(weights)):
                spread += noise[i] * (weights[i] - np.float32(mean)) ** 2
            means[axis, row], variances[axis, row] = mean, spread / genes**2
    return means, variances, molecules


@kernel(fastmath={"reassoc", "contract"})
def _draw(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Return each gene's chance to be seen, that estimate's variance, the genes expected, and the molecules."""
    unit = _lower_quartile(values)
    molecules = 0.0
    for i in range(len(values)):
        molecules += values[i]
    molecules /= unit
    # Each molecule is kept with chance f, so a gene of k molecules is missed with chance (1 - f)^k.
    kept = min(DRAW / molecules, _MAX_KEPT)
    rate = np.float32(-np.log1p(-kept) / np.log(2))
    odds_kept = np.float32(kept / (1 - kept))
    chances, noise = np.empty_like(values), np.empty_like(values)
    genes = 0.0
    for i in range(len(values)):
        count = values[i] / unit
        odds = exp2m1(min(count * rate, np.float32(30)))
        missed = np.float32(1) / (odds + np.float32(1))
        chance = odds * missed
        step = min(missed * odds_kept, chance)  # The jackknife: what the chance loses with one molecule.
        chances[i], noise[i] = chance, count * step * step
        genes += chance
    return chances, noise, genes, molecules


@kernel
def lower_quartiles(indptr: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Return what one molecule is worth in each row; NaN in an empty one."""
    quartiles = np.full(len(indptr) - 1, np.nan)
    for row in range(len(quartiles)):
        if indptr[row + 1] > indptr[row]:
            quartiles[row] = _lower_quartile(data[indptr[row] : indptr[row + 1]])
    return quartiles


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
