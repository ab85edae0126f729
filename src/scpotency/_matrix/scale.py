"""Tell from a sample of cells whether a matrix is linear or logged, and in which base."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from .._utils import Message, Remedy, check_choice, some_positions
from .source import NAME_ANOTHER_MATRIX

ScaleName = Literal["auto", "linear", "log1p", "log2", "log10"]

BASES = {"linear": None, "log1p": np.e, "log2": 2.0, "log10": 10.0}
LARGEST_LOG = 30  # log2 of a billion.
_R_PSEUDOCOUNT = 1.1
_COUNT_LEVELS = 4
_LEVEL_REPEATS = 3
_LEVEL_TOLERANCE = 0.05  # In counts: allows for rounding, and for UMI counts corrected for collisions.
_EXACT = 1e-5  # A misfit that single precision explains.
_TOTAL_TOLERANCE = 1e-3
_CLEAR_LEAD = 3
# A cell's top gene has some 8 times the value of its 100th or more in real data, and 2 or 3 times in their logarithms.
_FLAT_RANK, _FLAT_RATIO = 100, 4
_FEWEST_FOR_SHAPE, _CELLS_FOR_SHAPE = 200, 48


class UnreadableError(ValueError):
    """The matrix cannot be read as expression, though another may."""


@dataclass(frozen=True)
class Scale:
    """Stored values are log(v + pseudocount) in `base`, or v itself where there is no base."""

    base: float | None
    pseudocount: float = 1.0
    from_counts: bool = False  # The values themselves show that they are counts, at most rescaled and logged.

    @property
    def name(self) -> str:
        return next((name for name, base in BASES.items() if base == self.base), f"log{self.base or 0:g}")


def stated_scale(name: str, pseudocount: float) -> Scale:
    """Check and return the user's scale."""
    check_choice("scale", name, ["auto", *BASES])
    return Scale(BASES[name], 1.0 if name == "linear" else float(pseudocount))


def infer_scale(sample: sparse.csr_array, name: str, *, recorded_base: float | None, marked_scaled: bool) -> Scale:
    """Infer the scale of non-negative rows. What the values show counts before what `uns["log1p"]` records."""
    values = sample.data
    if _on_grid(values, 1):
        return Scale(None, from_counts=True)
    has_zeros = sample.nnz < sample.shape[0] * sample.shape[1]
    if not has_zeros and abs(values.min() - np.log2(_R_PSEUDOCOUNT)) < 1e-3 and values.max() < LARGEST_LOG:
        return Scale(2.0, _R_PSEUDOCOUNT, from_counts=True)

    cells = [cell for cell in np.split(values, sample.indptr[1:-1]) if len(cell)]
    too_large = values.max() > LARGEST_LOG
    bases = list(dict.fromkeys([*BASES.values(), recorded_base]))
    misfits = _count_level_misfits(cells, bases)
    if _is_mixed(cells, misfits):
        cause = f"{name} mixes scales, such as counts in some cells and logarithms in others."
        raise UnreadableError(Message(cause, "Bring all cells to one scale."))
    count_like = 2 * len(misfits) >= len(cells)
    typical = np.median(misfits, axis=0) if count_like else np.ones(len(bases))
    best = _clear_best(typical, _LEVEL_TOLERANCE)
    # Anything rounded to a few decimals is a multiple of the last decimal, logs too.
    rounded = _on_grid(values, 1e-3)
    steps_are_decimals = rounded or (values.min() < 0.02 and _on_grid(values, 1e-6))
    if best is not None and (bases[best] is not None or too_large or not steps_are_decimals):
        # The correction for collisions bends the count levels, which a wrong base can straighten.
        surer = None if too_large or typical[best] < _EXACT else _of_equal_totals(cells, bases, has_zeros=has_zeros)
        scale = Scale(bases[best if surer is None else surer], from_counts=True)
        # In deep cells one count is so small that its logarithm nearly keeps the levels.
        if typical[best] >= _EXACT:
            return _unless_still_logged(scale, cells, name)
        if misfits[:, best].max() > _LEVEL_TOLERANCE:
            _refuse_some_logged(_some_undone(cells, scale), name)
        return scale

    if marked_scaled or _has_unit_variances(sample):
        remedy = Remedy("If it is not scaled, state {scale}.")
        raise UnreadableError(Message(f"{name} looks scaled gene by gene.", *NAME_ANOTHER_MATRIX, remedy))
    if count_like and best is None and np.median(_count_level_misfits([cell**2 for cell in cells], [None])) < _EXACT:
        raise UnreadableError(f"{name} holds square roots.")
    if too_large:
        was_normalised = has_zeros and _spread_of_totals(cells, None, round_only=False) < _TOTAL_TOLERANCE
        return _unless_still_logged(Scale(None), cells, name) if was_normalised else Scale(None)
    by_totals = _of_equal_totals(cells, bases, has_zeros=has_zeros)
    if by_totals is not None:
        return _unless_still_logged(Scale(bases[by_totals]), cells, name)
    # Repeated values that no base turns into counts were changed by more than one logarithm.
    # Values that crowd around whole numbers are corrected counts, and the record is about another matrix.
    nearly_whole = np.median(np.abs(values - np.maximum(1, np.rint(values)))) < 0.1
    if recorded_base is not None and best is None and (rounded or not count_like) and not nearly_whole:
        return _unless_still_logged(Scale(recorded_base), cells, name)
    cause = (
        f"{name} has values up to {values.max():.3g} that do not show whether they are logarithms, nor in which base."
    )
    remedy = Remedy("State it with {scale} (linear, log1p, log2 or log10), and {pseudocount} if that was not 1.")
    raise UnreadableError(Message(cause, remedy, "If they were logged twice, start again from the counts."))


