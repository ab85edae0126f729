"""Signalling entropy of groups of cells: of their bulk, and with the genes shuffled over the network."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, special, stats

from ..._utils.threads import thread_map
from ..blocks.block import Block, ExpressionBlock
from ..blocks.nodes import NodeMap
from ..blocks.rows import compress_dense
from ..stats.rank_tests import ECDF, auc
from .draw import lower_quartiles
from .walk import Walk

_DRAWS_AT_ONCE = 128
_MOST_MOLECULES = 1e15
_SCORE_PRECISION = 1e-7


class Pool(NamedTuple):
    """The scores of some cells, and the sum of their profiles in each group."""

    cells: np.ndarray  # Each cell's score, the total of its profile, and what one molecule is worth in that.
    sums: sparse.coo_array  # groups × genes
    whole_minus_fractional: int  # Among the counts summed.


def pool_block(walk: Walk, groups: np.ndarray, n_groups: int, as_counts: bool, block: ExpressionBlock) -> Pool:
    """Score a block's cells, and sum their scaled profiles or their counts."""
    scores = walk.signalling_entropy(block)
    profiles = block.to_csr().astype(np.float64)
    facts = np.array([scores, profiles.sum(axis=1), lower_quartiles(block.indptr, block.data)])
    balance = 0
    if as_counts:
        size_factors = block.totals / profiles.sum(axis=1).clip(min=1e-300)
        profiles.data *= np.repeat(size_factors, np.diff(block.indptr))
        n_whole = np.count_nonzero(np.abs(profiles.data - np.rint(profiles.data)) < 0.05)
        balance = 2 * int(n_whole) - profiles.nnz
    codes = groups[block.rows]
    cells = np.flatnonzero((codes >= 0) & ~np.isnan(scores))
    members = sparse.csr_array((np.ones(len(cells)), (codes[cells], cells)), shape=(n_groups, block.n_rows))
    return Pool(facts, (members @ profiles).tocoo(), balance)


def join_pools(pools: Iterable[Pool], shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return all `cells`, the groups' sums, and whether most of what was summed as counts is fractional."""
    cells, sums, balance = [], np.zeros(shape), 0
    for pool in pools:
        cells.append(pool.cells)
        sums[pool.sums.coords] += pool.sums.data
        balance += pool.whole_minus_fractional
    return np.hstack(cells), sums, balance < 0


def score_profiles(walk: Walk, profiles: np.ndarray) -> np.ndarray:
    """Return the signalling entropy of dense rows."""
    indptr, indices, data = compress_dense(np.ascontiguousarray(profiles, np.float32))
    return walk.signalling_entropy(Block(0, indptr, indices, data, profiles.shape[1]))


def score_thinned(
    walk: Walk, n_draws: int, target_sum: float | None, group: tuple[np.ndarray, int, np.random.Generator]
) -> np.ndarray:
    """Score draws from a group's pooled counts, each as deep as its mean cell."""
    counts, n_cells, rng = group
    if not counts.any():
        return np.empty(0)
    depth = max(1, round(counts.sum() / n_cells))
    depths = np.full(n_draws, depth)
    return _score_draws(walk, counts, depths, np.full(n_draws, target_sum or depth), rng)


def gains_at_own_depth(
    walk: Walk, n_draws: int, group: tuple[np.ndarray, np.ndarray, np.random.Generator]
) -> np.ndarray:
    """Return by how much a draw from a group's profile outscores a cell of as many molecules, for some of its cells."""
    profile, cells, rng = group
    if not profile.any():
        return np.empty(0)
    chosen = rng.permutation(cells.shape[1])[:n_draws]
    scores, totals, molecule_sizes = cells[:, chosen]
    depths = np.rint(totals / molecule_sizes).clip(1, _MOST_MOLECULES).astype(np.int64)
    gains = _score_draws(walk, profile, depths, totals, rng) - scores
    return gains[~np.isnan(gains)]


def _score_draws(
    walk: Walk, profile: np.ndarray, depths: np.ndarray, totals: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Score a multinomial draw of each depth, scaled to its total."""
    detected = np.flatnonzero(profile)
    scores = []
    for start in range(0, len(depths), _DRAWS_AT_ONCE):
        some = slice(start, start + _DRAWS_AT_ONCE)
        draws = np.zeros((len(depths[some]), len(profile)), dtype=np.float32)
        draws[:, detected] = rng.multinomial(depths[some], profile[detected] / profile.sum())
        scores.append(score_profiles(walk, draws * (totals[some] / depths[some])[:, None]))
    return np.concatenate(scores)


def heterogeneity_test(
    bulk: np.ndarray, mean: np.ndarray, sd: np.ndarray, gains: Sequence[np.ndarray] | None = None
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the z of each bulk among its cells, a one-sided p, and Fisher's combination of those not NaN.

    The p-value is that of z as a normal deviate or, with each group's `gains`, that of their paired t-test.
    """
    z = (bulk - mean) / np.where(sd > _SCORE_PRECISION, sd, np.nan)
    log_pvalues = special.log_ndtr(-z) if gains is None else np.array(list(map(_log_paired_pvalue, gains)))
    log_pvalues[np.isnan(z)] = np.nan
    known = log_pvalues[~np.isnan(log_pvalues)]
    return z, np.exp(log_pvalues), float(special.chdtrc(2 * len(known), -2 * known.sum()))


def _log_paired_pvalue(gains: np.ndarray) -> float:
    if len(gains) < 2 or not np.ptp(gains):
        return np.nan
    return stats.t.logsf(gains.mean() / stats.sem(gains), len(gains) - 1)


def rows_on_nodes(chosen: np.ndarray, to_nodes: NodeMap, block: ExpressionBlock) -> sparse.csr_array:
    """Return the block's share of the masked cells, with a column for each node."""
    return to_nodes(block).to_csr()[np.flatnonzero(chosen[block.rows])]


def shuffled_aucs(
    walk: Walk, cells: Block, codes: np.ndarray, n_permutations: int, rng: np.random.Generator, n_jobs: int | None
) -> np.ndarray:
    """Return the AUC of code 1 against code 0: first on the real network, then with its nodes shuffled."""

    def auc_after(shuffler: np.random.Generator | None) -> float:
        nodes = np.arange(cells.n_columns) if shuffler is None else shuffler.permutation(cells.n_columns)
        scores = walk.with_columns(nodes).signalling_entropy(cells)
        return auc(ECDF.of(scores[codes == 1]), ECDF.of(scores[codes == 0]))

    shufflers = [None, *rng.spawn(n_permutations)]
    return np.array(list(thread_map(auc_after, shufflers, n_jobs=n_jobs, description="Shuffling genes")))
