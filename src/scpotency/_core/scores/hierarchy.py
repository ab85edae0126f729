"""Whether absolute potency shows progenitors, and a drop from them to other cells, beyond counting noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..stats.mixture import Mixture, classify
from ..stats.rank_tests import ECDF, auc
from .potency import CLASSES

CLASS_WIDTH = 1 / len(CLASSES)
PROGENITOR = 2 * CLASS_WIDTH  # A class is right to within one, so only from here is a cell surely not differentiated.
_STANDARD_ERRORS = 2
_FEWEST_CELLS, _LEAST_SHARE = 5, 0.001  # The smallest population that counts.
_RECOGNISED = 0.8  # Of its cells. A sorted population is about this pure.
_COMMON = 0.1
_JUDGED_CELLS = 50_000  # These still hold dozens of the smallest population.


@dataclass(frozen=True)
class PotencyRange:
    """The least and the most that each cell's potency can be taken for; NaN for a cell without one."""

    lower: np.ndarray
    smoothed: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, potency: np.ndarray, standard_errors: np.ndarray, smoothed: np.ndarray) -> Self:
        """Let a cell be no more extreme than both its own counts and its neighbours allow."""
        margins = _STANDARD_ERRORS * standard_errors
        return cls(np.minimum(potency - margins, smoothed), smoothed, np.maximum(potency + margins, smoothed))

    def among(self, cells: np.ndarray) -> "PotencyRange":
        return PotencyRange(self.lower[cells], self.smoothed[cells], self.upper[cells])

    @property
    def n_cells(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.lower)))

    @property
    def top(self) -> float:
        """The potency that the most potent population surely has. Stray cells are too few to set it."""
        population = max(min(_FEWEST_CELLS, self.n_cells // 4), _LEAST_SHARE * self.n_cells, 1)
        rank = int(np.ceil(_RECOGNISED * population))
        return float(-np.partition(-self.lower, rank - 1)[rank - 1])

    @property
    def bottom(self) -> float:
        """The potency that the least potent tenth of the cells surely does not exceed."""
        return float(np.nanquantile(self.upper, _COMMON))

    @property
    def has_progenitors(self) -> bool:
        return self.top >= PROGENITOR

    @property
    def is_differentiated(self) -> bool:
        """Whether there is neither a progenitor population, nor a common one just above the differentiated class."""
        return not self.has_progenitors and bool(np.nanquantile(self.lower, 1 - _COMMON) < CLASS_WIDTH)

    @property
    def has_drop(self) -> bool:
        return self.top - self.bottom >= CLASS_WIDTH

    def separates(self, states: np.ndarray) -> bool:
        """Tell whether each state, counted from the lowest, lies above the last by half a class and by their noise."""
        members = [states == state for state in range(states.max() + 1)]
        lower, smoothed, upper = (
            np.array([np.median(values[cells]) for cells in members])
            for values in (self.lower, self.smoothed, self.upper)
        )
        return bool(np.all(lower[1:] > upper[:-1]) and np.all(np.diff(smoothed) >= CLASS_WIDTH / 2))

    def agreement(self, scores: np.ndarray) -> float:
        """Return how often another score has the same order, over pairs of cells surely half a class apart or more."""
        step = CLASS_WIDTH / 2
        is_scored = ~np.isnan(scores)
        agreeing = pairs = 0.0
        for level in np.arange(step, 1, step):
            high = scores[is_scored & (self.lower >= level) & (self.lower < level + step)]
            low = scores[is_scored & (self.upper <= level - step)]
            if len(high) and len(low):
                agreeing += auc(ECDF.of(high), ECDF.of(low)) * len(high) * len(low)
                pairs += len(high) * len(low)
        return agreeing / pairs if pairs else np.nan


def distinct_fits(fits: list[Mixture], values: np.ndarray, potency: PotencyRange) -> list[bool]:
    """Tell for each mixture over `values` whether all its components are states that potency separates."""
    sample = np.argsort(values)[:: -(-len(values) // _JUDGED_CELLS)]
    potency = potency.among(sample)
    verdicts = []
    for fit in fits:
        kept, states, _ = classify(fit, values[sample])
        verdicts.append(len(kept) == fit.size and potency.separates(states))
    return verdicts
