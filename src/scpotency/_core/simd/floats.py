"""Vectors of float32: `LANES` cells side by side, and a logarithm and an exponential that vectorise."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .vectors import CONTRACT, LANES_OF, Vector, accessors, broadcast

LANES = LANES_OF[types.float32]  # One cache line.
_FLOATS = Vector(types.float32)

# log2(1 + t) / t on [√½ - 1, √2 - 1], interpolated at Chebyshev nodes; highest power first.
_LOG2_SERIES = (
    np.polynomial.Chebyshev.interpolate(lambda t: np.log1p(t) / t / np.log(2), 8, domain=[0.5**0.5 - 1, 2**0.5 - 1])
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
)
_EXPM1_SERIES = (1 / 5040, 1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0)  # Of (exp(t) - 1) / t.
_SQRT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))

load, store = accessors(by_row=True)  # Of a tile.


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Put one number into every lane."""
    return _FLOATS(value), lambda context, builder, _, given: broadcast(context, builder, given[0], value, _FLOATS)


@intrinsic
def any_less(_: Any, left: Any, right: Any) -> Any:
    """Tell whether any lane of `left` is less than that of `right`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *arguments), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_FLOATS, _FLOATS), emit


@intrinsic
def where_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Do as `np.where(left < right, then, otherwise)`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return _FLOATS(_FLOATS, _FLOATS, _FLOATS, _FLOATS), emit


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
        return _polynomial(builder, [*(real(float(c)) for c in _LOG2_SERIES), builder.sitofp(exponent, real)], t)

    return (value(value), emit) if value in (_FLOATS, types.float32) else None


@intrinsic
def exp2m1(_: Any, x: Any) -> Any:
    """Return 2**x - 1 for a float32 in [0, 127), to single precision also near 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        real, whole = ir.FloatType(), ir.IntType(32)
        exponent = builder.fptosi(builder.fadd(arguments[0], real(0.5)), whole)
        fraction = builder.fsub(arguments[0], builder.sitofp(exponent, real))
        t = builder.fmul(fraction, real(math.log(2)))
        series = builder.fmul(t, _polynomial(builder, [real(c) for c in _EXPM1_SERIES], t))
        power = builder.bitcast(builder.shl(builder.add(exponent, whole(127)), whole(23)), real)
        return _polynomial(builder, [power, builder.fsub(power, real(1.0))], series)

    return types.float32(types.float32), emit


def _polynomial(builder: ir.IRBuilder, coefficients: list[ir.Value], t: ir.Value) -> ir.Value:
    """Emit Horner's rule; the highest power comes first."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = builder.fadd(builder.fmul(total, t, flags=CONTRACT), coefficient, flags=CONTRACT)
    return total


def new_tile(n_rows: int) -> np.ndarray:
    """Return zeros of shape rows × `LANES`, each row within one cache line."""
    spare = np.zeros((n_rows + 1) * LANES, dtype=np.float32)
    offset = -spare.ctypes.data % (4 * LANES) // 4
    return spare[offset : offset + n_rows * LANES].reshape(n_rows, LANES)
