"""Tell which group of cells is the more potent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import comb
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.stats import false_discovery_control

from .._core.stats.adjustment import Slopes, fit_slopes, rank_efficiency, stratum_means
from .._core.stats.rank_tests import Alternative, Tally, auc, rank_sum_test, replicate_test, without_noise
from .._obs.covariates import design_matrix, read_covariates
from .._obs.groups import read_groups
from .._results.old import record
from .._results.scores import score_values
from .._results.writing import writable
from .._utils.docs import shared_parameters
from .._utils.log import warn

__all__ = ["compare_potency"]

_REST = -1
_MOST_PAIRS = 5000
_LEVELS = (np.arange(256) + 0.5) / 256  # The quantiles that are kept for plotting.


@shared_parameters
def compare_potency(
    adata: AnnData,
    groupby: str,
    *,
    score: str = "signalling_entropy",
    order: Sequence[Any] | None = None,
    reference: Any = None,
    covariates: str | Sequence[str] | None = None,
    sample_key: str | None = None,
    paired: bool | Literal["auto"] = "auto",
    alternative: Alternative = "two-sided",
    key_added: str = "compare_potency",
    copy: bool = False,
) -> AnnData | None:
    """Compare a score between groups of cells, with rank tests and AUCs.

    Cells of one donor are not replicates. If the groups come from several donors or samples, pass `sample_key`: each
    then counts once per group, with its mean score.

    Parameters
    ----------
    adata
        Cells with a score. The expression matrix is not read.
    groupby
        Column of `obs` with the groups.
    score
        Column of `obs` to compare. Cells without a score, group, sample or covariate are left out.
    order
        The groups to compare, in the order to list and draw them. By default all, in the column's order.
    reference
        Compare each group with this one, or with `"rest"`. By default every pair is compared.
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

    Returns
    -------
    Writes `uns[key_added]`, whose tables :func:`~scpotency.get.compare_potency` returns.

    Examples
    --------
    >>> import scpotency as scp
    >>> adata = scp.datasets.intestine()
    >>> scp.tl.signalling_entropy(adata)
    >>> scp.tl.compare_potency(adata, groupby="label", order=["Crypt", "V6"])
    >>> bool(scp.get.compare_potency(adata)["auc"].item() > 0.9)
    True
    """
    if alternative not in get_args(Alternative):
        raise ValueError(f"alternative is {alternative!r}. Choose 'two-sided', 'greater' or 'less'.")
    if paired not in ("auto", True, False) or (paired is True and sample_key is None):
        raise ValueError(f"paired is {paired!r}. Choose 'auto', False, or True together with sample_key.")
    covariates = [covariates] if isinstance(covariates, str) else [] if covariates is None else list(covariates)
    if score in covariates or groupby in covariates:
        raise ValueError("The score and the groups cannot be covariates as well. Take them out of covariates.")
    scores = score_values(adata, score)
    columns, complete = read_covariates(adata, covariates)
    samples = read_groups(adata, sample_key, argument="sample_key")
    complete &= samples.codes >= 0
    groups = read_groups(adata, groupby, only=order, among=complete & ~np.isnan(scores))
    pairs = _pairs(groups.names, reference, groupby)

    used = groups.codes >= 0
    cells = _Cells(scores[used], groups.codes[used], design_matrix(columns, used))
    if sample_key is None:
        study: _ByCell | _BySample = _ByCell(cells)
    else:
        study = _BySample(cells, samples.codes[used], paired)
    members = np.split(study.adjusted[np.argsort(cells.group, kind="stable")], groups.sizes.cumsum()[:-1])

    @cache
    def tally(group: int) -> Tally:
        return Tally.of(members[group])

    rows = []
    for first, second in pairs:
        tallies = tally(first), Tally.of(study.adjusted[cells.group != first]) if second == _REST else tally(second)
        names = {"group": groups.names[first], "reference": "rest" if second == _REST else groups.names[second]}
        sizes = {"n_group": tallies[0].size, "n_reference": tallies[1].size}
        rows.append({**names, **sizes, "auc": auc(*tallies), **study.test(first, second, tallies, alternative)})
    table = pd.DataFrame(rows)
    table["pvalue_adj"] = false_discovery_control(table["pvalue"])

    summary = pd.DataFrame(
        np.array([[own.mean(), *np.quantile(own, [0.25, 0.5, 0.75])] for own in members]),
        columns=["mean", "lower_quartile", "median", "upper_quartile"],
    )
    summary.insert(0, "group", groups.names)
    summary.insert(1, "n_cells", groups.sizes)
    results = {"table": table, "groups": summary}
    results["quantiles"] = np.array([_quantiles(tally(group)) for group in range(len(members))])
    if isinstance(study, _BySample):
        results["samples"] = study.table(groups.names, samples.names)
        _warn_of_few_samples(table, alternative)
    if left_out := np.count_nonzero(~complete & ~np.isnan(scores)):
        warn(f"{left_out:,} cells lack a covariate or a sample, and were left out.")

    params = {"groupby": groupby, "score": score, "covariates": covariates or None, "sample_key": sample_key}
    params |= {"reference": None if reference is None else str(reference), "alternative": alternative}
    adata = writable(adata, copy=copy)
    adata.uns[key_added] = record({**params, "paired": str(paired)}, **results)
    return adata if copy else None


def _pairs(names: list[str], reference: Any, groupby: str) -> list[tuple[int, int]]:
    count = len(names)
    if count < 2:
        raise ValueError(f"Only the group {names[0]!r} of {groupby!r} has usable cells. A comparison needs two.")
    if (n_pairs := comb(count, 2) if reference is None else count) > _MOST_PAIRS:
        raise ValueError(
            f"{groupby!r} has {count:,} groups, which makes {n_pairs:,} comparisons; the limit is {_MOST_PAIRS:,}. "
            "Pass a column of labels, and choose among them with order= or reference=."
        )
    if reference is None:
        return list(combinations(range(count), 2))
    if str(reference) in names:
        return [(group, names.index(str(reference))) for group in range(count) if names[group] != str(reference)]
    if reference == "rest":
        return [(group, _REST) for group in range(count)]
    raise ValueError(f"reference is {reference!r}. Choose 'rest' or one of the groups: {', '.join(names[:30])}.")


def _quantiles(tally: Tally) -> np.ndarray:
    return tally.values[np.searchsorted(tally.below, _LEVELS * tally.size) - 1]


@dataclass(frozen=True)
class _Cells:
    score: np.ndarray
    group: np.ndarray
    covariates: sparse.csr_array

    def adjusted(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the scores that the cells would have at the mean covariates."""
        if not coefficients.any():
            return self.score
        effect = self.covariates @ coefficients
        return without_noise(self.score - (effect - effect.mean()), np.abs(self.score).max())


