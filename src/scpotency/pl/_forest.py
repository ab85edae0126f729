"""Forest plots: differences with their intervals, a row each, and samples as points."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._results import Record
from ._cells import colors_of
from ._common import COLORS, GREY, as_text, axes, figure_size
from ._labels import legend_below, pvalue_text, score_in_text

INK = "#222222"
_ALPHA = 0.05
_MOST_INCHES = 60


def forest_axes(ax: Axes | None, n_rows: int) -> Axes:
    return axes(ax, figsize=figure_size(width=4.5, height=min(1.5 + 0.3 * n_rows, _MOST_INCHES)))


def draw_intervals(ax: Axes, table: pd.DataFrame, labels: Iterable[str], pvalues: pd.Series) -> None:
    """Draw the table's rows from the top, filled where they are significant, with their p-values at the right."""
    rows = np.arange(len(table))
    ax.axvline(0, color=GREY, lw=0.8, zorder=0)
    ax.hlines(rows, table["ci_low"], table["ci_high"], color=INK, lw=1.4, zorder=3)
    faces = np.where(pvalues < _ALPHA, INK, "white")
    ax.scatter(table["difference"], rows, marker="s", s=26, c=faces, edgecolors=INK, zorder=4)
    for row, pvalue in enumerate(pvalues):
        text = "not tested" if np.isnan(pvalue) else pvalue_text(pvalue)
        ax.text(1.02, row, text, transform=ax.get_yaxis_transform(), va="center", fontsize="small")
    ax.set_yticks(rows, map(as_text, labels))
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=6)


def name_rows(table: pd.DataFrame, column: str) -> tuple[list[str], str]:
    """Label rows by a column, and by their groups where those vary. Where they do not, return them for the axis."""
    pairs = [f"{group} − {reference}" for group, reference in zip(table["group"], table["reference"], strict=True)]
    if column not in table:
        return pairs, ""
    if len(set(pairs)) == 1:
        return list(table[column]), f", {pairs[0]}"
    return [f"{name}: {pair}" for name, pair in zip(table[column], pairs, strict=True)], ""


def draw_samples(ax: Axes, adata: AnnData, params: Record, tests: pd.DataFrame, samples: pd.DataFrame, by: str) -> None:
    """Draw each sample at its distance from the reference's mean, and each pair at its difference.

    `tests` has a `centre` and `paired` for each row, and `samples` a `value`. The column `by`, if any, matches them.
    """
    names = list(dict.fromkeys(samples["group"]))
    of_rows = dict(list(samples.groupby(by, observed=True))) if by in samples else {}
    parts = []
    for row, test in enumerate(tests.to_dict("records")):
        if not np.isnan(test["centre"]):
            parts.append(_points(test, of_rows[test[by]] if of_rows else samples, names, params).assign(row=row))
    if not parts:
        return
    points = pd.concat(parts, ignore_index=True)
    areas = 8 + 30 * np.sqrt(points["n_cells"] / points["n_cells"].max())
    colors = dict(zip(names, colors_of(adata, params["groupby"], names), strict=True))
    handles = {}
    for label, own in points.groupby("label", sort=False):
        color = COLORS[2] if own["is_pair"].any() else colors.get(str(label), GREY)
        heights = own["row"] - 0.24 * own["side"]
        handles[as_text(label)] = ax.scatter(own["value"], heights, s=areas[own.index], color=color, alpha=0.75, lw=0)
    legend_below(ax, handles.values(), handles, handletextpad=0.1, ncols=4)


def _points(test: dict[Any, Any], samples: pd.DataFrame, names: list[str], params: Record) -> pd.DataFrame:
    in_group = samples["group"] == test["group"]
    in_reference = samples["group"] == test["reference"] if test["reference"] in names else ~in_group
    own, other = _pooled(samples[in_group]), _pooled(samples[in_reference])
    if test["paired"]:
        both = own.index.intersection(other.index)
        own, other = own.loc[both], other.loc[both]
        pairs = pd.DataFrame({"value": own["value"] - other["value"], "n_cells": own["n_cells"] + other["n_cells"]})
        return pairs.assign(side=1, label=f"Each {score_in_text(params['sample_key'])}", is_pair=True)
    points = pd.concat([own.assign(side=1, label=test["group"]), other.assign(side=-1, label=test["reference"])])
    return points.assign(value=points["value"] - test["centre"], is_pair=False)


def _pooled(units: pd.DataFrame) -> pd.DataFrame:
    """Merge each sample's groups, as the rest has several."""
    totals = units[["n_cells"]].assign(value=units["value"] * units["n_cells"])
    sums = totals.groupby(units["sample"], observed=True).sum()
    return sums.assign(value=sums["value"] / sums["n_cells"])
