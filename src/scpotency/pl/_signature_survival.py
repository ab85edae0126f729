"""The plot of a score's link with survival."""

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from .. import get
from .._obs import state_colors
from .._results import Record, stored
from ._cells import legend_beside
from ._common import as_text, axes, finish
from ._labels import pvalue_text, score_name


def signature_survival(
    adata: AnnData,
    *,
    key: str = "signature_survival",
    bands: bool = True,
    at_risk: bool = True,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw Kaplan–Meier curves for the score's quantiles, with Cox's hazard ratio. Ticks mark censored times.

    Parameters
    ----------
    {holder}
    {key}
    bands
        Shade each curve's pointwise 95% confidence interval.
    at_risk
        Write under each tick of the time axis how many samples were still followed.
    {ax_show_and_returns}

    {examples_on_cohort}
    >>> scp.tl.signature_survival(cohort)
    >>> ax = scp.pl.signature_survival(cohort, show=False)
    """
    result = stored(adata, key, "signature_survival")
    table = get.signature_survival(adata, key=key, table="curves")
    curves = {f"Q{number}": curve for number, curve in table.groupby("quantile")}
    colors = state_colors(len(curves))[::-1]
    drawn = axes(ax)
    lines = []
    for curve, color in zip(curves.values(), colors, strict=True):
        time, survival = np.append(0, curve["time"]), np.append(1, curve["survival"])
        lines += drawn.step(time, survival, where="post", color=color)
        censored = curve[curve["n_censored"] > 0]
        drawn.plot(censored["time"], censored["survival"], "|", color=color, markersize=6)
        if bands:
            low, high = np.append(1, curve["ci_low"]), np.append(1, curve["ci_high"])
            drawn.fill_between(time, low, high, step="post", color=color, alpha=0.15, linewidth=0)

    params = result["params"]
    drawn.set(xlabel=as_text(score_name(params["time"])), ylabel="Share without an event")
    drawn.set(xlim=(0, 1.02 * table["time"].max() or 1), ylim=(0, 1.03))
    drawn.set_title(_tests_text(result), fontsize="small", loc="left")
    ends = {0: ", lowest", len(curves) - 1: ", highest"} if len(curves) > 1 else {}
    names = [name + ends.get(place, "") for place, name in enumerate(curves)]
    sizes = [f"{name} (n = {curve['n_at_risk'].iloc[0]:,})" for name, curve in zip(names, curves.values(), strict=True)]
    legend_beside(drawn, lines, sizes, score_name(params["score"]))
    if at_risk:
        _write_at_risk(drawn, curves, colors)
    return finish(drawn, show=show, ax=ax)


def _tests_text(result: Record) -> str:
    cox = result["table"].iloc[0]
    ratio = "Adjusted HR" if "covariates" in result["params"] else "HR"
    estimate = "{hazard_ratio:.2f} (95% CI {ci_low:.2f}–{ci_high:.2f}), ".format_map(cox) + pvalue_text(cox["pvalue"])
    lines = [f"{ratio} per SD {'not estimable' if np.isnan(cox['pvalue']) else estimate}"]
    if not np.isnan(result["logrank_pvalue"]):
        lines.append(f"Log-rank {pvalue_text(result['logrank_pvalue'])}")
    return "\n".join(lines)


def _write_at_risk(ax: Axes, curves: dict[str, pd.DataFrame], colors: list[str]) -> None:
    """Hang a table from the axis's name, so that it needs no axes of its own."""
    ax.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    ticks = [tick for tick in ax.get_xticks() if 0 <= tick <= ax.get_xlim()[1]]
    ax.set_xticks(ticks)
    em = mpl.rcParams["font.size"]

    def write(text: str, time: float, row: int, shift: float = 0, **style: Any) -> None:
        offset = (shift * em, -(0.3 + 1.25 * row) * em)
        place: Any = ("data", ax.xaxis.label)
        ax.annotate(
            text, (time, 0), offset, place, "offset points", va="top", size="small", annotation_clip=False, **style
        )

    write("Number at risk", 0, 0, shift=-3.6, fontweight="bold")
    for row, ((name, curve), color) in enumerate(zip(curves.items(), colors, strict=True), start=1):
        write(name, 0, row, shift=-3.6, fontweight="bold", color=0.8 * np.array(to_rgb(color)))
        counts = np.append(curve["n_at_risk"], 0)[np.searchsorted(curve["time"], ticks)]
        for time, count in zip(ticks, counts, strict=True):
            write(f"{count:,}", time, row, ha="center")
