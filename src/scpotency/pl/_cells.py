"""Scatter plots of cells, coloured by group or by a number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from scipy import sparse

from .._cells import PERIPHERAL, read_embedding
from .._obs import Groups, read_groups
from .._results import obs_column
from .._utils import loaded
from ._common import COLORS, FAINT, SCORE_COLORS, as_text, axes
from ._labels import score_name, shortened
from ._palette import group_colors

_MOST_POINTS = 100_000  # More would only hide each other.
_MOST_IN_LEGEND = 100


@dataclass(frozen=True)
class Coloring:
    """What gives each cell its colour: a number, or the position of its group in `names`. NaN is drawn faint."""

    values: np.ndarray
    scale: ScalarMappable
    label: str = ""
    names: Sequence[str] = ()

    @classmethod
    def of_groups(cls, codes: np.ndarray, names: Sequence[str], colors: Sequence[str], label: str = "") -> "Coloring":
        scale = ScalarMappable(Normalize(-0.5, len(colors) - 0.5), ListedColormap(colors).with_extremes(bad=FAINT))
        return cls(np.where(codes < 0, np.nan, codes), scale, label, names)

    @classmethod
    def of_column(cls, adata: AnnData, groups: Groups) -> "Coloring":
        colors = colors_of(adata, groups.column, groups.names)
        return cls.of_groups(groups.codes, groups.names, colors, score_name(groups.column or ""))

    @classmethod
    def of_numbers(cls, values: np.ndarray, label: str, cmap: str | Colormap | None) -> "Coloring":
        """Spread `cmap`, by default scanpy's, between quantiles that no outlier moves."""
        known = values[np.isfinite(values)]
        if not len(known):
            raise ValueError(f"No cell has a value of {label!r}. Colour by another column.")
        low, high = np.quantile(known, [0.005, 0.995])
        limits = Normalize(low, high) if low < high else Normalize(known.min(), known.max())  # A rarely seen gene.
        return cls(values, ScalarMappable(limits, plt.get_cmap(cmap).with_extremes(bad=FAINT)), label)

    @classmethod
    def read(cls, adata: AnnData, color: str, score: str, cmap: str | Colormap | None = None) -> "Coloring":
        """Read a column of `obs`, or a gene's values in `X`. The score has the same colours in every plot."""
        if not isinstance(color, str):
            raise TypeError(f"color is {color!r}, and takes the name of one column or gene. Draw a plot for each.")
        if color not in adata.obs.columns and color in adata.var_names and adata.X is not None:
            gene = loaded(adata.X[:, [np.argmax(adata.var_names == color)]])
            return cls.of_numbers(np.ravel(gene.toarray() if sparse.issparse(gene) else gene), color, cmap)
        column = obs_column(adata, color, argument="color")
        if pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column):
            return cls.of_column(adata, read_groups(adata, color, argument="color"))
        cmap = cmap or (SCORE_COLORS if color == score else None)
        return cls.of_numbers(column.to_numpy(float, na_value=np.nan), score_name(color), cmap)

    def style(self, values: np.ndarray) -> dict[str, Any]:
        """Return what `scatter` needs to draw dots of these values. As an image they keep vector files small."""
        colors = {"c": values, "cmap": self.scale.cmap, "norm": self.scale.norm, "plotnonfinite": True}
        return {**colors, "linewidths": 0, "rasterized": True}

    def add_key(self, panels: Sequence[Axes], **bar_style: Any) -> None:
        """Put a legend or a colour bar beside the last of the panels."""
        if self.names:
            colors = self.scale.to_rgba(np.arange(len(self.names)))
            handles = [Line2D([], [], marker="o", linestyle="", color=color) for color in colors]
            legend_beside(panels[-1], handles, self.names, self.label)
        else:
            style: dict[str, Any] = {"shrink": 0.6, "fraction": 0.05, "pad": 0.03, **bar_style}
            bar = panels[-1].figure.colorbar(self.scale, ax=panels, label=as_text(self.label), **style)
            bar.outline.set_visible(False)


def colors_of(adata: AnnData, column: str | None, names: Sequence[str]) -> list[str]:
    """Return the colours that scanpy gives these groups, or else ours. A category has the same one in every plot."""
    dtype = adata.obs[column].dtype if column in adata.obs.columns else None
    categories = [str(name) for name in getattr(dtype, "categories", [])]
    palette = loaded(adata.uns.get(f"{column}_colors", []))
    if not set(names) <= set(categories):
        categories, palette = list(names), []
    if len(palette) != len(categories):
        colors = iter(group_colors(len(categories)))
        palette = [FAINT if name == PERIPHERAL else next(colors) for name in categories]
    color_of = dict(zip(categories, palette, strict=True))
    return [color_of[name] for name in names]


def draw_cells(ax: Any, points: np.ndarray, coloring: Coloring | None) -> None:
    """Draw cells × axes, with a key to their colours. Without a `coloring` they are all alike."""
    # Shuffled, no group covers the others merely by coming last.
    cells = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
    size = np.clip(12_000 / len(cells), 0.7, 28)
    if coloring is None:
        ax.scatter(*points[cells].T, s=size, color=COLORS[0], linewidths=0, rasterized=True)
        return
    ax.scatter(*points[cells].T, s=size, **coloring.style(coloring.values[cells]))
    coloring.add_key([ax], pad=0.08 if ax.name == "3d" else 0.03)


def legend_beside(ax: Axes, handles: Sequence[mpl.artist.Artist], names: Sequence[str], title: str = "") -> Legend:
    """Put a legend to the right, in as many columns as the axes' height calls for."""
    if len(names) > _MOST_IN_LEGEND:
        title = f"{title} (first {_MOST_IN_LEGEND} of {len(names):,})".strip()
    labels = [as_text(shortened(name)) for name in names[:_MOST_IN_LEGEND]]
    lines = 72 * ax.bbox.height / ax.figure.dpi / (1.25 * mpl.rcParams["font.size"])
    return ax.legend(
        handles[:_MOST_IN_LEGEND],
        labels,
        title=as_text(title),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
        fontsize="small",
        alignment="left",
        handlelength=1.2,
        handletextpad=0.4,
        columnspacing=1,
        ncols=1 + int((len(labels) - 1) / max(lines, 8)),
    )


def embedding(adata: AnnData, basis: str | None, groups: Groups, ax: Axes | None) -> Axes:
    """Draw groups on an embedding."""
    points, names = read_embedding(adata, basis)
    drawn = axes(ax)
    draw_cells(drawn, points.T, Coloring.of_column(adata, groups))
    drawn.set(xlabel=as_text(names[0]), ylabel=as_text(names[1]), xticks=[], yticks=[])
    return drawn
