"""Finding and counting set bits in a machine word."""

from typing import Any

import numba
from numba.cpython.unsafe import numbers

from storage.jit import compiled_as


def _trailing_zeros(word: int) -> int:
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


trailing_zeros: Any = _trailing_zeros if numba.config.DISABLE_JIT else numbers.trailing_zeros


def _count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@compiled_as(_count_bits)
def count_bits(word: Any) -> Any:
    return int(word).bit_count()
