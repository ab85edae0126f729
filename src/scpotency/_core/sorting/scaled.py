"""Continuous genes, scaled to lie between 0 and 1, and their overlaps.

Values are held as multiples of 2**-26, finer than float32 near 1. Sums of them are exact in any order, so a gene
that lies under another has exactly no divergent mass, and integer lanes are twice as many as those of float64.
"""

import numpy as np
from scipy import sparse

from ..jit import kernel
from ..simd.integers import VALUE_LANES, load, store, zeros
from ..simd.vectors import maximum, minimum
from .bits import empty

_ONE = 2**26
_ADDS_BEFORE_OVERFLOW = 2**32 // _ONE - 1


class ScaledGenes:
    """Genes clipped at a percentile and divided by it, ready to be scored in pairs."""

    def __init__(self, columns: sparse.csc_array, *, percentile: float) -> None:
        self.n_cells = columns.shape[0]
        self._indptr = columns.indptr.astype(np.int64)
        self._cells = columns.indices.astype(np.int32, copy=False)
        self._values = np.empty(columns.nnz, np.uint32)
        self.mass = _scale(self._indptr, columns.data, self.n_cells, percentile / 100, self._values) / _ONE
        self.n_expressing = np.diff(self._indptr)

    def overlaps(self, genes: np.ndarray, others: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the sums of min(f, g) and of max(0, f + g - 1), for `genes` against `others` (all by default).

        The cost follows the non-zero values of `others`, for each 32 `genes`.
        """
        others = np.arange(len(self.mass)) if others is None else others
        return _overlaps(self._indptr, self._cells, self._values, self.n_cells, genes, others)

    def above_mean(self) -> np.ndarray:
        """Return the bits of the cells in which each gene is above its mean."""
        return self._above(self.mass * _ONE / self.n_cells)

    def detected(self) -> np.ndarray:
        """Return the bits of the cells in which each gene is above 0."""
        return self._above(np.zeros(len(self.mass)))

    def _above(self, limits: np.ndarray) -> np.ndarray:
        bits = empty(len(self.mass), self.n_cells)
        _above(self._indptr, self._cells, self._values, limits, bits)
        return bits

    def group_sums(self, codes: np.ndarray, n_groups: int) -> np.ndarray:
        """Return each group's mass in each gene. The code of a cell in no group is -1."""
        return _group_sums(self._indptr, self._cells, self._values, codes.astype(np.int64), n_groups).T / _ONE


@kernel
def _scale(indptr: np.ndarray, data: np.ndarray, n_cells: int, quantile: float, scaled: np.ndarray) -> np.ndarray:
    position = quantile * (n_cells - 1)
    n_largest = n_cells - int(position)
    largest = np.empty(n_largest + 1)
    mass = np.zeros(len(indptr) - 1, np.int64)
    for gene in range(len(mass)):
        entries = range(np.uint64(indptr[gene]), np.uint64(indptr[gene + 1]))
        largest[:n_largest], largest[n_largest], highest = 0, np.inf, 0.0
        for entry in entries:
            if data[entry] > largest[0]:
                _replace_smallest(largest, data[entry])
                highest = max(highest, data[entry])
        below = largest[0]
        above = min(largest[1], largest[min(2, n_largest)]) if n_largest > 1 else below
        limit = below + (above - below) * (position - int(position))
        limit = limit if limit > 0 else highest
        total = 0
        for entry in entries:
            scaled[entry] = np.int32(min(data[entry] / limit, 1.0) * _ONE + 0.5)
            total += scaled[entry]
        mass[gene] = total
    return mass


@kernel
def _replace_smallest(heap: np.ndarray, value: float) -> None:
    """Update a min-heap, whose last element is an infinite sentinel."""
    parent, child = 0, 1
    while child < len(heap) - 1:
        child += heap[np.uint64(child + 1)] < heap[np.uint64(child)]
        if heap[np.uint64(child)] >= value:
            break
        heap[np.uint64(parent)] = heap[np.uint64(child)]
        parent, child = child, 2 * child + 1
    heap[np.uint64(parent)] = value


@kernel
def _overlaps(
    indptr: np.ndarray, cells: np.ndarray, values: np.ndarray, n_cells: int, genes: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    most, least = np.empty((len(genes), len(others))), np.empty((len(genes), len(others)))
    tile = np.empty((n_cells, VALUE_LANES), np.uint32)
    lanes, sums = np.empty(2 * VALUE_LANES, np.uint32), np.empty(2 * VALUE_LANES, np.int64)
    for first in range(0, len(genes), VALUE_LANES):
        width = min(VALUE_LANES, len(genes) - first)
        tile[:] = 0
        for lane in range(width):
            for entry in range(indptr[genes[first + lane]], indptr[genes[first + lane] + 1]):
                tile[cells[entry], lane] = values[entry]
        for column in range(len(others)):
            start, stop = indptr[others[column]], indptr[others[column] + 1]
            sums[:] = 0
            complement = 0
            for batch in range(start, stop, _ADDS_BEFORE_OVERFLOW):
                lower = upper = zeros(tile)
                for entry in range(np.uint64(batch), np.uint64(min(stop, batch + _ADDS_BEFORE_OVERFLOW))):
                    row, rest = load(tile, VALUE_LANES * cells[entry]), _ONE - values[entry]
                    lower = lower + minimum(row, values[entry])
                    upper = upper + maximum(row, rest)  # max(0, f + g - 1) = max(g, 1 - f) - (1 - f)
                    complement += rest
                store(lanes, 0, lower)
                store(lanes, VALUE_LANES, upper)
                for lane in range(2 * VALUE_LANES):
                    sums[lane] += lanes[lane]
            for lane in range(width):
                most[first + lane, column] = sums[lane] / _ONE
                least[first + lane, column] = (sums[VALUE_LANES + lane] - complement) / _ONE
    return most, least


@kernel
def _above(indptr: np.ndarray, cells: np.ndarray, values: np.ndarray, limits: np.ndarray, bits: np.ndarray) -> None:
    for gene in range(len(bits)):
        for entry in range(np.uint64(indptr[gene]), np.uint64(indptr[gene + 1])):
            bits[gene, cells[entry] >> 6] |= np.uint64(values[entry] > limits[gene]) << np.uint64(cells[entry] & 63)


@kernel
def _group_sums(
    indptr: np.ndarray, cells: np.ndarray, values: np.ndarray, codes: np.ndarray, n_groups: int
) -> np.ndarray:
    sums = np.zeros((len(indptr) - 1, n_groups + 1), np.int64)
    for gene in range(len(sums)):
        for entry in range(indptr[gene], indptr[gene + 1]):
            sums[gene, codes[cells[entry]]] += values[entry]
    return sums[:, :n_groups]
