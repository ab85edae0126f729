"""Derive a signed signature from a gene ranking, test it, and relate its score to survival."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.stats.gene_set_tests import null_histogram, signature_statistics
from .._core.stats.pvalues import ALTERNATIVES, Alternative
from .._core.stats.random_sets import random_means
from .._core.stats.survival import fit_cox, hazard_ratios, kaplan_meier, logrank_pvalue, quantile_groups
from .._genes import (
    RANKINGS,
    GeneOptions,
    Orthologs,
    Signature,
    derive_signature,
    match_signature,
    one_ranking,
    profiles_on_shared_genes,
)
from .._matrix import MatrixOptions, ProfileScale, TargetSum, read_profiles
from .._network import NetworkInput
from .._obs import (
    Contrast,
    Covariates,
    Labels,
    SampleKey,
    chosen_cells,
    read_groups,
    read_outcome,
    read_samples,
    survival_terms,
)
from .._potency import Rescoring, along_score, between_sides, leave_out, signature_of_cells
from .._results import resolve_score, score_values, store, stored
from .._utils import Message, Remedy, Seed, check_choice, check_counts, logger, warn

_STATISTICS = ("mean_t", "null_mean", "null_sd", "pvalue", "pvalue_genes", "t_samples", "pvalue_samples")


def potency_signature(
    adata: AnnData,
    *,
    key: str = "rank_genes_potency",
    within: Hashable | None = None,
    n_genes: int | None = None,
    key_added: str = "potency_signature",
    copy: bool = False,
) -> AnnData | None:
    """Take the genes that are significantly up with potency, and as many of the most significant down genes.

    Parameters
    ----------
    adata
        Holds the ranking. The expression matrix is not read.
    key
        The result of :func:`~scpotency.tl.rank_genes_potency`.
    {level}
    n_genes
        Take at most this many up genes, the most significant first.
    {key_added}
    {copy}

    Returns
    -------
    Writes `uns[key_added]`, whose table :func:`scpotency.get.potency_signature` returns. Without a significant up
    gene the signature is empty. It stays usable in subsets, on other objects, and after ranking the genes again.

    {examples_on_intestine}
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.rank_genes_potency(adata)
    >>> scp.tl.potency_signature(adata, n_genes=50)
    >>> len(scp.get.potency_signature(adata))
    100
    """
    check_counts(n_genes=n_genes)
    table = derive_signature(one_ranking(stored(adata, key, *RANKINGS), within), n_genes)
    params = {"key": key, "n_up": int((table["sign"] > 0).sum()), "n_down": int((table["sign"] < 0).sum())}
    params["within"] = None if within is None else str(within)
    # The ranking is not named as a source: a signature is a list of genes, and outlives the cells that it came from.
    return store(adata, key_added, "potency_signature", params, {"table": None if table.empty else table}, copy=copy)


def signature_test(
    adata: AnnData,
    signature: Signature = None,
    *,
    groupby: str | None = None,
    group: Labels | None = None,
    reference: Labels = "rest",
    score: str | None = None,
    covariates: str | Sequence[str] = (),
    sample_key: SampleKey = None,
    alternative: Alternative = "greater",
    n_draws: int = 10_000,
    network: NetworkInput | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    scale: ProfileScale = "auto",
    pseudocount: float = 1,
    target_sum: TargetSum = 1e4,
    organism: str = "auto",
    gene_symbols: str | None = None,
    orthologs: Orthologs | None = None,
    rng: Seed = 0,
    key_added: str = "signature_test",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test whether a signature is higher in a group, or rises with a score, more than random genes do.

    Every gene gets the t of a linear model. The signature's mean t, with down genes negated, is set against that of
    random sets of the same size and signs (Chen et al. 2019). Co-expressed genes beat random sets by chance too,
    so the signature's mean expression is also tested across the replicates, at equal depth, and against a score as
    that is without the signature's genes. `pvalue` is the larger of the two p-values.
    Use data that the signature was not derived from. It is read as in :func:`~scpotency.tl.score_signature`.

    Parameters
    ----------
    adata
        Cells or samples × genes: in memory, backed or dask.
    signature
        As in :func:`~scpotency.tl.score_signature`.
    groupby
        Column of `obs` with the groups to compare. Without it, the signature is tested against `score`.
    {contrast}
    {score}
    covariates
        Columns of `obs` to adjust for.
    {sample_key}
    alternative
        The direction that counts as evidence.
    n_draws
        The number of random sets.
    network
        The network of the score, if that was one of your own.
    {matrix}
    {target_sum}
    {genes}
    rng
        Seed or generator for the random sets.
    {key_added}
    {n_jobs}
    {copy}

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.signature_test(adata, "WONG_EMBRYONIC_STEM_CELL_CORE", groupby="label", group="Crypt", n_draws=999)
    >>> scp.get.signature_test(adata)["pvalue"].item()
    0.001
    """
    check_choice("alternative", alternative, ALTERNATIVES)
    check_counts(n_draws=n_draws)
    if groupby is None and group is None:
        score = resolve_score(adata, score)
        predictor = score_values(adata, score)
        params: dict[str, Any] = {"score": score}
    elif groupby is not None and score is None:
        contrast = Contrast.of(read_groups(adata, groupby), group, reference)
        predictor = np.where(contrast.codes < 0, np.nan, contrast.codes)
        params = {"groupby": groupby, **contrast.names}
    else:
        raise ValueError("Say what to test the signature against: either groupby= (labels) or score= (numbers).")
    adjust_for = Covariates.of(adata, covariates)
    samples = read_samples(adata, sample_key, among=~np.isnan(predictor), besides=[groupby, score])
    matrix_options = MatrixOptions(layer, use_raw, scale, pseudocount, target_sum)
    gene_options = GeneOptions.of(adata, organism, gene_symbols, orthologs)
    profiles = read_profiles(adata, matrix_options)
    model = adjust_for.gene_model(predictor, None if profiles.expression else "measured")
    profiles, names = profiles_on_shared_genes(adata, profiles, gene_options, n_jobs)
    match = match_signature(adata, signature, names)
    if match.sides and not len(match.genes.weights):
        raise names.too_few("signature's genes", 0, 1)

    fits = model.fit(profiles.map(model.sums, n_jobs=n_jobs, description="Fitting genes"))
    t, signs = match.background(fits.t, names)
    row = {"n_up": (signs > 0).sum(), "n_down": (signs < 0).sum(), "n_background": len(t)}
    histogram = None
    if signs.any():
        is_member = signs != 0
        mean_t = (t * signs)[is_member].mean()
        null = random_means(t, signs[is_member], n_draws, np.random.default_rng(rng), n_jobs)
        if groupby is not None:
            means = signature_of_cells(profiles, match.genes, contrast, n_jobs)
            across = between_sides(means, contrast.codes, adjust_for, samples)
        else:
            depth = None
            if profiles.expression:
                rescoring = Rescoring.of(adata, str(score), profiles.expression, gene_options, network)
                left_out = leave_out(profiles.expression, (match.genes.gene_of_column >= 0)[None], rescoring, n_jobs)
                (predictor,), (depth,) = left_out.like(predictor), left_out.curves()
            means = signature_of_cells(profiles, match.genes, None, n_jobs)
            across = along_score(means, predictor, depth, adjust_for, samples)
        statistics = signature_statistics(mean_t, null, *across, alternative)
        if np.isnan(statistics["pvalue"]):
            remedy = Remedy("If the rows are the replicates, pass {sample_key}.", sample_key=False)
            cause = "There are too few replicates, or too little variation among them, for a p-value."
            warn(cause if samples is None else Message(cause, remedy))
        histogram = pd.DataFrame(null_histogram(null))
    else:
        cause = "none of its genes varies, or the samples do not differ" if match.sides else "it is empty"
        warn(f"The signature could not be tested: {cause}.")
        statistics = dict.fromkeys(_STATISTICS, np.nan)
    params |= {"covariates": adjust_for.names or None, "alternative": alternative, "n_draws": n_draws}
    params["sample_key"] = None if samples is None else samples.column
    params |= {"n_cells": fits.n_cells, "organism": names.organism_found, **profiles.provenance}
    results = {"table": pd.DataFrame([row | statistics]), "null": histogram}
    columns = [score, groupby, params["sample_key"], *adjust_for.names]
    return store(adata, key_added, "signature_test", params, results, columns=columns, sources=match.sources, copy=copy)


