"""How far counting noise moves the mean of potency, and the shares of its classes.

Stemness does not follow depth, but its noise does, and potency is a curved function of it. So noise raises low scores,
and lowers those near and above a half, where the curve bends towards its ceiling.
"""

from functools import cache

import numpy as np
from scipy import ndimage, special

from .potency import CLASSES, Scores

_STEP = 0.002  # Of potency and of its standard error, in the table.
_LARGEST_ERROR = 0.3
_TISSUE_CEILING = 2 / 3  # Only cells with the pluripotency programme score higher.
_STEMNESS = np.linspace(-12, 12, 2401)
_STEMNESS_ERRORS = np.linspace(0, 3, 61)


def noise_bias(potency: np.ndarray, standard_errors: np.ndarray) -> np.ndarray:
    """Estimate what noise adds to each cell's potency on average; 0 where the error is unknown."""
    positions = np.nan_to_num([potency, standard_errors]) / _STEP
    return ndimage.map_coordinates(_bias_table(), positions, order=1, mode="nearest")


def class_doubts(potency: np.ndarray, standard_errors: np.ndarray) -> np.ndarray:
    """Return cells × classes: the chance that noise takes the cell across one of that class's bounds."""
    doubts = np.zeros((len(CLASSES), len(potency)))
    for above in range(1, len(CLASSES)):
        with np.errstate(divide="ignore", invalid="ignore"):
            distances = np.abs(potency - above / len(CLASSES)) / standard_errors
        doubts[above - 1 : above + 1] += special.ndtr(-distances)
    return np.nan_to_num(doubts.T, copy=False)


@cache
def _bias_table() -> np.ndarray:
    """Return potency × standard error, in steps from 0."""
    potencies = np.arange(0, 1, _STEP)
    of_tissue = _biases(potencies[potencies < _TISSUE_CEILING], pluripotency=0)
    return np.vstack([of_tissue, _biases(potencies[potencies >= _TISSUE_CEILING], pluripotency=1)])


def _biases(potencies: np.ndarray, pluripotency: float) -> np.ndarray:
    zeros = np.zeros_like(_STEMNESS)
    curve = Scores(_STEMNESS, zeros + pluripotency, zeros, zeros, zeros, zeros).potency
    stemness = np.interp(potencies, curve, _STEMNESS)[:, None]

    def moved(n_errors: float) -> np.ndarray:
        return np.interp(stemness + n_errors * _STEMNESS_ERRORS, _STEMNESS, curve)

    # The score is noisy already. Add its noise once and twice more, and extrapolate back to none (SIMEX).
    nodes, weights = special.roots_hermitenorm(16)
    once, twice = (np.average([moved(node * np.sqrt(n)) for node in nodes], axis=0, weights=weights) for n in (1, 2))
    biases = 3 * once - twice - 2 * moved(0)
    errors = (moved(1) - moved(-1)) / 2
    wanted = np.arange(0, _LARGEST_ERROR, _STEP)
    return np.array([np.interp(wanted, own_errors, own) for own_errors, own in zip(errors, biases, strict=True)])
