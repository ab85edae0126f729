"""A landscape in three dimensions: densities above the map, or cells on a terrain of their score."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.markers import TICKLEFT
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from ..._cells import ALL_CELLS, Layer
from .._common import FAINT, SLATE, as_text, shifted
from .scene import GROUND, LAND, LOWEST_DENSITY, Scene, draw_dots

_FLOOR = -2.5  # Height of the map; densities rise from 0 to 1.
_PEAK = 0.27  # Height of a density of 1, as a share of the map's side.
_RELIEF = 0.55  # Height of a terrain, likewise.


def draw_densities(ax: Any, scene: Scene, layers: list[Layer], elev: float, azim: float, stride: int) -> None:
    x, y = scene.landscape.grid.x, scene.landscape.grid.y
    _look(ax, elev, azim, height=_PEAK * (0.5 - _FLOOR), zoom=1.08)
    corners = np.array([x[[0, -1, -1, 0]], y[[0, 0, -1, -1]], np.full(4, _FLOOR)]).T
    ax.add_collection3d(Poly3DCollection([corners], facecolors=[GROUND], edgecolors=FAINT, lw=0.8, zorder=0))
    for corner_x, corner_y, _ in corners:
        ax.plot([corner_x] * 2, [corner_y] * 2, [_FLOOR, 0], color=FAINT, lw=0.7, ls=(0, (2, 3)), zorder=0.5)
    ax.plot(*corners[[0, 1, 2, 3, 0], :2].T, 0, color=FAINT, lw=0.7, zorder=0.5)
    draw_dots(ax, scene, *scene.dots(layers), 0.6, zs=_FLOOR, depthshade=False, zorder=1)

    # matplotlib cannot cut one surface with another, so draw their upper envelope as one.
    heights = scene.heights(layers)[:, ::stride, ::stride]
    top = heights.max(axis=0)
    colors = _lit(_paint(heights, layers), _PEAK * top, azim)
    _add_surface(ax, x[::stride], y[::stride], top, colors, lowest=LOWEST_DENSITY)
    ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]], zlim=(_FLOOR, 0.5))
    _name_axes(ax, scene, azim, _FLOOR, (0, 1), {})


def draw_terrain(
    ax: Any, scene: Scene, terrain: np.ndarray, layers: list[Layer], elev: float, azim: float, stride: int
) -> None:
    grid = scene.landscape.grid
    _look(ax, elev, azim, height=_RELIEF, zoom=1.04)
    locator = MaxNLocator(4, steps=[1, 2, 5, 10])
    ticks = np.asarray(locator.tick_values(*locator.nonsingular(terrain.min(), terrain.max())))
    low, high = ticks[[0, -1]]
    relief = _RELIEF * (terrain - low) / (high - low)

    _add_walls(ax, grid.x, grid.y, terrain, low)
    colors = _lit(GROUND + scene.cover[..., None] * (LAND - GROUND), relief, azim)
    every = np.s_[::stride, ::stride]
    _add_surface(ax, grid.x[::stride], grid.y[::stride], terrain[every], colors[every])

    # Dots are drawn over the surface, so those behind a hill must be left out.
    up, around = np.radians([elev, azim])
    toward_eye = np.array([np.cos(around), np.sin(around), np.tan(up)])
    placed = []
    for dots in scene.dots(layers):
        seen = dots[:, grid.in_sight(relief, dots[:2], toward_eye, slack=0.015)]
        placed.append(np.insert(seen, 2, grid.heights_at(terrain, seen[:2]), axis=0))
    draw_dots(ax, scene, placed[0], placed[1], 0.6, depthshade=False, zorder=3)
    ax.set(zlim=(low, high))
    _name_axes(ax, scene, azim, low, (low, high), {tick: f"{tick:.6g}".replace("-", "−") for tick in ticks})


def _look(ax: Any, elev: float, azim: float, *, height: float, zoom: float) -> None:
    ax.computed_zorder = False
    ax.set_proj_type("ortho")
    ax.view_init(elev, azim)
    ax.set_box_aspect((1, 1, height), zoom=zoom)
    ax.set_axis_off()
    ax.patch.set_visible(False)


def _add_surface(
    ax: Any, x: np.ndarray, y: np.ndarray, heights: np.ndarray, colors: np.ndarray, lowest: float = -np.inf
) -> None:
    nodes = np.dstack([*np.meshgrid(x, y, indexing="ij"), heights])
    quads = np.stack([nodes[:-1, :-1], nodes[1:, :-1], nodes[1:, 1:], nodes[:-1, 1:]], axis=2).reshape(-1, 4, 3)
    faces = colors[:-1, :-1].reshape(-1, 3)
    kept = quads[:, :, 2].max(axis=1) > lowest
    surface = Poly3DCollection(quads[kept], facecolors=faces[kept], lw=0, antialiased=False, rasterized=True, zorder=2)
    ax.add_collection3d(surface)
    surface.set(clip_on=False, in_layout=False)


def _add_walls(ax: Any, x: np.ndarray, y: np.ndarray, terrain: np.ndarray, base: float) -> None:
    """Close the terrain's four sides down to the base, from which its heights are read."""
    nodes = np.dstack([*np.meshgrid(x, y, indexing="ij"), terrain])
    rims = nodes[0], nodes[-1], nodes[:, 0], nodes[:, -1]
    walls = [np.vstack([rim, [*rim[-1, :2], base], [*rim[0, :2], base]]) for rim in rims]
    sides = Poly3DCollection(walls, facecolors=[0.93 * GROUND], edgecolors="#B9BEC5", lw=0.6, zorder=1)
    ax.add_collection3d(sides)
    sides.set(clip_on=False, in_layout=False)


