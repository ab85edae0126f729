"""Scores by group, for the terminal and the report."""

import pandas as pd

from .messages import printable

_MOST_LINES = 40


def by_group(obs: pd.DataFrame, score: str, groups: pd.Series) -> pd.DataFrame:
    """Return each group's size, the quantiles of its scores, its share in each state, and its commonest class."""
    labels = pd.Categorical(groups).remove_unused_categories()
    grouped = pd.Series(obs[score].to_numpy()).groupby(labels.codes)
    table = grouped.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).unstack()  # type: ignore[arg-type]
    table = table.set_axis(["low", "lower", "median", "upper", "high"], axis=1).assign(cells=grouped.size())
    counts = pd.get_dummies(obs["potency_state"].array).groupby(labels.codes).sum()
    table = table.join(counts.div(counts.sum(axis=1), axis=0))
    if score == "potency" and "potency_class" in obs:
        classes = pd.get_dummies(obs["potency_class"].array).groupby(labels.codes).sum()
        table["commonest_class"] = classes.idxmax(axis=1).astype(str).where(classes.any(axis=1), "")
    table.insert(0, "group", ["(none)" if code < 0 else str(labels.categories[code]) for code in table.index])
    return table if labels.ordered else table.sort_values("median", ascending=False, kind="stable")


def as_lines(table: pd.DataFrame, *, groupby: str, score: str) -> str:
    """Lay out `by_group` for the terminal."""
    shown = table.head(_MOST_LINES)
    cells = [
        [printable(text) for text in (groupby, *shown["group"])],
        ["cells", *map("{:,}".format, shown["cells"])],
        [f"median {score}", *map("{:.4f}".format, shown["median"])],
        ["in PS1 (most potent)", *map("{:.0%}".format, shown["PS1"])],
    ]
    if "commonest_class" in shown:
        cells.append(["commonest class", *shown["commonest_class"]])
    padded = [
        [(text.rjust if number else text.ljust)(max(map(len, column))) for text in column]
        for number, column in enumerate(cells)
    ]
    lines = ["  ".join(row) for row in zip(*padded, strict=True)]
    if len(table) > len(shown):
        lines.append(f"... and {len(table) - len(shown):,} more groups")
    return "\n".join(lines)