def _unless_still_logged(scale: Scale, cells: list[np.ndarray], name: str) -> Scale:
    """Refuse values that have the shape of logarithms once `scale` is undone."""
    linear = _some_undone(cells, scale)
    n_logged = sum(_is_flat(cell) or _has_shrinking_steps(cell) for cell in linear)
    if n_logged <= 0.7 * len(linear):
        _refuse_some_logged(linear, name)
        return scale
    steps = "logged and then normalised" if scale.base is None else "logged twice"
    cause = f"{name} looks {steps}, as when the normalisation was run again."
    anyway = Remedy("To read it as it is, state {scale}.", scale=scale.name)
    raise UnreadableError(Message(cause, "Start again from the counts.", *NAME_ANOTHER_MATRIX, anyway))


def _some_undone(cells: list[np.ndarray], scale: Scale) -> list[np.ndarray]:
    """Return the linear values, in order, of some cells that have enough of them to show a shape."""
    some = (cells[i] for i in some_positions(len(cells), _CELLS_FOR_SHAPE))
    return [np.sort(_undo(cell, scale.base)) for cell in some if len(cell) >= _FEWEST_FOR_SHAPE]


def _refuse_some_logged(linear: list[np.ndarray], name: str) -> None:
    """Refuse a join of which one part was logged again. A minority of cells has to show both signs."""
    if sum(_is_flat(cell) and _has_shrinking_steps(cell) for cell in linear) >= max(3, 0.1 * len(linear)):
        cause = f"{name} mixes scales: some of its cells look logged once more than the others."
        raise UnreadableError(Message(cause, "Start again from the counts."))


def _is_flat(ascending: np.ndarray) -> bool:
    """Tell a cell without the few very high genes that expression has."""
    return ascending[-1] < _FLAT_RATIO * ascending[-_FLAT_RANK]


def _has_shrinking_steps(ascending: np.ndarray) -> bool:
    """Tell a cell whose lowest count levels lie ever closer, as the logarithms of 1, 2 and 3 do."""
    distinct, repeats = np.unique(ascending, return_counts=True)
    steps = np.diff(distinct[repeats >= _LEVEL_REPEATS][:3], prepend=0)
    return len(steps) == 3 and bool(np.all(steps[1:] < (1 - _EXACT) * steps[:-1]))


