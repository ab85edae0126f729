"""The genes that a small random draw of a cell's transcripts would show, which do not depend on its depth.

Rows hold positive float32 values, each gene at most once.
"""

import math

import numpy as np

from ..jit import lean_kernel
from ..simd.floats import exp2m1

DRAW = 200  # Transcripts. Larger draws are no more accurate, and shallow cells cannot supply them.
_MAX_KEPT = 0.999  # A cell smaller than the draw is taken whole, short of a logarithm of 0.
_SUMS = {"reassoc", "contract"}


def features(indptr: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Return each value's chance to be seen in the draw, scaled to sum to 1 in each row."""
    chances, _, genes, _ = _draw(indptr, data)
    return chances / np.repeat(genes, np.diff(indptr))


def mean_weights(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, all_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean weight of the genes seen and its variance, axes × rows, and each row's molecules."""
    chances, noise, genes, molecules = _draw(indptr, data)
    means, variances = np.zeros((2, len(all_weights), len(genes)))
    row_weights = np.empty(np.diff(indptr).max(initial=0), np.float32)
    for axis, weights in enumerate(all_weights):
        _fill_moments(indptr, indices, chances, noise, genes, weights, row_weights, means[axis], variances[axis])
    return means, variances, molecules


def lower_quartiles(indptr: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Return what one molecule is worth in each row; NaN in an empty one.

    The least value would do for counts, but not after ambient correction.
    """
    quartiles = np.full(len(indptr) - 1, np.nan, np.float32)
    _fill_quartiles(indptr, data.view(np.int32), quartiles.view(np.int32))  # Positive floats sort as their bits do.
    return quartiles.astype(np.float64)


def _draw(indptr: np.ndarray, data: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return each value's chance to be seen and that estimate's variance; each row's expected genes and molecules."""
    chances, noise = np.empty((2, len(data)), np.float32)
    genes, molecules = np.zeros((2, len(indptr) - 1))
    _fill_chances(indptr, data, lower_quartiles(indptr, data), chances, noise, genes, molecules)
    return chances, noise, genes, molecules


@lean_kernel(fastmath=_SUMS)
def _fill_chances(
    indptr: np.ndarray,
    data: np.ndarray,
    units: np.ndarray,
    chances: np.ndarray,
    noise: np.ndarray,
    genes: np.ndarray,
    molecules: np.ndarray,
) -> None:
    for row in range(len(units)):
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        if start == stop:
            continue
        unit = np.float32(units[row])
        total = 0.0
        for entry in range(start, stop):
            total += data[entry]
        molecules[row] = total / unit
        # Each molecule is kept with chance f, so a gene of k molecules is missed with chance (1 - f)^k.
        kept = min(DRAW / molecules[row], _MAX_KEPT)
        rate = np.float32(-math.log1p(-kept) / math.log(2))
        odds_kept = np.float32(kept / (1 - kept))
        expected = 0.0
        for entry in range(start, stop):
            count = data[entry] / unit
            odds = exp2m1(min(count * rate, np.float32(30)))
            missed = np.float32(1) / (odds + np.float32(1))
            chance = odds * missed
            step = min(missed * odds_kept, chance)  # The jackknife: what the chance loses with one molecule.
            chances[entry] = chance
            noise[entry] = count * step * step
            expected += chance
        genes[row] = expected


@lean_kernel(fastmath=_SUMS)
def _fill_moments(
    indptr: np.ndarray,
    indices: np.ndarray,
    chances: np.ndarray,
    noise: np.ndarray,
    genes: np.ndarray,
    weights: np.ndarray,
    row_weights: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> None:
    for row in range(len(genes)):
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        if start == stop:
            continue
        for entry in range(start, stop):  # On its own, so that the sums vectorise.
            row_weights[entry - start] = weights[np.uint32(indices[entry])]
        total = 0.0
        for entry in range(start, stop):
            total += np.float64(chances[entry]) * row_weights[entry - start]
        mean = total / genes[row]
        spread = 0.0
        for entry in range(start, stop):
            deviation = row_weights[entry - start] - np.float32(mean)
            spread += noise[entry] * (deviation * deviation)
        means[row] = mean
        variances[row] = spread / (genes[row] * genes[row])


@lean_kernel
def _fill_quartiles(indptr: np.ndarray, values: np.ndarray, quartiles: np.ndarray) -> None:
    """Find each row's lower quartile of int32 values, by bisection."""
    for row in range(len(quartiles)):
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        if start == stop:
            continue
        low = high = values[start]
        for entry in range(start, stop):
            low, high = min(low, values[entry]), max(high, values[entry])
        guess = low  # Right at once for UMI counts.
        while low < high:
            below = np.int32(0)
            for entry in range(start, stop):
                below = np.int32(below + np.int32(values[entry] <= guess))
            if 4 * below >= np.int64(stop - start):
                high = guess
            else:
                low = np.int32(guess + 1)
            guess = np.int32(low + (high - low) // 2)
        quartiles[row] = low
