"""Read any non-negative matrix as Entropy Sorting needs it: as bits, as scaled columns, or as masses by group."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._core.blocks.block import Block
from .._core.sorting import bits as bit_matrix
from .._core.sorting.columns import count_by_group, scatter_rows
from .._core.sorting.depth import Strata
from .._core.sorting.markers import GroupMasses
from .._core.sorting.scaled import ScaledGenes
from .._core.sorting.tiles import BinaryGenes
from .._matrix import map_blocks, require_in_memory
from .._obs import Groups
from .options import SortingOptions, Threshold
from .source import SortingSource

CONTINUOUS_SORTING = "Continuous Entropy Sorting, unlike the binary flavour,"


def read_thresholds(source: SortingSource, threshold: Threshold) -> np.ndarray:
    """Return, for each gene, the value above which it is on."""
    if isinstance(threshold, str):
        if threshold not in source.var.columns:
            raise KeyError(f"threshold={threshold!r} is not a column of var. Give a number, or one for each gene.")
        threshold = source.var[threshold]
    if isinstance(threshold, pd.Series) and not threshold.index.equals(source.var.index):
        threshold = threshold.reindex(source.var.index)
    # As in NumPy, one number is compared in the matrix's own precision: 0.1 in float32 is not above 0.1.
    precision = np.float32 if np.ndim(threshold) == 0 and source.matrix.dtype == np.float32 else np.float64
    values: np.ndarray = np.asarray(threshold, dtype=precision)
    if values.shape not in ((), (len(source.var),)):
        raise ValueError(
            f"threshold has shape {values.shape}. Give one number, or one for each of {len(source.var):,} genes."
        )
    if not (values >= 0).all():
        raise ValueError("The threshold is negative or missing for some genes. Give each gene a number from 0.")
    return np.full(len(source.var), values, dtype=np.float64)


def read_bits(source: SortingSource, thresholds: np.ndarray, *, n_jobs: int | None) -> np.ndarray:
    """Pack the on/off matrix block by block, from any container."""
    return pack_states(source.matrix, source.for_columns(thresholds), n_jobs=n_jobs)[source.columns]


def read_bits_and_strata(
    source: SortingSource, thresholds: np.ndarray, batches: Groups | None, *, n_jobs: int | None
) -> tuple[np.ndarray, Strata]:
    """Also group the cells by batch, and by how many of all the matrix's genes are on."""
    bits = pack_states(source.matrix, source.for_columns(thresholds), n_jobs=n_jobs)
    measured = bits if source.is_left_out is None else bits[~source.is_left_out]
    codes = None if batches is None else batches.codes
    return bits[source.columns], Strata(measured, source.matrix.shape[0], codes, n_jobs=n_jobs)


def pack_states(matrix: Any, thresholds: np.ndarray, *, n_jobs: int | None) -> np.ndarray:
    """Return the bits of the values above their column's threshold."""
    pack = partial(bit_matrix.pack_block, thresholds=thresholds)
    return bit_matrix.join_blocks(map_blocks(matrix, pack, n_jobs=n_jobs, description="Reading"), *matrix.shape[::-1])


def count_above(
    source: SortingSource, thresholds: np.ndarray, groups: Groups | None = None, *, n_jobs: int | None
) -> np.ndarray:
    """Count the cells where each gene is on, block by block: a row for each group, and a last for cells in none."""
    codes, n_groups = (None, 0) if groups is None else (groups.codes, len(groups.names))
    counts = np.zeros((n_groups + 1, source.matrix.shape[1]), np.int64)
    count = partial(_count_block, source.for_columns(thresholds), codes)
    for present, part in map_blocks(source.matrix, count, n_jobs=n_jobs, description="Counting"):
        counts[present] += part
    return counts[:, source.columns]


def count_nonzero(source: SortingSource, *, needed_by: str, n_jobs: int | None) -> np.ndarray:
    """Return each gene's number of non-zero values, in a matrix whose columns are about to be held."""
    require_in_memory(source.matrix, needed_by=needed_by)
    return count_above(source, np.zeros(len(source.var)), n_jobs=n_jobs)[0]


