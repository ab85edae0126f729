"""Violins of compared groups, with brackets for their tests."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._core.stats.group_tests import kernel_density
from .._results import Record
from ._cells import legend_beside
from ._common import as_text, axes, figure_size
from ._forest import INK
from ._labels import label_groups, pvalue_text, score_in_text, score_name, width_for

_MOST_ANNOTATED = 12  # Groups in a level.
_LEVEL_WIDTH = 0.85


def draw_violins(
    ax: Axes | None, result: Record, groups: pd.DataFrame, tests: pd.DataFrame, colors: dict[str, str]
) -> Axes:
    """Draw the groups in their order, side by side within each level if there are levels."""
    params = result["params"]
    shown = tests.dropna(subset="pvalue_adj") if len(colors) <= _MOST_ANNOTATED else tests[:0]
    inches = width_for(len(groups) * (2.2 if len(shown) else 1))  # A p-value is wider than a violin.
    ax = axes(ax, figsize=figure_size(width=inches, extra_height=0.25 * _stack_height(shown)))
    if "within" in params:
        step = _LEVEL_WIDTH / len(colors)
        slots = np.array([list(colors).index(name) for name in groups["group"]])
        level_codes, labels = pd.factorize(groups["within"])
        positions = level_codes + step * (slots - (len(colors) - 1) / 2)
        legend_beside(
            ax,
            [Patch(color=color, alpha=0.65) for color in colors.values()],
            list(colors),
            score_name(params["groupby"]),
        )
    else:
        step, positions, labels = 1, np.arange(len(groups)), pd.Index(groups["group"])

    quantiles = np.asarray(result["quantiles"])[groups["stored_row"]]
    for x, own, size, name in zip(positions, quantiles, groups["n_cells"], groups["group"], strict=True):
        if np.ptp(own):
            y, width = kernel_density(own, size)
            width *= 0.42 * step / width.max()
            ax.fill_betweenx(y, x - width, x + width, color=colors[name], alpha=0.65, lw=0)
    ax.vlines(positions, groups["lower_quartile"], groups["upper_quartile"], color=INK, lw=3)
    ax.plot(positions, groups["median"], "o", ms=4.5, mfc="white", mec=INK, mew=0.8)
    if "samples" in result:
        _draw_sample_means(ax, result["samples"], groups.assign(x=positions), step)
    _annotate(ax, shown, positions, quantiles[:, -1], step)

    notes = [f"against {params['reference']}"] if "reference" in params else []
    notes += [f"by {score_in_text(params['sample_key'])}"] if "samples" in result else []
    lines = ["Tested " + ", ".join(notes)] if notes else []
    lines += ["Adjusted p-values"] if len(shown) > 1 else []
    ax.set_title(as_text("\n".join(lines)), fontsize="small", loc="right")
    adjusted = ", adjusted" if "covariates" in params else ""
    ax.set_xlabel(as_text(score_name(params.get("within", params["groupby"]))))
    ax.set_ylabel(as_text(score_name(params["score"])) + adjusted)
    label_groups(ax, labels)
    return ax


def _draw_sample_means(ax: Axes, samples: pd.DataFrame, groups: pd.DataFrame, step: float) -> None:
    names = [name for name in ("within", "group") if name in samples]
    for x, own in samples.merge(groups[[*names, "x"]], on=names).groupby("x"):
        offsets = step * np.linspace(0.1, 0.28, len(own))
        ax.scatter(offsets + np.array(x), own["mean"], s=11, color=INK, ec="white", lw=0.4)


def _annotate(ax: Axes, tests: pd.DataFrame, positions: np.ndarray, tops: np.ndarray, step: float) -> None:
    """Write each p-value on a bracket between its two groups, or above its group if that was set against the rest."""
    low, high = ax.get_ylim()
    spans = np.sort(tests[["first", "second"]].to_numpy(), axis=1)
    gap = (0.035 + 0.002 * _stack_height(tests)) * (high - low)  # A taller stack shrinks the scale.
    taken = np.full(len(tops), -np.inf)  # The height of the brackets between each group and the next.
    for row in np.argsort(np.ptp(spans, axis=1), kind="stable"):
        left, right = spans[row]
        if left < 0:
            x, y = positions[right], tops[right] + gap
        else:
            x = (positions[left] + positions[right]) / 2
            y = max(tops[left : right + 1].max(), taken[left:right].max()) + 1.2 * gap
            ends = np.repeat([positions[left] + 0.04 * step, positions[right] - 0.04 * step], 2)
            ax.plot(ends, [y - gap / 2, y, y, y - gap / 2], color=INK, lw=0.7)
            taken[left:right] = y + 0.6 * gap
        ax.text(x, y + gap / 10, pvalue_text(tests["pvalue_adj"].iloc[row]), ha="center", va="bottom", size="x-small")
    ax.set_ylim(low, max(high, taken.max()) + 1.5 * gap)


def _stack_height(tests: pd.DataFrame) -> int:
    """Count the most brackets that pass over one place."""
    spans = np.sort(tests.loc[tests["second"] >= 0, ["first", "second"]].to_numpy(), axis=1)
    return max((int(((spans[:, 0] <= left) & (left < spans[:, 1])).sum()) for left in spans[:, 0]), default=0)
