"""One numba type for vectors of any element, with its loads, stores and operators.

numba vectorises neither gathered sums nor libm calls. These emit LLVM's portable vector types instead, which
become AVX, AVX-512 or NEON as the machine allows.
"""

import operator
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES_OF = {types.float32: 16, types.uint32: 32, types.uint64: 4}
CONTRACT = ("contract",)  # A product and a sum may fuse.


class Vector(types.Type):
    """The numba type of `LANES_OF[dtype]` numbers side by side."""

    def __init__(self, dtype: types.Number) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES_OF[vector.dtype]))


def accessors(*, by_row: bool) -> tuple[Any, Any]:
    """Return `load(array, index)` and `store(array, index, vector)`, for contiguous arrays. Indices are unchecked.

    The index is a flat position or, with `by_row`, a row of a matrix that is one vector wide.
    """

    def suits(array: types.Type) -> bool:
        is_contiguous = isinstance(array, types.Array) and array.layout == "C"
        return is_contiguous and array.dtype in LANES_OF and (array.ndim == 2 or not by_row)

    def address(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        array, index = signature.args[:2]
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, types.intp)
        pointer = context.get_value_type(Vector(array.dtype)).as_pointer()
        if by_row:
            return builder.gep(builder.bitcast(data, pointer), [offset])
        return builder.bitcast(builder.gep(data, [offset]), pointer)

    @intrinsic
    def load(_: Any, array: types.Array, index: types.Integer) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            return builder.load(address(context, builder, signature, arguments), align=4)

        return (Vector(array.dtype)(array, index), emit) if suits(array) else None

    @intrinsic
    def store(_: Any, array: types.Array, index: types.Integer, vector: Vector) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
            builder.store(arguments[2], address(context, builder, signature, arguments), align=4)

        return (types.void(array, index, Vector(array.dtype)), emit) if suits(array) else None

    return load, store


def broadcast(context: Any, builder: ir.IRBuilder, value: ir.Value, given: types.Type, vector: Vector) -> ir.Value:
    """Emit a vector that has one number in every lane."""
    index = ir.IntType(32)
    number = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(context.get_value_type(vector)(None), number, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, LANES_OF[vector.dtype])(None))


def minimum(left: Any, right: Any) -> Any:
    """Take the smaller integer in each lane."""
    raise TypeError("Vectors exist only inside kernels.")


def maximum(left: Any, right: Any) -> Any:
    """Take the larger integer in each lane."""
    raise TypeError("Vectors exist only inside kernels.")


def _define(function: Any, *, integers: Any = None, floats: Any = None) -> None:
    """Let `function` take a vector and either one of its type or an integer, which then stands in every lane."""

    @type_callable(function)
    def infer(_: Any) -> Any:
        def result_type(left: types.Type, right: types.Type) -> Vector | None:
            is_defined = isinstance(left, Vector) and (floats if left.dtype == types.float32 else integers)
            return left if is_defined and (right == left or isinstance(right, types.Integer)) else None

        return result_type

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Integer)
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        vector, other = signature.args
        left, right = arguments
        if other != vector:
            right = broadcast(context, builder, right, other, vector)
        if vector.dtype == types.float32:
            return floats(builder, left, right, flags=CONTRACT)
        return integers(builder, left, right)


def _pick(comparison: str, builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(builder.icmp_unsigned(comparison, left, right), left, right)


_define(operator.add, integers=ir.IRBuilder.add, floats=ir.IRBuilder.fadd)
_define(operator.sub, floats=ir.IRBuilder.fsub)
_define(operator.mul, floats=ir.IRBuilder.fmul)
_define(operator.truediv, floats=ir.IRBuilder.fdiv)
_define(operator.and_, integers=ir.IRBuilder.and_)
_define(operator.or_, integers=ir.IRBuilder.or_)
_define(operator.xor, integers=ir.IRBuilder.xor)
_define(operator.lshift, integers=ir.IRBuilder.shl)
_define(operator.rshift, integers=ir.IRBuilder.lshr)
_define(minimum, integers=partial(_pick, "<"))
_define(maximum, integers=partial(_pick, ">"))
