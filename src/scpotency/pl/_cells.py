"""Scatter plots of cells, coloured by group or by a number."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.lines import Line2D

from .._cells import PERIPHERAL, read_embedding
from .._obs import Groups
from .._utils import loaded
from ._common import SCORE_COLORS, as_text, axes, group_colors

FAINT = "#D5D8DC"
_MOST_POINTS = 100_000  # More would only hide each other.


def colors_of(adata: AnnData, column: str | None, names: Sequence[str]) -> list[str]:
    """Return the colours that scanpy gives these groups, or else ours."""
    dtype = adata.obs[column].dtype if column in adata.obs.columns else None
    categories = [str(name) for name in getattr(dtype, "categories", [])]
    palette = loaded(adata.uns.get(f"{column}_colors", []))
    if len(palette) == len(categories) and set(names) <= set(categories):
        return [palette[categories.index(name)] for name in names]
    colors = iter(group_colors(sum(name != PERIPHERAL for name in names)))
    return [FAINT if name == PERIPHERAL else next(colors) for name in names]


def color_by_group(
    ax: Axes, points: np.ndarray, codes: np.ndarray, names: Sequence[str], colors: Sequence[str]
) -> None:
    """Draw cells in their group's colour, with a legend beside the axes."""
    cells, size = _drawn_cells(len(points))
    rgba = mpl.colors.to_rgba_array([FAINT, *colors])  # Cells in no group have the code -1.
    _dots(ax, points[cells], c=rgba[codes[cells] + 1], s=size)
    handles = [Line2D([], [], marker="o", linestyle="", color=color) for color in colors]
    legend_beside(ax, handles, names)


def color_by_column(ax: Axes, adata: AnnData, points: np.ndarray, groups: Groups) -> None:
    """Draw cells in the colours of their column of `obs`. Without a column there is nothing for a legend to name."""
    color_by_group(ax, points, groups.codes, groups.names, colors_of(adata, groups.column, groups.names))
    legend = ax.get_legend()
    if groups.column is None and legend:
        legend.remove()


def color_by_value(ax: Axes, points: np.ndarray, values: np.ndarray, label: str, *, is_score: bool) -> None:
    """Draw cells in the colour of a number, with a colour bar. A potency score has the landscape's colours."""
    cells, size = _drawn_cells(len(points))
    low, high = np.nanquantile(values, [0.005, 0.995])
    cmap = (SCORE_COLORS if is_score else mpl.colormaps["viridis"]).with_extremes(bad=FAINT)
    dots = _dots(ax, points[cells], c=values[cells], s=size, cmap=cmap, vmin=low, vmax=high, plotnonfinite=True)
    ax.figure.colorbar(dots, ax=ax, label=as_text(label), shrink=0.7, pad=0.1 if ax.name == "3d" else 0.03)


def legend_beside(ax: Axes, handles: Sequence[mpl.artist.Artist], names: Sequence[str], title: str = "") -> None:
    ax.legend(
        handles,
        [as_text(name) for name in names],
        title=as_text(title),
        loc="center left",
        bbox_to_anchor=(1.1 if ax.name == "3d" else 1, 0.5),
        frameon=False,
        handletextpad=0.3,
        ncols=1 + len(names) // 15,
    )


def embedding(adata: AnnData, basis: str | None, groups: Groups, ax: Axes | None) -> Axes:
    """Draw groups on an embedding."""
    points, names = read_embedding(adata, basis)
    drawn = axes(ax, figsize=(5.2, 3.8))
    color_by_column(drawn, adata, points.T, groups)
    drawn.set(xlabel=as_text(names[0]), ylabel=as_text(names[1]), xticks=[], yticks=[])
    return drawn


def _dots(ax: Axes, points: np.ndarray, **style: Any) -> PathCollection:
    """Keep vector files small by drawing the dots as an image, which only flat axes can."""
    style |= {"linewidths": 0, "rasterized": ax.name != "3d"}
    return ax.scatter(*points.T, **style)


def _drawn_cells(count: int) -> tuple[np.ndarray, float]:
    """Shuffle, so that no group covers the others merely by coming last."""
    cells = np.random.default_rng(0).permutation(count)[:_MOST_POINTS]
    return cells, float(np.clip(12_000 / len(cells), 0.7, 28))
