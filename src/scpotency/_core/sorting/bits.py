"""On/off matrices as bits: one row of uint64 words for each gene, and one bit for each cell."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
from scipy import sparse

from ..._utils.threads import thread_map
from ..blocks.block import Block
from ..jit import kernel
from ..simd.integers import WORD_LANES, lowest_bit

T = TypeVar("T")

VECTOR_BITS = 64 * WORD_LANES
_WORDS_IN_TASK = 2**20


def empty(n_genes: int, n_cells: int) -> np.ndarray:
    """Return genes that are off everywhere. Rows are whole vectors, and their last bit belongs to no cell."""
    return np.zeros((n_genes, (n_cells // VECTOR_BITS + 1) * WORD_LANES), np.uint64)


def pack_cells(on: np.ndarray) -> np.ndarray:
    """Return the row of one boolean vector."""
    row = empty(1, len(on))[0]
    packed = np.packbits(on, bitorder="little")
    row.view(np.uint8)[: len(packed)] = packed
    return row


def pack_block(block: Block, thresholds: np.ndarray) -> tuple[slice, np.ndarray]:
    """Return the words that a block touches, and their bits: set where a value is above its gene's threshold."""
    first, offset = divmod(block.start, 64)
    words = np.zeros(((offset + block.n_rows + 63) // 64, block.n_columns), np.uint64)
    _pack(block.indptr, block.indices, block.data, thresholds, offset, words)
    return slice(first, first + len(words)), words.T


def join_blocks(blocks: Iterable[tuple[slice, np.ndarray]], n_genes: int, n_cells: int) -> np.ndarray:
    """Return the bits of all cells, from what `pack_block` made of each block."""
    bits = empty(n_genes, n_cells)
    for words, packed in blocks:
        bits[:, words] |= packed
    return bits


def map_genes(function: Callable[[np.ndarray], T], bits: np.ndarray, *, n_jobs: int | None) -> list[T]:
    """Return `function(some rows of bits)` for all rows, on threads if there are many."""
    if bits.size < _WORDS_IN_TASK:
        return [function(bits)]
    parts = np.array_split(bits, 1 + bits.size // _WORDS_IN_TASK)
    return list(thread_map(function, parts, n_jobs=n_jobs))


def count_on(bits: np.ndarray) -> np.ndarray:
    """Return each gene's number of cells."""
    return np.bitwise_count(bits).sum(axis=1, dtype=np.int64)


def count_rarer(bits: np.ndarray, n_cells: int) -> np.ndarray:
    """Return each gene's number of cells in its rarer state."""
    counts = count_on(bits)
    return np.minimum(counts, n_cells - counts)


def orient(bits: np.ndarray, n_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Make 1 each gene's rarer state, in place. Return the new counts, and which genes were complemented."""
    counts = count_on(bits)
    complemented = 2 * counts >= n_cells
    bits[complemented] ^= pack_cells(np.ones(n_cells, bool))
    return np.minimum(counts, n_cells - counts), complemented


def take_cells(bits: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return the bits of the cells in a boolean mask."""
    taken = empty(len(bits), int(chosen.sum()))
    _take_cells(bits, pack_cells(chosen), np.cumsum(chosen) - 1, taken)
    return taken


def to_csr(bits: np.ndarray, n_cells: int) -> sparse.csr_matrix:
    """Return the cells x genes matrix, as int8."""
    total = int(count_on(bits).sum())
    indptr, indices = np.zeros(n_cells + 1, np.int64), np.empty(total, np.int32)
    _unpack(bits, indptr, indices)
    return sparse.csr_matrix((np.ones(total, np.int8), indices, indptr), shape=(n_cells, len(bits)))


@kernel
def clear(bits: np.ndarray, cleared: np.ndarray) -> None:
    """Do `bits &= ~cleared` without a third matrix."""
    for gene in range(len(bits)):
        for index in range(bits.shape[1]):
            bits[gene, index] &= ~cleared[gene, index]


@kernel
def _pack(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, thresholds: np.ndarray, offset: int, words: np.ndarray
) -> None:
    for row in range(len(indptr) - 1):
        word, shift = (row + offset) >> 6, np.uint64((row + offset) & 63)
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            gene = np.uint32(indices[entry])
            words[word, gene] |= np.uint64(data[entry] > thresholds[gene]) << shift


@kernel
def _take_cells(bits: np.ndarray, chosen: np.ndarray, new_position: np.ndarray, taken: np.ndarray) -> None:
    for gene in range(len(bits)):
        for index in range(len(chosen)):
            word = bits[gene, index] & chosen[index]
            while word:
                cell = new_position[64 * index + lowest_bit(word)]
                taken[gene, cell >> 6] |= np.uint64(1) << np.uint64(cell & 63)
                word &= word - np.uint64(1)


@kernel
def _unpack(bits: np.ndarray, indptr: np.ndarray, indices: np.ndarray) -> None:
    column = np.empty(len(bits), np.uint64)
    ends = np.empty(64, np.int64)
    for first in range(0, len(indptr) - 1, 64):
        ends[:] = 0
        for gene in range(len(bits)):
            word = column[gene] = bits[gene, first >> 6]
            while word:
                ends[lowest_bit(word)] += 1
                word &= word - np.uint64(1)
        for cell in range(min(64, len(indptr) - 1 - first)):
            indptr[first + cell + 1] = indptr[first + cell] + ends[cell]
            ends[cell] = indptr[first + cell]
        for gene in range(len(bits)):
            word = column[gene]
            while word:
                indices[ends[lowest_bit(word)]] = gene
                ends[lowest_bit(word)] += 1
                word &= word - np.uint64(1)
