"""The landscape: cell density above a map of potency."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib.pyplot as plt
import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize, to_hex, to_rgb
from matplotlib.patches import Patch
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from .._cells import ALL_CELLS, Landscape, Layer, read_landscape
from .._results import resolve_state_score, score_values
from .._utils import check_choice
from ._cells import FAINT
from ._common import SCORE_COLORS, as_text, finish
from ._labels import score_name

_FLOOR = -1.2  # Height of the map; surfaces rise from 0 to 1.
_BACKDROP = 0.55  # Height of all cells' peak behind a state's, which must stand out.
_GROUND = np.array(to_rgb("#F4F5F7"))
_INK = "#555F6B"


def potency_landscape(
    adata: AnnData,
    *,
    kind: Literal["surface", "contour", "interactive"] = "surface",
    states: str | Sequence[str] | None = None,
    overlay: bool = True,
    basis: str | None = None,
    dimensions: tuple[int, int] | None = None,
    score: str | None = None,
    state_key: str = "potency_state",
    height: Literal["relative", "absolute"] = "relative",
    smoothing: float = 1,
    cmap: str | Colormap | None = None,
    elev: float = 24,
    azim: float = -62,
    title: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Any:
    """Draw where the cells of each potency state lie, above a map coloured by the score.

    **Height is cell density, not potency.** By default the most potent state rises out of the surface of all cells.

    Parameters
    ----------
    adata
        Cells with a score and an embedding. Without potency states, all cells are drawn as one surface.
    kind
        A surface in three dimensions, contours on the flat map, or a plotly figure that can be rotated.
    states
        States to draw; `"all"` stands for all cells. By default all cells and the top state, or with
        `overlay=False` all cells and each state.
    overlay
        Draw the states together. Otherwise each gets a panel.
    basis
        Embedding in `adata.obsm`, with or without `"X_"`. By default the first there is of UMAP, t-SNE, a graph
        layout, diffusion map, PCA, spatial coordinates and any other `"X_..."`.
    dimensions
        The embedding's two columns, counted from 0. By default the first two that carry information.
    {score}
    state_key
        Column of `adata.obs` with the states.
    height
        `"relative"` scales each surface to its own peak, so that a rare state shows. `"absolute"` puts all on one
        scale; overlaid states then lie under the surface of all cells, so leave `"all"` out of `states`.
    smoothing
        Factor on the kernel's bandwidth.
    cmap
        Colours of the score. By default from blue to red.
    elev, azim
        Viewing angles in degrees.
    title
        Text above the plot.
    ax
        Axes for a single panel; made with `projection="3d"` for a surface.
    {show}

    Returns
    -------
    The axes, a list of them if `overlay=False`, or a plotly figure if `kind="interactive"`, which shows itself in a
    notebook.

    {examples_on_intestine}
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.potency_states(adata)
    >>> ax = scp.pl.potency_landscape(adata, show=False)
    >>> panels = scp.pl.potency_landscape(adata, kind="contour", overlay=False, show=False)
    """
    check_choice("kind", kind, ("surface", "contour", "interactive"))
    check_choice("height", height, ("relative", "absolute"))
    score = resolve_state_score(adata, score, state_key, assume="potency")
    scores = score_values(adata, score)
    landscape = read_landscape(
        adata,
        basis=basis,
        dimensions=dimensions,
        state_key=state_key,
        states=states,
        default_states="top" if overlay else "each",
        smoothing=smoothing,
    )
    panels = [landscape.layers] if overlay else [[layer] for layer in landscape.layers]
    limits = Normalize(*np.nanquantile(scores, [0.005, 0.995]))
    cmap = cmap or SCORE_COLORS
    scene = _Scene(landscape, scores[landscape.placed], score_name(score), ScalarMappable(limits, cmap), height)

    if ax is not None and (kind == "interactive" or len(panels) > 1):
        raise ValueError("ax takes one matplotlib panel. Leave it out, or draw a single surface or contour plot.")
    if ax is not None and (ax.name == "3d") != (kind == "surface"):
        raise ValueError("kind='surface' needs axes made with projection='3d', and kind='contour' needs flat ones.")
    if kind == "interactive":
        figure = _interactive(scene, panels, elev, azim, title)
        if show:
            figure.show()
        return figure

    drawn = [ax] if ax is not None else _new_panels(len(panels), kind)
    for panel, layers in zip(drawn, panels, strict=True):
        if kind == "surface":
            _draw_surface(panel, scene, layers, elev, azim, stride=1 if len(panels) == 1 else 2)
        else:
            _draw_contours(panel, scene, layers)
        if overlay:
            _add_legend(panel, layers)
        else:
            panel.set_title(as_text(_caption(layers[0])), fontsize="medium")
    figure = drawn[0].figure
    bar = figure.colorbar(scene.colors, ax=drawn, shrink=0.33, aspect=16, pad=0.03, anchor=(0, 0.15))
    bar.set_label(as_text(scene.score_name))
    bar.outline.set_visible(False)
    if title is not None:
        (drawn[0].set_title if overlay else figure.suptitle)(as_text(title))
    return finish(drawn[0] if overlay else drawn, show=show, ax=ax)


@dataclass(frozen=True)
class _Scene:
    landscape: Landscape
    scores: np.ndarray
    score_name: str
    colors: ScalarMappable
    height: str

    @property
    def height_name(self) -> str:
        return "Relative cell density" if self.height == "relative" else "Cell density"

    def heights(self, layers: list[Layer]) -> np.ndarray:
        """Return the layers' densities, scaled to at most 1."""
        densities = np.array([layer.density for layer in layers])
        if self.height == "absolute":
            return densities / max(layer.density.max() for layer in self.landscape.layers)
        peaks = np.array([_BACKDROP if layer.name == ALL_CELLS and len(layers) > 1 else 1 for layer in layers])
        return densities * (peaks / densities.max(axis=(1, 2)))[:, None, None]

    def dots(self, layers: list[Layer]) -> tuple[np.ndarray, np.ndarray]:
        """Return x, y and score of the layers' cells, and x, y of the rest. Cells that share a bin are one dot."""
        grid, points = self.landscape.grid, self.landscape.points
        colored = np.any([layer.cells for layer in layers], axis=0) & ~np.isnan(self.scores)
        own = grid.means([*points, self.scores], colored)
        return own[:, np.argsort(own[2])], grid.means(points, ~colored)


