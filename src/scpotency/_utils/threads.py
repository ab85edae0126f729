"""Run tasks on threads: in order, with bounded memory, a progress bar and a prompt stop on Ctrl-C."""

import logging
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from numbers import Integral
from typing import TypeVar

import numba
from threadpoolctl import ThreadpoolController

from .log import logger
from .messages import Message, Remedy
from .settings import chosen_n_jobs, is_silenced

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "IProgress not found")  # A notebook without widgets gets the text bar.
    from tqdm.auto import tqdm

T = TypeVar("T")
R = TypeVar("R")

_QUIET_SECONDS = 2
_AHEAD = 4  # Tasks a thread, so that one slow task does not leave the others idle.
_open_bars: dict[int, tqdm] = {}
_libraries = cache(ThreadpoolController)


def thread_count(n_jobs: int | None) -> int:
    """Return the number of threads: -1 means all that numba may use, -2 all but one."""
    available = numba.config.NUMBA_NUM_THREADS
    if n_jobs is None:
        n_jobs = chosen_n_jobs() or -1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        remedy = Remedy("Set {n_jobs} to a whole number, or to -1 for all cores.")
        raise ValueError(Message(f"Work cannot run on {n_jobs!r} threads.", remedy))
    return n_jobs if n_jobs > 0 else max(1, available + 1 + n_jobs)


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep BLAS on one thread, without searching the loaded libraries each time."""
    return _libraries().limit(limits=1, user_api="blas")


def shows_progress() -> bool:
    """Tell whether a bar is wanted, and would be watched. In a redirected log, each update would stay."""
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return is_watched and logger.isEnabledFor(logging.INFO) and not is_silenced()


def progress(items: Iterable[T], *, total: int, description: str | None) -> Iterator[T]:
    """Show a bar once the work has proved long, unless it has no description or the logger is silenced.

    Inner work shows its bar only until an outer one has begun to count.
    """
    is_inner = any(bar.n for bar in list(_open_bars.values()))
    hidden = is_inner or not (description and shows_progress())
    bar = tqdm(items, total=total, desc=description, delay=_QUIET_SECONDS, leave=False, disable=hidden)
    _open_bars[id(bar)] = bar
    try:
        yield from bar
    finally:
        del _open_bars[id(bar)]


def thread_map(
    function: Callable[[T], R], tasks: Sequence[T], *, n_jobs: int | None, description: str | None = None
) -> Iterator[R]:
    """Yield `function(task)` in the order of `tasks`, running only a few tasks ahead of the consumer."""
    threads = min(thread_count(n_jobs), len(tasks))
    results = _run_ahead(function, tasks, threads) if threads > 1 else map(function, tasks)
    return progress(results, total=len(tasks), description=description)


def _run_ahead(function: Callable[[T], R], tasks: Sequence[T], threads: int) -> Iterator[R]:
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        # Threads that each start their own BLAS threads run at half the speed.
        with one_blas_thread():
            for task in tasks:
                pending.append(pool.submit(function, task))
                if len(pending) > _AHEAD * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
