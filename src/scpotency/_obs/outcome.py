"""Columns of `obs` as the outcome and the terms of a survival model."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._results import obs_column
from .covariates import Covariates

_MOST_TERMS = 100


def read_outcome(adata: AnnData, time: str, event: str) -> tuple[np.ndarray, np.ndarray]:
    """Return times and events as numbers, NaN where missing."""
    time_column = obs_column(adata, time, argument="time")
    event_column = obs_column(adata, event, argument="event")
    times = pd.to_numeric(time_column.astype(object), errors="coerce").astype(float)
    events = pd.to_numeric(event_column.astype(object), errors="coerce").astype(float)
    if not times[time_column.notna().to_numpy()].between(0, np.inf, inclusive="left").all():
        raise ValueError(f"adata.obs[{time!r}] must hold times from 0. Convert it, and set unknown times to NaN.")
    if not events[event_column.notna().to_numpy()].isin([0, 1]).all():
        raise ValueError(
            f"adata.obs[{event!r}] holds {event_column.dropna().unique()[:4].tolist()}. "
            "Recode it as 1 or True for an event, and 0 or False for a censored time."
        )
    return times.to_numpy(), events.to_numpy()


def survival_terms(score: str, scores: np.ndarray, covariates: Covariates, used: np.ndarray) -> pd.DataFrame:
    """Return the score in standard deviations and the covariates in their own units. `scores` are of the `used`."""
    names = pd.Index([score, *covariates.names])
    if names.has_duplicates:
        raise ValueError(f"{names[names.duplicated()][0]!r} is in the model twice. Leave it out of covariates.")
    terms = covariates.terms(used, most=_MOST_TERMS)
    listed = list(terms.named.values())
    values = np.column_stack([scores / scores.std(ddof=1), terms.matrix[:, listed].toarray()])
    if np.linalg.matrix_rank(values - values.mean(axis=0), rtol=1e-7) < values.shape[1]:
        raise ValueError("A covariate is constant or a combination of the other terms. Leave it out.")
    values[:, 1:] *= terms.scales[listed]
    return pd.DataFrame(values, columns=[score, *terms.named])
