"""Compare a score between groups of cells."""

from collections.abc import Hashable, Sequence
from math import comb
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.stats.group_tests import ByCell, BySample
from .._core.stats.pvalues import ALTERNATIVES, Alternative, adjust_pvalues
from .._obs import Contrast, Covariates, Groups, Labels, read_groups
from .._results import resolve_score, score_values, store
from .._utils import check_choice, warn

_MOST_COMPARISONS = 5000
_MOST_TERMS = 1000


def compare_potency(
    adata: AnnData,
    groupby: str,
    *,
    score: str | None = None,
    order: Sequence[Hashable] | None = None,
    reference: Hashable | None = None,
    covariates: str | Sequence[str] | None = None,
    sample_key: str | None = None,
    paired: bool | Literal["auto"] = "auto",
    alternative: Alternative = "two-sided",
    key_added: str = "compare_potency",
    copy: bool = False,
) -> AnnData | None:
    """Compare a score between groups of cells, with rank tests and AUCs.

    Cells of one donor are not replicates. If the groups come from several donors or samples, pass `sample_key`: each
    then counts once per group, with its mean score. Cells without a score, group, sample or covariate are left out.

    Parameters
    ----------
    adata
        Cells with a score. The expression matrix is not read.
    {groupby}
    {score}
    order
        The groups to compare, in the order to list and draw them. By default all, in the column's order.
    reference
        Compare each group with this one, or with `"rest"`: all other groups, unless one of them has that name.
        By default every pair is compared.
    covariates
        Columns of `obs`, numbers or labels, whose linear effect is removed first: `["g1s_score", "g2m_score"]` for the
        cell cycle. The effect is estimated within groups, and the p-values allow for its uncertainty.
    sample_key
        Column of `obs` with each cell's donor or sample.
    paired
        With `sample_key`: whether to compare two groups within the samples that have both (signed-rank test) or as
        separate sets of samples (rank-sum test). `"auto"` pairs if most samples of the rarer group have both.
    alternative
        `"greater"` tests whether the first group of each pair is the more potent, and `"less"` the opposite.
    {key_added}
    {copy}

    {returns_record}

    {examples_on_intestine}
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.compare_potency(adata, groupby="label", order=["Crypt", "V6"])
    >>> bool(scp.get.compare_potency(adata)["auc"].item() > 0.9)
    True
    """
    check_choice("alternative", alternative, ALTERNATIVES)
    check_choice("paired", paired, ("auto", True, False))
    if paired is True and sample_key is None:
        raise ValueError("paired=True compares groups within samples. Name their column with sample_key=.")
    score = resolve_score(adata, score)
    scores = score_values(adata, score)
    adjust_for = Covariates.of(adata, covariates)
    if score in adjust_for.names or groupby in adjust_for.names:
        raise ValueError("The score and the groups cannot be covariates as well. Take them out of covariates.")
    samples = read_groups(adata, sample_key, argument="sample_key")
    is_complete = adjust_for.complete & (samples.codes >= 0)
    groups = read_groups(adata, groupby, only=order, among=is_complete & ~np.isnan(scores))
    _check_comparisons(groups, reference)
    contrasts = Contrast.each(groups, reference)

    used = groups.codes >= 0
    cells = scores[used], groups.codes[used], adjust_for.terms(used, most=_MOST_TERMS).matrix
    study = ByCell(*cells) if sample_key is None else BySample(*cells, samples.codes[used], paired)
    table = pd.DataFrame(
        {**pair.names, **study.test(pair.in_group, pair.in_reference, alternative)} for pair in contrasts
    )
    results = {
        "table": table.assign(pvalue_adj=adjust_pvalues(table["pvalue"].to_numpy())),
        "groups": pd.DataFrame({"group": groups.names, **study.scores.summary()}),
        "quantiles": study.scores.quantiles(),
    }
    if isinstance(study, BySample):
        names = {
            "group": np.take(groups.names, study.unit_groups),
            "sample": np.take(samples.names, study.unit_samples),
        }
        results["samples"] = pd.DataFrame({**names, "n_cells": study.unit_sizes, "mean": study.unit_means})
        if study.n_underpowered:
            warn(
                f"{study.n_underpowered} of {len(table)} comparisons have too few samples for a rank test to give "
                "p < 0.05, however large the difference. Judge those by 'difference' and the samples' means."
            )
    if n_left_out := np.count_nonzero(~is_complete & ~np.isnan(scores)):
        warn(f"{n_left_out:,} cells lack a covariate or a sample, and were left out.")

    params = {"groupby": groupby, "score": score, "covariates": adjust_for.names or None, "sample_key": sample_key}
    params |= {"reference": None if reference is None else contrasts[0].reference}
    params |= {"alternative": alternative, "paired": str(paired)}
    columns = [score, groupby, sample_key, *adjust_for.names]
    return store(adata, key_added, "compare_potency", params, results, columns=columns, copy=copy)


def _check_comparisons(groups: Groups, reference: Labels | None) -> None:
    count = len(groups.names)
    if count < 2:
        raise ValueError(
            f"Only the group {groups.names[0]!r} of {groups.column!r} has usable cells. A comparison needs two."
        )
    if pd.api.types.is_list_like(reference):
        raise ValueError(f"reference is {reference!r}. Choose 'rest' or one of the groups.")
    n_comparisons = comb(count, 2) if reference is None else count
    if n_comparisons > _MOST_COMPARISONS:
        raise ValueError(
            f"{groups.column!r} has {count:,} groups, which makes {n_comparisons:,} comparisons; the limit is "
            f"{_MOST_COMPARISONS:,}. Pass a column of labels, and choose among them with order= or reference=."
        )
