"""A root for each lineage that has progenitors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .._cells import Libraries, graph_parts
from .._core.geometry.links import neighbor_means
from .._core.geometry.root import Root, autocorrelation, candidate_count, central_root, support
from .._core.scores.hierarchy import CLASS_WIDTH, PotencyRange

_SMALLEST_LINEAGE = 20
_GRADED = 0.5  # Without absolute potency, a lineage is a part along which the score changes this smoothly.


@dataclass(frozen=True)
class RootSearch:
    """What is known of the cells that a root is chosen from."""

    graph: sparse.csr_array
    scores: np.ndarray  # NaN for a cell that may not be the root.
    libraries: Libraries
    top_fraction: float
    potency: PotencyRange | None  # If given, only cells near its top may be the root.
    is_potency: bool  # Whether the score is this potency.

    def roots(self, rng: np.random.Generator) -> list[tuple[Root, float]]:
        """Return each root and its support: first that of all cells, then those of lineages not connected to it."""
        found = [self._among(np.arange(len(self.scores)), rng)]
        for cells in graph_parts(self.graph, _SMALLEST_LINEAGE):
            if found[0][0].cell not in cells and self._is_lineage(cells):
                found.append(self._among(cells, rng))
        return found

    @cached_property
    def _potency_with_neighbors(self) -> np.ndarray:
        """The midpoint between each cell's smoothed potency and its neighbours'."""
        assert self.potency is not None
        smoothed = self.potency.smoothed
        return (smoothed + neighbor_means(self.graph, smoothed, smoothed)) / 2

    def _is_lineage(self, cells: np.ndarray) -> bool:
        if np.count_nonzero(~np.isnan(self.scores[cells])) < _SMALLEST_LINEAGE:
            return False
        if self.potency is None:
            return autocorrelation(self.graph[cells][:, cells], self.scores[cells]) >= _GRADED
        own = self.potency.among(cells)
        return own.n_cells > 0 and not own.is_differentiated and own.has_drop

    def _among(self, cells: np.ndarray, rng: np.random.Generator) -> tuple[Root, float]:
        scores = self.scores[cells]
        is_eligible = ~np.isnan(scores)
        count = candidate_count(is_eligible.sum(), self.top_fraction)
        wishes = [self.libraries.are_sound(cells)]
        if self.potency is not None:
            own = self.potency.among(cells)
            # Without this, a few progenitors would be outvoted by the mature cells that fill the top fraction.
            band = CLASS_WIDTH / 2 if self.is_potency else CLASS_WIDTH
            wishes.insert(0, own.lower >= own.top - band)
            if self.is_potency:  # Among cells so near the top, their neighbours tell more than their own small lead.
                scores = self._potency_with_neighbors[cells]
        for wish in wishes:
            if (is_eligible & wish).any():
                is_eligible &= wish
        ranked = np.full(len(self.scores), np.nan)
        ranked[cells[is_eligible]] = scores[is_eligible]
        root = central_root(self.graph, ranked, self.libraries.depths, count)
        return root, support(self.graph, ranked, self.libraries.depths, count, root, rng)
