"""A landscape as a plotly figure, which can be rotated."""

import html
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from scipy.ndimage import binary_dilation, distance_transform_edt

from ..._cells import ALL_CELLS, Layer
from .scene import GROUND, LAND, LOWEST_DENSITY, Scene, caption, panel_shape

_FLOOR = -2.0  # Height of the map; densities rise from 0 to 1.
_LIFT = 0.01  # Of the heights' range, by which what lies on a surface is raised to show.


def plotly_figure(scene: Scene, panels: list[list[Layer]], elev: float, azim: float, title: str | None) -> Any:
    try:
        from plotly.subplots import make_subplots
    except ImportError as error:
        raise ImportError("kind='interactive' needs plotly. Install it with: pip install plotly") from error

    rows, columns = panel_shape(len(panels))
    captions = [html.escape(caption(layers[0])) for layers in panels] if len(panels) > 1 else None
    specs = [[{"type": "scene"}] * columns] * rows
    figure = make_subplots(rows, columns, specs=specs, subplot_titles=captions, horizontal_spacing=0.01)
    for number, layers in enumerate(panels):
        place = {"row": number // columns + 1, "col": number % columns + 1}
        for surface in _surfaces(scene, layers):
            in_legend = len(panels) == 1 and scene.terrain is None
            figure.add_surface(showscale=False, showlegend=in_legend, **surface, **place)
        for dots in _dots(scene, layers, in_legend=number == 0):
            figure.add_scatter3d(mode="markers", **dots, **place)

    names = map(html.escape, [*scene.landscape.axis_names, scene.height_name])
    up, around = np.radians([elev, azim])
    eye = 2.1 * np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    figure.update_scenes(
        {f"{axis}axis": {"title": text, "showticklabels": False} for axis, text in zip("xyz", names, strict=True)},
        aspectratio={"x": 1, "y": 1, "z": 1 if scene.terrain is None else 0.55},
        camera_eye=dict(zip("xyz", eye, strict=True)),
    )
    figure.update_scenes(zaxis_showticklabels=scene.terrain is not None)
    colors = scene.coloring.scale
    return figure.update_layout(
        template="plotly_white",
        title=title and html.escape(title),
        height=600 if rows == 1 else 450 * rows,
        margin={"l": 0, "r": 0, "b": 0, "t": 50},
        legend={"orientation": "h", "x": 0.5, "xanchor": "center", "y": 1, "itemsizing": "constant"},
        coloraxis={
            "colorscale": [to_hex(color) for color in colors.cmap(np.linspace(0, 1, 16))],
            "cmin": colors.norm.vmin,
            "cmax": colors.norm.vmax,
            "colorbar": {
                "title": {"text": html.escape(scene.coloring.label), "side": "right"},
                "len": 0.5,
                "thickness": 14,
            },
        },
    )


def _surfaces(scene: Scene, layers: list[Layer]) -> list[dict[str, Any]]:
    ground = to_hex(tuple(GROUND))
    x, y = scene.landscape.grid.x[::2], scene.landscape.grid.y[::2]
    if scene.terrain is not None:
        colors = {"surfacecolor": _thinned(scene.cover), "colorscale": [ground, to_hex(tuple(LAND))]}
        return [{"x": x, "y": y, "z": _thinned(scene.terrain), "hoverinfo": "z", **colors}]
    surfaces = []
    for layer, heights in zip(layers, scene.heights(layers), strict=True):
        color = to_hex(layer.color)
        hills = _hills(x, y, _thinned(heights))
        surface = {**hills, "colorscale": [(0, ground), (0.45, color), (1, color)]}
        # States lie inside the surface of all cells, or just show through.
        if layer.name == ALL_CELLS and len(layers) > 1 and not scene.is_relative:
            surface |= {"z": hills["z"] - 3 * _LIFT, "opacity": 0.45}
        surfaces.append({**surface, "name": html.escape(caption(layer)), "hoverinfo": "name"})
    return surfaces


def _hills(x: np.ndarray, y: np.ndarray, heights: np.ndarray) -> dict[str, np.ndarray]:
    """Leave out the flat ground. The nodes just outside move in to the lowest contour, or the rim would be a stair."""
    level = LOWEST_DENSITY * heights.max()
    is_hill = heights > level
    is_rim = binary_dilation(is_hill, np.ones((3, 3))) & ~is_hill
    rows, columns = distance_transform_edt(~is_hill, return_distances=False, return_indices=True)[:, is_rim]
    logs = np.log(np.maximum(heights, 1e-3 * level))  # A kernel's tail is nearly straight on this scale.
    share = (np.log(level) - logs[is_rim]) / (logs[rows, columns] - logs[is_rim])
    nodes = np.array(np.meshgrid(x, y), dtype=np.float32)
    nodes[:, is_rim] += share * (nodes[:, rows, columns] - nodes[:, is_rim])
    # plotly shades the faces beside a gap dark, so the rim is repeated once, in faces that have no area.
    steps, (rows, columns) = distance_transform_edt(~(is_hill | is_rim), return_indices=True)
    x, y = nodes[:, rows, columns]
    return {"x": x, "y": y, "z": np.where(steps < 2, np.maximum(heights, level), np.nan)}


def _dots(scene: Scene, layers: list[Layer], *, in_legend: bool) -> list[dict[str, Any]]:
    """Return one trace of dots that numbers colour, or one for each group."""
    dots = scene.dots(layers)[0]
    heights = np.full(dots.shape[1], _FLOOR)
    if scene.terrain is not None:
        heights = scene.landscape.grid.heights_at(scene.terrain, dots[:2]) + _LIFT * np.ptp(scene.terrain)
    x, y, values, z = np.vstack([dots, heights]).astype(np.float32)
    if not scene.coloring.names:
        marker = {"size": 2.5, "color": values, "coloraxis": "coloraxis"}
        hover = "%{marker.color:.4g}<extra></extra>"
        return [{"x": x, "y": y, "z": z, "marker": marker, "showlegend": False, "hovertemplate": hover}]
    traces = []
    for code, name in enumerate(map(html.escape, scene.coloring.names)):
        own = values == code
        marker = {"size": 2.5, "color": to_hex(scene.coloring.scale.to_rgba(np.array([code]))[0])}
        legend = {"name": name, "legendgroup": name, "showlegend": in_legend, "hoverinfo": "name"}
        traces.append({"x": x[own], "y": y[own], "z": z[own], "marker": marker, **legend})
    return traces


def _thinned(surface: np.ndarray) -> np.ndarray:
    return surface[::2, ::2].T.astype(np.float32)
