"""Plots of potency states and their heterogeneity."""

from typing import Literal

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.stats import norm

from .._core.stats.transforms import apply_transform
from .._obs import read_fit, read_states
from .._results import Record, score_values, stored
from .._utils import check_choice
from ._common import COLORS, GREY, as_text, axes, finish, tidy
from ._labels import label_groups, score_name, width_for

_FORMULAS = {"logit": ", log₂(s / (1 − s))", "fisher": ", log₂((1 + s) / (1 − s))", "none": ""}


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
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.potency_states(adata)
    >>> mixture, bic = scp.pl.potency_states(adata, show=False)
    """
    result = stored(adata, key, "potency_states")
    check_choice("kind", kind, ("mixture", "bic", None))
    if kind is None and ax is None:
        _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.5), width_ratios=(5, 3), layout="constrained")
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
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.potency_states(adata)
    >>> scp.tl.potency_heterogeneity(adata, groupby="label")
    >>> index, shares = scp.pl.potency_heterogeneity(adata, show=False)
    """
    result = stored(adata, key, "potency_heterogeneity")
    check_choice("kind", kind, ("shares", "index", None))
    width = width_for(len(result["table"])) + 0.8
    if kind is None and ax is None:
        _, panels = plt.subplots(2, figsize=(width, 4.6), height_ratios=(2, 3), sharex=True, layout="constrained")
        for panel, draw in zip(panels, (_draw_index, _draw_shares), strict=True):
            tidy(panel)
            draw(panel, result)
            panel.label_outer()
        return finish(list(panels), show=show)
    drawn = axes(ax, figsize=(width, 3.5))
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
    ax.set(xlabel=as_text(score_name(score)) + _FORMULAS[transform], ylabel="Cells", ylim=(0, 1.12 * ax.get_ylim()[1]))
    outliers = min(int(result["n_outliers"]), n_cells - int(below.sum()))  # A subset may have lost some.
    ax.legend(frameon=False, fontsize="small", title=f"Outliers not drawn: {outliers}" if outliers else None)
    return ax


def _draw_bic(ax: Axes, models: pd.DataFrame) -> Axes:
    sound = models["bic"].where(~models["degenerate"] | models["chosen"])
    for variance, color, marker in (("common", COLORS[0], "o"), ("free", COLORS[1], "s")):
        own = (models["variance"] == variance) | (models["n_components"] == 1)
        label = "Common variance" if variance == "common" else "Free variances"
        ax.plot(models["n_components"][own], sound[own], color=color, marker=marker, ms=4.5, lw=1.2, label=label)
    if "distinct" in models and not models["distinct"].all():
        alike = ~models["distinct"].astype(bool)
        ax.plot(models["n_components"][alike], sound[alike], "x", ms=9, color="#555F6B", label="States too alike")
    chosen = models[models["chosen"]]
    ax.plot(chosen["n_components"], chosen["bic"], "o", ms=12, mfc="none", color="black", label="Chosen")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.margins(0.1)
    ax.set(xlabel="Components", ylabel="BIC (higher is better)")
    ax.legend(frameon=False, fontsize="small")
    return ax


def _draw_index(ax: Axes, result: Record) -> None:
    table = result["table"]
    ax.bar(range(len(table)), table["heterogeneity"], color="#555F6B")
    ax.set(ylabel="Heterogeneity", ylim=(0, 1), xlabel=as_text(result["params"].get("groupby", "")))
    label_groups(ax, table["group"])


def _draw_shares(ax: Axes, result: Record) -> None:
    shares = np.asarray(result["shares"])
    bottoms = 1 - shares.cumsum(axis=1)  # The most potent state is on top.
    bars = [
        ax.bar(range(len(shares)), share, bottom=bottom, color=color)
        for share, bottom, color in zip(shares.T, bottoms.T, result["colors"], strict=True)
    ]
    ax.set(ylabel="Share of cells", ylim=(0, 1), xlabel=as_text(result["params"].get("groupby", "")))
    label_groups(ax, result["table"]["group"])
    names = [as_text(name) for name in result["states"]]
    ax.legend(bars, names, frameon=False, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)