def _sides(group: np.ndarray, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
    return group == first, group != first if second == _REST else group == second


def _refuse_confounding(slopes: Slopes, means: np.ndarray) -> None:
    """Raise if the strata's `means` differ in a covariate, or a combination of them, whose slope is unknown."""
    if np.ptp(np.hstack([means @ slopes.blind, means[:, ~slopes.varies]]), axis=0).max(initial=0) > 1e-6:
        raise ValueError(
            "The covariates tell some groups apart completely, so their effect cannot be separated from the groups'. "
            "Leave out that covariate, or use order= to compare only groups that share its values."
        )


class _ByCell:
    """Every cell is a replicate."""

    def __init__(self, cells: _Cells) -> None:
        self.slopes = fit_slopes(cells.score, cells.covariates, cells.group)
        self.means = stratum_means(cells.covariates, cells.group)
        _refuse_confounding(self.slopes, self.means)
        self.adjusted = cells.adjusted(self.slopes.coefficients)
        self.sizes = np.bincount(cells.group)
        self.mean_scores = stratum_means(self.adjusted, cells.group)
        self.efficiency = rank_efficiency(self.slopes.residuals) if self.slopes.varies.any() else 1.0

    def test(self, first: int, second: int, tallies: tuple[Tally, Tally], alternative: Alternative) -> dict[str, Any]:
        own, other = (side * self.sizes for side in _sides(np.arange(len(self.sizes)), first, second))
        contrast = own / own.sum() - other / other.sum()
        added = self.efficiency * self.slopes.variance_of_shift(contrast @ self.means)
        sampling = self.slopes.residual_variance * (1 / own.sum() + 1 / other.sum())
        test = rank_sum_test(*tallies).widened(1 + added / sampling if sampling > 0 else 1)
        return {"difference": contrast @ self.mean_scores, "test": "rank-sum", "pvalue": test.pvalue(alternative)}


class _BySample:
    """Every sample is a replicate. A unit is the cells that a sample has in a group."""

    def __init__(self, cells: _Cells, sample: np.ndarray, paired: bool | str) -> None:
        self.paired, self.n_samples = paired, sample.max() + 1
        unit, found = pd.factorize(cells.group * self.n_samples + sample, sort=True)
        self.group, self.sample = np.divmod(found, self.n_samples)
        self.sizes = np.bincount(unit)
        covariates = stratum_means(cells.covariates, unit)

        # Covariates of cells are fitted within units, and those of whole samples between units.
        within = fit_slopes(cells.score, cells.covariates, unit)
        partly_adjusted = stratum_means(cells.adjusted(within.coefficients), unit)
        remaining = np.hstack([np.eye(len(within.varies))[:, ~within.varies], within.blind])
        between = fit_slopes(partly_adjusted, sparse.csr_array(_rounded(covariates @ remaining)), self.group)
        _refuse_confounding(between, stratum_means(covariates @ remaining, self.group))
        self.errors = covariates @ np.hstack([within.error, remaining @ between.error])
        self.degrees_of_freedom = max(1, (between if between.varies.any() else within).degrees_of_freedom)
        self.adjusted = cells.adjusted(within.coefficients + remaining @ between.coefficients)
        self.means = stratum_means(self.adjusted, unit)

    def table(self, group_names: list[str], sample_names: list[str]) -> pd.DataFrame:
        names = {"group": np.array(group_names)[self.group], "sample": np.array(sample_names)[self.sample]}
        return pd.DataFrame({**names, "n_cells": self.sizes, "mean": self.means})

    def _by_sample(self, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the samples with cells in the masked units, and a row each: its mean score, then its error terms."""
        samples, row = np.unique(self.sample[units], return_inverse=True)
        shares = self.sizes[units] / np.bincount(row, self.sizes[units])[row]
        pooled = np.zeros((len(samples), 1 + self.errors.shape[1]))
        np.add.at(pooled, row, shares[:, None] * np.column_stack([self.means[units], self.errors[units]]))
        return samples, pooled

    def test(self, first: int, second: int, tallies: tuple[Tally, Tally], alternative: Alternative) -> dict[str, Any]:
        (own_samples, own), (other_samples, other) = map(self._by_sample, _sides(self.group, first, second))
        both, own_rows, other_rows = np.intersect1d(own_samples, other_samples, return_indices=True)
        paired = 2 * len(both) > min(len(own), len(other)) if self.paired == "auto" else self.paired
        if paired:
            if not len(both):
                raise ValueError("paired=True, but no sample has cells in both groups of a pair. Pass paired='auto'.")
            own, other = own[own_rows], other[other_rows]
        contrast = own.mean(axis=0) - other.mean(axis=0)
        own_means, other_means = (without_noise(side[:, 0], np.abs(self.means).max()) for side in (own, other))
        shift = float(np.linalg.norm(contrast[1:]))
        test = replicate_test(
            own_means, other_means, paired=bool(paired), shift_scale=shift, shift_df=self.degrees_of_freedom
        )
        return {
            "difference": contrast[0],
            "test": "signed-rank by sample" if paired else "rank-sum by sample",
            "samples_group": len(own),
            "samples_reference": len(other),
            "sample_auc": test.auc,
            "pvalue": test.pvalue(alternative),
        }


def _rounded(values: np.ndarray) -> np.ndarray:
    """Zero what is left of a combination that cancels, such as all indicators of two identical labellings."""
    return np.where(np.abs(values) < 1e-9, 0, values)


def _warn_of_few_samples(table: pd.DataFrame, alternative: Alternative) -> None:
    outcomes = [
        2**first if test.startswith("signed") else comb(first + second, first)
        for test, first, second in zip(table["test"], table["samples_group"], table["samples_reference"], strict=True)
    ]
    tails = 2 if alternative == "two-sided" else 1
    if hopeless := sum(count <= 20 * tails for count in outcomes):
        warn(
            f"{hopeless} of {len(table)} comparisons have too few samples for a rank test to give p < 0.05, however "
            "large the difference. Judge those by 'difference' and the samples' means."
        )
