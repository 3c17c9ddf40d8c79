"""Sorts and counts the keys of n-grams with NumPy's vectorized sort of plain numbers.

A key of two uint64s is cut into a head and a rest. The heads are sorted, each above its row's
number. The rests are then sorted in short stretches, each below the number of its head there.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import Packing
from storage.columns import Rows, take
from storage.jit import leaf
from storage.prefetch import prefetch
from storage.tables.keys import group_starts, sort_order

_LEAST_HEAD_BITS = 6  # With fewer heads in a stretch, the calls cost more than the sorting.
_STRETCH_ROWS = 1 << 13  # which stay in the processor's cache
_AHEAD = 32


class _Cut(NamedTuple):
    """Where a key is cut. The rest is the low bits of its first uint64, then its second."""

    row_mask: np.uint64  # the bits of the first uint64 that are not in the head
    unused: np.uint64  # how many of those lie below its fields
    second_bits: np.uint64
    rest_bits: np.uint64


def count_distinct(keys: np.ndarray, packing: Packing) -> Rows:
    """Each distinct key in order, with its count. `keys` is overwritten."""
    unused, second_bits = 64 % packing.bits, packing.bits * (packing.order - 64 // packing.bits)
    row_bits = max(len(keys).bit_length(), unused)
    rest_bits = row_bits - unused + second_bits
    if packing.width == 2 and rest_bits <= 64 - _LEAST_HEAD_BITS:
        cut = _Cut(*map(np.uint64, ((1 << row_bits) - 1, unused, second_bits, rest_bits)))
        return _count_cut(keys, cut)
    if packing.width == 1:
        keys.reshape(-1).sort()
    else:
        keys = take(keys, sort_order(keys))
    starts = group_starts(keys)
    return {"key": take(keys, starts), "count": np.diff(starts, append=len(keys))}


def _count_cut(keys: np.ndarray, cut: _Cut) -> Rows:
    heads, rests = keys[:, 0] & ~cut.row_mask, np.arange(len(keys), dtype=np.uint64)
    heads |= rests
    heads.sort()
    edges = np.zeros((len(keys) >> _LEAST_HEAD_BITS) + 2, np.int64)
    for start, stop in pairwise(edges[: _load_rests(keys, heads, cut, rests, edges)].tolist()):
        rests[start:stop].sort()
    ends = heads.view(np.int64)
    count = _join(heads, rests, cut, keys, ends)
    return {"key": keys[:count].copy(), "count": np.diff(ends[:count], prepend=0)}


@leaf
def _load_rests(
    keys: np.ndarray, heads: np.ndarray, cut: _Cut, rests: np.ndarray, edges: np.ndarray
) -> int:
    """Fill `rests` in the order of `heads`, and the stretches' `edges`. Returns their number."""
    count, number = 1, np.uint64(0)
    most = np.uint64(1) << np.uint64(64) - cut.rest_bits
    for at in range(len(heads)):
        prefetch(keys, 2 * np.int64(heads[min(at + _AHEAD, len(heads) - 1)] & cut.row_mask))
        is_new = heads[at] ^ heads[max(at - 1, 0)] > cut.row_mask
        number += np.uint64(is_new)
        if is_new & ((number == most) | (at - edges[count - 1] > _STRETCH_ROWS)):
            edges[count], count, number = at, count + 1, np.uint64(0)
        row = heads[at] & cut.row_mask
        low = (keys[row, 0] & cut.row_mask) >> cut.unused << cut.second_bits
        rests[at] = number << cut.rest_bits | low | keys[row, 1] >> np.uint64(64) - cut.second_bits
    edges[count] = len(heads)
    return count + 1


@leaf
def _join(
    heads: np.ndarray, rests: np.ndarray, cut: _Cut, keys: np.ndarray, ends: np.ndarray
) -> int:
    """Write the distinct keys, and where the copies of each end. `ends` may be `heads`."""
    count, first, second = 0, np.uint64(0), np.uint64(0)
    for at in range(len(heads)):
        low = rests[at] >> cut.second_bits << cut.unused & cut.row_mask
        key = heads[at] & ~cut.row_mask | low, rests[at] << np.uint64(64) - cut.second_bits
        count += (at == 0) | (key[0] != first) | (key[1] != second)
        first, second, last = key[0], key[1], np.uint64(count - 1)
        keys[last, 0], keys[last, 1], ends[last] = first, second, at + 1
    return count
