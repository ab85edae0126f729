"""Sum the evidence against each entry of an oriented on/off matrix, and flag the outliers."""

import numpy as np

from .._jit import kernel
from .._threads import thread_map
from ._bits import set_bits
from ._partners import Ranked, find_partners, rank_genes, rank_ranges
from ._tiles import cell_of, list_slots, new_slots, transpose_eight

_MOST_HELD = 2**24


def flag_entries(
    bits: np.ndarray,
    counts: np.ndarray,
    n_cells: int,
    *,
    false_negatives: bool,
    z: float,
    min_cells: int,
    original: bool,
    n_jobs: int | None,
) -> np.ndarray:
    """Return the bits of the 0s (or else of the 1s) whose evidence is at least `z` times the root mean square."""
    ranked = rank_genes(bits, counts, n_cells, min_cells=min_cells, n_jobs=n_jobs)
    eligible = max(1, len(bits) * n_cells - counts.sum() if false_negatives else counts.sum())

    # The cut-off only grows as genes are added, so an entry below it now can be dropped for good.
    cutoff = squares = 0.0

    def weigh(ranks: tuple[int, int]) -> tuple[float, np.ndarray, np.ndarray]:
        return _weigh(ranked, *ranks, false_negatives, original, cutoff)

    tasks, held, n_held, to_repeat = rank_ranges(ranked), [], 0, []
    for ranks, (task_squares, positions, evidence) in zip(tasks, thread_map(weigh, tasks, n_jobs=n_jobs), strict=True):
        squares += task_squares
        cutoff = z * np.sqrt(squares / eligible)
        if n_held + len(positions) <= _MOST_HELD:
            held.append((positions, evidence))
            n_held += len(positions)
        else:
            to_repeat.append(ranks)

    flags = np.zeros_like(bits)
    for positions, evidence in held:
        set_bits(flags, positions[evidence >= cutoff])
    for _, positions, _ in thread_map(weigh, to_repeat, n_jobs=n_jobs):
        set_bits(flags, positions)
    return flags


@kernel
def _weigh(
    ranked: Ranked, first: int, last: int, false_negatives: bool, original: bool, cutoff: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return some genes' sum of squared evidence, and the position and evidence of entries that reach `cutoff`."""
    bits, room = ranked.bits, len(ranked.genes) + 8
    width = bits.shape[1]
    partners, potentials, divergent_if_off = np.empty(room, np.int64), np.empty(room), np.empty(room, np.uint8)
    slots, reached, evidence = new_slots(bits), np.empty(width, np.uint64), np.empty(64 * width)
    positions, kept = np.empty((last - first) * 64 * width, np.int64), np.empty((last - first) * 64 * width)
    squares, n_kept = 0.0, 0
    for rank in range(first, last):
        gene = ranked.genes[rank]
        size = list_slots(bits[gene], slots)
        found = find_partners(ranked, rank, slots, false_negatives, original, partners, potentials, divergent_if_off)
        if found == 0:
            continue
        if false_negatives:
            reached[:] = 0
            for partner in range(found):
                for word in range(width):
                    reached[word] |= bits[partners[partner], word] & ~bits[gene, word]
            size = list_slots(reached, slots)
        _sum_evidence(bits, partners, potentials, divergent_if_off, found, slots[:size], evidence)
        for entry in range(size):
            squares += evidence[entry] ** 2
            positions[np.uint64(n_kept)] = 64 * width * gene + cell_of(slots[entry])
            kept[np.uint64(n_kept)] = evidence[entry]
            n_kept += (evidence[entry] >= cutoff) & (evidence[entry] > 0)
    return squares, positions[:n_kept].copy(), kept[:n_kept].copy()


@kernel
def _sum_evidence(
    bits: np.ndarray,
    partners: np.ndarray,
    potentials: np.ndarray,
    divergent_if_off: np.ndarray,
    found: int,
    slots: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """Add eight partners at a time: their states in a cell make a byte, which looks up the sum of their EP."""
    for spare in range(found, found + 7):
        partners[spare], potentials[spare], divergent_if_off[spare] = partners[0], 0, 0
    words = np.empty(8 * bits.shape[1], np.uint64)
    states, sums = words.view(np.uint8), np.zeros(256)
    evidence[: len(slots)] = 0
    for first in range(0, found, 8):
        transpose_eight(bits, partners[first:], words)
        inverted = 0
        for bit in range(8):
            inverted |= divergent_if_off[first + bit] << bit
            potential, half = potentials[first + bit], np.uint64(1 << bit)
            for byte in range(half):
                sums[half + byte] = sums[byte] + potential
        for entry in range(len(slots)):
            evidence[entry] += sums[np.uint8(states[slots[entry]] ^ inverted)]
