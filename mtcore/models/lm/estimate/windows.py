"""Sentences to n-grams: one for each word and sentence end, as long as the order allows."""

import numpy as np

from mtcore.kernels.packing import NO_WORD, Packing, put_field
from mtcore.mapreduce.runs import add_counts
from mtcore.models.lm.estimate.distinct import count_distinct
from mtcore.models.lm.store.keys import pack_ngrams
from mtcore.models.lm.store.tree import BEGIN, END
from storage.columns import Rows, concatenate
from storage.jit import leaf
from storage.tables.keys import sort_rows


def counted_windows(packing: Packing, words: np.ndarray, offsets: np.ndarray) -> Rows:
    """A sorted run. Markers among `words` are skipped, since every sentence gets its own."""
    keys = np.zeros((len(words) + len(offsets) - 1, packing.width), np.uint64)
    history = np.empty(int(np.diff(offsets).max(initial=0)) + 1, np.int32)
    return count_distinct(keys[: _fill_windows(packing, words, offsets, history, keys)], packing)


def longest_ngrams(packing: Packing, ngrams: np.ndarray, counts: np.ndarray) -> Rows:
    """The same run from counts of all orders. `ngrams` is oldest word first, and padded."""
    lengths = np.count_nonzero(ngrams != NO_WORD, axis=1)
    runs = []
    for length in range(2, packing.order + 1):
        chosen = (lengths == length) & ((ngrams[:, 0] == BEGIN) | (length == packing.order))
        runs.append({"key": pack_ngrams(packing, ngrams[chosen, :length]), "count": counts[chosen]})
    return add_counts(sort_rows(concatenate(runs)))


@leaf
def _fill_windows(
    packing: Packing, words: np.ndarray, offsets: np.ndarray, history: np.ndarray, keys: np.ndarray
) -> int:
    row = 0
    history[0] = BEGIN
    for sentence in range(len(offsets) - 1):
        length, stop = 1, offsets[sentence + 1]
        for token in range(offsets[sentence], stop + 1):
            word = END
            if token < stop:
                word = words[token]
                if BEGIN <= word <= END:
                    continue
                history[length] = word
            for age in range(min(length, packing.order - 1)):
                put_field(packing, keys, row, age, history[length - 1 - age])
            put_field(packing, keys, row, packing.order - 1, word)
            length += 1
            row += 1
    return row
