"""Potency states, from a Gaussian mixture over a score, and how evenly groups spread over them."""

from itertools import compress
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.scores.hierarchy import distinct_fits
from .._core.stats.mixture import Mixture, classify, evenness, fit_mixtures, without_outliers
from .._core.stats.transforms import BOUNDS, ROUNDING, apply_transform
from .._obs import NO_STATE, Groups, cross_sums, read_groups, read_states, state_colors, summarise_states
from .._potency import absolute_key, potency_range
from .._results import SCORES, is_absolute, resolve_score, score_kind, score_values, store
from .._utils import Message, Remedy, check_choice, check_counts, logger, warn


def potency_states(
    adata: AnnData,
    *,
    score: str | None = None,
    n_states: int | None = None,
    max_states: int = 5,
    transform: Literal["auto", "logit", "fisher", "none"] = "auto",
    key_added: str = "potency_state",
    copy: bool = False,
) -> AnnData | None:
    """Group cells into discrete potency states, `"PS1"` being the most potent.

    Gaussian mixtures with a common variance and with free variances are fitted to the transformed score, and the one
    with the best BIC is kept. For absolute potency, neighbouring states must also differ by half a class and by more
    than counting noise, so equal cells form one state. The fit involves no random numbers. States are intervals of the
    score: a cell is never in a less potent state than a cell with a lower score.

    Parameters
    ----------
    adata
        Cells with a score, higher in more potent cells; those with NaN get no state. The matrix is not read.
    {score}
    n_states
        Fit this many states instead of choosing their number by BIC.
    max_states
        The largest number of states to try.
    transform
        `"logit"` is log2(s / (1 - s)) and `"fisher"` is log2((1 + s) / (1 - s)). `"auto"` takes the first for potency
        and signalling entropy and the second for CCAT, under whichever key they are stored, and otherwise `"none"`.
    {key_added}
    {copy}

    {returns_and_sets}

    `obs[key_added]`
        Ordered categories `"PS1"`, `"PS2"`, ...
    `obsm[f"{key_added}_probabilities"]`
        Cells by states, in the order of the categories.
    `uns[key_added]`
        `"table"` (the components), `"bic"` (every model tried) and `"params"`.
    `uns[f"{key_added}_colors"]`
        The states' colours, which scanpy's plots use too.

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_states(adata, n_states=3)
    >>> list(adata.obs["potency_state"].cat.categories)
    ['PS1', 'PS2', 'PS3']
    """
    check_counts(n_states=n_states, max_states=max_states)
    check_choice("transform", transform, ("auto", *BOUNDS))
    score = resolve_score(adata, score, state_key=key_added)
    scores = score_values(adata, score)
    scored = ~np.isnan(scores)
    chosen_transform = _choose_transform(adata, score, transform, scores[scored])
    values = apply_transform(scores[scored], chosen_transform)

    fitted = without_outliers(np.sort(values))
    fits = fit_mixtures(fitted, range(1, max_states + 1) if n_states is None else [n_states])
    if not fits:
        cause = f"The score {score!r} has too few distinct values for {n_states} states."
        raise ValueError(Message(cause, Remedy("Lower {n_states}.")))
    key = absolute_key(adata, score) if n_states is None else None
    are_distinct = [True] * len(fits)
    if key is not None:
        are_distinct = distinct_fits(fits, values, potency_range(adata, key).among(scored))
    best = max(compress(fits, are_distinct), key=lambda fit: (not fit.degenerate, fit.bic))
    kept, winners, posterior = classify(best, values)

    # Components rise with the score, and states fall.
    names = [f"PS{number + 1}" for number in range(len(kept))]
    states = Groups(np.full(adata.n_obs, -1), names)
    states.codes[scored] = len(kept) - 1 - winners
    probabilities = np.full((adata.n_obs, len(kept)), np.nan, dtype=np.float32)
    probabilities[scored] = posterior[:, ::-1]
    state_of_component = dict(zip(kept[::-1], names, strict=True))
    table = summarise_states([state_of_component.get(number, NO_STATE) for number in range(best.size)], states, scores)
    table = table.assign(weight=best.weights, mean=best.means, sd=np.sqrt(best.variances))

    if fitted[0] == fitted[-1]:
        warn(f"The score {score!r} is constant, or nearly so: there is one state.")
    elif n_states is not None and len(kept) < n_states:
        cause = f"Only {len(kept)} of the {n_states} fitted components have cells of their own, and become states."
        warn(Message(cause, Remedy("Leave out {n_states} to choose their number by BIC.")))
    sizes = ", ".join(f"{name} {size:,}" for name, size in zip(names, states.sizes, strict=True))
    logger.info("Cells in each potency state of %r: %s; %s without a score.", score, sizes, (~scored).sum())
    return store(
        adata,
        key_added,
        "potency_states",
        {"score": score, "transform": chosen_transform, "n_states": n_states, "max_states": max_states},
        {
            "table": table[::-1].reset_index(drop=True),
            "bic": _bic_table(fits, best).assign(distinct=are_distinct),
            "n_outliers": len(values) - len(fitted),
            "fitted_range": fitted[[0, -1]],
        },
        columns=[score],
        obs={key_added: pd.Categorical.from_codes(states.codes, pd.Index(names), ordered=True)},
        obsm={f"{key_added}_probabilities": probabilities},
        uns={f"{key_added}_colors": state_colors(len(names))},
        copy=copy,
    )


def potency_heterogeneity(
    adata: AnnData,
    *,
    groupby: str | None = None,
    state_key: str = "potency_state",
    key_added: str = "potency_heterogeneity",
    copy: bool = False,
) -> AnnData | None:
    """Measure how evenly each group's cells spread over the potency states.

    This is the Shannon index of the group's shares of the K states, divided by ln K: 0 if all its cells are in one
    state, and 1 if they spread evenly. Cells without a state or a group are left out.

    Parameters
    ----------
    adata
        Cells with potency states.
    groupby
        Column of `adata.obs` with the groups. By default all cells are one group.
    state_key
        Column of `adata.obs` with the states.
    {key_added}
    {copy}

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.potency_states(adata)
    >>> scp.tl.potency_heterogeneity(adata, groupby="label")
    >>> table = scp.get.potency_heterogeneity(adata)
    """
    states, colors = read_states(adata, state_key)
    groups = read_groups(adata, groupby, among=states.codes >= 0)
    shares = cross_sums(groups, states) / groups.sizes[:, None]
    table = pd.DataFrame({"group": groups.names, "n_cells": groups.sizes, "heterogeneity": evenness(shares)})
    params = {"groupby": groupby, "state_key": state_key}
    results = {"table": table, "shares": shares, "states": states.names, "colors": colors}
    return store(adata, key_added, "potency_heterogeneity", params, results, columns=[state_key, groupby], copy=copy)


def _choose_transform(adata: AnnData, score: str, transform: str, values: np.ndarray) -> str:
    if transform == "auto":
        kind = score_kind(adata, score)
        has_known_range = kind != "potency" or is_absolute(adata, score)
        transform = SCORES[kind].transform if kind and has_known_range else "none"
    low, high = BOUNDS[transform]
    if values.min() < low - ROUNDING or values.max() > high + ROUNDING:
        cause = (
            f"The {transform} transform needs values from {low:g} to {high:g}, but the score {score!r} runs from "
            f"{values.min():g} to {values.max():g}."
        )
        raise ValueError(Message(cause, Remedy("Pass {transform} to use them as they are.", transform="none")))
    return transform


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
