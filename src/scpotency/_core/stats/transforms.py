"""Map bounded scores onto the whole line, where Gaussians can describe them."""

import numpy as np

BOUNDS = {"logit": (0.0, 1.0), "fisher": (-1.0, 1.0), "none": (-np.inf, np.inf)}
ROUNDING = 1e-6  # Scores are this close to exact, so nothing nearer to a bound can be told from it.


def apply_transform(values: np.ndarray, transform: str) -> np.ndarray:
    """Return log2((value - lower bound) / (upper bound - value)) for the transform's range, finite at its ends too."""
    if transform == "none":
        return values
    low, high = BOUNDS[transform]
    inside = np.clip(values, low + ROUNDING, high - ROUNDING)
    return np.log2((inside - low) / (high - inside))


def undo_transform(values: np.ndarray, transform: str) -> np.ndarray:
    """Return the scores that `apply_transform` maps to these values."""
    if transform == "none":
        return values
    low, high = BOUNDS[transform]
    return high - (high - low) / (1 + 2.0**values)
