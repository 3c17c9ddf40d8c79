"""Counting in one block.

Each token starts one window, which runs for `order` words or to the end of its line. Every n-gram
is a prefix of a window, so one sort of the windows counts all orders.
"""

import numpy as np

from mtcore.kernels.packing import NO_WORD, Packing, put_field
from storage.columns import Ragged, Rows, take
from storage.jit import inline, leaf
from storage.tables.keys import search, sort_order


def sorted_windows(sentences: Ragged, packing: Packing) -> np.ndarray:
    """The windows' keys. A window also stops before NO_WORD."""
    keys = np.zeros((len(sentences.data), packing.width), np.uint64)
    keys = keys[: _fill_windows(sentences, packing, keys)]
    if packing.width > 1:
        return take(keys, sort_order(keys))
    keys.reshape(-1).sort()
    return keys


def count_prefixes(windows: np.ndarray, packing: Packing) -> Rows:
    """Each distinct n-gram that starts one of the sorted windows, in order, with its count."""
    # Room for the worst case: the pages that stay untouched take no memory.
    keys = np.empty((len(windows) * packing.order, packing.width), np.uint64)
    counts = np.empty(len(keys), np.int64)
    rows = _fill_prefixes(windows, packing, np.empty(packing.order, np.int64), keys, counts)
    # Nothing else refers to these arrays, and shrinking them in place copies nothing.
    keys.resize((rows, packing.width), refcheck=False)
    counts.resize(rows, refcheck=False)
    return {"key": keys, "count": counts}


def count_listed(windows: np.ndarray, packing: Packing, phrases: np.ndarray) -> np.ndarray:
    """How many of the sorted windows start with each phrase, a row of padded ids."""
    highest = packing.pack(np.where(phrases == NO_WORD, int(packing.mask) - 1, phrases))
    return search(windows, highest, "right") - search(windows, packing.pack(phrases))


def totals_by_order(rows: Rows, packing: Packing) -> np.ndarray:
    """For each order, the number of n-grams and the sum of their counts: int64 (2, order)."""
    totals = np.zeros((2, packing.order), np.int64)
    _add_totals(rows["key"], rows["count"], packing, totals)
    return totals


@inline
def _field(packing: Packing, keys: np.ndarray, row: int, place: int) -> np.uint64:
    return keys[row, packing.columns[place]] & packing.mask << packing.shifts[place]


@leaf
def _fill_windows(sentences: Ragged, packing: Packing, keys: np.ndarray) -> int:
    row = 0
    for sentence in range(len(sentences.offsets) - 1):
        stop = sentences.offsets[sentence + 1]
        for start in range(sentences.offsets[sentence], stop):
            for place in range(min(packing.order, stop - start)):
                word = sentences.data[start + place]
                if word == NO_WORD:
                    break
                put_field(packing, keys, row, place, word)
            row += sentences.data[start] != NO_WORD
    return row


@leaf
def _fill_prefixes(
    windows: np.ndarray, packing: Packing, latest: np.ndarray, keys: np.ndarray, counts: np.ndarray
) -> int:
    """`latest[i]` is the row of the previous window's prefix of i + 1 words."""
    rows = 0
    for window in range(len(windows)):
        known = window > 0
        for place in range(packing.order):
            field = _field(packing, windows, window, place)
            if not field:
                break
            known = known and field == _field(packing, windows, window - 1, place)
            if known:
                counts[latest[place]] += 1
                continue
            for slot in range(keys.shape[1]):
                keys[rows, slot] = keys[latest[place - 1], slot] if place else np.uint64(0)
            keys[rows, packing.columns[place]] |= field
            counts[rows], latest[place] = 1, rows
            rows += 1
    return rows


@leaf
def _add_totals(keys: np.ndarray, counts: np.ndarray, packing: Packing, totals: np.ndarray) -> None:
    for row in range(len(keys)):
        last = 0
        for place in range(1, packing.order):
            last += _field(packing, keys, row, place) != 0
        totals[0, last] += 1
        totals[1, last] += counts[row]
