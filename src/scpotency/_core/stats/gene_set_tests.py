"""Tests of gene sets. A set is its genes' places in a ranking, ascending."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from ..blocks.block import Block
from ..blocks.set_sums import WeightedGenes, signed_mean
from .pvalues import Alternative, doubled, for_alternative, monte_carlo_pvalue
from .random_sets import enrichment_score, random_enrichment

Enrichment = tuple[dict[str, np.ndarray], list[np.ndarray]]  # A table's columns, and the genes that drive each set.

_LEAST_WEIGHT = 1e-12  # A set whose statistics are all zero still has a running sum.
_NULL_BINS = 60


def fisher_enrichment(sets: Sequence[np.ndarray], chosen: np.ndarray) -> Enrichment:
    """Test each set's overlap with the masked genes, by Fisher's one-sided exact test."""
    overlaps = [ranks[chosen[ranks]] for ranks in sets]
    size = np.array([len(ranks) for ranks in sets])
    overlap = np.array([len(ranks) for ranks in overlaps])
    n_genes, n_chosen = len(chosen), chosen.sum()
    in_neither = n_genes - size - n_chosen + overlap
    with np.errstate(divide="ignore", invalid="ignore"):
        odds_ratio = overlap * in_neither / ((size - overlap) * (n_chosen - overlap))
    expected = size * n_chosen / n_genes
    pvalue = stats.hypergeom.sf(overlap - 1, n_genes, size, n_chosen)
    columns = {"size": size, "overlap": overlap, "expected": expected, "odds_ratio": odds_ratio, "pvalue": pvalue}
    return columns, overlaps


def rank_weights(t: np.ndarray, power: float) -> np.ndarray:
    """Return how far each gene raises the running sum."""
    return np.maximum(np.abs(t) ** power, _LEAST_WEIGHT)


def rank_enrichment(
    sets: Sequence[np.ndarray], weights: np.ndarray, n_draws: int, rng: np.random.Generator, n_jobs: int | None
) -> Enrichment:
    """Test each set's running sum against those of random sets of its size."""
    size = np.array([len(ranks) for ranks in sets])
    distinct_sizes = np.unique(size)
    nulls = dict(zip(distinct_sizes, random_enrichment(weights, distinct_sizes, n_draws, rng, n_jobs).T, strict=True))
    rows, leading_edges = [], []
    for ranks in sets:
        score, peak = enrichment_score(weights, ranks.astype(np.int32))
        null = nulls[len(ranks)] * np.sign(score)
        # Where most genes lean one way, no random set may score on the other side.
        typical = np.abs(null[null > 0] if (null > 0).any() else null).mean()
        rows.append((score, score / typical, doubled(monte_carlo_pvalue(abs(score), null))))
        leading_edges.append(ranks[: peak + 1] if score > 0 else ranks[peak:][::-1])
    scores, normalised, pvalue = np.transpose(rows)
    return {"size": size, "score": scores, "normalised_score": normalised, "pvalue": pvalue}, leading_edges


def signature_means(signature: WeightedGenes, block: Block) -> np.ndarray:
    """Return each cell's mean of the signature, with the down genes negated."""
    return signed_mean(signature.cell_sums(block))


def signature_statistics(
    mean_t: float, null: np.ndarray, t_samples: float, two_sided: float, alternative: Alternative
) -> dict[str, float]:
    """Return a signature's test against random sets, that of its mean expression, and the weaker of the two."""
    tail = two_sided / 2
    greater, less = (tail, 1 - tail) if t_samples > 0 else (1 - tail, tail)
    pvalue_samples = for_alternative(alternative, greater, less)
    pvalue_genes = monte_carlo_pvalue(mean_t, null, alternative)
    return {
        "mean_t": mean_t,
        "null_mean": null.mean(),
        "null_sd": null.std(),
        "pvalue": np.maximum(pvalue_genes, pvalue_samples),
        "pvalue_genes": pvalue_genes,
        "t_samples": t_samples,
        "pvalue_samples": pvalue_samples,
    }


def null_histogram(null: np.ndarray) -> dict[str, np.ndarray]:
    """Bin the draws for plotting; one bin if they hardly differ."""
    bins = _NULL_BINS if null.std() > 1e-4 else [null.min() - 0.5, null.max() + 0.5]
    counts, edges = np.histogram(null.astype(np.float32), bins)
    return {"left": edges[:-1], "right": edges[1:], "count": counts}
