"""Read a matrix for the default ESFW: the moments of its logarithms, and where each gene is high."""

from functools import partial

import numpy as np
from scipy import sparse

from .._core.sorting.adjusted_weights import CUTS, adjusted_weights, corrected_moments, count_votes
from .._core.sorting.bits import count_rarer, join_blocks, pack_block
from .._core.sorting.dependence import Dependence
from .._core.sorting.depth import Strata
from .._matrix import Expression, map_logs
from .._obs import Groups
from .corrections import Gains
from .source import SortingSource
from .weights import Weighed

MIN_CELLS_ADJUSTED = 3


def weigh_adjusted(
    source: SortingSource,
    mask: np.ndarray,
    batches: Groups | None,
    gains: Gains | None,
    *,
    min_cells: int,
    n_jobs: int | None,
) -> Weighed | None:
    """Weigh the genes by what they share beyond depth and batch.

    The `gains` of FFAVES count in the variance, and not in the pairs: they were inferred from the pairs, and would make
    the largest modules look tighter than they are.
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
    if gains is not None:
        faint = _faint_sums(source, expression, gains.observed, n_jobs)
        mean, variance = corrected_moments(
            n_cells, mean, variance, n_detected, faint, source.for_columns(gains.n_cells)
        )
    weights = adjusted_weights(source.for_columns(votes), mean, variance, between)[source.columns]
    return Weighed(np.where(is_weighed, weights, np.nan), structured)


def _faint_sums(
    source: SortingSource, expression: Expression, observed: sparse.csr_array | None, n_jobs: int | None
) -> np.ndarray:
    """Return each column's number, sum and sum of squares of the logarithms that are above 0 but were not on."""
    sums = np.zeros((3, source.matrix.shape[1]))
    if observed is not None:
        columns = np.arange(sums.shape[1])[source.columns]
        add_up = partial(_sums_outside, observed)
        sums[:, columns] = sum(map_logs(expression, columns, add_up, n_jobs=n_jobs, description="Faint values"))
    return _rounded(sums)


def _sums_outside(observed: sparse.csr_array, logs: sparse.csr_array, rows: slice) -> np.ndarray:
    faint = logs - logs.multiply(observed[rows])
    values = faint.data.astype(np.float64)
    return np.array([np.bincount(faint.indices, values**power, faint.shape[1]) for power in range(3)])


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
