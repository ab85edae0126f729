"""Tests of genes whose replicates are samples: a random-effects mean, with its variance moderated over the genes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .moderated_t import fit_variance_prior

_GENES_PER_PRIOR = 500


@dataclass(frozen=True)
class Estimates:
    """Each sample's estimate for each gene, samples × genes. Its variance from cells is `variance / information`."""

    values: np.ndarray
    information: np.ndarray  # 0 where the sample has no estimate.
    skewness: np.ndarray  # Of the estimate, under the null.


@dataclass(frozen=True)
class Pooled:
    """What the samples say of each gene. `t` is NaN where they are too few."""

    means: np.ndarray  # Arms × genes.
    estimate: np.ndarray
    t: np.ndarray
    df: np.ndarray
    skewness: np.ndarray


def pool_samples(arms: Sequence[Estimates], variance: np.ndarray, trend: np.ndarray) -> Pooled:
    """Test the mean of one arm of samples, or the difference between those of two.

    Samples are weighted after DerSimonian and Laird, and the error comes from their scatter (Hartung and Knapp). Its
    ratio to the error from cells alone is moderated among genes of similar `trend`, but is never made smaller than the
    gene's own, nor than 1.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        df = np.sum([(arm.information > 0).sum(axis=0) - 1 for arm in arms], axis=0)
        precisions = [arm.information / variance for arm in arms]
        _, scatter = _means_and_scatter(arms, precisions)
        expected = sum(each.sum(axis=0) - (each**2).sum(axis=0) / each.sum(axis=0) for each in precisions)
        between = np.maximum(scatter - df, 0) / expected

        weights = [each / (1 + between * each) for each in precisions]
        means, scatter = _means_and_scatter(arms, weights)
        error = scatter / df * sum(1 / each.sum(axis=0) for each in weights)
        from_cells = sum(1 / each.sum(axis=0) for each in precisions)
        dispersion, total_df = _moderated(np.where(df > 0, error / from_cells, np.nan), df, trend)

        signs = np.array([1, -1][: len(arms)])
        estimate = signs @ means
        t = estimate / np.sqrt(dispersion * from_cells)
        third_moments = [_third_moment(*each) for each in zip(arms, weights, precisions, strict=True)]
        return Pooled(means, estimate, t, total_df, signs @ third_moments / from_cells**1.5)


def _means_and_scatter(arms: Sequence[Estimates], weights: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return each arm's weighted mean, and the weighted sum of squares about them."""
    means, scatter = [], np.zeros(weights[0].shape[1])
    for arm, weight in zip(arms, weights, strict=True):
        mean = (weight * arm.values).sum(axis=0) / weight.sum(axis=0)
        scatter += (weight * (arm.values - mean) ** 2).sum(axis=0)
        means.append(mean)
    return np.array(means), scatter


def _third_moment(arm: Estimates, weights: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    shares = weights / weights.sum(axis=0)
    return np.nansum(shares**3 * arm.skewness / precisions**1.5, axis=0)


def _moderated(dispersion: np.ndarray, df: np.ndarray, trend: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the dispersions to test with, and their degrees of freedom."""
    moderated, total_df = np.full((2, len(dispersion)), np.nan)
    tested = np.flatnonzero(np.isfinite(dispersion))
    if not len(tested):
        return moderated, total_df
    in_order = tested[np.argsort(trend[tested], kind="stable")]
    for genes in np.array_split(in_order, max(1, len(tested) // _GENES_PER_PRIOR)):
        own, own_df = dispersion[genes], df[genes]
        prior_df, prior = fit_variance_prior(own, np.median(own_df))
        weight = own_df / (own_df + prior_df)
        moderated[genes] = np.maximum(weight * own + (1 - weight) * prior, own.clip(min=1))
        total_df[genes] = np.minimum(own_df + prior_df, own_df.sum())
    return moderated, total_df
