"""The one driver: map a function over blocks of rows, whatever holds the matrix."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from .._core.blocks.block import Block
from .._core.blocks.rows import compress_dense, has_repeats
from .._utils import InPython, Message, thread_map
from .by_columns import spilled_rows
from .containers import (
    column_strips,
    is_dask,
    is_stored_by_columns,
    read_rows,
    rows_per_block,
    rows_per_read,
    rows_per_scan,
)
from .source import NAME_ANOTHER_MATRIX

T = TypeVar("T")


def map_blocks(
    matrix: Any,
    function: Callable[[Block], T],
    *,
    n_jobs: int | None = None,
    description: str | None = None,
    signed: bool = False,
) -> Iterator[T]:
    """Yield `function(block)` in row order. Where blocks begin does not depend on `n_jobs`.

    `function` may run in another process, so it must be picklable and return all that it finds.
    Negative, NaN and infinite values are refused unless `signed`.
    """
    if not signed:
        function = partial(_checked, function)
    work = partial(_map_slab, function)
    if is_stored_by_columns(matrix):
        return _map_by_columns(matrix, work, n_jobs, description)
    if is_dask(matrix):
        from .dask_chunks import map_chunks

        return chain.from_iterable(map_chunks(matrix, work, n_jobs=n_jobs, description=description))

    n_rows, step = matrix.shape[0], rows_per_read(matrix)

    def run(start: int) -> list[T]:
        stop = min(start + step, n_rows)
        if sparse.issparse(matrix) and matrix.format == "csr":
            return [function(as_block(matrix, slice(start, stop), start=start))]
        return work(read_rows(matrix, slice(start, stop)), start)

    return chain.from_iterable(thread_map(run, range(0, n_rows, step), n_jobs=n_jobs, description=description))


def _map_by_columns(
    matrix: Any, work: Callable[[Any, int], list[T]], n_jobs: int | None, description: str | None
) -> Iterator[T]:
    with spilled_rows(column_strips(matrix)) as spilled:
        n_rows = matrix.shape[0]
        step = rows_per_scan(n_rows, spilled.n_values)

        def run(start: int) -> list[T]:
            return work(spilled.read(slice(start, min(start + step, n_rows))), start)

        for results in thread_map(run, range(0, n_rows, step), n_jobs=n_jobs, description=description):
            yield from results


def _map_slab(function: Callable[[Block], T], slab: Any, start: int) -> list[T]:
    slab = slab.tocsr() if sparse.issparse(slab) else np.asarray(slab)
    n_rows = slab.shape[0]
    step = rows_per_block(slab)
    if n_rows < 1.5 * step:  # Not worth a sliver of a block.
        step = max(1, n_rows)
    return [
        function(as_block(slab, slice(top, min(top + step, n_rows)), start=start + top))
        for top in range(0, n_rows, step)
    ]


def as_block(matrix: Any, rows: slice, *, start: int) -> Block:
    """Bring rows of a dense or CSR matrix into the form of a block, copying only what has to change."""
    dtype = np.float64 if matrix.dtype == np.float64 else np.float32
    n_columns = matrix.shape[1]
    if sparse.issparse(matrix):
        indptr = matrix.indptr[rows.start : rows.stop + 1].astype(np.int64)
        entries = slice(indptr[0], indptr[-1])
        indices = np.ascontiguousarray(matrix.indices[entries], dtype=np.int32)
        block = Block(start, indptr - indptr[0], indices, np.ascontiguousarray(matrix.data[entries], dtype), n_columns)
        repeats = has_repeats(block.indptr, block.indices, n_columns)
    else:
        indptr, indices, data = compress_dense(np.ascontiguousarray(matrix[rows], dtype))
        block = Block(start, indptr, indices, data, n_columns)
        repeats = False
    if repeats or not (block.data.min(initial=1) > 0 or block.data.all()):
        clean = block.to_csr()
        clean.sum_duplicates()
        clean.eliminate_zeros()
        block = Block(start, clean.indptr.astype(np.int64), clean.indices, clean.data, n_columns)
    return block


def _checked(function: Callable[[Block], T], block: Block) -> T:
    refuse_bad_values(block)
    return function(block)


def refuse_bad_values(block: Block) -> None:
    """Raise if the block has a negative, NaN or infinite value."""
    if block.data.min(initial=0) >= 0 and block.data.max(initial=0) < np.inf:
        return
    entry = np.flatnonzero(~np.isfinite(block.data) | (block.data < 0))[0]
    row = block.start + np.searchsorted(block.indptr, entry, side="right") - 1
    raise ValueError(describe_bad_value(f"In row {row}, column {block.indices[entry]}, the matrix", block.data[entry]))


def describe_bad_value(subject: str, value: float) -> Message:
    """Name the cause and the remedy for a value that expression cannot have."""
    if np.isfinite(value):
        cause = (
            f"{subject} has negative values such as {value:.3g}, as scaled or batch-corrected data and log ratios do."
        )
        return Message(cause, *NAME_ANOTHER_MATRIX)
    kind = "missing values (NaN)" if np.isnan(value) else "infinite values"
    remedy = "Remove those genes or cells, or set the values to 0 where nothing was detected."
    joined = [InPython("If data sets were joined, join them with join='inner'.")] if np.isnan(value) else []
    return Message(f"{subject} has {kind}.", remedy, *joined)
