"""Colours that tell any number of groups apart."""

from itertools import product

import numpy as np
from matplotlib.colors import to_hex, to_rgba_array

from ._common import COLORS, FAINT, GREY

# Ottosson's matrices, from linear RGB to the cones' responses, and from their cube roots to Oklab.
_TO_CONES = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]])
_TO_OKLAB = np.array([[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])
_CANDIDATES = np.array(list(product(np.linspace(0.1, 0.9, 9), repeat=3)))
_LIGHTNESS = (0.38, 0.85)  # Darker dots look black, and paler ones are lost on paper.


def group_colors(count: int) -> list[str]:
    """Return eight colour-blind-safe colours, and then each time the one least like all before, as Glasbey does."""
    colors = list(COLORS[:count])
    candidates = _oklab(_CANDIDATES)
    taken = _oklab(to_rgba_array([*COLORS, GREY, FAINT])[:, :3])  # The greys stand for cells in no group.
    distances = np.linalg.norm(candidates[:, None] - taken, axis=2).min(axis=1)
    distances[(candidates[:, 0] < _LIGHTNESS[0]) | (candidates[:, 0] > _LIGHTNESS[1])] = 0
    while len(colors) < count and distances.any():
        farthest = distances.argmax()
        colors.append(to_hex(_CANDIDATES[farthest]))
        distances = np.minimum(distances, np.linalg.norm(candidates - candidates[farthest], axis=1))
    return [colors[number % len(colors)] for number in range(count)]


def _oklab(rgb: np.ndarray) -> np.ndarray:
    """Place colours so that their distances are those that the eye sees."""
    linear = rgb**2.2
    return np.cbrt(linear @ _TO_CONES.T) @ _TO_OKLAB.T
