"""Scores by group, for the terminal and the report."""

import re

import pandas as pd

from .lines import printable

NO_GROUP = "(none)"

_MOST_LINES = 40
_MOST_TYPES = 200
# Names that say the most come first.
_TYPE_COLUMNS = (
    "celltypes?",
    ".*celltypes?.*",
    "cellontologyclass",
    "labels?",
    "annotations?",
    "(seurat)?clusters?|leiden|louvain",
)


def evident_cell_types(obs: pd.DataFrame) -> str | None:
    """Find the first column that is named like one of cell types, and that has a few labels for many cells."""
    for pattern in _TYPE_COLUMNS:
        for name, column in obs.items():
            is_named_so = re.fullmatch(pattern, re.sub(r"[^a-z0-9]", "", str(name).lower()))
            is_labels = not pd.api.types.is_float_dtype(column)
            if is_named_so and is_labels and 1 < column.nunique() <= min(_MOST_TYPES, len(column) / 2):
                return str(name)
    return None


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
    table.insert(0, "group", [NO_GROUP if code < 0 else str(labels.categories[code]) for code in table.index])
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
    return _aligned(cells, len(table), "groups")


def condition_lines(tests: pd.DataFrame) -> str:
    """Lay out the comparisons of conditions for the terminal."""
    shown = tests.head(_MOST_LINES)
    names = shown["group"].astype(str) + " less " + shown["reference"].astype(str)
    if "within" in shown:
        names = shown["within"].astype(str) + ": " + names
    cells = [
        ["comparison", *map(printable, names)],
        ["difference", *map("{:.4f}".format, shown["difference"])],
        ["95% interval", *map("{:.4f} to {:.4f}".format, shown["ci_low"], shown["ci_high"])],
        ["adjusted p", *map("{:.2g}".format, shown["pvalue_adj"])],
    ]
    return _aligned(cells, len(tests), "comparisons")


def _aligned(columns: list[list[str]], n_rows: int, things: str) -> str:
    padded = [
        [(text.rjust if number else text.ljust)(max(map(len, column))) for text in column]
        for number, column in enumerate(columns)
    ]
    lines = ["  ".join(row) for row in zip(*padded, strict=True)]
    if n_rows > _MOST_LINES:
        lines.append(f"... and {n_rows - _MOST_LINES:,} more {things}")
    return "\n".join(lines)
