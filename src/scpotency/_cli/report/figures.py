"""The report's figures, as SVG inside the page."""

import re
from base64 import b64encode
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...pl._common import as_text, axes, finish
from ...pl._labels import score_name
from ..figures import saved

_MOST_BOXES = 40
_LONGEST_NAME = 40
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # matplotlib repeats each label in a comment.


def svg_address(plot: Callable[..., Any], *arguments: Any, **options: Any) -> str:
    """Draw a plot, and return it as the address of an image."""
    svg = _NOT_IN_XML.sub(b"", saved(plot, *arguments, form="svg", dpi=300, **options))
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def draw_groups(summary: pd.DataFrame, score: str, classes: list[str], *, show: bool) -> Axes:
    """Draw a box for each row of `by_group`, over the bands of the potency classes if there are any."""
    groups = summary.dropna(subset="median").head(_MOST_BOXES)
    ax = axes(None, figsize=(6.5, 1.1 + 0.28 * len(groups)))
    heights = np.arange(len(groups))
    ax.hlines(heights, groups["low"], groups["high"], color="#555F6B", lw=1)
    ax.barh(heights, groups["upper"] - groups["lower"], 0.6, groups["lower"], color="#9BB2CB", zorder=2)
    ax.vlines(groups["median"], heights - 0.36, heights + 0.36, color="#1D2530", lw=2, zorder=3)
    ax.use_sticky_edges = False
    ax.set_yticks(heights, [as_text(name[:_LONGEST_NAME]) for name in groups["group"]])
    ax.set(xlabel=score_name(score), ylim=(len(groups) - 0.4, -0.6))
    if classes:
        width = 1 / len(classes)
        first, last = int(groups["low"].min() / width), min(int(groups["high"].max() / width), len(classes) - 1)
        shown = np.arange(first, last + 1)
        for band in shown[1::2]:
            ax.axvspan(band * width, (band + 1) * width, color="#F1F3F5", zorder=0)
        ax.set_xlim(first * width, (last + 1) * width)
        above = ax.secondary_xaxis("top")
        above.set_xticks((shown + 0.5) * width, np.take(classes, shown), fontsize="small" if len(shown) < 5 else 7)
        above.tick_params(length=0)
        above.spines["top"].set_visible(False)
    return finish(ax, show=show)
