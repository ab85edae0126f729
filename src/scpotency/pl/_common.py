"""What all plots share: axes, colours, text and showing."""

from typing import Any, TypeVar

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import scanpy as sc
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox, ScaledTranslation, Transform

T = TypeVar("T")

# Okabe and Ito's colour-blind-safe palette.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#F0E442")
GREY = "#999999"
FAINT = "#D5D8DC"
SLATE = "#555F6B"
SCORE_COLORS = LinearSegmentedColormap.from_list("potency", ["#1F4B8C", "#5590C4", "#B0C7DC", "#F2A56B", "#BD1B12"])

_USUAL_FONT = 10  # Points; room for text is reckoned in inches at this size.
_EDGE = 0.15  # Inches that the layout keeps free.


def figure_size(
    *, width: float | None = None, height: float | None = None, extra_height: float = 0
) -> tuple[float, float]:
    """Return scanpy's figure size. A side that rows or columns of text dictate is given, and grows with the font.

    No plot is narrower than scanpy's, but a few rows need no more than their `height`.
    """
    usual_width, usual_height = mpl.rcParams["figure.figsize"]
    font = _font_scale()
    return max(usual_width, font * (width or 0)), font * height if height else usual_height + font * extra_height


def axes(ax: Axes | None, *, figsize: tuple[float, float] | None = None, **subplot_kw: Any) -> Axes:
    """Return the user's axes, or new ones."""
    if ax is None:
        layout = "compressed" if subplot_kw.get("projection") == "3d" else "constrained"  # 3-D axes stay square.
        _, ax = plt.subplots(figsize=figsize, layout=layout, subplot_kw=subplot_kw)
        if ax.name == "rectilinear":
            tidy(ax)
    return ax


def panel_figure(columns: float, rows: float, *, at_least: tuple[float, float] = (0, 0)) -> Figure:
    """Return an empty figure as large as so many of scanpy's, and as the inches that its text needs."""
    size = np.maximum(np.multiply(figure_size(), (columns, rows)), _font_scale() * np.array(at_least))
    return plt.figure(figsize=tuple(size), layout="constrained")


def _font_scale() -> float:
    return float(mpl.rcParams["font.size"]) / _USUAL_FONT


def tidy(ax: Axes) -> None:
    """Drop the frame's top and right, and scanpy's grid."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(False)


def shifted(ax: Axes, right: float, up: float) -> Transform:
    """Return the transform that places text so many points away from its data coordinates."""
    return ax.transData + ScaledTranslation(right / 72, up / 72, ax.figure.dpi_scale_trans)


def as_text(label: object) -> str:
    """Keep matplotlib from reading a user's label as mathematics."""
    return str(label).replace("$", r"\$")


def finish(drawn: T, *, show: bool | None, ax: object = None) -> T:
    """Show the figure and return `drawn`. By default a plot on the user's own `ax` waits for the user."""
    if ax is None:
        _make_room_for_text(np.ravel(np.array(drawn, dtype=object))[0].figure)
    if show is None:
        show = sc.settings.autoshow and ax is None and mpl.get_backend().lower() != "agg"
    if show:
        plt.show()
    return drawn


def _make_room_for_text(figure: Figure) -> None:
    """Enlarge our figure by what its legends and labels overhang, which would else be taken from the data's room."""
    boxes, shortfall = [], np.zeros(2)
    for ax in figure.axes:
        if ax.name == "3d":  # Most of what these hold has no place on the page until it is drawn.
            flat = [child for child in ax.get_children() if isinstance(child, Legend | Annotation)]
            boxes += [ax.bbox, *(child.get_window_extent() for child in flat)]
            continue
        boxes.append(ax.get_tightbbox(for_layout_only=True) or ax.bbox)
        # The layout would let a title or an axis's name that is longer than its axes run off the page.
        titles = [child for child in ax.get_children() if isinstance(child, Text) and child not in ax.texts]
        width = max(text.get_window_extent().width for text in (*titles, ax.xaxis.label))
        height = ax.yaxis.label.get_window_extent().height
        shortfall = np.maximum(shortfall, np.array([width, height]) - ax.bbox.size)
    needed = (Bbox.union(boxes).size + shortfall) / figure.dpi + _EDGE
    figure.set_size_inches(*np.maximum(figure.get_size_inches(), needed))


def say_nothing_found(ax: Axes, message: str) -> Axes:
    ax.text(0.5, 0.5, message, transform=ax.transAxes, ha="center", va="center")
    ax.set_axis_off()
    return ax