def signature_survival(
    adata: AnnData,
    *,
    score: str | None = None,
    time: str = "time",
    event: str = "event",
    covariates: str | Sequence[str] = (),
    max_time: float | None = None,
    groupby: str | None = None,
    group: Labels | None = None,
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
        A numeric column of `obs`. By default `"signature_score"`, the result of
        :func:`~scpotency.tl.score_signature`, and without that the potency score.
    time
        Column of `obs` with the time to the event or to the end of follow-up.
    event
        Column of `obs` with 1 or `True` where the event happened, and 0 or `False` where follow-up ended first.
    covariates
        Columns of `obs` to adjust for. Labels are compared with the column's first.
    max_time
        Censor follow-up here; the 2019 paper does at five years.
    {only_group}
    n_quantiles
        The number of groups for the curves and their log-rank test, which are not adjusted for covariates.
    {key_added}
    {copy}

    Returns
    -------
    Writes `uns[key_added]`: the `"table"` and `"curves"` that :func:`scpotency.get.signature_survival` returns,
    and `"logrank_pvalue"`.

    {examples_on_cohort}
    >>> scp.tl.signature_survival(cohort)
    >>> bool(scp.get.signature_survival(cohort)["hazard_ratio"][0] > 2)
    True
    """
    check_counts(n_quantiles=n_quantiles)
    if max_time is not None and not max_time > 0:
        raise ValueError(f"max_time is {max_time!r}. Give a positive time, in the units of adata.obs[{time!r}].")
    if score is None and "signature_score" in adata.obs.columns:
        score = "signature_score"
    score = resolve_score(adata, score)
    scores = score_values(adata, score)
    times, events = read_outcome(adata, time, event)
    adjust_for = Covariates.of(adata, covariates)
    chosen, choice = chosen_cells(adata, groupby, group)
    used = chosen & adjust_for.complete & ~np.isnan(scores + times + events)
    scores, times, events = scores[used], times[used], events[used]
    if max_time is not None:
        events = events * (times <= max_time)
        times = np.minimum(times, max_time)
    if not events.any():
        raise ValueError(f"None of the {len(times):,} usable samples has an event. Check event=, max_time= and NaN.")
    if np.ptp(scores) == 0:
        raise ValueError(f"adata.obs[{score!r}] is the same in all {len(times):,} usable samples. Pass another score.")

    terms = survival_terms(score, scores, adjust_for, used)
    estimate, error = fit_cox(times, events, terms.to_numpy())
    table = pd.DataFrame({"term": terms.columns, **hazard_ratios(estimate, error)})
    if diverged := list(terms.columns[np.isnan(estimate)]):
        warn(
            f"Cox's model has no finite estimate for {diverged}, which is left NaN. There are too few events, or the "
            "term orders them perfectly: merge rare labels, or pass fewer covariates."
        )
    quantiles = quantile_groups(scores, n_quantiles)
    curves = []
    for number in np.unique(quantiles):
        curve = kaplan_meier(times[quantiles == number], events[quantiles == number])
        curves.append(pd.DataFrame({"quantile": number, **curve}))
    if n_left_out := (chosen & ~used).sum():
        warn(f"{n_left_out:,} samples lack the score, time, event or a covariate: left out.")
    ratio, pvalue = table["hazard_ratio"][0], table["pvalue"][0]
    logger.info("Hazard ratio per standard deviation of %r: %.3g (p = %.2g).", score, ratio, pvalue)

    params: dict[str, Any] = {"score": score, "time": time, "event": event, "covariates": adjust_for.names or None}
    params |= {"max_time": max_time, **choice, "n_quantiles": n_quantiles}
    params |= {"n_samples": len(times), "n_events": int(events.sum())}
    logrank = logrank_pvalue(times, events, quantiles)
    results = {"table": table, "curves": pd.concat(curves, ignore_index=True), "logrank_pvalue": logrank}
    columns = [score, time, event, groupby, *adjust_for.names]
    return store(adata, key_added, "signature_survival", params, results, columns=columns, copy=copy)
