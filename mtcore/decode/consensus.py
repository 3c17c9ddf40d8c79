"""Minimum Bayes risk in linear time: BLEU against expected n-gram counts (DeNero et al. 2009)."""

import math

import numpy as np

from mtcore.decode.hashing import mix
from storage.jit import leaf

ORDER = 4

# `used` counts an n-gram's uses by candidate `user` so far, which clips its matches.
_NGRAM = np.dtype([("key", "i8"), ("expected", "f8"), ("user", "i4"), ("used", "i4")], align=True)


def choose(
    offsets: np.ndarray, words: np.ndarray, word_offsets: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """For each sentence, the row of the candidate that agrees best with the others.

    A sentence's candidates are rows `offsets[s]` to `offsets[s + 1]`, best first, and `scores`
    are their log probabilities up to a constant.
    """
    most = int(np.diff(word_offsets[offsets]).max(initial=0))
    table = np.empty(1 << (ORDER * most + 1).bit_length(), _NGRAM)
    chosen = np.empty(len(offsets) - 1, np.int64)
    _choose(offsets, words, word_offsets, scores, table, np.empty((most, ORDER), np.int32), chosen)
    return chosen


@leaf
def _expect(words: np.ndarray, weight: float, table: np.ndarray, slots: np.ndarray) -> None:
    """Add a candidate's n-grams to the expected counts, and note where each one is."""
    for start in range(len(words)):
        key = 0
        for n in range(min(ORDER, len(words) - start)):
            key = mix(key, words[start + n]) | 1 << 62
            slot = key & (len(table) - 1)
            while table[slot].key != key and table[slot].key != 0:
                slot = (slot + 1) & (len(table) - 1)
            if table[slot].key == 0:
                table[slot].key, table[slot].expected, table[slot].user = key, 0.0, -1
            table[slot].expected += weight
            slots[start, n] = slot


@leaf
def _log_bleu(slots: np.ndarray, row: int, table: np.ndarray, expected_length: float) -> float:
    """With one added to each order's counts, so that a short sentence does not score zero."""
    length = len(slots)
    gain = min(0.0, 1 - expected_length / max(length, 1))
    for n in range(ORDER):
        matches = 0.0
        for start in range(length - n):
            ngram = table[slots[start, n]]
            if ngram.user != row:
                ngram.user, ngram.used = row, 0
            matches += min(max(ngram.expected - ngram.used, 0.0), 1.0)
            ngram.used += 1
        gain += math.log((matches + 1) / (max(length - n, 0) + 1)) / ORDER
    return gain


@leaf
def _choose(
    offsets: np.ndarray,
    words: np.ndarray,
    word_offsets: np.ndarray,
    scores: np.ndarray,
    room: np.ndarray,
    slots: np.ndarray,
    chosen: np.ndarray,
) -> None:
    for sentence in range(len(chosen)):
        first, stop = offsets[sentence], offsets[sentence + 1]
        base, size = word_offsets[first], 1
        while size <= ORDER * (word_offsets[stop] - base) + 1:
            size *= 2
        table = room[:size]
        for slot in range(size):
            table[slot].key = 0
        total = length = 0.0
        for row in range(first, stop):
            total += math.exp(scores[row] - scores[first])
        for row in range(first, stop):
            weight = math.exp(scores[row] - scores[first]) / total
            begin, end = word_offsets[row], word_offsets[row + 1]
            _expect(words[begin:end], weight, table, slots[begin - base : end - base])
            length += weight * (end - begin)
        best, chosen[sentence] = -np.inf, first
        for row in range(first, stop):
            own = slots[word_offsets[row] - base : word_offsets[row + 1] - base]
            gain = _log_bleu(own, row, table, length)
            if gain > best:
                best, chosen[sentence] = gain, row