def _caption(layer: Layer) -> str:
    return f"{'All cells' if layer.name == ALL_CELLS else layer.name} (n = {np.count_nonzero(layer.cells):,})"


def _panel_shape(count: int) -> tuple[int, int]:
    columns = count if count <= 3 else 2 if count == 4 else 3
    return math.ceil(count / columns), columns


def _new_panels(count: int, kind: str) -> list[Any]:
    rows, columns = _panel_shape(count)
    side = 3.8 if count > 1 else 6.0 if kind == "surface" else 4.6
    figure = plt.figure(
        figsize=(side * columns + 1.2, side * rows), layout="compressed" if kind == "contour" else "constrained"
    )
    projection = "3d" if kind == "surface" else None
    return [figure.add_subplot(rows, columns, number + 1, projection=projection) for number in range(count)]


def _add_legend(ax: Axes, layers: list[Layer]) -> None:
    handles = [Patch(color=layer.color) for layer in layers]
    labels = [as_text(_caption(layer)) for layer in layers]
    below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.08), "ncols": 2}  # A flat map has no free corner.
    place: dict[str, Any] = {"loc": "upper left"} if ax.name == "3d" else below
    ax.legend(handles, labels, frameon=False, handlelength=0.9, borderaxespad=0, **place)


def _draw_map(ax: Any, scene: _Scene, layers: list[Layer], area: float, **placement: Any) -> None:
    own, others = scene.dots(layers)
    inches = min(ax.bbox.size) / ax.figure.dpi
    size = area * inches**2 * np.clip(900 / max(own.shape[1] + others.shape[1], 1), 0.28, 1)
    style = {"s": size, "linewidths": 0, "rasterized": True, "zorder": 1, **placement}
    if others.size:
        ax.scatter(*others, color=FAINT, **style)
    if own.size:
        ax.scatter(*own[:2], c=own[2], cmap=scene.colors.cmap, norm=scene.colors.norm, **style)
    x, y = scene.landscape.grid.x, scene.landscape.grid.y
    ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]], xticks=[], yticks=[])
    ax.grid(False)


