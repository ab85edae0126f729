"""Cox's proportional hazards model with Efron's ties, by cumulative sums.

statsmodels loops over the event times in Python, which takes seconds for a few thousand samples.
"""

import numpy as np

_MOST_STEPS = 100
_RIDGE = 1e-12  # Turns a term that the events say nothing about into a huge error, not a singular matrix.
# Per standard deviation of a term: a remaining step, and a standard error, that no fit with a maximum has.
_STILL_MOVING = 1e-4
_HUGE_ERROR = 30


def fit_cox(times: np.ndarray, events: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the terms' log hazard ratios and standard errors; NaN for a term without a finite estimate."""
    sd = terms.std(axis=0)
    order = np.argsort(-times, kind="stable")
    data = np.unique(-times[order], return_inverse=True)[1], events[order] > 0, (terms - terms.mean(axis=0))[order] / sd
    estimate = np.zeros(len(sd))
    likelihood, newton, covariance = _evaluate(estimate, *data)
    step = newton
    for _ in range(_MOST_STEPS):
        trial = _evaluate(estimate + step, *data)
        if not trial[0] >= likelihood - 1e-12 * abs(likelihood):  # Newton's method can overshoot.
            step = step / 2
            continue
        gain, estimate = trial[0] - likelihood, estimate + step
        likelihood, newton, covariance = trial
        step = newton
        if gain < 1e-9:
            break
    error = np.sqrt(np.abs(np.diag(covariance)))
    finite = (np.abs(newton) < _STILL_MOVING) & (error < _HUGE_ERROR)
    return np.where(finite, estimate / sd, np.nan), np.where(finite, error / sd, np.nan)


@np.errstate(all="ignore")
def _evaluate(
    estimate: np.ndarray, time: np.ndarray, died: np.ndarray, terms: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the log partial likelihood, Newton's step and the covariance. `time` counts back from the last."""
    log_risk = terms @ estimate
    log_risk -= log_risk.max()
    risk = np.exp(log_risk)
    weighted = np.column_stack([risk, risk[:, None] * terms])
    starts, when = np.flatnonzero(np.diff(time, prepend=-1)), time[died]
    # Of d tied events, the i-th meets a risk set from which i/d of each of them has gone.
    gone = (np.arange(len(when)) - np.searchsorted(when, when)) / np.bincount(when)[when]
    at_risk = np.add.reduceat(weighted, starts).cumsum(axis=0)[when]
    at_risk -= gone[:, None] * np.add.reduceat(weighted * died[:, None], starts)[when]
    total, means = at_risk[:, 0], at_risk[:, 1:] / at_risk[:, :1]
    hazard = np.bincount(when, 1 / total, len(starts))[::-1].cumsum()[::-1]
    expected = risk * (hazard[time] - died * np.bincount(when, gone / total, len(starts))[time])
    information = (terms.T * expected) @ terms - means.T @ means
    if not np.isfinite(information).all():
        return -np.inf, estimate, information
    covariance = np.linalg.inv(information + _RIDGE * np.eye(len(estimate)))
    return log_risk[died].sum() - np.log(total).sum(), covariance @ (terms.T @ (died - expected)), covariance
