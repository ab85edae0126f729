"""Cox's proportional hazards model, Kaplan–Meier curves and the log-rank test."""

import numpy as np
from scipy import optimize, stats

_RIDGE = 1e-12  # Turns a term that the events say nothing about into a huge error, not a singular matrix.
# Per standard deviation of a term: a remaining step, and a standard error, that no fit with a maximum has.
_STILL_MOVING = 1e-4
_HUGE_ERROR = 30


class _PartialLikelihood:
    """Cox's likelihood with Efron's ties, from running sums: statsmodels' loops over the distinct times in Python."""

    def __init__(self, times: np.ndarray, events: np.ndarray, terms: np.ndarray) -> None:
        latest_first = np.argsort(-times, kind="stable")
        self._terms, self._events = terms[latest_first], events[latest_first] > 0
        _, self._starts, self._step = np.unique(-times[latest_first], return_index=True, return_inverse=True)
        self._event_step = self._step[self._events]
        n_tied = np.bincount(self._event_step)[self._event_step]
        place_in_tie = np.arange(len(n_tied)) - np.searchsorted(self._event_step, self._event_step)
        self._share_gone = place_in_tie / n_tied

    def value_and_score(self, params: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the log likelihood and its gradient."""
        hazards, at_risk = self._hazards(params)
        value = np.log(hazards[self._events] / at_risk).sum()
        return value, (self._events - self._expected_events(hazards, at_risk)) @ self._terms

    def information(self, params: np.ndarray) -> np.ndarray:
        """Return minus the Hessian: the covariance of the terms among those at risk, summed over events."""
        hazards, at_risk = self._hazards(params)
        means = np.array([self._sum_at_risk(hazards * term) / at_risk for term in self._terms.T])
        squares = (self._terms.T * self._expected_events(hazards, at_risk)) @ self._terms
        return squares - means @ means.T

    def _hazards(self, params: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's relative hazard, and their sum at each event."""
        log_hazards = self._terms @ params
        hazards = np.exp(log_hazards - log_hazards.max())
        return hazards, self._sum_at_risk(hazards)

    def _sum_at_risk(self, values: np.ndarray) -> np.ndarray:
        """Sum over those at risk at each event. Of d tied events, each finds 1/d more of all of them gone."""
        at_risk = np.add.reduceat(values, self._starts).cumsum()
        tied = np.add.reduceat(values * self._events, self._starts)
        return at_risk[self._event_step] - self._share_gone * tied[self._event_step]

    def _expected_events(self, hazards: np.ndarray, at_risk: np.ndarray) -> np.ndarray:
        """Return each sample's shares of the events at which it was at risk."""
        baseline = np.bincount(self._event_step, 1 / at_risk, len(self._starts))
        cumulative = baseline[::-1].cumsum()[::-1]
        missed = np.bincount(self._event_step, self._share_gone / at_risk, len(self._starts))
        return hazards * (cumulative[self._step] - self._events * missed[self._step])


@np.errstate(all="ignore")
def fit_cox(times: np.ndarray, events: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the log hazard ratios, with Efron's ties, and their standard errors; NaN for a term that diverges."""
    sd = terms.std(axis=0)
    likelihood = _PartialLikelihood(times, events, (terms - terms.mean(axis=0)) / sd)

    def loss(params: np.ndarray) -> tuple[float, np.ndarray]:
        value, score = likelihood.value_and_score(params)
        if not np.isfinite(value + score.sum()):  # A whole risk set has underflowed.
            return np.inf, np.zeros(len(params))
        return -value / events.sum(), -score / events.sum()

    # Newton's method fails when one term diverges, although the others have estimates.
    options = {"gtol": 1e-9, "ftol": 1e-14, "maxls": 10}
    estimate = optimize.minimize(loss, np.zeros(len(sd)), jac=True, method="L-BFGS-B", options=options).x
    covariance = np.linalg.inv(_RIDGE * np.eye(len(sd)) + likelihood.information(estimate))
    remaining_step = covariance @ likelihood.value_and_score(estimate)[1]
    error = np.sqrt(np.abs(np.diag(covariance)))
    is_finite = (np.abs(remaining_step) < _STILL_MOVING) & (error > 0) & (error < _HUGE_ERROR)
    return np.where(is_finite, estimate / sd, np.nan), np.where(is_finite, error / sd, np.nan)


def hazard_ratios(estimate: np.ndarray, error: np.ndarray) -> dict[str, np.ndarray]:
    """Return the columns of a Cox table, with 95% intervals and Wald's p."""
    margin = stats.norm.ppf(0.975) * error
    return {
        "coefficient": estimate,
        "standard_error": error,
        "hazard_ratio": np.exp(estimate),
        "ci_low": np.exp(estimate - margin),
        "ci_high": np.exp(estimate + margin),
        "pvalue": 2 * stats.norm.sf(np.abs(estimate / error)),
    }


def quantile_groups(scores: np.ndarray, count: int) -> np.ndarray:
    """Return each sample's quantile, numbered from 1. Equal scores stay together."""
    cuts = np.quantile(scores, np.arange(1, count) / count)
    return np.searchsorted(cuts, scores) + 1


def kaplan_meier(times: np.ndarray, events: np.ndarray) -> dict[str, np.ndarray]:
    """Return the curve at every distinct time, also where samples were only censored."""
    distinct, step, n_ended = np.unique(times, return_inverse=True, return_counts=True)
    n_events = np.bincount(step[events > 0], minlength=len(distinct))
    n_at_risk = n_ended[::-1].cumsum()[::-1]
    return {
        "time": distinct,
        "n_at_risk": n_at_risk,
        "n_events": n_events,
        "n_censored": n_ended - n_events,
        "survival": np.cumprod(1 - n_events / n_at_risk),
    }


@np.errstate(divide="ignore", invalid="ignore")
def survival_band(n_at_risk: np.ndarray, n_events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a curve's pointwise 95% limits, by Greenwood's variance on the log(−log) scale; NaN where it is 0."""
    log_survival = np.cumsum(np.log1p(-n_events / n_at_risk))
    variance = np.cumsum(n_events / n_at_risk / (n_at_risk - n_events))
    margin = np.where(log_survival < 0, stats.norm.ppf(0.975) * np.sqrt(variance) / -log_survival, 0)
    return np.exp(log_survival * np.exp(margin)), np.exp(log_survival * np.exp(-margin))


def logrank_pvalue(times: np.ndarray, events: np.ndarray, groups: np.ndarray) -> float:
    """Test whether the groups' curves differ; NaN where that cannot be told."""
    from statsmodels.duration.survfunc import survdiff

    try:
        return float(survdiff(times, events, groups)[1]) if np.ptp(groups) else np.nan
    except np.linalg.LinAlgError:  # A group was censored whole before the first event.
        return np.nan
