"""Compile kernels one way: cached on disk, and free of the GIL so that our threads or dask's can run them."""

import gc
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


def _source_hash() -> str:
    """Hash all of `_core`, as a kernel holds the code and constants that it takes from other files."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("[!.]*.py")):  # Editors leave hidden lock files.
        digest.update(path.read_bytes())
    return digest.hexdigest()


# Taken on import, so that a process that outlives an upgrade cannot save old kernels as new.
_SOURCE_HASH = _source_hash()


class _CacheFiles(IndexDataCacheFile):
    """A kernel's index and machine code. What cannot be read counts as absent, and is written anew."""

    def save(self, key: tuple, data: Any) -> None:
        # numba writes the index first and reuses file names. After a failed write, or beside another process, the
        # index may point at other code, so the code says what it is.
        super().save(key, (self._label(key), data))

    def load(self, key: tuple) -> Any:
        with suppress(Exception):  # Unpickling damaged bytes can raise anything.
            label, data = super().load(key)
            if label == self._label(key):
                return data
        return None

    def _label(self, key: tuple) -> tuple:
        return _SOURCE_HASH, numba.__version__, key

    def _load_index(self) -> dict:
        with suppress(Exception):
            return super()._load_index()
        return {}


class _Cache(FunctionCache):
    """numba's cache, which by itself looks at the kernel's own file alone and lets file errors end the program."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base, _SOURCE_HASH)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes so many objects that the garbage collector would search all of scanpy's again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _refuse(*_: Any) -> None:
    """Stand in for a kernel, whose vector instructions Python cannot run, so that the package can be imported."""
    raise RuntimeError("scpotency cannot compute without numba's compiler. Unset NUMBA_DISABLE_JIT.")


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Decorate like `numba.njit`."""
    if function is None:
        return partial(kernel, **options)
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return _refuse
    defaults = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**defaults | options)(function)
    dispatcher.compile = _collector_paused()(dispatcher.compile)
    with suppress(RuntimeError):  # Neither the install nor the home folder is writable.
        dispatcher._cache = _Cache(function)
    return dispatcher


def lean_kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Decorate a kernel that makes no array, as its caller passes them in. It compiles in about half the time.

    numba compiles `np.zeros` and its like anew for each type, and counts the references to every slice.
    """
    return kernel(function, _nrt=False, **options)


def inner_kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Decorate a lean kernel that only other kernels call, and which becomes part of them."""
    return lean_kernel(function, forceinline=True, no_cpython_wrapper=True, **options)
