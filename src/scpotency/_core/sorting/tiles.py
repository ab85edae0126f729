"""Count the cells that one binary gene shares with 256 others, at a cost that follows its own number of cells.

A tile holds one vector for each cell, with one bit for each of 256 genes. A gene's overlaps with all of them are the
column sums of its cells' vectors. Transposing bits reorders each 256 cells, and a cell's new place is its *slot*.
"""

from typing import Any

import numpy as np

from ..._utils.threads import thread_map
from ..jit import kernel
from ..simd.integers import WORD_LANES, load, lowest_bit, store, zeros
from .bits import VECTOR_BITS, count_on

TILE_GENES = VECTOR_BITS
_BYTES = VECTOR_BITS // 8
_BYTE_ONES = 0x0101010101010101
_ADDED_AT_ONCE = 16
_CELLS_BEFORE_OVERFLOW = 255 * _ADDED_AT_ONCE


def build_tiles(bits: np.ndarray, genes: np.ndarray, *, n_jobs: int | None) -> np.ndarray:
    """Return the tiles of `genes`, in that order. The last tile's spare lanes hold nothing of use."""
    groups = np.resize(genes, (-(-len(genes) // TILE_GENES), 8, _BYTES)).transpose(0, 2, 1).copy()
    tiles = np.empty((len(groups), 64 * bits.shape[1], WORD_LANES), np.uint64)
    step = max(1, 2**19 // tiles.shape[1])
    parts = [slice(first, first + step) for first in range(0, len(tiles), step)]

    def fill(part: slice) -> None:
        _fill_tiles(bits, groups[part].ravel(), tiles[part].view(np.uint8))

    list(thread_map(fill, parts, n_jobs=n_jobs))
    return tiles


class BinaryGenes:
    """On/off genes, ready to be scored in pairs."""

    def __init__(self, bits: np.ndarray, n_cells: int, *, n_jobs: int | None) -> None:
        self.n_cells = n_cells
        self.mass = count_on(bits).astype(np.float64)
        self._bits = bits
        self._tiles = build_tiles(bits, np.arange(len(bits)), n_jobs=n_jobs)

    def overlaps(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the cells where both are on, for `genes` against all: twice, as continuous genes have two."""
        counts = all_overlaps(self._bits, genes, self._tiles)[:, : len(self.mass)].astype(np.float64)
        return counts, counts


@kernel
def transpose_eight(bits: np.ndarray, genes: np.ndarray, first: int, inverted: int, out: np.ndarray, row: int) -> None:
    """Fill a row of `out` with a byte for each slot: the bits of eight genes from `first` on, XOR `inverted`."""
    width = bits.shape[1]
    a0, b0 = genes[first] * width, genes[first + 1] * width
    c0, d0 = genes[first + 2] * width, genes[first + 3] * width
    e0, f0 = genes[first + 4] * width, genes[first + 5] * width
    g0, h0 = genes[first + 6] * width, genes[first + 7] * width
    for word in range(0, width, WORD_LANES):
        a, b, c, d = load(bits, a0 + word), load(bits, b0 + word), load(bits, c0 + word), load(bits, d0 + word)
        e, f, g, h = load(bits, e0 + word), load(bits, f0 + word), load(bits, g0 + word), load(bits, h0 + word)
        (a, e), (b, f), (c, g), (d, h) = _swap(a, e, 4), _swap(b, f, 4), _swap(c, g, 4), _swap(d, h, 4)
        (a, c), (b, d), (e, g), (f, h) = _swap(a, c, 2), _swap(b, d, 2), _swap(e, g, 2), _swap(f, h, 2)
        (a, b), (c, d), (e, f), (g, h) = _swap(a, b, 1), _swap(c, d, 1), _swap(e, f, 1), _swap(g, h, 1)
        transposed = a, b, c, d, e, f, g, h
        for bit in range(8):
            store(out, row * out.shape[1] + 8 * word + bit * WORD_LANES, transposed[bit] ^ inverted * _BYTE_ONES)


@kernel
def list_slots(row: np.ndarray, slots: np.ndarray) -> int:
    """Write the slots of a row's cells and return their number. Slots of no cell follow, for `count_overlaps`."""
    size = 0
    for index in range(len(row)):
        word = row[index]
        first = (index >> 2 << 8) + (index & 3) * 8
        while word:
            bit = lowest_bit(word)
            slots[np.uint64(size)] = first + (bit & 7) * _BYTES + (bit >> 3)
            size += 1
            word &= word - np.uint64(1)
    for spare in range(size, size + _ADDED_AT_ONCE):
        slots[spare] = 64 * len(row) - 1
    return size


@kernel
def new_slots(bits: np.ndarray) -> np.ndarray:
    """Return room for `list_slots`."""
    return np.empty(64 * bits.shape[1] + _ADDED_AT_ONCE, np.uint32)


@kernel
def cell_of(slot: int) -> int:
    """Return the cell in a slot."""
    return (slot >> 8 << 8) + (slot & 31) * 8 + (slot >> 5 & 7)


@kernel
def count_overlaps(
    tiles: np.ndarray, tile: int, slots: np.ndarray, size: int, scratch: np.ndarray, counts: np.ndarray
) -> None:
    """Sum each of a tile's columns over the slots, with carry-save adders. `scratch` holds 512 bytes."""
    words = scratch.view(np.uint64)
    start = tile * tiles.shape[1] * WORD_LANES
    counts[:] = 0
    for first in range(0, size, _CELLS_BEFORE_OVERFLOW):
        words[:] = 0
        ones = twos = fours = eights = zeros(tiles)
        for at in range(first, min(size, first + _CELLS_BEFORE_OVERFLOW), _ADDED_AT_ONCE):
            eights_a = eights_b = zeros(tiles)
            for half in range(2):
                fours_a = fours_b = zeros(tiles)
                for quarter in range(2):
                    twos_a = twos_b = zeros(tiles)
                    for pair in range(2):
                        entry = at + 8 * half + 4 * quarter + 2 * pair
                        a = load(tiles, start + WORD_LANES * slots[np.uint64(entry)])
                        b = load(tiles, start + WORD_LANES * slots[np.uint64(entry + 1)])
                        twos_a = twos_b
                        twos_b, ones = _add_three(ones, a, b)
                    fours_a = fours_b
                    fours_b, twos = _add_three(twos, twos_a, twos_b)
                eights_a = eights_b
                eights_b, fours = _add_three(fours, fours_a, fours_b)
            sixteens, eights = _add_three(eights, eights_a, eights_b)
            for bit in range(8):
                store(words, WORD_LANES * bit, load(words, WORD_LANES * bit) + _bytes(sixteens, bit))
        for bit in range(8):
            rest = _bytes(ones, bit) | _bytes(twos, bit) << 1 | _bytes(fours, bit) << 2 | _bytes(eights, bit) << 3
            store(words, WORD_LANES * (8 + bit), rest)
        for lane in range(TILE_GENES):
            counts[lane] += 16 * scratch[lane] + scratch[TILE_GENES + lane]


@kernel
def _swap(low: Any, high: Any, shift: int) -> Any:
    mask = _BYTE_ONES * (255 // ((1 << shift) + 1))  # 0x55, 0x33 or 0x0F in each byte
    changed = ((low >> shift) ^ high) & mask
    return low ^ (changed << shift), high ^ changed


@kernel
def _add_three(a: Any, b: Any, c: Any) -> Any:
    odd = b ^ c
    return (b & c) | (a & odd), a ^ odd


@kernel
def _bytes(vector: Any, bit: int) -> Any:
    return (vector >> bit) & _BYTE_ONES


@kernel
def _fill_tiles(bits: np.ndarray, genes: np.ndarray, tiles: np.ndarray) -> None:
    words = np.empty((_BYTES, 8 * bits.shape[1] + 8), np.uint64)  # The odd width spreads rows over the cache.
    by_group = words.view(np.uint8)
    for tile in range(len(tiles)):
        for group in range(_BYTES):
            transpose_eight(bits, genes, TILE_GENES * tile + 8 * group, np.int64(0), words, group)
        for slot in range(tiles.shape[1]):
            for group in range(_BYTES):
                tiles[tile, slot, group] = by_group[group, slot]


@kernel
def all_overlaps(bits: np.ndarray, genes: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Return the cells that each of `genes` shares with each lane of the tiles."""
    counts = np.empty((len(genes), len(tiles), TILE_GENES), np.int32)
    sizes, starts = np.empty(len(genes), np.int64), np.zeros(len(genes) + 1, np.int64)
    one_gene, scratch = new_slots(bits), np.empty(2 * TILE_GENES, np.uint8)
    for row in range(len(genes)):
        sizes[row] = list_slots(bits[genes[row]], one_gene)
        starts[row + 1] = starts[row] + sizes[row] + _ADDED_AT_ONCE
    slots = np.empty(starts[-1], np.uint32)
    for row in range(len(genes)):
        list_slots(bits[genes[row]], slots[starts[row] :])
    for tile in range(len(tiles)):  # Outermost, so that a tile stays in the cache for all the genes.
        for row in range(len(genes)):
            count_overlaps(tiles, tile, slots[starts[row] :], sizes[row], scratch, counts[row, tile])
    return counts.reshape(len(genes), -1)
