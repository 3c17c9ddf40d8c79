"""An n-gram as a sort key: its context from newest word to oldest, padding, then its last word.

In this order a context's n-grams lie together, and come just before those of its longer contexts
(Pibiri and Venturini 2019). A field holds id + 1, so that padding is 0 and sorts first.
"""

from typing import NamedTuple

import numpy as np

from mtcore.lm.store.tree import NO_WORD
from storage.columns import Rows, expand, take
from storage.jit import inline, leaf
from storage.tables.keys import search


class Packing(NamedTuple):
    order: int
    width: int  # uint64s in a key
    mask: np.uint64  # of one field
    columns: np.ndarray  # uint64 (order,): which of a key's uint64s holds each field
    shifts: np.ndarray  # uint64 (order,)


def packing_for(order: int, words: int) -> Packing:
    bits = words.bit_length()
    columns, places = np.divmod(np.arange(order), 64 // bits)
    shifts = (64 - bits * (places + 1)).astype(np.uint64)
    mask = np.uint64((1 << bits) - 1)
    return Packing(order, int(columns[-1]) + 1, mask, columns.astype(np.uint64), shifts)


def pack(packing: Packing, fields: np.ndarray) -> np.ndarray:
    """Keys (n, width) for ids (n, order), in which NO_WORD pads."""
    keys = np.zeros((len(fields), packing.width), np.uint64)
    for position, (column, shift) in enumerate(zip(packing.columns, packing.shifts, strict=True)):
        keys[:, column] |= (fields[:, position] + 1).astype(np.uint64) << shift
    return keys


def pack_ngrams(packing: Packing, ngrams: np.ndarray) -> np.ndarray:
    """Keys for n-grams (n, length) as they are written. With NO_WORD last, a context's."""
    fields = np.full((len(ngrams), packing.order), NO_WORD, np.int32)
    fields[:, : ngrams.shape[1] - 1] = ngrams[:, :-1][:, ::-1]
    fields[:, -1] = ngrams[:, -1]
    return pack(packing, fields)


def unpack(packing: Packing, keys: np.ndarray) -> np.ndarray:
    fields = (keys[:, packing.columns] >> packing.shifts) & packing.mask
    return np.ascontiguousarray(fields.astype(np.int32) - 1)


def context_keys(packing: Packing, keys: np.ndarray) -> np.ndarray:
    """The keys without their last word."""
    contexts = keys.copy()
    contexts[:, -1] &= ~(packing.mask << packing.shifts[-1])
    return contexts


def ancestor_keys(packing: Packing, keys: np.ndarray) -> np.ndarray:
    """All that the context of one key backs off to, shortest first. No key has none."""
    fields = unpack(packing, keys)
    depths = np.arange(np.count_nonzero(fields[:, :-1] != NO_WORD))
    if not len(depths):
        return keys[:0]
    return pack(packing, np.where(np.arange(packing.order) < depths[:, None], fields, NO_WORD))


def rows_of_contexts(rows: Rows, contexts: np.ndarray, packing: Packing) -> Rows:
    """A copy of those sorted `rows` whose contexts have these keys."""
    lasts = contexts.copy()
    lasts[:, -1] |= packing.mask << packing.shifts[-1]
    spans = expand(search(rows["key"], contexts), search(rows["key"], lasts, "right"))
    return take(rows, spans.data)


@inline
def get_field(packing: Packing, keys: np.ndarray, row: int, position: int) -> int:
    packed = keys[np.uint64(row), packing.columns[np.uint64(position)]]
    return int(np.int64((packed >> packing.shifts[np.uint64(position)]) & packing.mask)) - 1


@inline
def put_field(packing: Packing, keys: np.ndarray, row: int, position: int, word: int) -> None:
    """The field must still be 0."""
    packed = np.uint64(word + 1) << packing.shifts[np.uint64(position)]
    keys[np.uint64(row), packing.columns[np.uint64(position)]] |= packed


@leaf
def follow(packing: Packing, keys: np.ndarray, row: int, context: np.ndarray) -> tuple[int, int]:
    """Replace `context` by the row's. Returns how many words they shared, and its length."""
    shared = depth = 0
    for position in range(packing.order - 1):
        word = get_field(packing, keys, row, position)
        depth += word != NO_WORD
        shared += (shared == position) & (word == context[position]) & (word != NO_WORD)
        context[position] = word
    return shared, depth
