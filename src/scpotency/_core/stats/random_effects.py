"""Tests of genes whose replicates are samples: a random-effects mean, with its variance moderated over the genes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from .moderated_t import fit_variance_prior

_GENES_PER_PRIOR = 500
_DISPERSIONS = np.geomspace(1, 1e5, 30)  # Those that a gene may have, as multiples of the typical one.
_UNSEEN_GENES = 1  # Spread over them all, as a dispersion that no gene has shown is still possible.
_EM_STEPS = 50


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
    gene's own, nor than 1. The other genes lend only as many degrees of freedom as their most variable ones allow.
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

        signs = np.array([1, -1][: len(arms)])
        estimate = signs @ means
        dispersion = np.where(df > 0, error / from_cells, np.nan)
        t, total_df = _moderated(estimate / np.sqrt(from_cells), dispersion, df, trend)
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


def _moderated(
    z: np.ndarray, dispersion: np.ndarray, df: np.ndarray, trend: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return t and its degrees of freedom. `z` is each estimate over its error from cells alone."""
    t, total_df, typical = np.full((3, len(dispersion)), np.nan)
    tested = np.flatnonzero(np.isfinite(dispersion))
    if not len(tested):
        return t, total_df
    in_order = tested[np.argsort(trend[tested], kind="stable")]
    for genes in np.array_split(in_order, max(1, len(tested) // _GENES_PER_PRIOR)):
        own, own_df = dispersion[genes], df[genes]
        prior_df, prior = fit_variance_prior(own, np.median(own_df))
        weight = own_df / (own_df + prior_df)
        moderated = np.maximum(weight * own + (1 - weight) * prior, own.clip(min=1))
        t[genes] = z[genes] / np.sqrt(moderated)
        total_df[genes] = np.minimum(own_df + prior_df, own_df.sum())
        typical[genes] = max(prior, 1)
    # Genes that stand out are rare, so their share is learnt from all genes at once.
    tails = _mixture_tails((z / np.sqrt(typical))[tested], (dispersion / typical)[tested], df[tested])
    total_df[tested] = _df_for(t[tested], tails, df[tested], total_df[tested])
    return t, total_df


def _mixture_tails(z: np.ndarray, dispersion: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Return one-sided p-values under a prior of any shape, fitted by maximum likelihood.

    A few genes differ far more between donors than the rest, and in a few donors some of those agree by chance.
    The usual prior has no room for them.
    """
    log_likelihoods = -df[:, None] / 2 * (np.log(_DISPERSIONS) + dispersion[:, None] / _DISPERSIONS)
    likelihoods = special.softmax(log_likelihoods, axis=1)
    prior = np.ones(len(_DISPERSIONS))
    for _ in range(_EM_STEPS):
        prior = prior * (1 / (likelihoods @ prior) @ likelihoods) + _UNSEEN_GENES / len(_DISPERSIONS)
    tails = special.ndtr(-np.abs(z)[:, None] / np.sqrt(_DISPERSIONS))
    return (likelihoods * tails) @ prior / (likelihoods @ prior)


def _df_for(t: np.ndarray, tails: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Return the degrees of freedom, within bounds, at which t has these one-sided p-values."""
    below = -np.abs(t)
    is_above_least = special.stdtr(least, below) > tails
    df = np.where(is_above_least, most, least).astype(np.float64)
    is_between = is_above_least & (special.stdtr(most, below) < tails)
    df[is_between] = special.stdtridf(tails[is_between], below[is_between])
    return df
