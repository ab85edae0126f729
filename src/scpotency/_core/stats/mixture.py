"""Gaussian mixtures in one dimension: deterministic, fitted to convergence, at a cost that ignores the sample size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import entr, expit

_EXACT_UP_TO = 1024  # Distinct values; more are summarised in bins.
_TOLERANCE = 1e-10  # Gain in the mean log-likelihood at which a fit has converged.
_MAX_CYCLES = 500
_SMALLEST_VARIANCE = 1e-12  # As a share of the sample's variance.


@dataclass(frozen=True)
class Mixture:
    """A fitted mixture, its components in order of rising mean."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    common_variance: bool
    log_likelihood: float
    n_values: int
    degenerate: bool  # A component has shrunk onto one value, or holds a mere handful.

    @property
    def size(self) -> int:
        return len(self.means)

    @property
    def bic(self) -> float:
        """BIC with mclust's sign: higher is better."""
        n_parameters = 2 * self.size if self.common_variance else 3 * self.size - 1
        return 2 * self.log_likelihood - n_parameters * np.log(self.n_values)


def smallest_component(n_values: int) -> int:
    """Return how many values a component needs, to be more than outliers or a chance clump."""
    return min(5, max(2, n_values // 4))


def without_outliers(ordered: np.ndarray) -> np.ndarray:
    """Drop end values that are too few for a component and further from the rest than the rest is wide."""
    few = min(smallest_component(len(ordered)) - 1, len(ordered) // 10)
    low, high = ordered[few], ordered[-1 - few]
    width = high - low
    return ordered[np.searchsorted(ordered, low - width) : np.searchsorted(ordered, high + width, side="right")]


def fit_mixtures(ordered: np.ndarray, sizes: Sequence[int]) -> list[Mixture]:
    """Fit sorted values with each number of components that they can support, with common and free variances."""
    n_values = len(ordered)
    gaps = np.diff(ordered)
    if not gaps.any():
        return [Mixture(np.ones(1), ordered[:1], np.zeros(1), True, np.nan, n_values, False)] if 1 in sizes else []
    centre, spread = ordered.mean(), ordered.std()
    points, shares = _summarise((ordered - centre) / spread, gaps)
    # At this variance no density exceeds one over the rounding step, so ties cannot buy likelihood.
    floor = max((gaps[gaps > 0].min() / spread) ** 2 / (2 * np.pi), _SMALLEST_VARIANCE)
    fits = []
    for size in sizes:
        if size > len(points):
            continue
        for common in (True, False) if size > 1 else (True,):
            parameters, mean_log_likelihood = _Em(points, shares, common, floor).run(size)
            weights, means, variances = parameters[:, np.argsort(parameters[1], kind="stable")]
            collapsed = not common and variances.min() <= floor
            scant = size > 1 and weights.min() * n_values < smallest_component(n_values) - 0.5
            log_likelihood = n_values * (mean_log_likelihood - np.log(spread))
            means, variances = centre + spread * means, spread**2 * variances
            fits.append(Mixture(weights, means, variances, common, log_likelihood, n_values, bool(collapsed or scant)))
    return fits


def classify(mixture: Mixture, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the components that win a value, each value's winner among them, and probabilities (values x winners)."""
    kept = np.arange(mixture.size)
    while True:
        part = replace(
            mixture, weights=mixture.weights[kept], means=mixture.means[kept], variances=mixture.variances[kept]
        )
        log_odds = _ordered_log_odds(part, values)
        winners = log_odds.argmax(axis=0)
        wins = np.bincount(winners, minlength=len(kept)) > 0
        if wins.all():
            break
        kept = kept[wins]
    log_odds -= log_odds.max(axis=0)
    probabilities = np.exp(log_odds, out=log_odds)
    probabilities /= probabilities.sum(axis=0)
    return kept, winners, probabilities.T


def evenness(shares: np.ndarray) -> np.ndarray:
    """Return each row's Shannon index as a share of the largest possible; 0 if there is one column."""
    if shares.shape[1] == 1:
        return np.zeros(len(shares))
    return np.clip(entr(shares).sum(axis=1) / np.log(shares.shape[1]), 0, 1)


def _ordered_log_odds(mixture: Mixture, values: np.ndarray) -> np.ndarray:
    """Return the log odds of each component against the lowest, never falling as the value rises.

    The log odds of two neighbours with unequal variances are a parabola, so the wider one would win both tails.
    Past the parabola's vertex they are held at their value there.
    """
    log_odds = np.zeros((mixture.size, len(values)))
    for upper in range(1, mixture.size):
        pair = slice(upper - 1, upper + 1)
        weights, means, precisions = mixture.weights[pair], mixture.means[pair], 1 / mixture.variances[pair]
        curvature = precisions[0] - precisions[1]
        slope = precisions[1] * (means[1] - means[0])
        offsets = values - means[0]
        if curvature:
            hold = np.maximum if curvature > 0 else np.minimum
            hold(offsets, -slope / curvature, out=offsets)
        heights = np.log(weights * np.sqrt(precisions))
        at_lower_mean = heights[1] - heights[0] - slope * (means[1] - means[0]) / 2
        log_odds[upper] = log_odds[upper - 1] + at_lower_mean + offsets * (slope + curvature / 2 * offsets)
    return log_odds


def _summarise(ordered: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return about a thousand points at most, and the share of the values that each stands for."""
    n_values = len(ordered)
    if np.count_nonzero(gaps) < _EXACT_UP_TO:
        points, counts = np.unique(ordered, return_counts=True)
        return points, counts / n_values
    # Bins that are narrow where values are dense, in the tails, and across gaps.
    levels = np.concatenate([np.linspace(0, 1, 128), expit(np.linspace(-1, 1, 96) * np.log(n_values))])
    edges = np.concatenate([ordered[(levels * (n_values - 1)).astype(int)], np.linspace(ordered[0], ordered[-1], 256)])
    starts = np.unique(np.searchsorted(ordered, edges))
    counts = np.diff(starts, append=n_values)
    means = np.add.reduceat(ordered, starts) / counts
    spreads = np.sqrt(np.add.reduceat((ordered - np.repeat(means, counts)) ** 2, starts) / counts)
    # Two points keep a bin's mean and variance, which makes the likelihood exact to second order.
    points = np.concatenate([means - spreads, means + spreads])
    order = np.argsort(points, kind="stable")
    return points[order], np.tile(counts / (2 * n_values), 2)[order]


@dataclass(frozen=True)
class _Em:
    """Expectation-maximisation on weighted points. Parameters are rows of weights, means and variances."""

    points: np.ndarray
    shares: np.ndarray
    common_variance: bool
    floor: float

    def run(self, size: int) -> tuple[np.ndarray, float]:
        """Converge from quantile groups, by squared extrapolation (Varadhan and Roland's SQUAREM)."""
        reached = np.cumsum(self.shares)
        bounds = np.linspace(0, 1, size + 1)[:, None]
        overlap = np.minimum(reached, bounds[1:]) - np.maximum(reached - self.shares, bounds[:-1])
        current = self._maximise(np.maximum(overlap, 0))
        previous, longest = -np.inf, 1.0
        for _ in range(_MAX_CYCLES):
            once, likelihood = self._step(current)
            if likelihood - previous < _TOLERANCE:
                return current, likelihood
            previous = likelihood
            twice, likelihood_once = self._step(once)
            move, bend = once - current, twice - 2 * once + current
            length = min(longest, max(1.0, float(np.linalg.norm(move) / (np.linalg.norm(bend) + 1e-300))))
            leap = current + 2 * length * move + length**2 * bend
            current = twice
            if leap[0].min() > 0 and leap[2].min() >= self.floor:
                leap[0] /= leap[0].sum()
                landed, likelihood_leap = self._step(leap)
                if likelihood_leap >= likelihood_once:
                    current = landed
                    longest *= 2 if length == longest else 1
                    continue
            longest = max(1.0, length / 2)
        return current, self._step(current)[1]

    def _step(self, parameters: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the next parameters, and the mean log-likelihood of the given ones."""
        weights, means, variances = parameters[:, :, None]
        densities = np.square(self.points - means)
        densities *= -0.5 / variances
        densities += np.log(weights / np.sqrt(2 * np.pi * variances))
        top = densities.max(axis=0)
        densities -= top
        np.exp(np.maximum(densities, -300, out=densities), out=densities)  # No component ever gets a weight of 0.
        totals = densities.sum(axis=0)
        densities *= self.shares / totals
        return self._maximise(densities), float(self.shares @ (np.log(totals) + top))

    def _maximise(self, memberships: np.ndarray) -> np.ndarray:
        weights = memberships.sum(axis=1)
        means = memberships @ self.points / weights
        squares = np.vecdot(memberships, np.square(self.points - means[:, None]))
        variances = np.full_like(weights, squares.sum()) if self.common_variance else squares / weights
        return np.array([weights, means, np.maximum(variances, self.floor)])
