"""FFAVES: find false negatives and false positives in an on/off matrix, cycle by cycle."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from .bits import count_on, orient
from .evidence import Flagger

CORRECTED, FALSE_POSITIVE, FALSE_NEGATIVE, RETRACTED, CARRIED = 1, 2, 4, 8, 16

_QUIET_CYCLES = 3


@dataclass(frozen=True)
class Cycle:
    """What a cycle found. Sets of entries are bits of the genes that take part."""

    corrections: np.ndarray  # the entries to toggle, after the cycle's first step
    flagged: dict[int, np.ndarray]  # each set under its flag, if asked for
    sizes: np.ndarray  # of the false positives and of the carried set
    change: float  # of those sizes, in percent of all entries
    converged: bool


def correctable(bits: np.ndarray, n_cells: int, min_cells: int) -> np.ndarray:
    """Return which genes take part."""
    counts = count_on(bits)
    return (counts >= min_cells) & (counts < n_cells - min_cells)


def cycles(
    observed: np.ndarray,
    n_cells: int,
    *,
    min_cells: int,
    confidence: float,
    tolerance: float,
    original: bool,
    keep_sets: bool,
    n_jobs: int | None,
) -> Iterator[Cycle]:
    """Yield cycles without end. `observed` is oriented in place."""
    z = float(ndtri((1 + confidence) / 2))
    steps = [
        Flagger(false_negatives, n_cells, z, min_cells, original, n_jobs) for false_negatives in (False, True, False)
    ]
    orient(observed, n_cells)
    carried, sizes, quiet = np.zeros_like(observed), np.zeros(2, np.int64), 0
    while True:
        sets = _cycle(observed, carried, n_cells, *steps)
        before, sizes = sizes, np.array([count_on(sets[FALSE_POSITIVE]).sum(), count_on(carried).sum()])
        change = float(100 * np.abs(sizes - before).sum() / (n_cells * len(observed)))
        quiet = quiet + 1 if change <= tolerance else 0
        corrections, sets = sets[CORRECTED], (sets | {CARRIED: carried.copy()} if keep_sets else {})
        yield Cycle(corrections, sets, sizes, change, converged=quiet >= _QUIET_CYCLES)


def _cycle(
    observed: np.ndarray, carried: np.ndarray, n_cells: int, first: Flagger, second: Flagger, third: Flagger
) -> dict[int, np.ndarray]:
    """Run the three steps, and update `carried` in place."""
    working = observed ^ carried
    counts, complemented = orient(working, n_cells)
    false_positives = first(working, counts)
    working ^= false_positives
    corrections = carried ^ false_positives
    carried &= ~false_positives

    counts, complemented_again = orient(working, n_cells)
    false_negatives = second(working, counts)
    working |= false_negatives
    carried |= false_negatives
    marked = complemented ^ complemented_again
    carried[marked] &= ~false_negatives[marked]

    retracted = third(working, orient(working, n_cells)[0])
    carried &= ~retracted
    return {
        CORRECTED: corrections,
        FALSE_POSITIVE: false_positives,
        FALSE_NEGATIVE: false_negatives,
        RETRACTED: retracted,
    }
