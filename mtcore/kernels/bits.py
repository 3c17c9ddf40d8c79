"""Finding set bits in a machine word."""

from typing import Any

import numba
from numba.cpython.unsafe import numbers


def _trailing_zeros(word: int) -> int:
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


trailing_zeros: Any = _trailing_zeros if numba.config.DISABLE_JIT else numbers.trailing_zeros
