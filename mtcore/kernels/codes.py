"""Numbers as strings of bits, which fill uint64 words from the lowest bit up.

A writer needs zeroed words, and a reader one spare word at the end. Both return the next place.
"""

from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe import numbers

from mtcore.kernels.bits import trailing_zeros
from storage.columns import Ragged, as_bytes
from storage.jit import inline, leaf

_ONE, _LAST = np.uint64(1), np.uint64(63)


def _leading_zeros(word: int) -> int:
    return 64 - int(word).bit_length()


leading_zeros: Any = _leading_zeros if numba.config.DISABLE_JIT else numbers.leading_zeros


def words_of(pages: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """Pages of bytes as words to read, and the bit at which each page starts."""
    words = np.zeros(len(pages.data) // 8 + 2, np.uint64)
    as_bytes(words)[: len(pages.data)] = pages.data
    return words, 8 * pages.offsets


def pages_of(words: np.ndarray, edges: np.ndarray) -> Ragged:
    """The inverse of `words_of`."""
    return Ragged(as_bytes(words)[: edges[-1] // 8], edges // 8)


@inline
def byte_after(at: int) -> int:
    return (at + 7) & ~7


@inline
def bit_length(value: int) -> int:
    return 64 - np.int64(leading_zeros(np.uint64(value)))  # type: ignore[return-value]


@leaf
def put_bits(words: np.ndarray, at: int, value: int, width: int) -> int:
    """`value` is below 2 ** `width`."""
    index, shift = np.uint64(at >> 6), np.uint64(at & 63)
    words[index] |= np.uint64(value) << shift
    words[index + _ONE] |= np.uint64(value) >> _ONE >> (_LAST - shift)
    return at + width


@inline
def _peek(words: np.ndarray, at: int) -> np.uint64:
    index, shift = np.uint64(at >> 6), np.uint64(at & 63)
    return words[index] >> shift | words[index + _ONE] << _ONE << (_LAST - shift)


@leaf
def get_bits(words: np.ndarray, at: int, width: int) -> tuple[int, int]:
    return np.int64(_peek(words, at) & (_ONE << np.uint64(width)) - _ONE), at + width  # type: ignore[return-value]


@leaf
def put_number(words: np.ndarray, at: int, value: int, order: int) -> int:
    """The exponential Golomb code of that `order`, in which small numbers are short.

    With n bits below the highest of `value` + 2 ** `order`: n - `order` zeros, a one, those bits.
    """
    shifted = value + (1 << order)
    width = bit_length(shifted) - 1
    return put_bits(words, at + width - order, (shifted - (1 << width)) << 1 | 1, width + 1)


@leaf
def get_number(words: np.ndarray, at: int, order: int) -> tuple[int, int]:
    zeros = np.int64(trailing_zeros(_peek(words, at)))
    low, at = get_bits(words, at + zeros + 1, zeros + order)
    return low + (1 << zeros + order) - (1 << order), at
