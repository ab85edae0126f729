"""Compare two sides gene by gene, from sums over units. A unit is the cells of one side, or of one sample on it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .gene_regression import skewness
from .moderated_t import compare_groups
from .random_effects import Estimates, pool_samples


class Difference(NamedTuple):
    """The test of each gene. `t` is NaN where there is no variance to test with."""

    means: np.ndarray  # The group and the reference × genes.
    t: np.ndarray
    df: np.ndarray
    skewness: np.ndarray
    prior: dict[str, float]  # limma's, where cells are the replicates.


@dataclass(frozen=True)
class UnitSums:
    """What the cells of the units on each side add up to: the powers 0 to 3 × units × genes."""

    group: np.ndarray
    reference: np.ndarray

    def by_cell(self) -> Difference:
        """Compare the sides by the moderated t."""
        test = compare_groups(self.group.sum(axis=1), self.reference.sum(axis=1))
        prior = {"prior_df": test.prior_df, "prior_variance": test.prior_variance}
        return Difference(test.means, test.t, np.array(test.df), test.skewness, prior)

    def by_sample(self, *, paired: bool) -> Difference:
        """Compare the samples' means. Pairs stand at the same place on both sides."""
        everything = np.concatenate([self.group, self.reference], axis=1)
        sizes, totals, squares, _ = everything
        with np.errstate(divide="ignore", invalid="ignore"):
            spread = (squares - totals**2 / sizes).sum(axis=0)
            variance = np.where(spread > 1e-13 * squares.sum(axis=0), spread, np.nan) / (sizes - 1).sum(axis=0)
            skew = np.nan_to_num(skewness(*everything.sum(axis=1)), posinf=0, neginf=0)
            n_own, n_other = self.group[0], self.reference[0]
            own, other = self.group[1] / n_own, self.reference[1] / n_other
            if paired:
                information = 1 / (1 / n_own + 1 / n_other)
                arms = [Estimates(own - other, information, skew * (1 / n_own**2 - 1 / n_other**2) * information**1.5)]
            else:
                arms = [Estimates(own, n_own, skew / n_own**0.5), Estimates(other, n_other, skew / n_other**0.5)]
            pooled = pool_samples(arms, variance, trend=variance)
            reference = other.sum(axis=0) / len(other) if paired else pooled.means[1]
        return Difference(np.array([reference + pooled.estimate, reference]), pooled.t, pooled.df, pooled.skewness, {})
