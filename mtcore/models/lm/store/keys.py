"""An n-gram as a sort key: its context from newest word to oldest, padding, then its last word.

In this order a context's n-grams lie together, and come just before those of its longer contexts
(Pibiri and Venturini 2019).
"""

import numpy as np

from mtcore.kernels.packing import NO_WORD, Packing, get_field
from storage.columns import Rows, expand, take
from storage.jit import leaf
from storage.tables.keys import search


def pack_ngrams(packing: Packing, ngrams: np.ndarray) -> np.ndarray:
    """Keys for n-grams (n, length) as they are written. With NO_WORD last, a context's."""
    fields = np.full((len(ngrams), packing.order), NO_WORD, np.int32)
    fields[:, : ngrams.shape[1] - 1] = ngrams[:, :-1][:, ::-1]
    fields[:, -1] = ngrams[:, -1]
    return packing.pack(fields)


def context_keys(packing: Packing, keys: np.ndarray) -> np.ndarray:
    """The keys without their last word."""
    contexts = keys.copy()
    contexts[:, -1] &= ~(packing.mask << packing.shifts[-1])
    return contexts


def ancestor_keys(packing: Packing, keys: np.ndarray) -> np.ndarray:
    """All that the context of one key backs off to, shortest first. No key has none."""
    fields = packing.unpack(keys)
    depths = np.arange(np.count_nonzero(fields[:, :-1] != NO_WORD))
    if not len(depths):
        return keys[:0]
    return packing.pack(np.where(np.arange(packing.order) < depths[:, None], fields, NO_WORD))


def rows_of_contexts(rows: Rows, contexts: np.ndarray, packing: Packing) -> Rows:
    """A copy of those sorted `rows` whose contexts have these keys."""
    lasts = contexts.copy()
    lasts[:, -1] |= packing.mask << packing.shifts[-1]
    spans = expand(search(rows["key"], contexts), search(rows["key"], lasts, "right"))
    return take(rows, spans.data)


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
