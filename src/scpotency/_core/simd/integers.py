"""Vectors of integers, for loops that LLVM does not vectorise itself. It lowers them for any processor.

A vector holds four uint64 or thirty-two uint32. Arrays must be contiguous, and positions are flat and unchecked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WORD_LANES = 4
VALUE_LANES = 32


class Vector(types.Type):
    """The numba type of a vector of unsigned integers."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = {types.uint64: WORD_LANES, types.uint32: VALUE_LANES}[dtype]
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.IntType(vector.dtype.bitwidth), vector.lanes))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, args[0]).data
    position = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [position]), context.get_value_type(Vector(array.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    """Read the vector that starts at `position`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return Vector(array.dtype)(array, position), generate


@intrinsic
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    """Write `vector` from `position` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return types.void(array, position, vector), generate


@intrinsic
def zeros(_: Any, array: Any) -> Any:
    """Return the zero vector of an array's type."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return Vector(array.dtype)(array), generate


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """Return the position of the lowest set bit of a uint64 that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 1))

    return types.int64(types.uint64), generate


def _define(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    """Let `function` take a vector and either a vector or an integer, which then stands in every lane."""

    @type_callable(function)
    def infer(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Integer)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (vector, other), (left, right) = signature.args, args
        if isinstance(other, types.Integer):
            lane = ir.IntType(32)
            scalar = context.cast(builder, right, other, vector.dtype)
            first = builder.insert_element(ir.Constant(left.type, None), scalar, lane(0))
            right = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(lane, vector.lanes), None))
        return emit(builder, left, right)


def minimum(left: Any, right: Any) -> Any:
    """Take the smaller in each lane."""
    raise TypeError("Vectors exist only inside kernels.")


def maximum(left: Any, right: Any) -> Any:
    """Take the larger in each lane."""
    raise TypeError("Vectors exist only inside kernels.")


_define(operator.add, ir.IRBuilder.add)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.lshr)
_define(minimum, lambda builder, left, right: builder.select(builder.icmp_unsigned("<", left, right), left, right))
_define(maximum, lambda builder, left, right: builder.select(builder.icmp_unsigned(">", left, right), left, right))
