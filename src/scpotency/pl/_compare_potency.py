"""Violins, forest plots and ROC curves of compared groups."""

from math import ceil
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._core.stats.group_tests import roc_curve
from .._results import Record, stored
from .._utils import check_choice
from ._cells import colors_of
from ._common import GREY, as_text, axes, figure_size, finish
from ._forest import draw_intervals, draw_samples, forest_axes, name_rows
from ._labels import pvalue_text, score_in_text
from ._palette import group_colors
from ._violins import draw_violins

_MOST_PAIRS = 10  # All those of five groups.


def compare_potency(
    adata: AnnData,
    *,
    key: str = "compare_potency",
    kind: Literal["auto", "violin", "forest", "roc"] = "auto",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes:
    """Draw the groups' scores as violins, their differences as a forest plot, or the comparisons as ROC curves.

    Violins show the median and quartiles, and each sample's mean as a dot. They are sorted by their medians, unless
    the comparison was given an `order`. Where every pair of more than five groups was compared, brackets and curves
    are for neighbours alone. The forest plot shows each difference with its 95% interval, and each sample as a dot
    that grows with its cells. All p-values are the adjusted ones.

    Parameters
    ----------
    {after_tool}
    {key}
    kind
        Which plot. `"auto"` is the forest plot for a comparison within cell types, and violins otherwise.
    {ax_show_and_returns}

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.compare_potency(adata, groupby="label")
    >>> violins = scp.pl.compare_potency(adata, show=False)
    >>> curves = scp.pl.compare_potency(adata, kind="roc", show=False)
    """
    result = stored(adata, key, "compare_potency")
    check_choice("kind", kind, ("auto", "violin", "forest", "roc"))
    if kind == "forest" or (kind == "auto" and "within" in result["params"]):
        return finish(_draw_forest(ax, adata, result), show=show, ax=ax)
    groups = _in_drawn_order(result)
    names = list(dict.fromkeys(result["groups"]["group"]))
    colors = dict(zip(names, colors_of(adata, result["params"]["groupby"], names), strict=True))
    tests = _shown_tests(result, groups)
    draw = _draw_roc if kind == "roc" else draw_violins
    return finish(draw(ax, result, groups, tests, colors), show=show, ax=ax)


def _in_drawn_order(result: Record) -> pd.DataFrame:
    """Sort the groups, or the levels if there are any, from the most potent. `stored_row` leads back to the record."""
    groups = result["groups"].reset_index(drop=True).rename_axis("stored_row").reset_index()
    if "within" in groups:
        medians = groups.groupby("within", observed=True)["median"].transform("mean")
    else:
        medians = groups["median"] * ("order" not in result["params"])
        groups["within"] = ""
    return groups.iloc[np.argsort(-medians.to_numpy(), kind="stable")].reset_index(drop=True)


def _shown_tests(result: Record, groups: pd.DataFrame) -> pd.DataFrame:
    """Give each test the places of its groups, `first` and `second`, of which the rest has -1."""
    table = result["table"].dropna(subset="auc")
    levels = table["within"] if "within" in table else [""] * len(table)
    place = {names: number for number, names in enumerate(zip(groups["within"], groups["group"], strict=True))}
    tests = table.assign(
        first=[place[names] for names in zip(levels, table["group"], strict=True)],
        second=[place.get(names, -1) for names in zip(levels, table["reference"], strict=True)],
    )
    if "reference" in result["params"] or len(tests) <= _MOST_PAIRS * groups["within"].nunique():
        return tests
    return tests[(tests["first"] - tests["second"]).abs() == 1]


def _draw_forest(ax: Axes | None, adata: AnnData, result: Record) -> Axes:
    table, params = result["table"], result["params"]
    if "ci_low" not in table:
        raise ValueError("This comparison was stored without intervals. Run scp.tl.compare_potency again.")
    if "within" in table:
        rank = {name: number for number, name in enumerate(dict.fromkeys(_in_drawn_order(result)["within"]))}
        table = table.iloc[np.argsort([rank.get(name, len(rank)) for name in table["within"]], kind="stable")]
    drawn = forest_axes(ax, len(table))
    labels, pair = name_rows(table, "within")
    draw_intervals(drawn, table, labels, table["pvalue_adj"])
    if "samples" in result:
        is_paired = table["test"].str.startswith(("paired", "signed"))
        tests = table.assign(centre=table["mean_reference"], paired=is_paired)
        draw_samples(drawn, adata, params, tests, result["samples"].rename(columns={"mean": "value"}), by="within")
    adjusted = "adjusted " if "covariates" in params else ""
    drawn.set_xlabel(as_text(f"Difference in {adjusted}{score_in_text(params['score'])}{pair}"))
    notes = [f"Tested by {score_in_text(params.get('sample_key', 'cell'))}"]
    notes += ["adjusted p-values"] if len(table) > 1 else []
    question = ""
    interaction = result["interaction"]["pvalue"] if "interaction" in result else pd.Series()
    if len(interaction) == 1 and interaction.notna().all():
        question = (
            f"\nDoes the effect differ by {as_text(score_in_text(params['within']))}? {pvalue_text(interaction.item())}"
        )
    drawn.set_title(as_text("; ".join(notes)) + question, fontsize="small", loc="right")
    return drawn


def _draw_roc(
    ax: Axes | None, result: Record, groups: pd.DataFrame, tests: pd.DataFrame, colors: dict[str, str]
) -> Axes:
    n_columns = ceil(len(tests) / 18)
    if ax is None:
        side = min(figure_size())
        ax = axes(None, figsize=(side, side))
    quantiles, sizes = np.asarray(result["quantiles"])[groups["stored_row"]], groups["n_cells"].to_numpy()
    is_distinct = tests["group"].is_unique
    line_colors = [colors[name] for name in tests["group"]] if is_distinct else group_colors(len(tests))
    curves, labels = [], []
    for test, color in zip(tests.to_dict("records"), line_colors, strict=True):
        first, level = test["first"], test.get("within", "")
        is_rest = (groups["within"] == level) & (groups.index != first)
        others = np.flatnonzero(is_rest) if test["second"] < 0 else [test["second"]]
        false_rate, true_rate = roc_curve(quantiles[first], quantiles[others], sizes[others])
        curves += ax.plot(false_rate, true_rate, color=color, lw=1.6)
        label = f"{test['group']} against {test['reference']}: {test['auc']:.2f}"
        labels.append(as_text(f"{level}, {label}" if level else label))
    ax.plot([0, 1], [0, 1], color=GREY, ls=":", lw=1)
    ax.set(xlabel="False positive rate", ylabel="True positive rate", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    place: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "ncols": n_columns}
    ax.legend(curves, labels, title="AUC", alignment="left", handlelength=1.2, frameon=False, fontsize="small", **place)
    return ax
