"""Readable names for scores, and ticks for groups."""

from collections.abc import Iterable

from matplotlib.axes import Axes

from .._results import SCORES
from ._common import as_text


def score_name(score: str) -> str:
    """Spell out our own scores; any other column keeps its name."""
    if score not in SCORES:
        return score
    label = SCORES[score].label
    return label[0].upper() + label[1:]


def label_groups(ax: Axes, names: Iterable[str]) -> None:
    """Put the groups' names under positions 0, 1, ..., slanted if they would not fit side by side."""
    labels = [as_text(name) for name in names]
    ax.set_xticks(range(len(labels)), labels)
    inches_per_group = ax.bbox.width / ax.figure.dpi / len(labels)
    inches_per_letter = 0.6 * ax.xaxis.get_major_ticks()[0].label1.get_fontproperties().get_size_in_points() / 72
    if max(map(len, labels)) * inches_per_letter > inches_per_group:
        ax.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_xlim(-0.6, len(labels) - 0.4)


def width_for(n_groups: float) -> float:
    """Return a figure width in inches that leaves each group room."""
    return min(24, max(4.0, 1.6 + 0.45 * n_groups))
