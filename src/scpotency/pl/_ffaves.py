"""Plots of what FFAVES found."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .. import get
from .._matrix import Mask
from .._results import stored
from .._sorting import read_imputed
from ._common import COLORS, GREY, axes, finish
from ._labels import count_ticks, legend_below

_CORRECTION_COLORS = {"turned on": COLORS[0], "turned off": COLORS[1]}


def ffaves(adata: AnnData, *, key: str = "ffaves", ax: Axes | None = None, show: bool | None = None) -> Axes:
    """Plot the convergence of :func:`~scpotency.pp.ffaves`: the corrected entries in each cycle.

    {parameters_holder_and_key}
    {ax_show_and_returns}

    {examples_on_synthetic}
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> ax = scp.pl.ffaves(adata)
    """
    table = get.ffaves(adata, key=key)
    record = stored(adata, key, "ffaves")
    drawn = axes(ax)
    for name, color in _CORRECTION_COLORS.items():
        drawn.plot(table["cycle"], table[name.replace(" ", "_")], "o-", color=color, ms=4, label=name.capitalize())
    drawn.axvline(record["cycle"], color=GREY, ls=":", zorder=0, label="Cycle returned")
    outcome = "Converged" if record["converged"] else "Not converged"
    drawn.set(xlabel="Cycle", ylabel="Corrected entries", title=f"{outcome} after {len(table)} cycles")
    drawn.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    count_ticks(drawn.yaxis)
    legend_below(drawn, ncols=2)
    return finish(drawn, show=show, ax=ax)


def ffaves_accuracy(
    adata: AnnData,
    *,
    truth: str = "truth",
    mask_obs: Mask = None,
    mask_var: Mask = None,
    key: str = "ffaves",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Plot the precision and recall of :func:`~scpotency.pp.ffaves` against a known truth, in each cycle kept.

    Parameters
    ----------
    {holder}
    truth
        The layer that is above 0 where a gene is truly on.
    mask_obs, mask_var
        Score only these cells and genes: boolean arrays, or columns of `obs` and `var`.
    {key}
    {ax_show_and_returns}

    {examples_on_synthetic}
    >>> scp.pp.ffaves(adata, threshold="threshold", keep_cycles=True)
    >>> ax = scp.pl.ffaves_accuracy(adata, mask_obs="single", mask_var="structured")
    """
    table = get.ffaves_accuracy(adata, truth=truth, mask_obs=mask_obs, mask_var=mask_var, key=key)
    drawn = axes(ax)
    for name, color in _CORRECTION_COLORS.items():
        part = table[table["correction"] == name]
        for measure, style, fill in (("precision", "o-", color), ("recall", "s--", "white")):
            label = f"{name.capitalize()}, {measure}"
            drawn.plot(part["cycle"], part[measure], style, color=color, mfc=fill, ms=4, label=label, clip_on=False)
    drawn.set(xlabel="Cycle", ylabel="Precision and recall", ylim=(0, 1))
    drawn.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    drawn.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(drawn, ncols=2, handlelength=2.2)
    return finish(drawn, show=show, ax=ax)


def ffaves_thresholds(
    adata: AnnData,
    *,
    key: str = "ffaves_threshold",
    ffaves_key: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Plot the thresholds from :func:`~scpotency.pp.ffaves_thresholds` beside those that FFAVES used.

    Parameters
    ----------
    {holder}
    key, ffaves_key
        The `key_added` of that call, and of FFAVES: by default the run that the call used.
    {ax_show_and_returns}

    {examples_on_synthetic}
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> scp.pp.ffaves_thresholds(adata)
    >>> ax = scp.pl.ffaves_thresholds(adata)
    """
    table = get.ffaves_thresholds(adata, key=key, ffaves_key=ffaves_key)
    drawn = axes(ax)
    _compare(drawn, {"Used": table["used"].to_numpy(), "Fitted": table["fitted"].to_numpy()})
    drawn.set(xlabel="Threshold", ylabel="Corrected genes")
    return finish(drawn, show=show, ax=ax)


def ffaves_impute(
    adata: AnnData, *, key: str = "ffaves_imputed", ax: Axes | None = None, show: bool | None = None
) -> Axes:
    """Plot the values that :func:`~scpotency.pp.ffaves_impute` filled in, beside the same genes' observed values.

    {parameters_holder_and_key}
    {ax_show_and_returns}

    {examples_on_synthetic}
    >>> scp.pp.ffaves(adata, threshold="threshold")
    >>> scp.pp.ffaves_impute(adata)
    >>> ax = scp.pl.ffaves_impute(adata)
    """
    values, observed, turned_on = read_imputed(adata, key)
    in_filled_genes = values.multiply(observed)[:, np.unique(turned_on.indices)]
    drawn = axes(ax)
    _compare(drawn, {"Observed": in_filled_genes.data, "Filled": values.multiply(turned_on).data})
    drawn.set(xlabel="Expression", ylabel="Entries")
    return finish(drawn, show=show, ax=ax)


def _compare(ax: Axes, samples: dict[str, np.ndarray]) -> None:
    """Draw two histograms. Counts have long tails, so the axis ends at the 99th percentile."""
    filled = [values for values in samples.values() if len(values)]
    low = min((values.min() for values in filled), default=0)
    high = max((np.percentile(values, 99) for values in filled), default=1)
    for (name, values), color in zip(samples.items(), (GREY, COLORS[0]), strict=True):
        counts, edges = np.histogram(values, 50, range=(float(low), float(high)))
        ax.stairs(counts, edges, fill=True, color=color, alpha=0.7, label=name)
    count_ticks(ax.yaxis)
    ax.legend(frameon=False)
