"""A hint to the processor that a kernel will soon read an array element."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from storage.jit import compiled_as

_READ, _KEEP_IN_ALL_CACHES, _DATA = 0, 3, 1


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        options = (_READ, _KEEP_IN_ALL_CACHES, _DATA)
        builder.call(hint, [address, *(cgutils.int32_t(option) for option in options)])
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


@compiled_as(_prefetch)
def prefetch(array: Any, index: int) -> None:
    """The array is contiguous. An index out of bounds does no harm."""