def _draw_contours(ax: Axes, scene: _Scene, layers: list[Layer]) -> None:
    grid = scene.landscape.grid
    _draw_map(ax, scene, layers, 1.0)
    for layer, heights in zip(layers, scene.heights(layers), strict=True):
        backdrop = layer.name == ALL_CELLS and len(layers) > 1
        levels = np.linspace(0.15, 0.9, 3 if backdrop else 5) * (heights.max() if scene.height == "relative" else 1)
        if heights.max() > levels[0]:
            ink = 0.7 * np.array(to_rgb(layer.color))  # Darker than the dots beneath.
            widths = 0.7 if backdrop else np.linspace(0.8, 1.5, len(levels))
            ax.contour(grid.x, grid.y, heights.T, levels, colors=[ink], linewidths=widths)
    x_name, y_name = map(as_text, scene.landscape.axis_names)
    ax.set(xlabel=x_name, ylabel=y_name, box_aspect=1)
    ax.spines[["top", "right"]].set_visible(False)


def _draw_surface(ax: Any, scene: _Scene, layers: list[Layer], elev: float, azim: float, stride: int) -> None:
    x, y = scene.landscape.grid.x, scene.landscape.grid.y
    ax.computed_zorder = False
    ax.set_proj_type("ortho")
    ax.view_init(elev, azim)
    ax.set_box_aspect((1, 1, 0.92), zoom=1.1)
    ax.set_axis_off()
    ax.patch.set_visible(False)

    corners = np.array([x[[0, -1, -1, 0]], y[[0, 0, -1, -1]], np.full(4, _FLOOR)]).T
    ax.add_collection3d(Poly3DCollection([corners], facecolors=[_GROUND], edgecolors=FAINT, lw=0.8, zorder=0))
    for corner_x, corner_y, _ in corners:
        ax.plot([corner_x] * 2, [corner_y] * 2, [_FLOOR, 0], color=FAINT, lw=0.7, ls=(0, (2, 3)), zorder=0.5)
    _draw_map(ax, scene, layers, 0.42, zs=_FLOOR, depthshade=False)

    # matplotlib cannot cut one surface with another, so draw their upper envelope as one.
    heights = scene.heights(layers)[:, ::stride, ::stride]
    nodes = np.dstack([*np.meshgrid(x[::stride], y[::stride], indexing="ij"), heights.max(axis=0)])
    quads = np.stack([nodes[:-1, :-1], nodes[1:, :-1], nodes[1:, 1:], nodes[:-1, 1:]], axis=2).reshape(-1, 4, 3)
    colors = _paint(heights, layers, azim)[:-1, :-1].reshape(-1, 3)
    surface = Poly3DCollection(quads, facecolors=colors, lw=0, antialiased=False, rasterized=True, zorder=2)
    ax.add_collection3d(surface)
    surface.set_clip_on(False)
    ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]], zlim=(_FLOOR, 0.9))
    _name_axes(ax, scene, azim)


