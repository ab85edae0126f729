"""Potency states: a Gaussian mixture over a score."""

from collections.abc import Mapping
from numbers import Integral
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.stats.mixture import Mixture, classify, fit_mixtures, without_outliers
from .._core.stats.transforms import BOUNDS, ROUNDING, unbound
from .._obs.states import state_colors
from .._results.old import record
from .._results.scores import score_values
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.log import logger, warn

__all__ = ["potency_states"]

_TRANSFORM_OF_METHOD = {"signalling_entropy": "logit", "ccat": "fisher"}


@shared_parameters
def potency_states(
    adata: AnnData,
    *,
    score: str = "signalling_entropy",
    n_states: int | None = None,
    max_states: int = 5,
    transform: Literal["auto", "logit", "fisher", "none"] = "auto",
    key_added: str = "potency_state",
    copy: bool = False,
) -> AnnData | None:
    """Group cells into discrete potency states, `"PS1"` being the most potent.

    Gaussian mixtures with a common variance and with free variances are fitted to the transformed score, and the one
    with the best BIC is kept. The fit involves no random numbers. States are intervals of the score: a cell is never
    in a less potent state than a cell with a lower score.

    Parameters
    ----------
    adata
        Cells with a score. The expression matrix is not read.
    score
        Column of `adata.obs`, higher in more potent cells. Cells with NaN get no state.
    n_states
        Fit this many components instead of choosing their number by BIC.
    max_states
        Most components to try.
    transform
        `"logit"` is log2(s / (1 - s)) and `"fisher"` is log2((1 + s) / (1 - s)). `"auto"` takes the first for
        signalling entropy and the second for CCAT, under whichever key they were stored, and otherwise `"none"`.
    {key_added}
    copy
        Return a changed copy instead of writing to `adata`.

    Returns
    -------
    The copy if `copy=True`, otherwise `None`. Sets:

    `obs[key_added]`
        Ordered categories `"PS1"`, `"PS2"`, ...
    `obsm[f"{key_added}_probabilities"]`
        Cells by states, in the order of the categories.
    `uns[key_added]`
        `"table"` (the components), `"bic"` (every model tried) and `"params"`.
    `uns[f"{key_added}_colors"]`
        The states' colours, which scanpy's plots use too.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.potency_states(adata, n_states=3)
    >>> list(adata.obs["potency_state"].cat.categories)
    ['PS1', 'PS2', 'PS3']
    """
    most = max_states if n_states is None else n_states
    if not isinstance(most, Integral) or most < 1:
        raise ValueError(f"{'max_states' if n_states is None else 'n_states'} is {most!r}. Give a whole number from 1.")
    if key_added == score:
        raise ValueError(f"key_added={key_added!r} would overwrite the score. Choose another name.")
    scores = score_values(adata, score)
    scored = ~np.isnan(scores)
    chosen_transform = _choose_transform(adata, score, transform, scores[scored])
    values = unbound(scores[scored], chosen_transform)

    fitted = without_outliers(np.sort(values))
    fits = fit_mixtures(fitted, range(1, max_states + 1) if n_states is None else [n_states])
    if not fits:
        raise ValueError(f"adata.obs[{score!r}] has too few distinct values for n_states={n_states}. Ask for fewer.")
    best = max(fits, key=lambda fit: (not fit.degenerate, fit.bic))
    kept, winners, posterior = classify(best, values)

    names = [f"PS{number + 1}" for number in range(len(kept))]
    codes = np.full(adata.n_obs, -1)
    codes[scored] = len(kept) - 1 - winners
    probabilities = np.full((adata.n_obs, len(kept)), np.nan, dtype=np.float32)
    probabilities[scored] = posterior[:, ::-1]
    table = _component_table(best, kept[::-1], names, scores, codes)
    result = record(
        {"score": score, "transform": chosen_transform, "n_states": n_states, "max_states": max_states},
        table=table,
        bic=_bic_table(fits, best),
        n_outliers=len(values) - len(fitted),
        fitted_range=fitted[[0, -1]],
    )

    if fitted[0] == fitted[-1]:
        warn(f"adata.obs[{score!r}] is constant, or nearly so: there is one state.")
    elif n_states is not None and len(kept) < n_states:
        warn(
            f"Only {len(kept)} of the {n_states} components are the likeliest for any cell, so there are "
            f"{len(kept)} states. Leave out n_states to choose their number by BIC."
        )
    sizes = ", ".join(f"{name} {count:,}" for name, count in zip(names, np.bincount(codes[scored]), strict=True))
    logger.info("Cells in each potency state of %r: %s; %s without a score.", score, sizes, (~scored).sum())

    adata = writable(adata, copy=copy)
    adata.obs[key_added] = pd.Categorical.from_codes(codes, names, ordered=True)
    adata.obsm[f"{key_added}_probabilities"] = probabilities
    adata.uns[key_added] = result
    adata.uns[f"{key_added}_colors"] = state_colors(len(names))
    return adata if copy else None


def _choose_transform(adata: AnnData, score: str, transform: str, values: np.ndarray) -> str:
    if transform == "auto":
        entry = adata.uns.get(score)
        params = entry.get("params") if isinstance(entry, Mapping) else None
        method = params.get("method", score) if isinstance(params, Mapping) else score
        transform = _TRANSFORM_OF_METHOD.get(str(method), "none")
    if transform not in BOUNDS:
        raise ValueError(f"transform is {transform!r}. Choose 'auto', 'logit', 'fisher' or 'none'.")
    low, high = BOUNDS[transform]
    if values.min() < low - ROUNDING or values.max() > high + ROUNDING:
        raise ValueError(
            f"The {transform} transform needs values from {low:g} to {high:g}, but adata.obs[{score!r}] runs from "
            f"{values.min():g} to {values.max():g}. Pass transform='none' to use them as they are."
        )
    return transform


def _component_table(
    mixture: Mixture, component_of_state: np.ndarray, names: list[str], scores: np.ndarray, codes: np.ndarray
) -> pd.DataFrame:
    table = pd.DataFrame({"state": "none", "n_cells": 0}, index=range(mixture.size))
    table[["min_score", "mean_score", "max_score"]] = np.nan
    for code, component in enumerate(component_of_state):
        own = scores[codes == code]
        table.loc[component] = [names[code], len(own), own.min(), own.mean(), own.max()]
    table = table.assign(weight=mixture.weights, mean=mixture.means, sd=np.sqrt(mixture.variances))
    return table[::-1].reset_index(drop=True)


def _bic_table(fits: list[Mixture], best: Mixture) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "n_components": fit.size,
            "variance": "common" if fit.common_variance else "free",
            "log_likelihood": fit.log_likelihood,
            "bic": fit.bic,
            "degenerate": fit.degenerate,
            "chosen": fit is best,
        }
        for fit in fits
    )
