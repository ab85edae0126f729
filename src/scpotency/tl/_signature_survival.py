"""A score against survival: Cox's model and Kaplan–Meier curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import stats

from .._core.stats.cox import fit_cox
from .._obs.covariates import read_covariates
from .._obs.gene_model import as_list, group_mask, label_text
from .._results.old import record
from .._results.records import obs_column
from .._results.scores import score_values
from .._results.writing import writable
from .._utils.checks import check_counts
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn

__all__ = ["signature_survival"]

_MOST_TERMS = 100


@shared_parameters
def signature_survival(
    adata: AnnData,
    *,
    score: str = "signature_score",
    time: str = "time",
    event: str = "event",
    covariates: str | Sequence[str] = (),
    max_time: float | None = None,
    groupby: str | None = None,
    group: Any = None,
    n_quantiles: int = 4,
    key_added: str = "signature_survival",
    copy: bool = False,
) -> AnnData | None:
    """Relate a score to survival, by Cox's model and by Kaplan–Meier curves for its quartiles.

    The hazard ratio is per standard deviation of the score, and per unit of a covariate. Ties follow Efron.
    Samples that lack the score, the time, the event or a covariate are left out.

    Parameters
    ----------
    adata
        One row per patient. The expression matrix is not read.
    score
        Column of `obs`, such as the result of :func:`~scpotency.tl.score_signature`.
    time
        Column of `obs` with the time to the event or to the end of follow-up.
    event
        Column of `obs` with 1 or `True` where the event happened, and 0 or `False` where follow-up ended first.
    covariates
        Columns of `obs` to adjust for. Labels are compared with the column's first.
    max_time
        Censor follow-up here; the 2019 paper does at five years.
    groupby
        Use only the samples whose label in this column of `obs` is `group`.
    group
        One label, or several.
    n_quantiles
        The number of groups for the curves and their log-rank test, which are not adjusted for covariates.
    {key_added}
    copy
        Write to a copy of `adata` and return it.

    Returns
    -------
    Writes `uns[key_added]`: the `"table"` and `"curves"` that :func:`scpotency.get.signature_survival` returns,
    and `"logrank_pvalue"`.

    Examples
    --------
    >>> import anndata, numpy as np, pandas as pd, scpotency as scp
    >>> rng = np.random.default_rng(0)
    >>> risk = rng.normal(size=200)
    >>> obs = {"signature_score": risk, "time": rng.exponential(np.exp(-risk)), "event": True}
    >>> cohort = anndata.AnnData(obs=pd.DataFrame(obs).rename(index=str))
    >>> scp.tl.signature_survival(cohort)
    >>> bool(scp.get.signature_survival(cohort)["hazard_ratio"][0] > 2)
    True
    """
    check_counts(n_quantiles=n_quantiles)
    if max_time is not None and not max_time > 0:
        raise ValueError(f"max_time is {max_time!r}. Give a positive time, in the units of adata.obs[{time!r}].")
    scores, (times, events) = score_values(adata, score), _outcome(adata, time, event)
    columns, complete = read_covariates(adata, as_list(covariates))
    chosen = group_mask(adata, groupby, group)
    used = chosen & complete & ~np.isnan(scores + times + events)
    scores, times, events = scores[used], times[used], events[used]
    if max_time is not None:
        times, events = np.minimum(times, max_time), events * (times <= max_time)
    if not events.any():
        raise ValueError(f"None of the {len(times):,} usable samples has an event. Check event=, max_time= and NaN.")
    if np.ptp(scores) == 0:
        raise ValueError(f"adata.obs[{score!r}] is the same in all {len(times):,} usable samples. Pass another score.")

    terms = _terms({score: scores / scores.std(ddof=1)}, [column[used] for column in columns])
    table = _cox(times, events, terms)
    curves, logrank_pvalue = _kaplan_meier(times, events, scores, n_quantiles)
    if left_out := (chosen & ~used).sum():
        warn(f"{left_out:,} samples lack the score, time, event or a covariate: left out.")
    logger.info(
        "Hazard ratio per standard deviation of %r: %.3g (p = %.2g).", score, *table.loc[0, ["hazard_ratio", "pvalue"]]
    )
    params = {
        "score": score,
        "time": time,
        "event": event,
        "covariates": as_list(covariates) or None,
        "max_time": max_time,
        "groupby": groupby,
        "group": None if group is None else label_text(group),
        "n_quantiles": n_quantiles,
        "n_samples": len(times),
        "n_events": int(events.sum()),
    }
    adata = writable(adata, copy=copy)
    adata.uns[key_added] = record(params, table=table, curves=curves, logrank_pvalue=logrank_pvalue)
    return adata if copy else None


def _outcome(adata: AnnData, time: str, event: str) -> tuple[np.ndarray, np.ndarray]:
    """Return times and events as numbers: NaN where missing, and -1 for what is not a number."""
    given = obs_column(adata, time, argument="time"), obs_column(adata, event, argument="event")
    times, events = (
        np.where(column.isna(), np.nan, pd.to_numeric(column.astype(object), errors="coerce").astype(float).fillna(-1))
        for column in given
    )
    if (times < 0).any() or np.isinf(times).any():
        raise ValueError(f"adata.obs[{time!r}] must hold times from 0. Convert it, and set unknown times to NaN.")
    if not np.isin(events[~np.isnan(events)], [0, 1]).all():
        raise ValueError(
            f"adata.obs[{event!r}] holds {given[1].dropna().unique()[:4].tolist()}. "
            "Recode it as 1 or True for an event, and 0 or False for a censored time."
        )
    return times, events


def _terms(terms: dict[str, np.ndarray], covariates: list[pd.Series]) -> pd.DataFrame:
    for column in covariates:
        if column.name in terms:
            raise ValueError(f"{column.name!r} is in the model twice. Leave it out of covariates.")
        if pd.api.types.is_numeric_dtype(column):
            terms[str(column.name)] = column.to_numpy(np.float64)
        else:
            codes, labels = pd.factorize(column, sort=True)
            if len(terms) + len(labels) > _MOST_TERMS:
                raise ValueError(f"{column.name!r} has {len(labels):,} labels. Merge them, or convert it to numbers.")
            terms |= {f"{column.name}: {label}": codes == code for code, label in enumerate(labels) if code}
    table = pd.DataFrame(terms, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        scaled = ((table - table.mean()) / table.std()).to_numpy()
    if not np.isfinite(scaled).all() or np.linalg.matrix_rank(scaled, rtol=1e-7) < table.shape[1]:
        raise ValueError("A covariate is constant, infinite or a combination of the other terms. Leave it out.")
    return table


def _cox(times: np.ndarray, events: np.ndarray, terms: pd.DataFrame) -> pd.DataFrame:
    estimate, error = fit_cox(times, events, terms.to_numpy())
    diverged = np.isnan(estimate)
    if diverged.any():
        warn(
            f"Cox's model has no finite estimate for {list(terms.columns[diverged])}, which is left NaN. There are too "
            "few events, or the term orders them perfectly: merge rare labels, or pass fewer covariates."
        )
    margin = stats.norm.ppf(0.975) * error
    return pd.DataFrame(
        {
            "term": terms.columns,
            "coefficient": estimate,
            "standard_error": error,
            "hazard_ratio": np.exp(estimate),
            "ci_low": np.exp(estimate - margin),
            "ci_high": np.exp(estimate + margin),
            "pvalue": 2 * stats.norm.sf(np.abs(estimate / error)),
        }
    )


def _kaplan_meier(times: np.ndarray, events: np.ndarray, scores: np.ndarray, count: int) -> tuple[pd.DataFrame, float]:
    """Return each quantile's curve at all of its times, and the log-rank p-value. Equal scores stay together."""
    from statsmodels.duration.survfunc import survdiff

    quantile = np.searchsorted(np.quantile(scores, np.arange(1, count) / count), scores) + 1
    samples = pd.DataFrame({"quantile": quantile, "time": times, "n_events": events.astype(int)})
    curves = []
    for number, own in samples.groupby("quantile"):
        steps = own.groupby("time", as_index=False).agg(n_events=("n_events", "sum"), n_ended=("n_events", "size"))
        at_risk = steps["n_ended"][::-1].cumsum()[::-1]
        steps = steps.assign(n_censored=steps.pop("n_ended") - steps["n_events"], n_at_risk=at_risk)
        curves.append(steps.assign(survival=(1 - steps["n_events"] / at_risk).cumprod(), quantile=number))
    try:
        logrank = survdiff(times, events, quantile)[1] if len(curves) > 1 else np.nan
    except np.linalg.LinAlgError:  # A quantile was censored whole before the first event.
        logrank = np.nan
    order = ["quantile", "time", "n_at_risk", "n_events", "n_censored", "survival"]
    return pd.concat(curves, ignore_index=True)[order], float(logrank)
