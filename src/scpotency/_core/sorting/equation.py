"""The entropy sort equation for real masses and overlaps, and the scores that follow from it."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from ..jit import kernel

BINARY, CONTINUOUS, CESFW = range(3)
FLAVORS = {"binary": BINARY, "continuous": CONTINUOUS, "cesfw": CESFW}

_CURVE_POINTS = 201
_NEGLIGIBLE = 1e-9  # of the number of cells
_LN_2 = float(np.log(2))
_SQRT_HALF = int(np.float64(np.sqrt(0.5)).view(np.int64))
_TWO_TO_52 = int(np.float64(2**52).view(np.int64))


class Scores(NamedTuple):
    """What the equation says of pairs."""

    ess: np.ndarray
    ep: np.ndarray  # in nats for CONTINUOUS, otherwise in bits
    overlap: np.ndarray  # of the rarer states
    sort_weight: np.ndarray


def score_pairs(
    n_cells: int, mass_a: Any, mass_b: Any, most: Any, least: Any, *, flavor: int, by_expression: bool
) -> Scores:
    """Score pairs from their masses and the most and the least mass that can be on in both. Arguments broadcast.

    ESS relates the rarer states, or with `by_expression` the on states. A constant gene scores 0.
    """
    arrays = mass_a, mass_b, most, least
    shape = np.broadcast_shapes(*map(np.shape, arrays))
    whole = [array if np.shape(array) == shape else np.full(shape, array) for array in arrays]
    flat = [np.require(array, np.float64, ["C", "W"]).reshape(-1) for array in whole]
    scores = np.empty((4, len(flat[0])))
    _score(float(n_cells), *flat, flavor, by_expression, *scores)
    return Scores(*scores.reshape(4, *shape))


def entropy(n_cells: int, mass: Any) -> np.ndarray:
    """Return a gene's entropy in bits."""
    return conditional_entropy(n_cells, 0, mass, 0)


def conditional_entropy(n_cells: int, r: Any, q: Any, x: Any) -> np.ndarray:
    """Return C(x) in bits: the entropy of a query of mass `q`, given a reference of mass `r`."""
    table = (entr(np.maximum(cells, 0.0)) for cells in (x, r - x, q - x, n_cells - r - q + x))
    return (sum(table) - entr(r) - entr(n_cells - r)) / (n_cells * _LN_2)


def sort_factors(n_cells: int, r: Any, q: Any, x: np.ndarray, ess: np.ndarray) -> dict[str, np.ndarray]:
    """Return the three factors of ESS, from rarer masses r ≤ q and their overlap."""
    positive = x * np.float64(n_cells) >= r * q
    at_end = conditional_entropy(n_cells, r, q, r * positive)
    with np.errstate(invalid="ignore", divide="ignore"):  # A constant gene has neither weight nor gain.
        weight = 1 - at_end / entropy(n_cells, q)
        return {"sort_direction": 2 * positive - 1, "sort_weight": weight, "sort_gain": abs(ess) / weight}


def sort_curve(n_cells: int, r: float, q: float, x: float) -> dict[str, Any]:
    """Return C along all overlaps, and where the pair is observed, independent, and sorted in its direction."""
    independent = r * q / n_cells
    marks = {"observed": x, "independent": independent, "sorted": r if x >= independent else 0}
    overlaps = np.array([*np.linspace(0, r, _CURVE_POINTS), *marks.values()])
    points = ["curve"] * _CURVE_POINTS + list(marks)
    return {"point": points, "overlap": overlaps, "entropy": conditional_entropy(n_cells, r, q, overlaps)}