def _paint(heights: np.ndarray, layers: list[Layer], azim: float) -> np.ndarray:
    """Colour each point by its highest layer, deeper with height, and light it from the viewer's left."""
    top = heights.max(axis=0)
    # A state shows through the surface of all cells, or its lesser peaks and ridges would be lost.
    backdrop = np.array([layer.name == ALL_CELLS for layer in layers])[:, None, None]
    lead = np.where(backdrop, 0.22 * top, heights) ** 3 + 1e-30
    hue = np.tensordot(lead / lead.sum(axis=0), [to_rgb(layer.color) for layer in layers], axes=(0, 0))
    color = _GROUND + (1 - np.exp(-top / 0.2))[..., None] * (hue - _GROUND)
    slope_x, slope_y = np.gradient(top, 2.6 / len(top))
    toward = np.radians(azim - 55)
    facing = (0.8 - np.cos(toward) * slope_x - np.sin(toward) * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    light = (facing - 0.8)[..., None]  # 0 on level ground.
    return np.clip(color * (1 + 0.27 * np.minimum(light, 0)) + (1 - color) * 0.5 * np.maximum(light, 0), 0, 1)


def _name_axes(ax: Any, scene: _Scene, azim: float) -> None:
    """Write the names along the map's two near edges, and the height's beside its leftmost corner."""
    x, y = scene.landscape.grid.x, scene.landscape.grid.y
    east, north = np.copysign(1, [np.cos(np.radians(azim)), np.sin(np.radians(azim))])

    def at(right: float, up: float) -> tuple[float, float]:
        return x.mean() + right * np.ptp(x) / 2, y.mean() + up * np.ptp(y) / 2

    style = {"ha": "center", "va": "center", "color": _INK}
    x_name, y_name = map(as_text, scene.landscape.axis_names)
    ax.text(*at(0, 1.2 * north), _FLOOR, x_name, zdir="x", **style)
    ax.text(*at(1.2 * east, 0), _FLOOR, y_name, zdir="y", **style)
    left_x, left_y = at(north, -east)
    ax.plot([left_x] * 2, [left_y] * 2, [0, 1], color=_INK, lw=0.8, marker="^", markevery=[1], ms=3.5, zorder=3)
    ax.text(*at(1.09 * north, -1.09 * east), 0.5, scene.height_name, zdir="z", **style)


def _interactive(scene: _Scene, panels: list[list[Layer]], elev: float, azim: float, title: str | None) -> Any:
    try:
        from plotly.subplots import make_subplots
    except ImportError as error:
        raise ImportError("kind='interactive' needs plotly. Install it with: pip install plotly") from error

    rows, columns = _panel_shape(len(panels))
    captions = [html.escape(_caption(layers[0])) for layers in panels] if len(panels) > 1 else None
    specs = [[{"type": "scene"}] * columns] * rows
    figure = make_subplots(rows, columns, specs=specs, subplot_titles=captions, horizontal_spacing=0.01)
    grid, name = scene.landscape.grid, html.escape(scene.score_name)
    for number, layers in enumerate(panels):
        place = {"row": number // columns + 1, "col": number % columns + 1}
        for layer, heights in zip(layers, scene.heights(layers), strict=True):
            figure.add_surface(
                x=grid.x[::2],
                y=grid.y[::2],
                z=heights[::2, ::2].T.astype(np.float32),
                colorscale=[(0, to_hex(tuple(_GROUND))), (0.45, to_hex(layer.color)), (1, to_hex(layer.color))],
                name=html.escape(_caption(layer)),
                showscale=False,
                showlegend=len(panels) == 1,
                hoverinfo="name",
                **place,
            )
        x, y, scores = scene.dots(layers)[0].astype(np.float32)
        figure.add_scatter3d(
            x=x,
            y=y,
            z=np.full_like(x, _FLOOR),
            mode="markers",
            marker={"size": 2.5, "color": scores, "coloraxis": "coloraxis"},
            showlegend=False,
            hovertemplate="%{marker.color:.4g}<extra></extra>",
            **place,
        )
    names = [*map(html.escape, scene.landscape.axis_names), scene.height_name]
    up, around = np.radians([elev, azim])
    eye = 2.1 * np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    figure.update_scenes(
        {f"{axis}axis": {"title": text, "showticklabels": False} for axis, text in zip("xyz", names, strict=True)},
        aspectmode="cube",
        camera_eye=dict(zip("xyz", eye, strict=True)),
    )
    colors = scene.colors
    return figure.update_layout(
        template="plotly_white",
        title=title and html.escape(title),
        height=600 if rows == 1 else 450 * rows,
        margin={"l": 0, "r": 0, "b": 0, "t": 50},
        legend={"orientation": "h", "x": 0.5, "xanchor": "center", "y": 1},
        coloraxis={
            "colorscale": [to_hex(color) for color in colors.cmap(np.linspace(0, 1, 16))],
            "cmin": colors.norm.vmin,
            "cmax": colors.norm.vmax,
            "colorbar": {"title": {"text": name, "side": "right"}, "len": 0.5, "thickness": 14},
        },
    )
