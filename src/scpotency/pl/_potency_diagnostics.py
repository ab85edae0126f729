"""The plot of a score's diagnostics."""

from typing import Any

import matplotlib as mpl
import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._results import stored
from ._common import COLORS, GREY, as_text, axes, figure_size, finish
from ._labels import score_in_text, score_name

_FLAGGED, _OTHER_SCORE = COLORS[1], COLORS[0]


def potency_diagnostics(
    adata: AnnData, *, key: str = "potency_diagnostics", ax: Axes | None = None, show: bool | None = None
) -> Axes:
    """Draw a score's correlation with each covariate and each other score, with the flagged ones in orange.

    Parameters
    ----------
    {after_tool}
    {key}
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_diagnostics(adata)
    >>> ax = scp.pl.potency_diagnostics(adata, show=False)
    """
    result = stored(adata, key, "potency_diagnostics")
    table = result["table"]
    is_score, flagged = (table["kind"] == "score").to_numpy(bool), table["flagged"].to_numpy(bool)
    values = table["correlation"].to_numpy(float)
    heights = np.arange(len(table)) + 0.6 * is_score

    drawn = axes(ax, figsize=figure_size(height=1.5 + 0.28 * len(table)))
    colors = np.where(flagged, _FLAGGED, np.where(is_score, _OTHER_SCORE, GREY))
    drawn.barh(heights, np.nan_to_num(values), height=0.7, color=colors)
    for height, value in zip(heights, values, strict=True):
        side = -1 if value > 0 else 1  # Across the axis from the bar, where there is always room.
        text = "not measured" if np.isnan(value) else f"{value:.2f}".replace("-", "−")
        drawn.text(0.03 * side, height, text, ha="left" if side > 0 else "right", va="center", fontsize="small")
    drawn.axvline(0, color="black", linewidth=0.8)
    names = [score_name(check) for check in table["check"]]
    drawn.set_yticks(heights, [name[0].upper() + name[1:] for name in names])
    drawn.set(xlim=(-1, 1), ylim=(heights[-1] + 0.7, -0.7), xticks=np.linspace(-1, 1, 5))
    drawn.set_xlabel(f"Rank correlation with {as_text(score_in_text(str(result['params']['score'])))}")
    kinds = {"Covariate": GREY, "Other score": _OTHER_SCORE, "Warning": _FLAGGED}
    handles = [Patch(color=color, label=label) for label, color in kinds.items()]
    above: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3}
    drawn.legend(handles=handles, frameon=False, fontsize="small", handlelength=1, **above)
    if verdict := result.get("verdict"):
        drawn.set_title(f"Verdict: {verdict}", pad=2.4 * mpl.rcParams["font.size"])
    if test := result.get("doublets"):
        what = "Doublets" if test["called"] else "High doublet scores"
        note = f"{what}: {test['share_in_top']:.0%} in {test['top']}, {test['share_in_rest']:.0%} elsewhere"
        color = _FLAGGED if test["enriched"] else "black"
        style: dict[str, Any] = {"ha": "center", "va": "top", "fontsize": "small", "color": color}
        drawn.annotate(as_text(note), (0.5, 0), (0, -6), drawn.xaxis.label, "offset points", **style)
    return finish(drawn, show=show, ax=ax)