@kernel(forceinline=True, fastmath={"contract"})
def _log(x: float) -> float:
    """Return ln x to double precision. Unlike the C library's logarithm, this vectorises."""
    shifted = np.float64(x).view(np.int64) - _SQRT_HALF + (1023 << 52)
    exponent = np.int64(_TWO_TO_52 | (shifted >> 52 & 2047)).view(np.float64) - (2.0**52 + 1023)
    mantissa = np.int64((shifted & (2**52 - 1)) + _SQRT_HALF).view(np.float64)
    t = (mantissa - 1) / (mantissa + 1)  # ln(mantissa) = 2 artanh(t), and |t| < 0.172
    t2 = t * t
    t4 = t2 * t2
    even = 2 + t4 * (2 / 5 + t4 * (2 / 9 + t4 * (2 / 13 + t4 * (2 / 17))))
    odd = 2 / 3 + t4 * (2 / 7 + t4 * (2 / 11 + t4 * (2 / 15 + t4 * (2 / 19))))
    return exponent * _LN_2 + t * (even + t2 * odd)


@kernel(forceinline=True, fastmath={"contract"})
def _x_log_x(x: float) -> float:
    product = x * _log(x)
    return product if x > 0 else 0.0


@kernel(forceinline=True, fastmath={"contract"})
def x_log_ratio(x: float, y: float) -> float:
    """Return x ln(x/y), and 0 where either is not positive."""
    product = x * _log(x / y)
    return product if (x > 0) & (y > 0) else 0.0


@kernel(forceinline=True)
def _table_terms(n: float, r: float, q: float, x: float) -> float:
    return _x_log_x(x) + _x_log_x(r - x) + _x_log_x(q - x) + _x_log_x(n - r - q + x)


@kernel(forceinline=True)
def _rarer_overlap(n: float, a: float, b: float, both_on: float) -> float:
    with_rarer_b = a - both_on if 2 * b >= n else both_on
    overlap = min(b, n - b) - with_rarer_b if 2 * a >= n else with_rarer_b
    return min(max(overlap, 0.0), min(min(a, n - a), min(b, n - b)))


@kernel
def _score(
    n: float,
    mass_a: np.ndarray,
    mass_b: np.ndarray,
    most: np.ndarray,
    least: np.ndarray,
    flavor: int,
    by_expression: bool,
    ess: np.ndarray,
    ep: np.ndarray,
    overlap: np.ndarray,
    sort_weight: np.ndarray,
) -> None:
    negligible, whole = _NEGLIGIBLE * n, _x_log_x(n)
    unit = 1 / n if flavor == CONTINUOUS else 1 / (n * _LN_2)
    for pair in range(len(ess)):  # Free of real branches, so that it vectorises. Entropies are N times their value.
        a, b = mass_a[pair], mass_b[pair]
        r, q = min(min(a, n - a), min(b, n - b)), max(min(a, n - a), min(b, n - b))
        x, rival = _rarer_overlap(n, a, b, most[pair]), _rarer_overlap(n, a, b, least[pair])
        terms, rival_terms = _table_terms(n, r, q, x), _table_terms(n, r, q, rival)
        rival_wins = rival_terms > terms if flavor == CONTINUOUS else rival > x
        x, terms = (rival if rival_wins else x), (rival_terms if rival_wins else terms)

        positive = x * n >= r * q
        rare_q, common_q, common_r = _x_log_x(q), _x_log_x(n - q), _x_log_x(n - r)
        top = whole - rare_q - common_q
        observed = _x_log_x(r) + common_r - terms
        end = common_r - _x_log_x(q - r if positive else n - r - q) - (common_q if positive else rare_q)

        divergent, opposite = (r - x, q - x) if positive else (x, n - r - q + x)
        chance = top * n / (r * (n - q if positive else q))
        has_first, has_second = divergent > negligible, opposite > negligible
        first = (observed - end) / divergent - chance if has_first else 0.0
        second = observed / opposite - chance if has_second else 0.0
        larger = max(first, second) if has_first & has_second else first + second
        farther = max(abs(first), abs(second)) * (-1.0 if (first < 0) | (second < 0) else 1.0)
        potential = larger if flavor == CONTINUOUS else farther if (flavor == CESFW) & positive else first

        varies = r > negligible
        negated = positive == (by_expression & ((2 * a >= n) != (2 * b >= n)))
        share = min(max(1 - observed / top, 0.0), 1.0)
        ess[pair] = (-share if negated else share) if varies else 0.0
        ep[pair] = potential * unit if varies else 0.0
        overlap[pair] = x
        sort_weight[pair] = 1 - end / top if varies else 0.0
