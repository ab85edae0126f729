"""What all plots share: axes, colours, text and showing."""

from typing import Any, TypeVar

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import scanpy as sc
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

T = TypeVar("T")

# Okabe and Ito's colour-blind-safe palette.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#F0E442")
GREY = "#999999"
SCORE_COLORS = LinearSegmentedColormap.from_list("potency", ["#1F4B8C", "#5590C4", "#B0C7DC", "#F2A56B", "#BD1B12"])


def axes(ax: Axes | None, *, figsize: tuple[float, float] = (4.5, 3.5), **subplot_kw: Any) -> Axes:
    """Return the user's axes, or new ones."""
    if ax is None:
        _, ax = plt.subplots(figsize=figsize, layout="constrained", subplot_kw=subplot_kw)
        if ax.name == "rectilinear":
            tidy(ax)
    return ax


def tidy(ax: Axes) -> None:
    """Drop the frame's top and right, and scanpy's grid."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(False)


def group_colors(count: int) -> list[str]:
    """Return distinct colours, colour-blind-safe for any number of groups."""
    if count <= len(COLORS):
        return list(COLORS[:count])
    return [mpl.colors.to_hex(color) for color in mpl.colormaps["viridis"](np.linspace(0, 1, count))]


def as_text(label: object) -> str:
    """Keep matplotlib from reading a user's label as mathematics."""
    return str(label).replace("$", r"\$")


def finish(drawn: T, *, show: bool | None, ax: object = None) -> T:
    """Show the figure and return `drawn`. By default a plot on the user's own `ax` waits for the user."""
    if show is None:
        show = sc.settings.autoshow and ax is None and mpl.get_backend().lower() != "agg"
    if show:
        plt.show()
    return drawn


def say_nothing_found(ax: Axes, message: str) -> Axes:
    ax.text(0.5, 0.5, message, transform=ax.transAxes, ha="center", va="center")
    ax.set(xticks=[], yticks=[])
    return ax
