"""Sentences to n-grams: one for each word and sentence end, as long as the order allows."""

import numpy as np

from mtcore.lm.packing import Packing, put_field
from mtcore.lm.tree import BEGIN, END
from storage.jit import leaf


def window_keys(packing: Packing, words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Sentence markers among `words` are skipped, since every sentence gets its own."""
    keys = np.zeros((len(words) + len(offsets) - 1, packing.width), np.uint64)
    history = np.empty(int(np.diff(offsets).max(initial=0)) + 1, np.int32)
    return keys[: _fill_windows(packing, words, offsets, history, keys)]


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
