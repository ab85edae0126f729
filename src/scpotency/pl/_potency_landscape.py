"""The landscape: the density of cells, or their potency, above a map of them."""

from collections.abc import Sequence
from typing import Any, Literal

import matplotlib.pyplot as plt
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.patches import Patch

from .._cells import Layer, read_landscape
from .._results import resolve_state_score, score_values
from .._utils import check_choice
from ._cells import Coloring
from ._common import as_text, figure_size, finish
from ._labels import score_name
from ._landscape import Scene, caption, draw_contours, draw_densities, draw_terrain, panel_shape, plotly_figure


def potency_landscape(
    adata: AnnData,
    *,
    kind: Literal["surface", "contour", "interactive"] = "surface",
    color: str | None = None,
    states: str | Sequence[str] | None = None,
    overlay: bool = True,
    basis: str | None = None,
    dimensions: tuple[int, int] | None = None,
    score: str | None = None,
    state_key: str = "potency_state",
    height: Literal["absolute", "relative", "potency"] = "absolute",
    smoothing: float = 1,
    cmap: str | Colormap | None = None,
    elev: float = 33,
    azim: float | None = None,
    title: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Any:
    """Draw where the cells of each potency state lie, or with `height="potency"` a Waddington landscape.

    By default **height is cell density**, above a map coloured by the score, and the most potent state colours its
    part of the surface.

    Parameters
    ----------
    adata
        Cells with a score and an embedding. Without potency states, all cells are drawn as one surface.
    kind
        A surface in three dimensions, contours on the flat map, or a plotly figure that can be rotated.
    color
        Column of `adata.obs`, or a gene of `X`, to colour the cells by. By default the score.
    states
        States to draw; `"all"` stands for all cells. By default all cells and the top state, or with
        `overlay=False` all cells and each state.
    overlay
        Draw the states together. Otherwise each gets a panel.
    basis
        Embedding in `adata.obsm`, with or without `"X_"`. By default the first present among UMAP, t-SNE, a graph
        layout, diffusion map, PCA, spatial coordinates and any other `"X_..."`.
    dimensions
        The embedding's two columns, counted from 0. By default the first two that carry information.
    {score}
    state_key
        Column of `adata.obs` with the states.
    height
        `"absolute"` is the density of cells, on one scale for all states. `"relative"` scales each state's density to
        its own peak, as the 2019 paper does, so that a rare state stands out. `"potency"` is the local mean of the
        score, with the cells lying on it; `states` then picks the cells to colour.
    smoothing
        Above 1 makes the surface smoother, and below 1 more detailed.
    cmap
        Colour map for numeric values. By default from blue to red for the score, and otherwise scanpy's.
    elev, azim
        Viewing angles in degrees. By default a Waddington landscape is seen from its low side.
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
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_states(adata)
    >>> ax = scp.pl.potency_landscape(adata, show=False)
    >>> ax = scp.pl.potency_landscape(adata, height="potency", color="label", show=False)
    >>> panels = scp.pl.potency_landscape(adata, kind="contour", overlay=False, show=False)
    """
    check_choice("kind", kind, ("surface", "contour", "interactive"))
    check_choice("height", height, ("absolute", "relative", "potency"))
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
    scene = Scene(
        landscape,
        Coloring.read(adata, color or score, score, cmap),
        is_relative=height == "relative",
        terrain=landscape.terrain(scores) if height == "potency" else None,
        height_name={"absolute": "Cell density", "relative": "Relative density"}.get(height, score_name(score)),
    )
    azim = scene.azimuth if azim is None else azim

    if ax is not None and (kind == "interactive" or len(panels) > 1):
        raise ValueError("ax takes one matplotlib panel. Leave it out, or draw a single surface or contour plot.")
    if ax is not None and (ax.name == "3d") != (kind == "surface"):
        raise ValueError("kind='surface' needs axes made with projection='3d', and kind='contour' needs flat ones.")
    if kind == "interactive":
        figure = plotly_figure(scene, panels, elev, azim, title)
        if show:
            figure.show()
        return figure

    drawn = [ax] if ax is not None else _new_panels(len(panels), kind)
    stride = 1 if len(panels) == 1 else 2
    for panel, layers in zip(drawn, panels, strict=True):
        if kind == "contour":
            draw_contours(panel, scene, layers)
        elif scene.terrain is None:
            draw_densities(panel, scene, layers, elev, azim, stride)
        else:
            draw_terrain(panel, scene, scene.terrain, layers, elev, azim, stride)
        if not overlay:
            panel.set_title(as_text(caption(layers[0])), fontsize="medium")
    scene.coloring.add_key(drawn, shrink=0.35, aspect=16, anchor=(0, 0.2))
    if overlay and scene.terrain is None:
        _add_legend(drawn[0], landscape.layers)
    if title is not None:
        (drawn[0].set_title if overlay else drawn[0].figure.suptitle)(as_text(title))
    return finish(drawn[0] if overlay else drawn, show=show, ax=ax)


def _new_panels(count: int, kind: str) -> list[Any]:
    """Make square panels, as high as scanpy's figure or, for a lone surface, somewhat more."""
    rows, columns = panel_shape(count)
    side = figure_size()[1] * (1 if kind == "contour" else 1.3) * (1 if count == 1 else 0.75)
    figure = plt.figure(figsize=(side * (columns + 0.2), side * rows), layout="compressed")
    projection = "3d" if kind == "surface" else None
    return [figure.add_subplot(rows, columns, number + 1, projection=projection) for number in range(count)]


def _add_legend(ax: Axes, layers: list[Layer]) -> None:
    """Name the layers, and keep any legend of the cells' groups."""
    if groups := ax.get_legend():
        ax.add_artist(groups).set_clip_on(False)
    handles = [Patch(color=layer.color) for layer in layers]
    labels = [as_text(caption(layer)) for layer in layers]
    below = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 2.2, "ncols": 2}  # No corner is free.
    place: dict[str, Any] = {"loc": "upper left", "borderaxespad": 0} if ax.name == "3d" else below
    ax.legend(handles, labels, frameon=False, fontsize="small", handlelength=0.9, **place)
