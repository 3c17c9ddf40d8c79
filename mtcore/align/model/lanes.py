"""Sixteen float32 values that a kernel treats as one number.

Sentences are too short for LLVM's loop vectorizer, whose set-up costs more than a row of twelve
words. These are LLVM's own vectors, which it lowers to whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from storage.jit import intrinsic

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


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


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, LANES)(order))


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + LANES]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, matrix, arguments), align=4, typ=_VECTOR)

    return _lanes(matrix, types.intp, types.intp), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, values: Any) -> Any:
    """matrix[row, column : column + LANES] = values"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _pointer(context, builder, matrix, arguments), align=4)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp, _lanes), generate


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """The same value in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INDEX(0))
        return _shuffle(builder, first, [0] * LANES)

    return _lanes(types.float32), generate


@intrinsic
def total(_: Any, values: Any) -> Any:
    """The sum of the lanes, added in an order that does not depend on the processor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for step in (8, 4, 2, 1):
            partners = _shuffle(builder, sums, [lane ^ step for lane in range(LANES)])
            sums = builder.fadd(sums, partners)
        return builder.extract_element(sums, _INDEX(0))

    return types.float32(_lanes), generate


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
