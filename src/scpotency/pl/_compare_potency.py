"""Violins and ROC curves of compared groups."""

from math import ceil
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._core.stats.group_tests import kernel_density, roc_curve
from .._results import Record, stored
from .._utils import check_choice
from ._cells import colors_of
from ._common import GREY, as_text, axes, finish, group_colors
from ._labels import label_groups, pvalue_text, score_name, width_for

_MOST_ANNOTATED = 12


def compare_potency(
    adata: AnnData,
    *,
    key: str = "compare_potency",
    kind: Literal["violin", "roc"] = "violin",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the groups' scores as violins, or the comparisons as ROC curves.

    Violins show the median and quartiles, each sample's mean as a dot, and adjusted p-values. Where every pair of
    more than three groups was compared, both plots show the comparisons between neighbours.

    Parameters
    ----------
    {after_tool}
    {key}
    kind
        Which plot.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.compare_potency(adata, groupby="label")
    >>> violins = scp.pl.compare_potency(adata, show=False)
    >>> curves = scp.pl.compare_potency(adata, kind="roc", show=False)
    """
    result = stored(adata, key, "compare_potency")
    check_choice("kind", kind, ("violin", "roc"))
    names = list(result["groups"]["group"])
    position = {name: number for number, name in enumerate(names)}
    table = result["table"]
    tests = table.assign(
        first=[position[name] for name in table["group"]],
        second=[position.get(name, -1) for name in table["reference"]],
    )
    neighbours = tests if "reference" in result["params"] else tests.query("second == first + 1")
    colors = colors_of(adata, result["params"]["groupby"], names)
    if kind == "roc":
        drawn = axes(ax, figsize=(6.4, 3.8))
        _draw_roc(drawn, result, tests if len(names) == 3 else neighbours, colors)
    else:
        drawn = axes(ax, figsize=(width_for(1.5 * len(names)), 3.8))
        _draw_violins(drawn, result, colors)
        if len(names) <= _MOST_ANNOTATED:
            _annotate(drawn, result, neighbours)
    return finish(drawn, show=show, ax=ax)


def _draw_violins(ax: Axes, result: Record, colors: list[str]) -> None:
    groups, params = result["groups"], result["params"]
    for x, (quantiles, size, color) in enumerate(zip(result["quantiles"], groups["n_cells"], colors, strict=True)):
        if np.ptp(quantiles):
            y, width = kernel_density(quantiles, size)
            width *= 0.42 / width.max()
            ax.fill_betweenx(y, x - width, x + width, color=color, alpha=0.65, lw=0)
    positions = np.arange(len(groups))
    ax.vlines(positions, groups["lower_quartile"], groups["upper_quartile"], color="#222222", lw=3)
    ax.plot(positions, groups["median"], "o", ms=4.5, mfc="white", mec="#222222", mew=0.8)
    if "samples" in result:
        for x, name in enumerate(groups["group"]):
            means = result["samples"]["mean"][result["samples"]["group"] == name]
            ax.scatter(x + np.linspace(0.1, 0.28, len(means)), means, s=11, color="#222222", ec="white", lw=0.4)
    adjusted = ", adjusted" if "covariates" in params else ""
    ax.set(xlabel=as_text(params["groupby"]), ylabel=as_text(score_name(params["score"])) + adjusted)
    label_groups(ax, groups["group"])


def _annotate(ax: Axes, result: Record, tests: pd.DataFrame) -> None:
    """Write each p-value above its group, or on a bracket between the two neighbours that it compares."""
    tops, (low, high) = result["quantiles"][:, -1], ax.get_ylim()
    gap, reference = 0.035 * (high - low), result["params"].get("reference")
    for first, second, pvalue in zip(tests["first"], tests["second"], tests["pvalue_adj"], strict=True):
        x, y = first, tops[first] + gap
        if reference is None:
            x, y = first + 0.5, max(tops[first], tops[second]) + 1.5 * gap
            ends = np.repeat([first + 0.04, second - 0.04], 2)
            ax.plot(ends, [y - gap / 2, y, y, y - gap / 2], color="#222222", lw=0.7)
        ax.text(x, y + gap / 5, pvalue_text(pvalue), ha="center", va="bottom", fontsize="x-small")
    ax.set_ylim(low, high + 2 * gap)
    notes = [] if reference is None else [f"against {reference}"]
    notes += [f"by {result['params']['sample_key']}"] if "samples" in result else []
    if notes:
        ax.set_title(as_text("Tested " + ", ".join(notes)), fontsize="small", loc="right")


def _draw_roc(ax: Axes, result: Record, tests: pd.DataFrame, colors: list[str]) -> None:
    quantiles, sizes = np.asarray(result["quantiles"]), result["groups"]["n_cells"].to_numpy()
    if tests["first"].duplicated().any():
        colors = group_colors(len(tests))
    else:
        colors = [colors[first] for first in tests["first"]]
    curves, labels = [], []
    for test, color in zip(tests.itertuples(), colors, strict=True):
        others = np.flatnonzero(np.arange(len(sizes)) != test.first) if test.second < 0 else [test.second]
        false_rate, true_rate = roc_curve(quantiles[test.first], quantiles[others], sizes[others])
        curves += ax.plot(false_rate, true_rate, color=color, lw=1.6)
        labels.append(as_text(f"{test.group} against {test.reference}: {test.auc:.2f}"))
    ax.plot([0, 1], [0, 1], color=GREY, ls=":", lw=1)
    ax.set(xlabel="False positive rate", ylabel="True positive rate", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.set_box_aspect(1)
    place: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "ncols": ceil(len(labels) / 18)}
    ax.legend(curves, labels, title="AUC", frameon=False, fontsize="small", **place)
