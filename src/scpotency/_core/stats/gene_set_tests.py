"""Tests of gene sets. A set is its genes' places in a ranking, ascending."""

from collections.abc import Sequence

import numpy as np
from scipy import special, stats

from ..blocks.block import Block
from ..blocks.set_sums import WeightedGenes, signed_mean
from .gene_regression import GeneModel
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


def sums_with_signature(model: GeneModel, signature: WeightedGenes, block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Return the model's sums for each gene, and last for the signature's mean as if it were one more."""
    gene_sums, is_filled = model.sums(block)
    means = signed_mean(signature.cell_sums(block))[is_filled].astype(block.data.dtype)
    indptr = np.append(0, is_filled.cumsum())
    signature_sums, _ = model.sums(Block(block.start, indptr, np.zeros(len(means), np.int32), means, 1))
    return np.vstack([gene_sums, signature_sums]), is_filled


def signature_statistics(
    mean_t: float, null: np.ndarray, t_samples: float, df: float, alternative: Alternative
) -> dict[str, float]:
    """Return a signature's test against random sets, and that of its mean expression across samples."""
    return {
        "mean_t": mean_t,
        "null_mean": null.mean(),
        "null_sd": null.std(),
        "pvalue": monte_carlo_pvalue(mean_t, null, alternative),
        "t_samples": t_samples,
        "pvalue_samples": for_alternative(alternative, special.stdtr(df, -t_samples), special.stdtr(df, t_samples)),
    }


def null_histogram(null: np.ndarray) -> dict[str, np.ndarray]:
    """Bin the draws for plotting; one bin if they hardly differ."""
    bins = _NULL_BINS if null.std() > 1e-4 else [null.min() - 0.5, null.max() + 0.5]
    counts, edges = np.histogram(null.astype(np.float32), bins)
    return {"left": edges[:-1], "right": edges[1:], "count": counts}
