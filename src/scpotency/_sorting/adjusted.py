"""Read a matrix for the default ESFW: the moments of its logarithms, and where each gene is high."""

from functools import partial

import numpy as np
from scipy import sparse

from .._core.sorting.adjusted_weights import CUTS, adjusted_weights, count_votes
from .._core.sorting.bits import count_rarer, join_blocks, pack_block
from .._core.sorting.dependence import Dependence
from .._core.sorting.depth import Strata
from .._matrix import Expression, map_logs
from .._obs import Groups
from .source import SortingSource
from .weights import Weighed

MIN_CELLS_ADJUSTED = 3


def weigh_adjusted(
    source: SortingSource,
    mask: np.ndarray,
    batches: Groups | None,
    n_gained: np.ndarray,
    *,
    min_cells: int,
    n_jobs: int | None,
) -> Weighed | None:
    """Weigh the genes by what they share beyond depth and batch.

    `n_gained` is the cells that FFAVES gave each gene, less those that it took. They count in the variance, and not in
    the pairs: they were inferred from the pairs, and would make the largest modules look tighter than they are.
    """
    expression = source.expression()
    n_cells, n_columns = source.matrix.shape

    def above(limits: np.ndarray) -> np.ndarray:
        blocks = expression.map(partial(pack_block, thresholds=limits), n_jobs=n_jobs, description="Reading")
        return join_blocks(blocks, n_columns, n_cells)

    mean, variance, n_detected = map(_rounded, expression.gene_moments(n_jobs=n_jobs))
    strata = Strata(above(np.zeros(n_columns)), n_cells, None if batches is None else batches.codes, n_jobs=n_jobs)
    votes, is_weighed, structured = np.zeros(len(mask)), np.zeros(len(mask), bool), False
    for cut in CUTS:
        bits = above(np.exp2(mean + cut * np.sqrt(variance)) - 1)[source.columns]
        genes = np.flatnonzero(mask & (count_rarer(bits, n_cells) >= min_cells))
        if len(genes) >= 2:
            dependence = Dependence(bits[genes], strata, n_jobs=n_jobs)
            votes[genes] += count_votes(dependence)
            is_weighed[genes] = True
            structured = structured or dependence.has_structure()
    if not is_weighed.any():
        return None

    between = np.zeros(n_columns) if batches is None else _variance_between(expression, batches, mean, n_jobs)
    # A corrected entry counts as a typical non-zero value of its gene.
    growth = 1 + source.for_columns(n_gained) / np.maximum(n_detected, 1)
    variance = growth * variance + growth * (1 - growth) * mean**2
    weights = adjusted_weights(source.for_columns(votes), growth * mean, variance, between)[source.columns]
    return Weighed(np.where(is_weighed, weights, np.nan), structured)


def _variance_between(expression: Expression, batches: Groups, mean: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Return the variance of the batches' means. Cells in no batch make one more."""
    codes = np.unique(batches.codes, return_inverse=True)[1]
    members = sparse.csc_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    sizes, sums = np.bincount(codes), np.zeros((members.shape[0], len(mean)))
    add_up = partial(_batch_sums, members)
    for part in map_logs(expression, np.arange(len(mean)), add_up, n_jobs=n_jobs, description="Batch means"):
        sums[part.row, part.col] += part.data
    deviations = _rounded(sums / sizes[:, None]) - mean
    return sizes @ deviations**2 / (len(codes) - 1)


def _batch_sums(members: sparse.csc_array, logs: sparse.csr_array, rows: slice) -> sparse.coo_array:
    return (members[:, rows].tocsr() @ logs).tocoo()


def _rounded(sums: np.ndarray) -> np.ndarray:
    """Keep single precision, so that the order of the additions, which the container sets, leaves no trace."""
    return sums.astype(np.float32).astype(np.float64)
