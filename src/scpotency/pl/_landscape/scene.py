"""What every view of a landscape shows: heights, dots and their names."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb

from ..._cells import ALL_CELLS, Landscape, Layer
from .._cells import Coloring
from .._common import FAINT

GROUND = np.array(to_rgb("#F4F5F7"))
LAND = np.array(to_rgb("#DDD6C6"))  # Of a terrain, on which dots of any colour must show.
LOWEST_DENSITY = 0.006  # Of the peak. Flatter ground is left out, as it would hide the map.
_BACKDROP = 0.55  # Relative height of all cells' peak behind a state's.
_AZIMUTH = -62


@dataclass(frozen=True)
class Scene:
    """A landscape with the choices of how to draw it. With a `terrain`, height is the score and not density."""

    landscape: Landscape
    coloring: Coloring
    is_relative: bool
    terrain: np.ndarray | None
    height_name: str

    def heights(self, layers: list[Layer]) -> np.ndarray:
        """Return the layers' densities, scaled to at most 1."""
        densities = np.array([layer.density for layer in layers])
        if not self.is_relative:
            return densities / max(layer.density.max() for layer in self.landscape.layers)
        peaks = np.array([_BACKDROP if layer.name == ALL_CELLS and len(layers) > 1 else 1 for layer in layers])
        return densities * (peaks / densities.max(axis=(1, 2)))[:, None, None]

    def dots(self, layers: list[Layer]) -> tuple[np.ndarray, np.ndarray]:
        """Return x, y and value of the layers' cells, and x, y of the rest. Cells that share a bin are one dot."""
        grid, points = self.landscape.grid, self.landscape.points
        values = self.coloring.values[self.landscape.placed]
        colored = np.any([layer.cells for layer in layers], axis=0) & np.isfinite(values)
        others = grid.means(points, ~colored)
        if self.coloring.names:  # Groups have no mean.
            cells = grid.one_per_bin(colored)
            return np.vstack([points[:, cells], values[cells]]), others
        own = grid.means([*points, values], colored)
        return own[:, np.argsort(own[2])], others

    @cached_property
    def cover(self) -> np.ndarray:
        """Return how near each point of the grid is to cells, from 0 where there are none to 1 among them."""
        grid = self.landscape.grid
        density = grid.density(np.ones(len(grid.bin_of_cell), dtype=bool))
        return -np.expm1(-density / (0.08 * density.max()))

    @property
    def azimuth(self) -> float:
        """Return the side to look from: for a terrain obliquely uphill, so that its heights hide little."""
        if self.terrain is None:
            return _AZIMUTH
        rise = self.cover * (self.terrain - np.average(self.terrain, weights=self.cover))
        place = np.linspace(-1, 1, len(rise))
        downhill = np.degrees(np.arctan2(-(rise.sum(axis=0) @ place), -(rise.sum(axis=1) @ place)))
        corners = np.array([-150, -120, -60, -30, 30, 60, 120, 150])  # Head on, one axis would vanish.
        return float(corners[np.cos(np.radians(corners - downhill - 30)).argmax()])


def draw_dots(ax: Any, scene: Scene, own: np.ndarray, others: np.ndarray, area: float, **style: Any) -> None:
    """Draw the two sets of `Scene.dots`, of which `own` has the values last. `area` is a dot's on one square inch."""
    inches = min(ax.bbox.size) / ax.figure.dpi
    style["s"] = area * inches**2 * np.clip(900 / max(own.shape[1] + others.shape[1], 1), 0.22, 1)
    if others.size:
        ax.scatter(*others, color=FAINT, linewidths=0, rasterized=True, **style)
    if own.size:
        ax.scatter(*own[:-1], **scene.coloring.style(own[-1]), **style)
    x, y = scene.landscape.grid.x, scene.landscape.grid.y
    ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]], xticks=[], yticks=[])
    ax.grid(False)


def caption(layer: Layer) -> str:
    return f"{'All cells' if layer.name == ALL_CELLS else layer.name} (n = {np.count_nonzero(layer.cells):,})"


def panel_shape(count: int) -> tuple[int, int]:
    columns = count if count <= 3 else 2 if count == 4 else 3
    return math.ceil(count / columns), columns
