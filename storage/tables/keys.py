"""The order of keys: uint64 (n,), uint64 (n, w) from left to right, or Ragged bytes."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from storage.columns import Column, Ragged, Rows, row_count, take
from storage.tables import key_kernels

_NO_TEXT = Ragged.of_bytes([])
_NO_MATRIX = np.zeros((0, 0), np.uint64)


def sort_order(keys: Column) -> np.ndarray:
    """The permutation that sorts `keys`. Equal keys keep their order."""
    order = np.arange(row_count(keys))
    buffers = np.empty((3, len(order)), np.uint64)
    if isinstance(keys, Ragged):
        key_kernels.radix_order(_NO_MATRIX, keys, order, buffers)
    else:
        key_kernels.radix_order(_matrix(keys), _NO_TEXT, order, buffers)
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
