"""FFAVES: find false negatives and false positives in an on/off matrix, cycle by cycle."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from ._bits import count_on, orient
from ._evidence import flag_entries

CYCLE_FLAGS = {"corrections": 1, "false_positives": 2, "false_negatives": 4, "retracted": 8, "carried": 16}

_QUIET_CYCLES = 3


@dataclass(frozen=True)
class Cycle:
    """The sets of entries of one cycle, as bits of the genes that take part."""

    corrections: np.ndarray  # the entries to toggle, after this cycle's first step
    false_positives: np.ndarray  # P
    false_negatives: np.ndarray  # F
    retracted: np.ndarray  # R
    carried: np.ndarray  # I
    sizes: np.ndarray  # of P and I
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
    n_jobs: int | None,
) -> Iterator[Cycle]:
    """Yield cycles without end. `observed` is oriented in place."""
    z = float(ndtri((1 + confidence) / 2))
    flag = partial(flag_entries, n_cells=n_cells, z=z, min_cells=min_cells, original=original, n_jobs=n_jobs)
    orient(observed, n_cells)
    carried, sizes, quiet = np.zeros_like(observed), np.zeros(2, np.int64), 0
    while True:
        working = observed ^ carried
        counts, complemented = orient(working, n_cells)
        false_positives = flag(working, counts, false_negatives=False)
        working ^= false_positives
        corrections = carried ^ false_positives
        carried = carried & ~false_positives

        counts, complemented_again = orient(working, n_cells)
        false_negatives = flag(working, counts, false_negatives=True)
        working |= false_negatives
        carried |= false_negatives
        marked = complemented ^ complemented_again
        carried[marked] &= ~false_negatives[marked]

        retracted = flag(working, orient(working, n_cells)[0], false_negatives=False)
        carried &= ~retracted

        before, sizes = sizes, np.array([count_on(false_positives).sum(), count_on(carried).sum()])
        change = float(100 * np.abs(sizes - before).sum() / (n_cells * len(observed)))
        quiet = quiet + 1 if change <= tolerance else 0
        sets = corrections, false_positives, false_negatives, retracted, carried
        yield Cycle(*sets, sizes, change, converged=quiet >= _QUIET_CYCLES)
