"""Cox's proportional hazards model, Kaplan–Meier curves and the log-rank test."""

import numpy as np
from scipy import optimize, stats

_RIDGE = 1e-12  # Turns a term that the events say nothing about into a huge error, not a singular matrix.
# Per standard deviation of a term: a remaining step, and a standard error, that no fit with a maximum has.
_STILL_MOVING = 1e-4
_HUGE_ERROR = 30


@np.errstate(all="ignore")
def fit_cox(times: np.ndarray, events: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the log hazard ratios, with Efron's ties, and their standard errors; NaN for a term that diverges."""
    from statsmodels.duration.hazard_regression import PHReg

    sd = terms.std(axis=0)
    model = PHReg(times, (terms - terms.mean(axis=0)) / sd, events, ties="efron")

    def loss(params: np.ndarray) -> tuple[float, np.ndarray]:
        per_event = -model.loglike(params) / events.sum()
        if not np.isfinite(per_event):  # A whole risk set has underflowed.
            return np.inf, np.zeros(len(params))
        return per_event, -model.score(params) / events.sum()

    # PHReg.fit raises when one term diverges, although the others have estimates.
    options = {"gtol": 1e-9, "ftol": 1e-14, "maxls": 10}
    estimate = optimize.minimize(loss, np.zeros(len(sd)), jac=True, method="L-BFGS-B", options=options).x
    covariance = np.linalg.inv(_RIDGE * np.eye(len(sd)) - model.hessian(estimate))
    remaining_step = covariance @ model.score(estimate)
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
