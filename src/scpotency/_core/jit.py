"""Compile kernels one way: cached on disk, and free of the GIL so that our threads or dask's can run them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Decorate like `numba.njit`."""
    if function is None:
        return partial(kernel, **options)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return numba.njit(**options)(function)


def lean_kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Decorate a kernel that makes no array, as its caller passes them in. It compiles in about half the time.

    numba compiles `np.zeros` and its like anew for each type, and counts the references to every slice.
    """
    return kernel(function, _nrt=False, **options)


def inner_kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Decorate a lean kernel that only other kernels call, and which becomes part of them."""
    return lean_kernel(function, forceinline=True, no_cpython_wrapper=True, **options)
