"""A landscape from above, as contours on the map."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from ..._cells import ALL_CELLS, Layer
from .._common import SLATE, as_text, tidy
from .scene import Scene, draw_dots


def draw_contours(ax: Axes, scene: Scene, layers: list[Layer]) -> None:
    draw_dots(ax, scene, *scene.dots(layers), 1.0, zorder=1)
    x_name, y_name = map(as_text, scene.landscape.axis_names)
    ax.set(xlabel=x_name, ylabel=y_name, box_aspect=1)
    tidy(ax)
    grid = scene.landscape.grid
    if scene.terrain is not None:
        near_cells = np.ma.masked_where(scene.cover < 0.5, scene.terrain)
        if np.ptp(near_cells) > 1e-9 * np.abs(near_cells).max():
            lines = ax.contour(grid.x, grid.y, near_cells.T, 6, colors=SLATE, linewidths=0.8, linestyles="-")
            ax.clabel(lines, fontsize="x-small")
        return
    # Levels by a fixed factor show a rare state on the same scale as all cells.
    levels = np.linspace(0.15, 0.9, 5) if scene.is_relative else 0.8 / 2.0 ** np.arange(4, -1, -1)
    for layer, heights in zip(layers, scene.heights(layers), strict=True):
        is_backdrop = layer.name == ALL_CELLS and len(layers) > 1
        own = (levels[::2] if is_backdrop else levels) * (heights.max() if scene.is_relative else 1)
        if heights.max() > own[0]:
            ink = 0.7 * np.array(to_rgb(layer.color))  # Darker than the dots beneath.
            widths = 0.7 if is_backdrop else np.linspace(0.8, 1.5, len(own))
            ax.contour(grid.x, grid.y, heights.T, own, colors=[ink], linewidths=widths)
