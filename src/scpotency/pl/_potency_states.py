"""Plots of potency states and their heterogeneity."""

from typing import Literal

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.stats import norm

from .._core.stats.transforms import apply_transform, undo_transform
from .._obs import read_fit, read_states
from .._results import Record, score_values, stored
from .._utils import check_choice
from ._cells import legend_beside
from ._common import COLORS, GREY, SLATE, as_text, axes, figure_size, finish, panel_figure, tidy
from ._labels import label_groups, score_name, width_for

_N_TICKS = 4
_SCALES = {"logit": " (logit scale)", "fisher": " (Fisher's scale)", "none": ""}


def potency_states(
    adata: AnnData,
    *,
    key: str = "potency_state",
    kind: Literal["mixture", "bic"] | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | list[Axes]:
    """Draw the scores' histogram with the fitted mixture, and the BIC of every model tried.

    Parameters
    ----------
    {after_tool}
    {key}
    kind
        Draw only this panel. By default both, or the mixture if `ax` is given.
    {ax}
    {show}

    Returns
    -------
    The axes; a list of two if both panels are drawn.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_states(adata)
    >>> mixture, bic = scp.pl.potency_states(adata, show=False)
    """
    result = stored(adata, key, "potency_states")
    check_choice("kind", kind, ("mixture", "bic", None))
    if kind is None and ax is None:
        left, right = panel_figure(1.4, 1, at_least=(6, 0)).subplots(1, 2, width_ratios=(5, 3))
        tidy(left)
        tidy(right)
        return finish([_draw_mixture(left, adata, key, result), _draw_bic(right, result["bic"])], show=show)
    drawn = _draw_bic(axes(ax), result["bic"]) if kind == "bic" else _draw_mixture(axes(ax), adata, key, result)
    return finish(drawn, show=show, ax=ax)


def potency_heterogeneity(
    adata: AnnData,
    *,
    key: str = "potency_heterogeneity",
    kind: Literal["shares", "index"] | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | list[Axes]:
    """Draw each group's heterogeneity above its shares of the potency states.

    Parameters
    ----------
    {after_tool}
    {key}
    kind
        Draw only this panel. By default both, or the index if `ax` is given.
    {ax}
    {show}

    Returns
    -------
    The axes; a list of two if both panels are drawn.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_states(adata)
    >>> scp.tl.potency_heterogeneity(adata, groupby="label")
    >>> index, shares = scp.pl.potency_heterogeneity(adata, show=False)
    """
    result = stored(adata, key, "potency_heterogeneity")
    check_choice("kind", kind, ("shares", "index", None))
    size = figure_size(width=width_for(len(result["table"])))
    if kind is None and ax is None:
        _, panels = plt.subplots(
            2, figsize=(size[0], 1.25 * size[1]), height_ratios=(2, 3), sharex=True, layout="constrained"
        )
        for panel, draw in zip(panels, (_draw_index, _draw_shares), strict=True):
            tidy(panel)
            draw(panel, result)
            panel.label_outer()
        return finish(list(panels), show=show)
    drawn = axes(ax, figsize=size)
    (_draw_shares if kind == "shares" else _draw_index)(drawn, result)
    return finish(drawn, show=show, ax=ax)


def _draw_mixture(ax: Axes, adata: AnnData, key: str, result: Record) -> Axes:
    score, transform = result["params"]["score"], result["params"]["transform"]
    states, colors = read_states(adata, key)
    values = apply_transform(score_values(adata, score), transform)
    n_cells = states.sizes.sum()
    n_bins = int(np.clip(2 * np.sqrt(n_cells), 10, 70))
    edges = np.histogram_bin_edges([], n_bins, range=tuple(result["fitted_range"]))
    below = np.zeros(n_bins)
    for code, (name, color, size) in enumerate(zip(states.names, colors, states.sizes, strict=True)):
        above = below + np.histogram(values[states.codes == code], n_bins, range=(edges[0], edges[-1]))[0]
        ax.stairs(above, edges, baseline=below, fill=True, color=color, alpha=0.55, lw=0, label=f"{name} ({size:,})")
        below = above

    components = read_fit(adata, key).query("sd > 0")
    x = np.linspace(edges[0], edges[-1], 400)
    weight, mean, sd = components[["weight", "mean", "sd"]].to_numpy().T[:, :, None]
    curves = n_cells * (edges[1] - edges[0]) * weight * norm.pdf(x, mean, sd)
    color_of = dict(zip(states.names, colors, strict=True))
    for name, curve in zip(components["state"], curves, strict=True):
        ax.plot(x, curve, color=color_of.get(name, GREY), lw=1.6)
    if len(curves):
        ax.plot(x, curves.sum(axis=0), color="black", lw=1.1, label="Mixture")
    ax.set(xlabel=as_text(score_name(score)) + _SCALES[transform], ylabel="Cells", ylim=(0, 1.12 * ax.get_ylim()[1]))
    if transform != "none":
        _tick_scores(ax, transform)
    outliers = min(int(result["n_outliers"]), n_cells - int(below.sum()))  # A subset may have lost some.
    ax.legend(frameon=False, fontsize="small", title=f"Outliers not drawn: {outliers}" if outliers else None)
    return ax


def _tick_scores(ax: Axes, transform: str) -> None:
    """Mark round scores, about evenly spaced, on an axis of transformed ones."""
    start, end = ax.get_xlim()
    spacing = (end - start) / _N_TICKS
    ticks = {}
    for place in start + spacing * (np.arange(_N_TICKS) + 0.5):
        roundings = np.array([undo_transform(place, transform).round(digits) for digits in range(1, 10)])
        places = apply_transform(roundings, transform)
        shortest = np.argmax(np.abs(places - place) < spacing / 5)
        ticks[places[shortest]] = np.format_float_positional(roundings[shortest] + 0.0, trim="-").replace("-", "−")
    ax.set_xticks(list(ticks), list(ticks.values()))
    ax.set_xlim(start, end)


def _draw_bic(ax: Axes, models: pd.DataFrame) -> Axes:
    sound = models["bic"].where(~models["degenerate"] | models["chosen"])
    for variance, color, marker in (("common", COLORS[0], "o"), ("free", COLORS[1], "s")):
        own = (models["variance"] == variance) | (models["n_components"] == 1)
        label = "Common variance" if variance == "common" else "Free variances"
        ax.plot(models["n_components"][own], sound[own], color=color, marker=marker, ms=4.5, lw=1.2, label=label)
    if "distinct" in models and not models["distinct"].all():
        alike = ~models["distinct"].astype(bool)
        ax.plot(models["n_components"][alike], sound[alike], "x", ms=9, color=SLATE, label="States too alike")
    chosen = models[models["chosen"]]
    ax.plot(chosen["n_components"], chosen["bic"], "o", ms=12, mfc="none", color="black", label="Chosen")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.margins(0.1)
    ax.set(xlabel="Components", ylabel="BIC (higher is better)")
    legend_beside(ax, *ax.get_legend_handles_labels())
    return ax


def _draw_index(ax: Axes, result: Record) -> None:
    table = result["table"]
    ax.bar(range(len(table)), table["heterogeneity"], color=SLATE)
    ax.set(ylabel="Heterogeneity", ylim=(0, 1), xlabel=as_text(score_name(result["params"].get("groupby", ""))))
    label_groups(ax, table["group"])


def _draw_shares(ax: Axes, result: Record) -> None:
    shares = np.asarray(result["shares"])
    bottoms = 1 - shares.cumsum(axis=1)  # The most potent state is on top.
    bars = [
        ax.bar(range(len(shares)), share, bottom=bottom, color=color)
        for share, bottom, color in zip(shares.T, bottoms.T, result["colors"], strict=True)
    ]
    ax.set(ylabel="Share of cells", ylim=(0, 1), xlabel=as_text(score_name(result["params"].get("groupby", ""))))
    label_groups(ax, result["table"]["group"])
    names = [as_text(name) for name in result["states"]]
    ax.legend(bars, names, frameon=False, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)
