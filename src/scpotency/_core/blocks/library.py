"""What a cell's library looks like, and how far a score follows it."""

import numpy as np
from scipy import sparse, stats

from .block import ExpressionBlock


def library_facts(families: np.ndarray, block: ExpressionBlock) -> np.ndarray:
    """Return for each cell its total, its least value, its number of genes, and its sum over each family's columns."""
    n_genes = np.diff(block.indptr)
    least = np.full(block.n_rows, np.nan)
    least[n_genes > 0] = np.minimum.reduceat(block.data, block.indptr[:-1][n_genes > 0])
    matrix = sparse.csr_array((block.data, block.indices, block.indptr.astype(np.int32)), (block.n_rows, len(families)))
    return np.column_stack([block.totals, least, n_genes, *(matrix @ family for family in families.T)])


def rank_correlation(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Return Spearman's correlation and its p over the cells that have both values; NaN if either is constant."""
    known = np.isfinite(first) & np.isfinite(second)
    if known.sum() < 3 or not np.ptp(first[known]) or not np.ptp(second[known]):
        return np.nan, np.nan
    result = stats.spearmanr(first[known], second[known])
    return float(result.statistic), float(result.pvalue)


def rank_correlation_ratio(values: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Return the root of the share of rank variance that groups explain beyond chance, and Kruskal and Wallis's p."""
    known = np.isfinite(values) & (groups >= 0)
    _, groups, sizes = np.unique(groups[known], return_inverse=True, return_counts=True)
    n, n_groups = len(groups), len(sizes)
    if not 1 < n_groups < n or not np.ptp(values[known]):
        return np.nan, np.nan
    ranks = stats.zscore(stats.rankdata(values[known]))
    h = (n - 1) / n * (np.bincount(groups, ranks) ** 2 / sizes).sum()
    return float(np.sqrt(max(0, (h - n_groups + 1) / (n - n_groups)))), float(stats.chi2.sf(h, n_groups - 1))
