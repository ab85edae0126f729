"""FFAVES: find false negatives and false positives in an on/off matrix, cycle by cycle."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from ..._utils.threads import progress
from .bits import clear, count_on, empty, orient, to_csr
from .dependence import Dependence
from .depth import Strata
from .evidence import Flagger

CORRECTED, FALSE_POSITIVE, FALSE_NEGATIVE, RETRACTED, CARRIED = 1, 2, 4, 8, 16

_QUIET_CYCLES = 3
_GENES_AT_ONCE = 256


class Settings(NamedTuple):
    """The public arguments of the same names."""

    confidence: float
    tolerance: float
    original: bool
    min_cells: int
    max_cycles: int
    keep_cycles: bool


class Counts(NamedTuple):
    """The entries that a cycle found."""

    cycle: int
    turned_on: int
    turned_off: int
    false_positives: int
    carried: int
    change: float  # of the last two, in percent of all entries


@dataclass(frozen=True)
class Run:
    """What FFAVES found."""

    toggled: np.ndarray  # the bits that `cycle` corrects
    cycle: int
    history: list[Counts]
    flags: list[sparse.csr_matrix]  # of each cycle, if kept
    converged: bool
    has_structure: bool


def correctable(bits: np.ndarray, n_cells: int, min_cells: int) -> np.ndarray:
    """Return which genes take part."""
    counts = count_on(bits)
    return (counts >= min_cells) & (counts < n_cells - min_cells)


def correct(
    bits: np.ndarray, genes: np.ndarray, strata: Strata, settings: Settings, cycle: int | None, *, n_jobs: int | None
) -> Run:
    """Correct some `genes` until convergence, and at least up to the `cycle` to return."""

    def of_all_genes(part: np.ndarray) -> np.ndarray:
        whole = np.zeros_like(bits)
        whole[genes] = part
        return whole

    n_cells = strata.n_cells
    structured = Dependence(bits[genes], strata, n_jobs=n_jobs).has_structure()
    if not (structured or settings.original):
        # The cut-off is relative to the evidence there is, so in noise alone it would pass chance as errors.
        settings = settings._replace(min_cells=n_cells)
    most_cycles = max(settings.max_cycles, cycle or 1)
    cycles = islice(_cycles(bits[genes], strata, settings, n_jobs), most_cycles)

    # The oldest is returned: the authors' program discards its last cycle.
    candidates: deque[tuple[np.ndarray, int]] = deque(maxlen=2 if settings.original and cycle is None else 1)
    history, flags = [], []
    sizes, n_quiet, converged = np.zeros(2, np.int64), 0, False
    for number, sets in enumerate(progress(cycles, total=most_cycles, description="FFAVES cycles"), 1):
        sizes_before = sizes
        sizes = np.array([count_on(sets[flag]).sum() for flag in (FALSE_POSITIVE, CARRIED)])
        change = float(100 * np.abs(sizes - sizes_before).sum() / (n_cells * len(genes)))
        turned_off = _count_on_among(bits, genes, sets[CORRECTED])
        turned_on = count_on(sets[CORRECTED]).sum() - turned_off
        history.append(Counts(number, turned_on, turned_off, sizes[0], sizes[1], change))

        if cycle is None or number <= cycle:
            may_be_overwritten = settings.original or cycle is not None  # Otherwise the last cycle is returned.
            candidates.append((sets[CORRECTED].copy() if may_be_overwritten else sets[CORRECTED], number))
        if settings.keep_cycles:
            flags.append(sum(flag * to_csr(of_all_genes(part), n_cells) for flag, part in sets.items()))

        n_quiet = n_quiet + 1 if change <= settings.tolerance else 0
        converged |= n_quiet >= _QUIET_CYCLES
        if converged and number >= (cycle or 1):
            break
    toggled, returned = candidates[0]
    return Run(of_all_genes(toggled), returned, history, flags, converged, structured)


def _count_on_among(bits: np.ndarray, genes: np.ndarray, entries: np.ndarray) -> int:
    """Count the `entries` of some genes that are on, a few genes at a time."""
    parts = (slice(first, first + _GENES_AT_ONCE) for first in range(0, len(genes), _GENES_AT_ONCE))
    return sum(int(count_on(bits[genes[part]] & entries[part]).sum()) for part in parts)


def _cycles(
    observed: np.ndarray, strata: Strata, settings: Settings, n_jobs: int | None
) -> Iterator[dict[int, np.ndarray]]:
    """Yield each cycle's sets of entries under their flags, without end. `observed` is oriented in place."""
    n_cells = strata.n_cells
    z = float(ndtri((1 + settings.confidence) / 2))
    steps = [
        Flagger(false_negatives, n_cells, z, settings.min_cells, None if settings.original else strata, n_jobs)
        for false_negatives in (False, True, False)
    ]
    orient(observed, n_cells)
    # Every cycle uses the same matrices: getting fresh memory is slow, and cannot be shared among threads.
    working = np.empty_like(observed)
    sets = {flag: empty(len(observed), n_cells) for flag in (CORRECTED, FALSE_POSITIVE, FALSE_NEGATIVE, CARRIED)}
    # Only kept cycles read the false negatives after their step.
    sets[RETRACTED] = empty(len(observed), n_cells) if settings.keep_cycles else sets[FALSE_NEGATIVE]
    while True:
        np.bitwise_xor(observed, sets[CARRIED], out=working)
        _cycle(working, sets, n_cells, *steps)
        yield sets


def _cycle(
    working: np.ndarray, sets: dict[int, np.ndarray], n_cells: int, first: Flagger, second: Flagger, third: Flagger
) -> None:
    """Run the three steps, and update the `sets` in place."""
    false_positives, false_negatives, carried = sets[FALSE_POSITIVE], sets[FALSE_NEGATIVE], sets[CARRIED]
    counts, complemented = orient(working, n_cells)
    first(working, counts, false_positives)
    working ^= false_positives
    np.bitwise_xor(carried, false_positives, out=sets[CORRECTED])
    clear(carried, false_positives)

    counts, complemented_again = orient(working, n_cells)
    second(working, counts, false_negatives)
    working |= false_negatives
    carried |= false_negatives
    marked = complemented ^ complemented_again
    carried[marked] &= ~false_negatives[marked]

    third(working, orient(working, n_cells)[0], sets[RETRACTED])
    clear(carried, sets[RETRACTED])
