"""The LLVM instructions for the operations of `lanes`."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from storage.jit import intrinsic

LANES = 16
HALVES = (8, 4, 2, 1)

_INDEX = ir.IntType(32)
_VECTOR, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INDEX, LANES)
_ALIGNMENT = 4


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _Lanes()


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _pointer(context: Any, builder: Any, matrix_type: Any, arguments: Any) -> Any:
    """The address of matrix[row, column]. Numba's bounds checks, if on, cover both ends."""
    matrix, row, column = arguments[:3]
    array = context.make_array(matrix_type)(context, builder, matrix)
    for lane in (LANES - 1, 0):
        index = [row, builder.add(column, column.type(lane))]
        pointer = cgutils.get_item_pointer(
            context, builder, matrix_type, array, index, boundscheck=context.enable_boundscheck
        )
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, _INTEGERS(order))


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INDEX(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _window(context: Any, builder: Any, array_type: Any, arguments: Any) -> tuple[Any, Any]:
    """The address of array[at], and a mask of the lanes that lie from `start` up to `stop`."""
    array, at, start, stop = arguments[:4]
    data = context.make_array(array_type)(context, builder, array).data
    low, high = (
        _repeated(builder, builder.trunc(builder.sub(end, at), _INDEX)) for end in (start, stop)
    )
    lanes = _INTEGERS(list(range(LANES)))
    mask = builder.and_(
        builder.icmp_signed("<=", low, lanes), builder.icmp_signed("<", lanes, high)
    )
    return builder.gep(data, [at]), mask


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, matrix, arguments)
        return builder.load(pointer, align=_ALIGNMENT, typ=_VECTOR)

    return _lanes(matrix, types.intp, types.intp), generate


def store(_: Any, matrix: Any, row: Any, column: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _pointer(context, builder, matrix, arguments), _ALIGNMENT)

    return types.none(matrix, types.intp, types.intp, _lanes), generate


def load_within(_: Any, array: Any, at: Any, start: Any, stop: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, mask = _window(context, builder, array, arguments)
        pointer = builder.bitcast(pointer, _VECTOR.as_pointer())
        operands = [pointer, _INDEX(_ALIGNMENT), mask, _VECTOR(None)]
        return _call(builder, f"llvm.masked.load.v{LANES}f32.p0", _VECTOR, operands)

    return _lanes(array, types.intp, types.intp, types.intp), generate


def store_within(_: Any, array: Any, at: Any, start: Any, stop: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, mask = _window(context, builder, array, arguments)
        stored = arguments[4]
        if array.dtype == types.int32:
            stored = builder.bitcast(builder.fptosi(stored, _INTEGERS), _VECTOR)
        pointer = builder.bitcast(pointer, _VECTOR.as_pointer())
        operands = [stored, pointer, _INDEX(_ALIGNMENT), mask]
        _call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), operands)

    return types.none(array, types.intp, types.intp, types.intp, _lanes), generate


def add_whole(_: Any, counts: Any, row: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, place = ir.VectorType(ir.IntType(64), LANES), [*arguments[:2], arguments[1].type(0)]
        pointer = builder.bitcast(_pointer(context, builder, counts, place), wide.as_pointer())
        added = builder.sext(builder.fptosi(arguments[2], _INTEGERS), wide)
        sums = builder.add(builder.load(pointer, align=_ALIGNMENT, typ=wide), added)
        builder.store(sums, pointer, _ALIGNMENT)

    return types.none(counts, types.intp, _lanes), generate


def spread(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, arguments[0])

    return _lanes(types.float32), generate


def total(_: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for step in HALVES:
            partners = _shuffle(builder, sums, sums, [lane ^ step for lane in range(LANES)])
            sums = builder.fadd(sums, partners)
        return builder.extract_element(sums, _INDEX(0))

    return types.float32(_lanes), generate


def zero_below(_: Any, values: Any, least: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments), _VECTOR(None), arguments[0])

    return _lanes(_lanes, _lanes), generate


def transpose(_: Any, source: Any, row: Any, column: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def pointers(kind: Any, matrix: Any, top: Any, left: Any) -> list[Any]:
            rows = [builder.add(top, top.type(lane)) for lane in range(LANES)]
            left = builder.add(left, left.type(1))
            return [_pointer(context, builder, kind, [matrix, each, left]) for each in rows]

        read, top, left, written = arguments
        rows = [
            builder.load(pointer, align=_ALIGNMENT, typ=_VECTOR)
            for pointer in pointers(source, read, top, left)
        ]
        # Interleaving the upper rows with the lower, once for each halving, transposes a square.
        half = LANES // 2
        order = [lane // 2 + lane % 2 * LANES for lane in range(LANES)]
        for _ in HALVES:
            rows = [
                _shuffle(builder, upper, lower, [lane + shift for lane in order])
                for upper, lower in zip(rows[:half], rows[half:], strict=True)
                for shift in (0, half)
            ]
        for values, pointer in zip(rows, pointers(target, written, left, top), strict=True):
            builder.store(values, pointer, _ALIGNMENT)

    return types.none(source, types.intp, types.intp, target), generate


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return _lanes(_lanes, _lanes), generate

    @overload(operation)
    def choose(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if left == right == _lanes else None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