def read_columns(
    source: SortingSource, genes: np.ndarray, n_nonzero: np.ndarray, *, n_jobs: int | None
) -> sparse.csc_array:
    """Gather some columns, with no copy of the matrix in between."""
    indptr = np.concatenate([[0], n_nonzero[genes].cumsum()])
    ends = np.full(len(source.var), -1)
    ends[genes] = indptr[:-1]
    ends = source.for_columns(ends, -1)
    cells = np.empty(indptr[-1], np.int32)
    values = np.empty(indptr[-1], np.float64 if source.matrix.dtype == np.float64 else np.float32)
    for block in map_blocks(source.matrix, lambda block: block, n_jobs=n_jobs, signed=True):
        scatter_rows(block.start, block.indptr, block.indices, block.data, ends, cells, values)
    indptr = indptr.astype(np.int32 if indptr[-1] < 2**31 else np.int64)  # SciPy would widen `cells` to match.
    return sparse.csc_array((values, cells, indptr), shape=(source.matrix.shape[0], len(genes)))


def read_genes(
    source: SortingSource, mask: np.ndarray, options: SortingOptions, *, min_cells: int
) -> tuple[np.ndarray, BinaryGenes | ScaledGenes]:
    """Return the columns in `mask` that have enough cells, and those genes, ready to be scored."""
    if not options.is_binary:
        return _read_scaled(source, mask, options, min_cells)
    n_cells = source.matrix.shape[0]
    bits = read_bits(source, read_thresholds(source, options.threshold), n_jobs=options.n_jobs)
    genes = np.flatnonzero(mask & (bit_matrix.count_rarer(bits, n_cells) >= min_cells))
    return genes, BinaryGenes(bits[genes], n_cells, n_jobs=options.n_jobs)


def read_group_masses(
    source: SortingSource, groups: Groups, options: SortingOptions, *, min_cells: int
) -> tuple[GroupMasses, np.ndarray]:
    """Return every gene's mass in each group, and which genes have enough cells to be scored."""
    n_cells = source.matrix.shape[0]
    if groups.sizes.max() == n_cells:
        raise ValueError(f"All cells are in the group {groups.names[0]!r}. Pass a groupby with two or more groups.")
    if options.is_binary:
        thresholds = read_thresholds(source, options.threshold)
        counts = count_above(source, thresholds, groups, n_jobs=options.n_jobs).astype(np.float64)
        mass, sums = counts.sum(axis=0), counts[:-1]
        enough = np.minimum(mass, n_cells - mass) >= min_cells
    else:
        _, genes = _read_scaled(source, np.ones(len(source.var), bool), options, min_cells=0)
        mass, sums = genes.mass, genes.group_sums(groups.codes, len(groups.names))
        enough = genes.n_expressing >= min_cells
    return GroupMasses(n_cells, groups.sizes, mass, sums, options.code), enough


def of_all_genes(values: np.ndarray, genes: np.ndarray, n_genes: int, missing: float = np.nan) -> np.ndarray:
    """Place the rows of some genes among those of all."""
    whole = np.full((n_genes, *values.shape[1:]), missing, values.dtype)
    whole[genes] = values
    return whole


def _read_scaled(
    source: SortingSource, mask: np.ndarray, options: SortingOptions, min_cells: int
) -> tuple[np.ndarray, ScaledGenes]:
    n_nonzero = count_nonzero(source, needed_by=CONTINUOUS_SORTING, n_jobs=options.n_jobs)
    genes = np.flatnonzero(mask & (n_nonzero >= min_cells))
    columns = read_columns(source, genes, n_nonzero, n_jobs=options.n_jobs)
    return genes, ScaledGenes(columns, percentile=options.percentile)


def _count_block(thresholds: np.ndarray, codes: np.ndarray | None, block: Block) -> tuple[np.ndarray, np.ndarray]:
    present, rows = np.unique(np.full(block.n_rows, -1) if codes is None else codes[block.rows], return_inverse=True)
    counts = np.zeros((len(present), block.n_columns), np.int32)
    count_by_group(block.indptr, block.indices, block.data, thresholds, rows, counts)
    return present, counts