def _paint(heights: np.ndarray, layers: list[Layer]) -> np.ndarray:
    """Colour each point by its highest layer, deeper with height."""
    top = heights.max(axis=0)
    # A state shows through the surface of all cells where it makes up a fair part of them.
    backdrop = np.array([layer.name == ALL_CELLS for layer in layers])[:, None, None]
    lead = np.where(backdrop, 0.3 * top, heights) ** 3 + 1e-30
    hue = np.tensordot(lead / lead.sum(axis=0), [to_rgb(layer.color) for layer in layers], axes=(0, 0))
    return GROUND - np.expm1(-top / 0.13)[..., None] * (hue - GROUND)


def _lit(colors: np.ndarray, relief: np.ndarray, azim: float) -> np.ndarray:
    """Light a surface from the viewer's left. `relief` is its height as a share of the map's side."""
    slope_x, slope_y = np.gradient(relief, 1 / len(relief))
    toward = np.radians(azim - 55)
    facing = (0.8 - np.cos(toward) * slope_x - np.sin(toward) * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    light = (facing - 0.8)[..., None]  # 0 on level ground.
    return np.clip(colors * (1 + 0.27 * np.minimum(light, 0)) + (1 - colors) * 0.5 * np.maximum(light, 0), 0, 1)


def _name_axes(
    ax: Any, scene: Scene, azim: float, floor: float, span: tuple[float, float], ticks: dict[float, str]
) -> None:
    """Write the names along the map's two near edges, and draw the height's axis at its leftmost corner."""
    x, y = scene.landscape.grid.x, scene.landscape.grid.y
    east, north = np.copysign(1, [np.cos(np.radians(azim)), np.sin(np.radians(azim))])

    def at(right: float, up: float) -> tuple[float, float]:
        return x.mean() + right * np.ptp(x) / 2, y.mean() + up * np.ptp(y) / 2

    def write(place: tuple[float, ...], text: str, right: float, up: float, **style: Any) -> None:
        """Set text off from its place by so many letters' heights."""
        em = mpl.rcParams["font.size"]
        style = {"ha": "center", "va": "center", "color": SLATE, **style}
        ax.text(*place, text, transform=shifted(ax, right * em, up * em), **style)

    x_name, y_name = map(as_text, scene.landscape.axis_names)
    write((*at(0, north), floor), x_name, 0.5 * east * north, -1, zdir="x")
    write((*at(east, 0), floor), y_name, -0.5 * east * north, -1, zdir="y")
    left_x, left_y = at(north, -east)
    levels = list(ticks or span)
    marks = {"marker": TICKLEFT, "ms": 4} if ticks else {"marker": "^", "markevery": [1], "ms": 3.5}
    ax.plot(
        [left_x] * len(levels),
        [left_y] * len(levels),
        levels,
        color=SLATE,
        lw=0.8,
        zorder=4,
        clip_on=False,
        in_layout=False,
        **marks,
    )
    for level, text in ticks.items():
        write((left_x, left_y, level), text, -0.6, 0, ha="right", size="small")
    room = 1 + 0.6 * max(map(len, ticks.values()), default=0)
    write((left_x, left_y, sum(span) / 2), as_text(scene.height_name), -room, 0, zdir="z")
    ax.annotate(" ", (0, 0.5), (-room, 0), "axes fraction", "offset fontsize")  # The layout sees no text in 3-D.
