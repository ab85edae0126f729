"""Vectors of unsigned integers, for loops that LLVM does not vectorise itself."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .vectors import LANES_OF, Vector, accessors

WORD_LANES = LANES_OF[types.uint64]
VALUE_LANES = LANES_OF[types.uint32]

load, store = accessors(by_row=False)


@intrinsic
def zeros(_: Any, array: types.Array) -> Any:
    """Return the zero vector of an array's type."""
    vector = Vector(array.dtype)
    return vector(array), lambda context, *_: context.get_constant_null(vector)


@intrinsic
def lowest_bit(_: Any, word: types.Integer) -> Any:
    """Return the position of the lowest set bit of a uint64 that is not zero."""
    return types.int64(types.uint64), lambda _, builder, __, given: builder.cttz(given[0], cgutils.true_bit)
