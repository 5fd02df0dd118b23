"""Sixteen floats as one value inside kernels.

LLVM leaves loops over a row of 8 or 16 floats scalar, and compiling a kernel for each width is slow. With
explicit vectors, one kernel is fast at every width, on every processor that numba supports.
"""

import operator
from collections.abc import Callable, Sequence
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


def _address(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
    array = context.make_array(kind)(context, builder, matrix)
    return builder.gep(array.data, [builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)])


def _read(builder: Any, address: Any, count: int) -> Any:
    kind = ir.VectorType(ir.FloatType(), count)
    value = builder.load(builder.bitcast(address, kind.as_pointer()), align=4, typ=kind)
    return builder.shuffle_vector(value, ir.Constant(kind, None), _indices([min(i, count) for i in range(LANES)]))


def _write(builder: Any, address: Any, count: int, value: Any) -> None:
    value = builder.shuffle_vector(value, value, _indices(range(count)))
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=4)


def _indices(numbers: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(_INT, len(numbers)), list(numbers))


def _by_count(context: Any, builder: Any, signature: Any, arguments: Any, whole: Any, masked: Any) -> None:
    """Reach `matrix[row, column:stop]` with a plain access where it has 16 or 8 floats, else with a mask."""
    row, column, stop = (context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2, 3))
    address = _address(context, builder, signature.args[0], arguments[0], row, column)
    count = builder.trunc(builder.sub(stop, column), _INT)
    with builder.if_else(builder.icmp_signed(">=", count, _INT(LANES))) as (full, partial):
        with full:
            whole(address, LANES)
        with partial, builder.if_else(builder.icmp_signed("==", count, _INT(LANES // 2))) as (half, other):
            with half:
                whole(address, LANES // 2)
            with other:
                mask = builder.icmp_signed("<", _indices(range(LANES)), _broadcast(builder, count))
                masked(builder.bitcast(address, _VECTOR.as_pointer()), mask)


def _is_matrix(kind: Any) -> bool:
    return isinstance(kind, types.Array) and (kind.dtype, kind.ndim, kind.layout) == (types.float32, 2, "C")


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any, stop: Any) -> Any:
    """The first 16 of `matrix[row, column:stop]`, padded with zeros."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = cgutils.alloca_once(builder, _VECTOR)

        def whole(address: Any, count: int) -> None:
            builder.store(_read(builder, address, count), result)

        def masked(address: Any, mask: Any) -> None:
            builder.store(
                _call(builder, "llvm.masked.load.v16f32.p0", _VECTOR, [address, _INT(4), mask, _ZERO]), result
            )

        _by_count(context, builder, signature, arguments, whole, masked)
        return builder.load(result)

    return (_lanes(matrix, row, column, stop), generate) if _is_matrix(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, stop: Any, value: Any) -> Any:
    """Set the first 16 of `matrix[row, column:stop]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def whole(address: Any, count: int) -> None:
            _write(builder, address, count, arguments[4])

        def masked(address: Any, mask: Any) -> None:
            _call(builder, "llvm.masked.store.v16f32.p0", ir.VoidType(), [arguments[4], address, _INT(4), mask])

        _by_count(context, builder, signature, arguments, whole, masked)

    return (types.void(matrix, row, column, stop, value), generate) if _is_matrix(matrix) else None


@intrinsic
def load_four(_: Any, matrix: Any, row: Any) -> Any:
    """A row of a matrix with four columns, padded with zeros."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array, row = arguments
        return _read(builder, _address(context, builder, matrix, array, row, row.type(0)), 4)

    return (_lanes(matrix, types.intp), generate) if _is_matrix(matrix) else None


@intrinsic
def store_four(_: Any, matrix: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        array, row, value = arguments
        _write(builder, _address(context, builder, matrix, array, row, row.type(0)), 4, value)

    return (types.void(matrix, types.intp, value), generate) if _is_matrix(matrix) else None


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
