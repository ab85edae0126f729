"""Compare a score between groups of cells."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.stats.comparison import CellComparisons, Level, Outcome, SampleComparisons
from .._core.stats.group_tests import BySample, Cells
from .._core.stats.pvalues import ALTERNATIVES, Alternative, adjust_pvalues
from .._obs import Experiment, SampleKey
from .._potency import DepthKey, read_depth
from .._results import store
from .._utils import Message, Remedy, check_choice, warn
from ._findings import warn_of_depth, warn_of_single_samples

_MOST_TERMS = 1000
_COLUMNS = (
    *("group", "reference", "n_group", "n_reference", "auc"),
    *("mean_reference", "difference", "ci_low", "ci_high", "depth_effect", "test"),
)
_SAMPLE_COLUMNS = ("samples_group", "samples_reference", "sample_auc")


def compare_potency(
    adata: AnnData,
    groupby: str,
    *,
    within: str | None = None,
    score: str | None = None,
    order: Sequence[Hashable] | None = None,
    reference: Hashable | None = None,
    covariates: str | Sequence[str] | None = None,
    sample_key: SampleKey = None,
    paired: bool | Literal["auto"] = "auto",
    test: Literal["auto", "linear", "rank"] = "auto",
    alternative: Alternative = "two-sided",
    depth_key: DepthKey = None,
    key_added: str = "compare_potency",
    copy: bool = False,
) -> AnnData | None:
    """Compare a score between groups or conditions, in all cells or within each cell type.

    Cells of one donor are not replicates. Where there are donors or samples, each counts once per group, with its mean
    score. A difference that the depth of sequencing could explain is not significant. Cells without a score, group,
    sample or covariate are left out. :doc:`/comparing` describes the tests.

    Parameters
    ----------
    adata
        Cells with a score.
    {groupby}
    {within}
    {score}
    {compared_groups}
    covariates
        Columns of `obs`, numbers or labels, whose linear effect is removed: `["g1s_score", "g2m_score"]` for the cell
        cycle, or the donors' age. The intervals and p-values allow for the uncertainty of that effect.
    {sample_key}
    {paired}
    test
        `"linear"` is a linear model on the samples' means, weighted by their precision, or Welch's t on cells.
        `"rank"` is Wilcoxon's rank-sum or signed-rank test. `"auto"` is linear for samples, and rank for cells.
    alternative
        `"greater"` tests whether the first group of each pair is the more potent, and `"less"` the opposite.
        Intervals are always two-sided.
    {depth_key}
    {key_added}
    {copy}

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.potency(adata)
    >>> scp.tl.compare_potency(adata, groupby="label", order=["Crypt", "V6"])
    >>> bool(scp.get.compare_potency(adata)["auc"].item() > 0.9)
    True
    """
    check_choice("alternative", alternative, ALTERNATIVES)
    check_choice("test", test, ("auto", "linear", "rank"))
    experiment = Experiment.of(
        adata,
        groupby,
        score=score,
        within=within,
        order=order,
        reference=reference,
        sample_key=sample_key,
        paired=paired,
        covariates=covariates,
    )
    used, samples = experiment.used, experiment.samples
    n_comparisons = len(experiment.contrasts) * (experiment.levels.max() + 1)
    depth, depth_column = read_depth(adata, experiment, depth_key, n_comparisons)
    terms = experiment.covariates.terms(used, most=_MOST_TERMS).matrix
    sample_codes = None if samples is None else samples.codes[used]
    cells = Cells(experiment.scores[used], experiment.groups.codes[used], terms, sample_codes, depth)

    by_rank = samples is None if test == "auto" else test == "rank"
    comparisons: CellComparisons | SampleComparisons
    if samples is None:
        comparisons = CellComparisons(cells, experiment.levels, by_rank=by_rank)
    else:
        comparisons = SampleComparisons(cells, experiment.levels, by_rank=by_rank, paired=paired)
    outcomes = [comparisons.compare(pair.in_group, pair.in_reference, alternative) for pair in experiment.contrasts]
    if not any(outcome.rows for outcome in outcomes):
        remedy = Remedy("Pass {within} labels that the groups share, such as cell types.")
        raise ValueError(Message(f"No label of {within!r} has cells in two groups of {groupby!r}.", remedy))

    table = _tests(experiment, outcomes, comparisons.sizes)
    results = {"table": table, **_summaries(experiment, comparisons.levels)}
    if within is not None:
        results["interaction"] = _interactions(experiment, outcomes)
    _warn_of_weak_tests(experiment, table, sum(outcome.n_underpowered for outcome in outcomes))
    params = experiment.params | {"test": "rank" if by_rank else "linear", "alternative": alternative}
    params |= {"depth_key": depth_column}
    columns = [*experiment.columns, depth_column]
    return store(adata, key_added, "compare_potency", params, results, columns=columns, copy=copy)


def _tests(experiment: Experiment, outcomes: list[Outcome], sizes: np.ndarray) -> pd.DataFrame:
    """List every comparison in every level, with NaN where it could not be made."""
    rows = []
    for level, of_groups in enumerate(sizes):
        for pair, outcome in zip(experiment.contrasts, outcomes, strict=True):
            row: dict[str, Any] = {**_level_name(experiment, level), **pair.names, "test": outcome.test}
            row |= {"n_group": of_groups[pair.in_group].sum(), "n_reference": of_groups[pair.in_reference].sum()}
            row |= {"samples_group": 0, "samples_reference": 0}
            rows.append(row | outcome.rows.get(level, {}))
    of_samples = () if experiment.samples is None else _SAMPLE_COLUMNS
    table = pd.DataFrame(rows, columns=[*_level_name(experiment, 0), *_COLUMNS, *of_samples, "pvalue"])
    return table.assign(pvalue_adj=adjust_pvalues(table["pvalue"].to_numpy()))


def _summaries(experiment: Experiment, levels: Sequence[Level[Any]]) -> dict[str, Any]:
    """Describe the groups, and their samples if there are any, in each level."""
    groups, samples = [], []
    for level in levels:
        study = level.study
        name = _level_name(experiment, level.position)
        group_names = np.take(experiment.groups.names, level.present)
        groups.append(pd.DataFrame({**name, "group": group_names, **study.scores.summary()}))
        if isinstance(study, BySample) and experiment.samples is not None:
            units = study.units
            names = {"group": group_names[units.groups], "sample": np.take(experiment.samples.names, units.samples)}
            samples.append(pd.DataFrame({**name, **names, "n_cells": units.sizes, "mean": study.means}))
    return {
        "groups": pd.concat(groups, ignore_index=True),
        "quantiles": np.vstack([level.study.scores.quantiles() for level in levels]),
        "samples": pd.concat(samples, ignore_index=True) if samples else None,
    }


def _interactions(experiment: Experiment, outcomes: list[Outcome]) -> pd.DataFrame:
    table = pd.DataFrame(
        {**pair.names, **outcome.interaction._asdict(), "pvalue": outcome.interaction.pvalue}
        for pair, outcome in zip(experiment.contrasts, outcomes, strict=True)
    )
    return table.assign(pvalue_adj=adjust_pvalues(table["pvalue"].to_numpy()))


def _level_name(experiment: Experiment, level: int) -> dict[str, str]:
    return {} if experiment.within is None else {"within": experiment.within.names[level]}


def _warn_of_weak_tests(experiment: Experiment, table: pd.DataFrame, n_underpowered: int) -> None:
    untested = table[table["pvalue"].isna()]
    if len(untested) == len(table) and experiment.samples is not None:
        warn_of_single_samples(experiment.samples)
    elif len(untested):
        where = "" if experiment.within is None else f", in {', '.join(untested['within'].unique()[:10])}"
        warn(f"{len(untested)} of {len(table)} comparisons have too few cells or samples for a p-value{where}.")
    if n_underpowered:
        cause = (
            f"{n_underpowered} of {len(table)} comparisons have too few samples for a rank test to give p < 0.05, "
            "however large the difference."
        )
        warn(Message(cause, Remedy("Pass {test}.", test="linear")))
    warn_of_depth(table, experiment.score)
