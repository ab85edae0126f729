"""Compare two sides inside each level, such as a cell type, and ask whether the levels agree."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import comb
from typing import Generic, TypeVar

import numpy as np

from .adjustment import InestimableError
from .depth import levelling_effects
from .estimates import Estimate, FTest, welch_anova
from .findings import Row, finding
from .group_tests import ByCell, BySample, Cells
from .pvalues import Alternative
from .rank_tests import ECDF, auc, paired_auc
from .replicates import Paired, Replicates, Units
from .sample_model import Fit, fit_levels, interaction_test, moderated_estimates

Study = TypeVar("Study", ByCell, BySample)

_EQUAL_WEIGHTS = 1e12  # A variance between samples that dwarfs that of their cells.


@dataclass(frozen=True)
class Level(Generic[Study]):
    """The cells of one level, whose study knows only the groups that are present."""

    position: int
    present: np.ndarray
    study: Study

    def auc(self, group: np.ndarray, reference: np.ndarray) -> float:
        return auc(self.study.scores.ecdf(group), self.study.scores.ecdf(reference))


@dataclass(frozen=True)
class Outcome:
    """One comparison: a row for each level in which it could be made, by the level's position."""

    test: str
    rows: dict[int, Row]
    interaction: FTest
    n_underpowered: int = 0  # The rank tests that cannot reach p < 0.05.


class CellComparisons:
    """Cells are the replicates."""

    def __init__(self, cells: Cells, levels: np.ndarray, *, by_rank: bool) -> None:
        self.sizes = _sizes(levels, cells.groups)
        self.levels = _split(cells, levels, ByCell)
        self._by_rank = by_rank
        self._depth_is_rough = cells.depth is not None and cells.depth.is_rough

    def compare(self, group: np.ndarray, reference: np.ndarray, alternative: Alternative) -> Outcome:
        rows, estimates, effects = {}, [], []
        for level, own, other in _with_both_sides(self.levels, group, reference):
            study = level.study
            estimate, effect = study.estimate(own, other), study.depth_effect(own, other)
            tails = partial(study.rank_tails, own, other) if self._by_rank else None
            rows[level.position] = finding(estimate, effect, alternative, tails)
            rows[level.position] |= {"auc": level.auc(own, other), "mean_reference": study.mean(other)}
            estimates.append(estimate)
            effects.append(effect)
        if self._depth_is_rough:
            effects = levelling_effects(estimates, effects)
        beyond_depth = [estimate.less(effect) for estimate, effect in zip(estimates, effects, strict=True)]
        interaction = _weaker(welch_anova(estimates), welch_anova(beyond_depth))
        return Outcome("rank-sum" if self._by_rank else "Welch's t", rows, interaction)


