"""Sixteen floats as one value inside kernels.

LLVM leaves loops over a row of 8 or 16 floats scalar, and compiling a kernel for each width is slow. With
explicit vectors, one kernel is fast at every width, on every processor that numba supports.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZERO = ir.Constant(_VECTOR, None)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _Lanes()


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _broadcast(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.Constant(ir.VectorType(value.type, LANES), None), value, _INT(0))
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, LANES), None))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    return value if kind == _lanes else _broadcast(builder, context.cast(builder, value, kind, types.float32))


def _call(builder: Any, name: str, result: Any, arguments: list[Any], **flags: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **flags)


def _locate(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """The address of `matrix[row, column]`, whether all lanes are wanted, and the mask of the wanted ones."""
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column, stop = (context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2, 3))
    offset = builder.add(builder.mul(row, builder.extract_value(matrix.shape, 1)), column)
    address = builder.bitcast(builder.gep(matrix.data, [offset]), _VECTOR.as_pointer())
    count = builder.trunc(builder.sub(stop, column), _INT)
    lane_numbers = ir.Constant(ir.VectorType(_INT, LANES), list(range(LANES)))
    mask = builder.icmp_signed("<", lane_numbers, _broadcast(builder, count))
    return address, builder.icmp_signed(">=", count, _INT(LANES)), mask


def _is_matrix(kind: Any) -> bool:
    return isinstance(kind, types.Array) and (kind.dtype, kind.ndim, kind.layout) == (types.float32, 2, "C")


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any, stop: Any) -> Any:
    """The first 16 of `matrix[row, column:stop]`, padded with zeros."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, is_full, mask = _locate(context, builder, signature, arguments)
        result = cgutils.alloca_once(builder, _VECTOR)
        with builder.if_else(is_full) as (full, partial):
            with full:
                builder.store(builder.load(address, align=4, typ=_VECTOR), result)
            with partial:
                operands = [address, _INT(4), mask, _ZERO]
                builder.store(_call(builder, "llvm.masked.load.v16f32.p0", _VECTOR, operands), result)
        return builder.load(result)

    return (_lanes(matrix, row, column, stop), generate) if _is_matrix(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, stop: Any, value: Any) -> Any:
    """Set the first 16 of `matrix[row, column:stop]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, is_full, mask = _locate(context, builder, signature, arguments)
        with builder.if_else(is_full) as (full, partial):
            with full:
                builder.store(arguments[4], address, align=4)
            with partial:
                _call(
                    builder,
                    "llvm.masked.store.v16f32.p0",
                    ir.VoidType(),
                    [arguments[4], address, _INT(4), mask],
                )

    return (types.void(matrix, row, column, stop, value), generate) if _is_matrix(matrix) else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A number in every lane."""
    return _lanes(value), lambda context, builder, _, arguments: _as_vector(context, builder, arguments[0], value)


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [ir.FloatType()(-0.0), arguments[0]]
        return _call(builder, "llvm.vector.reduce.fadd.v16f32", ir.FloatType(), operands, fastmath=("reassoc",))

    return types.float32(value), generate


@intrinsic
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `left > right`, and `otherwise` in the rest. Each may be a number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, c, d = (_as_vector(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True))
        return builder.select(builder.fcmp_ordered(">", a, b), c, d)

    return _lanes(left, right, then, otherwise), generate


def _define(operations: tuple[Callable[..., Any], ...], instruction: str) -> None:
    @intrinsic
    def combine(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            a, b = (_as_vector(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True))
            return getattr(builder, instruction)(a, b, flags=("contract",))

        return _lanes(left, right), generate

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda left, right: combine(left, right)) if _lanes in (left, right) else None

    for operation in operations:
        overload(operation)(choose)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub,), "fsub")
_define((operator.mul,), "fmul")
_define((operator.truediv,), "fdiv")
