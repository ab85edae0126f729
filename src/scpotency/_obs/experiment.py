"""The design of a comparison of scores: its groups, levels, samples and covariates, on the cells that have them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.stats.replicates import Paired
from .._results import resolve_score, score_values
from .._utils import InPython, Message, Remedy, check_choice, warn
from .contrast import Contrast
from .covariates import Covariates
from .groups import Groups, Labels, read_groups, read_within
from .samples import SampleKey, read_samples

_MOST_COMPARISONS = 5000


@dataclass(frozen=True)
class Experiment:
    """Arrays and codes are for all cells, of which `used` masks those that count."""

    score: str
    scores: np.ndarray
    groups: Groups
    contrasts: list[Contrast]
    within: Groups | None
    samples: Groups | None
    covariates: Covariates
    params: dict[str, Any]  # For the record.

    @classmethod
    def of(
        cls,
        adata: AnnData,
        groupby: str,
        *,
        score: str | None,
        within: str | None,
        order: Labels | None,
        reference: Labels | None,
        sample_key: SampleKey,
        paired: Paired,
        covariates: str | Sequence[str] | None = None,
    ) -> Self:
        """Read and check the public arguments of the same names."""
        check_choice("paired", paired, ("auto", True, False))
        score = resolve_score(adata, score)
        scores = score_values(adata, score)
        adjust_for = Covariates.of(adata, covariates)
        if score in adjust_for.names or groupby in adjust_for.names:
            raise ValueError("The score and the groups cannot be covariates as well. Take them out of covariates.")
        is_chosen = read_groups(adata, groupby, only=order, among=~np.isnan(scores)).codes >= 0
        samples = read_samples(adata, sample_key, among=is_chosen, besides=[groupby, within])
        if paired is True and samples is None:
            remedy = Remedy("Name their column with {sample_key}.")
            raise ValueError(Message("Pairing compares groups within samples, and there are none.", remedy))

        is_complete = is_chosen & adjust_for.complete
        if samples is not None:
            is_complete &= samples.codes >= 0
        levels = read_within(adata, within, groupby, among=is_complete)
        if levels is not None:
            is_complete &= levels.codes >= 0
        groups = read_groups(adata, groupby, only=order, among=is_complete)
        _check_comparisons(groups, reference, levels)
        contrasts = Contrast.each(groups, reference)
        if n_left_out := np.count_nonzero(is_chosen & ~is_complete):
            needed = "a covariate or a sample" if within is None else f"a covariate, a sample or a label in {within!r}"
            warn(f"{n_left_out:,} cells lack {needed}, and were left out.")

        params: dict[str, Any] = {"groupby": groupby, "score": score, "within": within}
        params |= {"covariates": adjust_for.names or None, "sample_key": None if samples is None else samples.column}
        params |= {"order": None if order is None else groups.names, "paired": str(paired)}
        params |= {"reference": None if reference is None else contrasts[0].reference}
        return cls(score, scores, groups, contrasts, levels, samples, adjust_for, params)

    @property
    def used(self) -> np.ndarray:
        return self.groups.codes >= 0

    @property
    def levels(self) -> np.ndarray:
        """The level of each cell that is used. Without `within` there is one."""
        return np.zeros(self.used.sum(), dtype=np.intp) if self.within is None else self.within.codes[self.used]

    @property
    def columns(self) -> list[str | None]:
        """The columns of `obs` that were read."""
        return [*(self.params[name] for name in ("score", "groupby", "sample_key", "within")), *self.covariates.names]


def _check_comparisons(groups: Groups, reference: Labels | None, levels: Groups | None) -> None:
    count = len(groups.names)
    if count < 2:
        raise ValueError(
            f"Only the group {groups.names[0]!r} of {groups.column!r} has usable cells. A comparison needs two."
        )
    if pd.api.types.is_list_like(reference):
        raise ValueError(f"reference is {reference!r}. Choose 'rest' or one of the groups.")
    n_comparisons = comb(count, 2) if reference is None else count - (reference != "rest")
    cause = f"{groups.column!r} has {count:,} groups"
    if levels is not None:
        n_comparisons *= len(levels.names)
        cause += f" and {levels.column!r} has {len(levels.names):,} labels"
    if n_comparisons > _MOST_COMPARISONS:
        cause += f", which makes {n_comparisons:,} comparisons; the limit is {_MOST_COMPARISONS:,}."
        choose = InPython("Choose among them with order= or reference=.")
        raise ValueError(Message(cause, "Pass columns of labels, not of measurements.", choose))
