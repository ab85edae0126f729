"""Sum the evidence against each entry of an oriented on/off matrix, and flag the outliers."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from ..._utils.threads import thread_map
from ..jit import kernel
from ..simd.integers import WORD_LANES, load, store
from .bits import map_genes
from .depth import Strata
from .partners import Ranked, find_partners, rank_genes, rank_ranges
from .tiles import cell_of, list_slots, new_slots, transpose_eight

_MOST_HELD = 2**24
_GUESS = 0.6
_BOUNDARY = 0.4  # From a gene's typical 0 to its typical 1. Chosen on the paper's simulation.
_AT_ONCE = 32  # The innermost loop spells out four bytes.


@dataclass
class Flagger:
    """One step of FFAVES. It remembers its cut-off, so that in the next cycle it need hold few entries."""

    false_negatives: bool
    n_cells: int
    z: float
    min_cells: int
    strata: Strata | None  # None for the authors' program
    n_jobs: int | None
    _last_cutoff: float = 0.0

    def __call__(self, bits: np.ndarray, counts: np.ndarray, flags: np.ndarray) -> None:
        """Set `flags` to the 0s (or else the 1s) whose evidence is at least `z` times the root mean square."""
        ranked = rank_genes(
            bits, counts, self.n_cells, min_cells=self.min_cells, n_jobs=self.n_jobs, strata=self.strata
        )
        eligible = max(1, len(bits) * self.n_cells - counts.sum() if self.false_negatives else counts.sum())

        # The cut-off only grows as genes are added, so an entry below it now can be dropped for good. Entries below
        # the guess are dropped too, at the price of weighing again if it proves too high.
        cutoff, squares, guess = 0.0, 0.0, _GUESS * self._last_cutoff

        def weigh(ranks: tuple[int, int]) -> tuple[float, np.ndarray, np.ndarray]:
            return _weigh(ranked, *ranks, self.false_negatives, self.strata is None, max(cutoff, guess))

        tasks, held, n_held, to_repeat = rank_ranges(ranked), [], 0, []
        weighed = thread_map(weigh, tasks, n_jobs=self.n_jobs, description="FFAVES step")
        for ranks, (added, *entries) in zip(tasks, weighed, strict=True):
            squares += added
            cutoff = self.z * np.sqrt(squares / eligible)
            if n_held + len(entries[0]) <= _MOST_HELD:
                held.append(entries)
                n_held += len(entries[0])
            else:
                to_repeat.append(ranks)
        if guess > cutoff:
            held, to_repeat, guess = [], tasks, 0.0

        self._last_cutoff = cutoff
        map_genes(lambda part: part.fill(0), flags, n_jobs=self.n_jobs)
        for *_, positions, evidence in chain(held, thread_map(weigh, to_repeat, n_jobs=self.n_jobs)):
            _flag(flags.reshape(-1), positions, evidence, cutoff)


@kernel
def _flag(words: np.ndarray, positions: np.ndarray, evidence: np.ndarray, cutoff: float) -> None:
    for entry, position in enumerate(positions):
        words[np.uint64(position >> 6)] |= np.uint64(evidence[entry] >= cutoff) << np.uint64(position & 63)


@kernel
def _weigh(
    ranked: Ranked, first: int, last: int, false_negatives: bool, original: bool, cutoff: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return some genes' sum of squared evidence, and the position and evidence of entries that reach `cutoff`."""
    bits, room = ranked.bits, len(ranked.genes) + _AT_ONCE
    width = bits.shape[1]
    partners, potentials, divergent_if_off = np.empty(room, np.int64), np.empty(room), np.empty(room, np.uint8)
    slots, reached, evidence = new_slots(bits), np.empty(width, np.uint64), np.empty(64 * width)
    positions, kept = np.empty((last - first) * 64 * width, np.int64), np.empty((last - first) * 64 * width)
    squares, n_kept = 0.0, 0
    for rank in range(first, last):
        gene = ranked.genes[rank]
        size = list_slots(bits[gene], slots)
        found, in_ones, in_zeros = find_partners(
            ranked, rank, slots, false_negatives, original, partners, potentials, divergent_if_off
        )
        if found == 0:
            continue
        if false_negatives:
            for word in range(0, width, WORD_LANES):
                own = union = load(bits, gene * width + word)
                for partner in range(found):
                    union = union | load(bits, partners[partner] * width + word)
                store(reached, word, union ^ own)
            size = list_slots(reached, slots)
        _sum_evidence(bits, partners, potentials, divergent_if_off, found, slots[:size], evidence)
        # The cut-off is relative, so where few genes have partners any evidence reaches it. The cell must also look
        # like those in which the gene has the other state.
        floor = 0.0 if original else in_zeros + _BOUNDARY * (in_ones - in_zeros)
        for entry in range(size):
            squares += evidence[entry] ** 2
            positions[np.uint64(n_kept)] = 64 * width * gene + cell_of(slots[entry])
            kept[np.uint64(n_kept)] = evidence[entry]
            n_kept += (evidence[entry] >= cutoff) & (evidence[entry] > floor)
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
    """Add partners in eights: their states in a cell make a byte, which looks up the sum of their EP."""
    for spare in range(found, found + _AT_ONCE - 1):
        partners[spare], potentials[spare], divergent_if_off[spare] = partners[0], 0, 0
    words, sums = np.empty((_AT_ONCE // 8, 8 * bits.shape[1]), np.uint64), np.zeros((_AT_ONCE // 8, 256))
    states = words.view(np.uint8)
    evidence[: len(slots)] = 0
    for first in range(0, found, _AT_ONCE):
        for group in range(_AT_ONCE // 8):
            start, inverted = first + 8 * group, 0
            if start >= found:
                sums[group] = 0
                continue
            for bit in range(8):
                inverted |= divergent_if_off[start + bit] << bit
                potential, half = potentials[start + bit], np.uint64(1 << bit)
                for byte in range(half):
                    sums[group, half + byte] = sums[group, byte] + potential
            transpose_eight(bits, partners, start, inverted, words, group)
        for entry in range(len(slots)):
            slot = slots[entry]
            low, high = sums[0, states[0, slot]] + sums[1, states[1, slot]], sums[2, states[2, slot]]
            evidence[entry] += low + (high + sums[3, states[3, slot]])
