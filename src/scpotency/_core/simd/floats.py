"""Vector arithmetic for kernels: `LANES` cells side by side, and a logarithm that vectorises.

numba vectorises neither gathered sums nor libm calls. These emit LLVM's portable vector types instead, which
become AVX, AVX-512 or NEON as the machine allows.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from ..jit import kernel

LANES = 16  # One cache line of float32.

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_CONTRACT = ("contract",)

# log2(1 + t) / t on [√½ - 1, √2 - 1], interpolated at Chebyshev nodes; highest power first.
_LOG2_SERIES = (
    np.polynomial.Chebyshev.interpolate(lambda t: np.log1p(t) / t / np.log(2), 8, domain=[0.5**0.5 - 1, 2**0.5 - 1])
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
)
_SQRT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _Lanes()


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    tile = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(tile.data, _VECTOR.as_pointer()), [row])


def _is_tile(array: Any) -> bool:
    return isinstance(array, types.Array) and (array.dtype, array.ndim, array.layout) == (types.float32, 2, "C")


@intrinsic
def load(_: Any, tile: Any, row: Any) -> Any:
    """Read one row of a tile."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, arguments), align=4)

    return (_lanes(tile, row), emit) if _is_tile(tile) else None


@intrinsic
def store(_: Any, tile: Any, row: Any, value: Any) -> Any:
    """Write one row of a tile."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=4)

    return (types.void(tile, row, _lanes), emit) if _is_tile(tile) else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Put one number into every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = context.cast(builder, arguments[0], value, types.float32)
        first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(value), emit


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanes(a, b), lambda _, builder, __, pair: getattr(builder, instruction)(*pair, flags=_CONTRACT)

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _lanes else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def log2(_: Any, value: Any) -> Any:
    """Take the logarithm of a positive float32, or of lanes, to single precision."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        real = arguments[0].type
        whole = ir.VectorType(ir.IntType(32), LANES) if value == _lanes else ir.IntType(32)
        bits = builder.bitcast(arguments[0], whole)
        exponent = builder.ashr(builder.sub(bits, whole(_SQRT_HALF_BITS)), whole(23))
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, whole(23))), real)
        t = builder.fsub(mantissa, real(1.0))
        total = real(float(_LOG2_SERIES[0]))
        for term in [*(real(float(c)) for c in _LOG2_SERIES[1:]), builder.sitofp(exponent, real)]:
            total = builder.fadd(builder.fmul(total, t, flags=_CONTRACT), term, flags=_CONTRACT)
        return total

    return (value(value), emit) if value in (_lanes, types.float32) else None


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