def _undo(values: np.ndarray, base: float | None) -> np.ndarray:
    return values if base is None else np.expm1(np.minimum(values * np.log(base), 200))


def _on_grid(values: np.ndarray, step: float) -> bool:
    steps = values / step
    return bool(np.all(np.abs(steps - np.rint(steps)) <= 2e-7 * steps))


def _count_level_misfits(cells: list[np.ndarray], bases: list[float | None]) -> np.ndarray:
    """Return, per cell and base, how far the commonest values are from multiples of the least of them.

    In counts these values are 1, 2, 3, …, whatever the cell was scaled by. Cells without repeats are left out.
    """
    misfits = []
    for cell in cells:
        distinct, repeats = np.unique(cell, return_counts=True)
        commonest = np.argsort(-repeats, kind="stable")[:_COUNT_LEVELS]
        levels = np.sort(distinct[commonest[repeats[commonest] >= _LEVEL_REPEATS]])
        if len(levels) >= 3 and _on_grid(distinct, 1):  # Whole numbers stay whole as powers of 2 or 10.
            misfits.append(np.array([0 if base is None else 0.5 for base in bases]))
        elif len(levels) >= 2:
            linear = np.array([_undo(levels, base) for base in bases])
            multiples = np.minimum(linear[:, 1:] / linear[:, :1], 1e6 + 0.5)
            misfits.append(np.abs(multiples - np.maximum(2, np.rint(multiples))).max(axis=1))
    return np.reshape(misfits, (-1, len(bases)))


def _is_mixed(cells: list[np.ndarray], misfits: np.ndarray) -> bool:
    ranked = np.sort(misfits, axis=1)
    certain = (ranked[:, 0] < _EXACT) & (ranked[:, 1] > 100 * _EXACT)
    # Logged TPM has no count levels, but hundreds of distinct small values.
    logs_among_counts = any(_on_grid(cell, 1) and cell.max() > LARGEST_LOG for cell in cells) and any(
        cell.max() < LARGEST_LOG and len(np.unique(cell)) > max(200, len(cell) / 2) for cell in cells
    )
    cells_by_base = np.bincount(misfits[certain].argmin(axis=1))
    return logs_among_counts or bool(np.count_nonzero(cells_by_base >= 2) > 1)


def _of_equal_totals(cells: list[np.ndarray], bases: list[float | None], *, has_zeros: bool) -> int | None:
    spreads = np.array([_spread_of_totals(cells, base, round_only=not has_zeros) for base in bases])
    return _clear_best(spreads, _TOTAL_TOLERANCE)


def _spread_of_totals(cells: list[np.ndarray], base: float | None, *, round_only: bool) -> float:
    """Return how far the cells' totals are from being equal.

    Equality shows nothing for one cell, or for quantile-normalised arrays; there only a power of ten counts.
    """
    totals = np.array([_undo(cell, base).sum() for cell in cells])
    if round_only or len({cell.sum() for cell in cells}) == 1:
        return 10 * np.abs(totals / 10 ** np.rint(np.log10(totals[0])) - 1).max()
    return np.ptp(totals) / totals.mean()


def _clear_best(misfits: np.ndarray, tolerance: float) -> int | None:
    best, second = np.argsort(misfits)[:2]
    return int(best) if misfits[best] < tolerance and _CLEAR_LEAD * misfits[best] < misfits[second] else None


def _has_unit_variances(sample: sparse.csr_array) -> bool:
    """Recognise scaling without centring, which leaves no negative value to give it away."""
    n_cells, n_genes = sample.shape
    common = np.bincount(sample.indices, minlength=n_genes) >= max(20, n_cells / 4)
    if common.sum() < 20:
        return False
    mean, square = (np.bincount(sample.indices, sample.data**power, n_genes)[common] / n_cells for power in (1, 2))
    low, high = np.percentile(square - mean**2, [10, 90])
    return bool(low > 0.75 and high < 1.33)
