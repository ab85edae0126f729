"""Words on plots that have nothing to draw."""

from matplotlib.axes import Axes


def say_nothing_found(ax: Axes, message: str) -> Axes:
    """Say why the axes are empty."""
    ax.text(0.5, 0.5, message, transform=ax.transAxes, ha="center", va="center")
    ax.set(xticks=[], yticks=[])
    return ax
