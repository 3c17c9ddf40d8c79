"""Scoring one word after another, with KenLM's states and its float32 arithmetic.

A state is an int64 array. It starts with the length of the history that matters. Place k then has
the k-th word back in its low half, and the backoff of the last k words in its high half.
"""

import numpy as np

from mtcore.models.lm.binary.lookups import (
    NO_EXTENSION,
    as_float,
    find_word,
    hash_word,
    home,
    longer,
    longer_key,
    unigram,
)
from storage.columns import Ragged
from storage.jit import inline, leaf
from storage.prefetch import prefetch

BREAK, START = -1, -2  # among ids: forget the history; let it be <s>
_LOW_HALF = 0xFFFFFFFF
_AHEAD = 6
_SPACE, _TAB, _RETURN = b" \t\r"


@leaf
def advance(
    data: np.ndarray, levels: np.ndarray, before: np.ndarray, word: int, after: np.ndarray
) -> tuple[np.float32, int]:
    """The log10 probability of `word`, and its n-gram's length. `after` may be `before`."""
    history = min(before[0], len(levels) - 2)
    entry, length, kept = unigram(data, levels, word), 1, 0
    while True:
        if entry.backoff != NO_EXTENSION:
            kept = length
        if length > history:
            break
        older = before[length] & _LOW_HALF
        extended = longer(data, levels, length + 1, entry, older)
        if not extended.found:
            break
        after[length] = entry.backoff << 32 | word
        entry, word, length = extended, older, length + 1
    score = as_float(entry.probability)
    for unmatched in range(length, history + 1):
        score += as_float(before[unmatched] >> 32 & _LOW_HALF)
    after[0], after[length] = kept, entry.backoff << 32 | word
    return score, length


@leaf
def score_word(
    data: np.ndarray, levels: np.ndarray, before: np.ndarray, word: int, after: np.ndarray
) -> np.float32:
    """For calls from Python, where a tuple would cost as much as the lookup."""
    return advance(data, levels, before, word, after)[0]


@leaf
def score_text(
    data: np.ndarray,
    levels: np.ndarray,
    before: np.ndarray,
    text: np.ndarray,
    after: np.ndarray,
) -> np.float32:
    """The total for the words of `text`, which any ASCII white space separates."""
    total, start, state = np.float32(0), np.int64(0), before
    for at in range(len(text) + 1):
        if at == len(text) or text[at] == _SPACE or _TAB <= text[at] <= _RETURN:
            if start < at:
                word = find_word(data, levels, hash_word(text, start, at))
                total += advance(data, levels, state, word, after)[0]
                state = after
            start = np.int64(at + 1)
    return total


@leaf
def word_id(data: np.ndarray, levels: np.ndarray, word: np.ndarray) -> int:
    return find_word(data, levels, hash_word(word, np.int64(0), len(word)))


@leaf
def find_words(data: np.ndarray, levels: np.ndarray, words: Ragged, ids: np.ndarray) -> None:
    for row in range(len(ids)):
        hashed = hash_word(words.data, words.offsets[row], words.offsets[row + 1])
        ids[row] = find_word(data, levels, hashed)


@leaf
def score_ids(
    data: np.ndarray,
    levels: np.ndarray,
    ids: np.ndarray,
    begin: np.ndarray,
    state: np.ndarray,
    scores: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Fill `scores` and `lengths`, except at BREAK and START. `begin` is the state after <s>."""
    for at in range(len(ids)):
        if not levels[0].is_trie and at + _AHEAD < len(ids):
            _ask(data, levels, ids, at + _AHEAD, begin[1] & _LOW_HALF)
        if ids[at] == BREAK:
            state[0] = 0
        elif ids[at] == START:
            state[0], state[1] = begin[0], begin[1]
        else:
            scores[at], lengths[at] = advance(data, levels, state, np.int64(ids[at]), state)


@leaf
def score_vocabulary(
    data: np.ndarray, levels: np.ndarray, before: np.ndarray, after: np.ndarray, scores: np.ndarray
) -> None:
    for word in range(len(scores)):
        scores[word] = advance(data, levels, before, word, after)[0]


@inline
def _ask(data: np.ndarray, levels: np.ndarray, ids: np.ndarray, last: int, begin: int) -> None:
    """Keys follow from the words alone, so buckets can be fetched well before they are needed."""
    key = np.uint64(max(ids[last], 0))
    for length in range(2, min(len(levels), last + 2)):
        older = ids[last - length + 1]
        if older == BREAK:
            break
        key = longer_key(key, begin if older == START else np.int64(older))
        prefetch(data, home(levels[length], key))
