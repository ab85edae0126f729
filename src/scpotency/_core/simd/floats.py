"""Vectors of float32: `LANES` cells side by side, and a logarithm and an exponential that vectorise."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..jit import kernel
from .vectors import CONTRACT, LANES_OF, Vector, accessors, broadcast

LANES = LANES_OF[types.float32]  # One cache line.
_FLOATS = Vector(types.float32)

# log2(1 + t) / t on [√½ - 1, √2 - 1], interpolated at Chebyshev nodes; highest power first.
_LOG2_SERIES = (
    np.polynomial.Chebyshev.interpolate(lambda t: np.log1p(t) / t / np.log(2), 8, domain=[0.5**0.5 - 1, 2**0.5 - 1])
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
)
_SQRT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))

load, store = accessors(by_row=True)  # Of a tile.


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Put one number into every lane."""
    return _FLOATS(value), lambda context, builder, _, given: broadcast(context, builder, given[0], value, _FLOATS)


@intrinsic
def log2(_: Any, value: Any) -> Any:
    """Take the logarithm of a positive float32, or of lanes, to single precision."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        real = arguments[0].type
        whole = ir.VectorType(ir.IntType(32), LANES) if value == _FLOATS else ir.IntType(32)
        bits = builder.bitcast(arguments[0], whole)
        exponent = builder.ashr(builder.sub(bits, whole(_SQRT_HALF_BITS)), whole(23))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, whole(23))), real)
        t = builder.fsub(mantissa, real(1.0))
        total = real(float(_LOG2_SERIES[0]))
        for term in [*(real(float(c)) for c in _LOG2_SERIES[1:]), builder.sitofp(exponent, real)]:
            total = builder.fadd(builder.fmul(total, t, flags=CONTRACT), term, flags=CONTRACT)
        return total

    return (value(value), emit) if value in (_FLOATS, types.float32) else None


@intrinsic
def _power_of_two(_: Any, exponent: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        biased = builder.add(arguments[0], cgutils.int32_t(127))
        return builder.bitcast(builder.shl(biased, cgutils.int32_t(23)), ir.FloatType())

    return types.float32(types.int32), emit


@kernel(inline="always")
def exp2m1(x: np.float32) -> np.float32:
    """Return 2**x - 1 for a float32 in [0, 127), to single precision also near 0."""
    one = np.float32(1)
    exponent = np.int32(x + np.float32(0.5))
    t = (x - np.float32(exponent)) * np.float32(0.6931471805599453)
    series = np.float32(1 / 120) + t * (np.float32(1 / 720) + t * np.float32(1 / 5040))
    series = np.float32(1 / 6) + t * (np.float32(1 / 24) + t * series)
    series = t * (one + t * (np.float32(1 / 2) + t * series))
    power = _power_of_two(exponent)
    return power * series + (power - one)


def new_tile(n_rows: int) -> np.ndarray:
    """Return zeros of shape rows × `LANES`, each row within one cache line."""
    spare = np.zeros((n_rows + 1) * LANES, dtype=np.float32)
    offset = -spare.ctypes.data % (4 * LANES) // 4
    return spare[offset : offset + n_rows * LANES].reshape(n_rows, LANES)
