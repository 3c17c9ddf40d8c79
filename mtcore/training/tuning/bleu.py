"""Kernels for BLEU on word ids (Papineni et al. 2002).

A candidate's statistics are its matched n-grams of each order, its n-grams of each order, and the
length of the reference that is closest to its own. They add up over a corpus.
"""

import math
from typing import NamedTuple

import numpy as np

from storage.jit import inline, leaf
from storage.probing import FREE, find_slot

ORDER = 4
LENGTH = ORDER  # the count of unigrams
REFERENCE_LENGTH = 2 * ORDER
STATISTICS = 2 * ORDER + 1
NO_MATCH = 0.1  # stands in for an order without matches, so that poor outputs still rank

ROOT = NOBODY = -1
SLOTS_PER_WORD = 4 * ORDER


class Groups(NamedTuple):
    """Word sequences by sentence: sentence s has the sequences `starts[s]:starts[s + 1]`."""

    words: np.ndarray
    offsets: np.ndarray
    starts: np.ndarray


class Trie(NamedTuple):
    """One sentence's reference n-grams, hashed by the slot of their prefix and their last word."""

    keys: np.ndarray
    allowed: np.ndarray  # the most times that one reference has the n-gram
    used: np.ndarray  # by the sequence `user`
    user: np.ndarray


@leaf
def bleu(statistics: np.ndarray) -> float:
    """From 0 to 1."""
    if statistics[0] <= 0:
        return 0.0
    total = min(0.0, 1 - statistics[REFERENCE_LENGTH] / statistics[LENGTH])
    for n in range(ORDER):
        total += math.log(max(statistics[n], NO_MATCH) / max(statistics[ORDER + n], 1)) / ORDER
    return math.exp(total)


@inline
def find(keys: np.ndarray, prefix: int, word: int) -> tuple[int, int]:
    key = (prefix + 1) << 32 | word
    return np.int64(find_slot(keys, key)), key  # type: ignore[return-value]


@inline
def use(trie: Trie, slot: int, user: int) -> int:
    trie.used[slot] = trie.used[slot] + 1 if trie.user[slot] == user else 1
    trie.user[slot] = user
    return trie.used[slot]


@leaf
def add_reference(trie: Trie, words: np.ndarray, user: int) -> None:
    for start in range(len(words)):
        slot = ROOT
        for position in range(start, min(start + ORDER, len(words))):
            if words[position] < 0:
                break
            slot, key = find(trie.keys, slot, words[position])
            trie.keys[slot] = key
            trie.allowed[slot] = max(trie.allowed[slot], use(trie, slot, user))


@leaf
def add_matches(trie: Trie, words: np.ndarray, user: int, statistics: np.ndarray) -> None:
    for start in range(len(words)):
        slot = ROOT
        for n in range(min(ORDER, len(words) - start)):
            slot, _ = find(trie.keys, slot, words[start + n])
            if trie.keys[slot] == FREE:
                break
            statistics[n] += use(trie, slot, user) <= trie.allowed[slot]
    for n in range(ORDER):
        statistics[ORDER + n] = max(len(words) - n, 0)


@leaf
def closest_length(references: Groups, sentence: int, length: int) -> int:
    """The shorter of two that are equally close, as in sacreBLEU."""
    best = -1
    for row in range(references.starts[sentence], references.starts[sentence + 1]):
        size = references.offsets[row + 1] - references.offsets[row]
        nearer = abs(best - length) - abs(size - length)
        if best < 0 or nearer > 0 or (nearer == 0 and size < best):
            best = size
    return best


def candidate_statistics(candidates: Groups, references: Groups) -> np.ndarray:
    """(candidates, STATISTICS). A reference word below 0 matches nothing."""
    statistics = np.zeros((len(candidates.offsets) - 1, STATISTICS))
    longest = int(np.diff(references.offsets[references.starts]).max(initial=0))
    room = np.empty((len(Trie._fields), SLOTS_PER_WORD * longest + 1), np.int64)
    _fill_statistics(candidates, references, Trie(*room), statistics)
    return statistics


@leaf
def _fill_statistics(
    candidates: Groups, references: Groups, room: Trie, statistics: np.ndarray
) -> None:
    for sentence in range(len(candidates.starts) - 1):
        first, stop = references.starts[sentence], references.starts[sentence + 1]
        slots = SLOTS_PER_WORD * (references.offsets[stop] - references.offsets[first]) + 1
        trie = Trie(room.keys[:slots], room.allowed, room.used, room.user)
        for slot in range(slots):
            trie.keys[slot], trie.allowed[slot], trie.user[slot] = FREE, 0, NOBODY
        for row in range(first, stop):
            words = references.words[references.offsets[row] : references.offsets[row + 1]]
            add_reference(trie, words, NOBODY - 1 - row)
        for row in range(candidates.starts[sentence], candidates.starts[sentence + 1]):
            words = candidates.words[candidates.offsets[row] : candidates.offsets[row + 1]]
            add_matches(trie, words, row, statistics[row])
            statistics[row, REFERENCE_LENGTH] = closest_length(references, sentence, len(words))
