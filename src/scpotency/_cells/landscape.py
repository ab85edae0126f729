"""From an embedding, a score and states to the layers of a landscape."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from anndata import AnnData

from .._core.geometry.density import Grid
from .._obs import read_groups, read_states
from .._results import STATE_KEY
from .._utils import Message, Remedy, check_between
from .embedding import read_embedding

ALL_CELLS = "all"

_ALL_CELLS_COLOR = "#9BB2CB"


@dataclass(frozen=True)
class Layer:
    """All cells, or those of one state."""

    name: str
    color: str
    cells: np.ndarray  # A mask over the landscape's cells.
    density: np.ndarray


@dataclass(frozen=True)
class Landscape:
    """The cells that have coordinates, and their densities."""

    grid: Grid
    points: np.ndarray  # 2 x cells
    placed: np.ndarray  # Which of the object's cells these are.
    axis_names: list[str]
    layers: list[Layer]

    def terrain(self, scores: np.ndarray) -> np.ndarray:
        """Return the local mean of the object's scores at each point of the grid."""
        if np.isnan(scores[self.placed]).all():
            raise ValueError(Message("No cell on the embedding has a score.", Remedy("Pass another {score}.")))
        return self.grid.local_mean(scores[self.placed])


def read_landscape(
    adata: AnnData,
    *,
    basis: str | None,
    dimensions: tuple[int, int] | None,
    state_key: str,
    states: str | Sequence[str] | None,
    default_states: Literal["top", "each"],
    smoothing: float,
) -> Landscape:
    """Estimate the density of the named `states`; by default of all cells, and of the top state or of each."""
    check_between("smoothing", smoothing, 0, 10, allow_high=True)
    points, axis_names = read_embedding(adata, basis, dimensions)
    placed = np.isfinite(points).all(axis=0)
    if not placed.any():
        raise ValueError(Message("No cell has finite coordinates in the embedding.", Remedy("Pass another {basis}.")))
    points = points.compress(placed, axis=1)
    grid = Grid.around(points, smoothing)

    wanted = [states] if isinstance(states, str) else [] if states is None else list(states)
    if states is not None and not wanted:
        raise ValueError(f"states is empty. Name at least one state, or {ALL_CELLS!r}.")
    layers = []
    if not wanted or ALL_CELLS in wanted:
        cells = np.ones(points.shape[1], dtype=bool)
        layers.append(Layer(ALL_CELLS, _ALL_CELLS_COLOR, cells, grid.density(cells)))
    has_no_states_yet = not wanted and state_key == STATE_KEY and state_key not in adata.obs.columns
    if not has_no_states_yet and wanted != [ALL_CELLS]:
        every, colors = read_states(adata, state_key)
        named = [name for name in wanted if name != ALL_CELLS]
        groups = read_groups(adata, state_key, argument="state_key", only=named or None, among=placed)
        names = groups.names
        if not wanted and len(every.names) == 1:  # It would repeat the layer of all cells.
            names = []
        elif not wanted and default_states == "top":
            names = names[:1]
        for code, name in enumerate(names):
            cells = groups.codes[placed] == code
            layers.append(Layer(name, colors[every.names.index(name)], cells, grid.density(cells)))
    return Landscape(grid, points, placed, axis_names, layers)
