"""The order of keys: uint64 (n,), uint64 (n, w) from left to right, or Ragged bytes."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from storage.columns import Column, Ragged, Rows, row_count, take
from storage.tables import key_kernels
from storage.tables.key_kernels import Spans

_NO_TEXT = Spans(np.zeros(0, np.uint8), np.zeros(0, np.int64), np.zeros(0, np.int64))
_NO_MATRIX = np.zeros((0, 0), np.uint64)
# NumPy sorts plain numbers with vector instructions, some ten times as fast as the radix sort.
# So many short keys are sorted in a few such passes.
_LEAST_PASS_ROWS = 4096
_MOST_PASSES = 3


def sort_order(keys: Column) -> np.ndarray:
    """The permutation that sorts `keys`. Equal keys keep their order."""
    if isinstance(keys, Ragged):
        return sort_spans(Spans(keys.data, keys.offsets[:-1], keys.offsets[1:]))[0]
    matrix = _matrix(keys)
    if len(matrix) >= _LEAST_PASS_ROWS and len(passes := _plan_passes(matrix)) <= _MOST_PASSES:
        return _order_by_passes(matrix, passes)
    return _radix_order(matrix, _NO_TEXT, len(matrix))[0]


def sort_spans(keys: Spans) -> tuple[np.ndarray, np.ndarray]:
    """As `sort_order`, and also whether each sorted key differs from the one before it."""
    return _radix_order(_NO_MATRIX, keys, len(keys.starts))


def _radix_order(matrix: np.ndarray, text: Spans, rows: int) -> tuple[np.ndarray, np.ndarray]:
    order, new = np.arange(rows), np.ones(rows, np.bool_)
    if rows > 1:
        key_kernels.radix_order(matrix, text, order, np.empty((3, rows), np.uint64), new)
    return order, new


def _plan_passes(matrix: np.ndarray) -> list[np.ndarray]:
    """The bits in which keys differ, lowest first, as the `fields` of each `load_digits`."""
    varying = np.empty(matrix.shape[1], np.uint64)
    key_kernels.varying_bits(matrix, varying)
    passes: list[list[tuple[int, ...]]] = []
    used = 64
    for column, bits in reversed(list(enumerate(varying.tolist()))):
        while bits:
            if used == 64:
                passes.append([])
                used = (len(matrix) - 1).bit_length()
            shift = (bits & -bits).bit_length() - 1
            ones = bits >> shift
            width = min((ones ^ ones + 1).bit_length() - 1, 64 - used)
            passes[-1].append((column, shift, (1 << width) - 1, used))
            bits, used = ones >> width << width + shift, used + width
    return [np.array(fields, np.uint64) for fields in passes]


def _order_by_passes(matrix: np.ndarray, passes: list[np.ndarray]) -> np.ndarray:
    """Least significant digit first. A digit ends with its place, which keeps each pass stable."""
    order, digits = np.arange(len(matrix)), np.empty(len(matrix), np.uint64)
    for number, fields in enumerate(passes):
        key_kernels.load_digits(matrix, order, fields, digits)
        digits.sort()
        digits &= np.uint64((1 << (len(matrix) - 1).bit_length()) - 1)
        order = order.take(digits.view(np.int64)) if number else digits.astype(np.int64)
    return order


def sort_rows(rows: Rows) -> Rows:
    return take(rows, sort_order(rows["key"]))


def search(keys: Column, probes: Column, side: Literal["left", "right"] = "left") -> np.ndarray:
    """Where each probe would go among the sorted `keys`, as `numpy.searchsorted` says it."""
    if isinstance(keys, np.ndarray) and keys.ndim == 1:
        return np.searchsorted(keys, _matrix(probes)[:, 0], side)
    places = np.empty(row_count(probes), np.int64)
    if isinstance(keys, Ragged) and isinstance(probes, Ragged):
        key_kernels.search_text(keys, probes, int(side == "right"), places)
    elif _matrix(keys).shape[1] == _matrix(probes).shape[1]:
        key_kernels.search_words(_matrix(keys), _matrix(probes), int(side == "right"), places)
    else:
        raise TypeError("Probes must be as wide as the keys.")
    return places


def group_starts(keys: Column) -> np.ndarray:
    """The first row of each run of equal keys."""
    new = np.ones(row_count(keys), np.bool_)
    if isinstance(keys, Ragged):
        key_kernels.mark_new_text(keys, new)
    else:
        key_kernels.mark_new_words(_matrix(keys), new)
    return np.flatnonzero(new)


def keys_to_bytes(keys: Column) -> list[bytes]:
    """Each key as bytes that sort as the keys do."""
    if isinstance(keys, Ragged):
        return keys.to_bytes()
    return [row.tobytes() for row in keys.astype(">u8").reshape(_matrix(keys).shape)]


def keys_from_bytes(keys: Sequence[bytes], like: Column) -> Column:
    """The inverse of `keys_to_bytes`, for keys of the same kind as `like`."""
    if isinstance(like, Ragged):
        return Ragged.of_bytes(keys)
    return np.frombuffer(b"".join(keys), ">u8").astype(np.uint64).reshape(-1, *like.shape[1:])


def _matrix(keys: Column) -> np.ndarray:
    if isinstance(keys, Ragged) or keys.dtype != np.uint64:
        raise TypeError("Keys must be all uint64 or all Ragged bytes.")
    return np.ascontiguousarray(keys[:, None] if keys.ndim == 1 else keys)