class SampleComparisons:
    """Samples are the replicates."""

    def __init__(self, cells: Cells, levels: np.ndarray, *, by_rank: bool, paired: Paired) -> None:
        assert cells.samples is not None
        self.sizes = _sizes(levels, cells.groups)
        self.levels = _split(cells, levels, BySample)
        self._units = Units(cells.groups, cells.samples)  # Pairing belongs to the design, so all levels share it.
        self._by_rank = by_rank
        self._paired = paired
        self._depth_is_rough = cells.depth is not None and cells.depth.is_rough

    def compare(self, group: np.ndarray, reference: np.ndarray, alternative: Alternative) -> Outcome:
        paired = self._units.are_paired(group, reference, self._paired)
        rows: dict[int, Row] = {}
        compared = []
        for level, own, other in _with_both_sides(self.levels, group, reference):
            replicates = level.study.units.replicates(own, other, paired=paired)
            rows[level.position] = {"auc": level.auc(own, other)}
            if len(replicates.ids):
                compared.append((level, replicates))

        designs = [level.study.design(replicates) for level, replicates in compared]
        values = [replicates.values(level.study.partly_adjusted) for level, replicates in compared]
        fits = fit_levels(designs, values)
        if self._by_rank:  # Ranks count all samples alike, so the difference beside them does too.
            fits = [Fit(design, _EQUAL_WEIGHTS) for design in designs]
        estimates = moderated_estimates(fits, values)
        depth_effects, inflations = [], []
        for (level, replicates), fit, estimate in zip(compared, fits, estimates, strict=True):
            unit_weights = fit.coefficients @ replicates.from_units
            from_slopes = np.square(unit_weights @ level.study.errors_within).sum()
            row = self._test(level.study, replicates, fit, estimate.with_error(from_slopes), alternative)
            rows[level.position] |= row
            depth_effects.append(row["depth_effect"])
            if estimate.variance > 0:
                inflations.append(1 + from_slopes / estimate.variance)
        if self._depth_is_rough:
            depth_effects = levelling_effects(estimates, depth_effects)
        interaction = _interaction(fits, values, depth_effects, float(np.mean(inflations or 1)))

        if not self._by_rank:
            return Outcome("paired linear model by sample" if paired else "linear model by sample", rows, interaction)
        n_underpowered = sum(_is_underpowered(replicates, alternative) for _, replicates in compared)
        return Outcome("signed-rank by sample" if paired else "rank-sum by sample", rows, interaction, n_underpowered)

    def _test(
        self, study: BySample, replicates: Replicates, fit: Fit, estimate: Estimate, alternative: Alternative
    ) -> Row:
        log_depth = fit.estimate(replicates.values(study.depth.mean_log_depth))
        effect = study.depth.of(fit.coefficients @ replicates.from_units, log_depth, estimate.difference)
        tails = partial(study.rank_tails, replicates) if self._by_rank else None
        own, other = study.sample_means(replicates)
        return finding(estimate, effect, alternative, tails) | {
            "mean_reference": np.average(other, weights=fit.weights[-len(other) :]),
            "samples_group": len(own),
            "samples_reference": len(other),
            "sample_auc": paired_auc(own, other) if replicates.paired else auc(ECDF.of(own), ECDF.of(other)),
        }


def _sizes(levels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Count the cells, levels × groups."""
    n_levels, n_groups = levels.max() + 1, groups.max() + 1
    return np.bincount(levels * n_groups + groups, minlength=n_levels * n_groups).reshape(n_levels, n_groups)


def _split(cells: Cells, levels: np.ndarray, study: Callable[[Cells], Study]) -> list[Level[Study]]:
    """Study each level on its own. One whose covariates cannot be fitted is left out, unless that holds for all."""
    sizes = np.bincount(levels)
    by_level = np.argsort(levels.astype(np.min_scalar_type(len(sizes))), kind="stable")  # Small types sort quickly.
    studied, problems = [], []
    for position, rows in enumerate(np.split(by_level, sizes.cumsum()[:-1])):
        groups = cells.groups[rows]
        present = np.flatnonzero(np.bincount(groups))
        try:
            studied.append(Level(position, present, study(cells.take(rows, np.searchsorted(present, groups)))))
        except InestimableError as problem:
            problems.append(problem)
    if problems and not any(len(level.present) > 1 for level in studied):
        raise problems[0]
    return studied


def _with_both_sides(
    levels: list[Level[Study]], group: np.ndarray, reference: np.ndarray
) -> Iterator[tuple[Level[Study], np.ndarray, np.ndarray]]:
    for level in levels:
        own, other = group[level.present], reference[level.present]
        if own.any() and other.any():
            yield level, own, other


def _interaction(fits: list[Fit], values: list[np.ndarray], depth_effects: list[float], inflation: float) -> FTest:
    """Test with and without the effects of depth. `inflation` is what the levels' own slopes add to their variance."""
    test = interaction_test(fits, values)
    if any(depth_effects):
        offsets = [effect * fit.design.in_group for fit, effect in zip(fits, depth_effects, strict=True)]
        test = _weaker(test, interaction_test(fits, list(map(np.subtract, values, offsets))))
    return test._replace(f=test.f / inflation)


def _weaker(first: FTest, second: FTest) -> FTest:
    return second if second.pvalue > first.pvalue else first


def _is_underpowered(replicates: Replicates, alternative: Alternative) -> bool:
    n_rows = len(replicates.ids)
    n_arrangements = 2**n_rows if replicates.paired else comb(n_rows, replicates.own.shape[0])
    return n_arrangements <= (40 if alternative == "two-sided" else 20)
