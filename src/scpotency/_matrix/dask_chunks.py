"""Run the driver's work on the row chunks of a dask array, on local threads or on a cluster."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import dask
import numpy as np
from scipy import sparse

from .._utils import progress, thread_count
from . import containers

T = TypeVar("T")

# Chunks are computed in waves. Few, so that what they share upstream is seldom redone; bounded, as a wave's
# results are held at once.
_WAVES = 10
_LONGEST_WAVE = 128


def map_chunks(
    matrix: Any, work: Callable[[Any, int], T], *, n_jobs: int | None, description: str | None
) -> Iterator[T]:
    """Yield `work(rows, start)` for each chunk of rows, in order."""
    slabs = _slabs(matrix)
    return progress(_results(slabs, work, n_jobs), total=len(slabs), description=description)


def _slabs(matrix: Any) -> list[tuple[list[Any], int]]:
    """List each chunk of rows as its delayed pieces, left to right, and its first row."""
    if max(matrix.chunks[0]) > containers.TALL_CHUNK:
        matrix = matrix.rechunk({0: containers.rows_per_read(matrix)})
    starts = np.cumsum([0, *matrix.chunks[0][:-1]]).tolist()
    return [(list(pieces), start) for pieces, start in zip(matrix.to_delayed(), starts, strict=True)]


def _results(slabs: list[tuple[list[Any], int]], work: Callable[[Any, int], T], n_jobs: int | None) -> Iterator[T]:
    client = _client()
    holder: AbstractContextManager[Callable[..., T]]
    if client is None:
        threads, holder = thread_count(n_jobs), nullcontext(work)
        options = {"scheduler": "threads", "num_workers": threads}
    else:
        from .cluster import on_workers

        threads, holder = max(1, sum(client.nthreads().values())), on_workers(client, work)
        options = {"scheduler": client}
    # Where one stored chunk spans all rows, every slab of a wave is cut from it and held at once.
    by_columns = len(slabs[0][0]) > 1
    wave = threads if by_columns else max(8 * threads, min(len(slabs) // _WAVES + 1, _LONGEST_WAVE))
    with holder as function:
        shared = dask.delayed(function, traverse=False)
        for first in range(0, len(slabs), wave):
            tasks = [dask.delayed(_run)(shared, pieces, start) for pieces, start in slabs[first : first + wave]]
            yield from dask.compute(*tasks, **options)


def _run(work: Callable[[Any, int], T], pieces: list[Any], start: int) -> T:
    if len(pieces) == 1:
        return work(pieces[0], start)
    return work(sparse.hstack(pieces) if sparse.issparse(pieces[0]) else np.hstack(pieces), start)


def _client() -> Any:
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].get_client()
    except ValueError:
        return None
