"""A linked pair as a sequence of operations, after Durrani et al. (2013).

In target order, it *translates* source words as a run of target words, *inserts* a target word,
*deletes* a source word, or *jumps* in the source. A jump is told by its length, so the operations
within a phrase pair do not depend on its context. An operation is a hash of its kind and words.
"""

from typing import NamedTuple

import numpy as np

from mtcore.models.bilingual.linked import FNV_BASIS, NO_LINK, Links, fnv
from storage.columns import Ragged
from storage.jit import inline, leaf

TRANSLATE, INSERT, DELETE = 1, 2, 3
LONGEST_JUMP = 3  # Longer ones count as this. The operation of a jump is its length.


class Operations(NamedTuple):
    sequences: Ragged
    entries: np.ndarray  # for each pair, the source position at which its sequence starts
    exits: np.ndarray  # and the one after the source word that it handles last


def operations_of(source: np.ndarray, target: np.ndarray, links: Links, whole: bool) -> Operations:
    """`source` and `target` are the hashes of all pairs' words.

    A `whole` sentence starts at 0. A phrase leaves the jump to its entry to the search.
    """
    pairs = len(links.source_offsets) - 1
    room = Ragged(np.empty(len(source) + 2 * len(target), np.int64), np.zeros(pairs + 1, np.int64))
    found = Operations(room, np.zeros(pairs, np.int32), np.zeros(pairs, np.int32))
    _fill(source, target, links, whole, links.fertilities == 0, found)
    return found._replace(sequences=Ragged(room.data[: room.offsets[-1]], room.offsets))


def spelled(operations: np.ndarray) -> Ragged:
    """Each as a word of 16 hexadecimal digits."""
    digits = bytearray(operations.astype(">i8").tobytes().hex().encode())
    return Ragged(np.frombuffer(digits, np.uint8), 16 * np.arange(len(operations) + 1))


@inline
def clipped(jump: int) -> int:
    return min(max(jump, -LONGEST_JUMP), LONGEST_JUMP)


@inline
def _operation(kind: int, word: int) -> int:
    return fnv(fnv(FNV_BASIS, kind), word)


@leaf
def _delete(
    source: np.ndarray, pending: np.ndarray, at: int, stop: int, out: np.ndarray, size: int
) -> tuple[int, int]:
    """Delete the run of unlinked words from `at`. Returns its end, and the new size of `out`."""
    while at < stop and pending[at]:
        out[size], pending[at] = _operation(DELETE, source[at]), False
        at, size = at + 1, size + 1
    return at, size


@leaf
def _fill(
    source: np.ndarray,
    target: np.ndarray,
    links: Links,
    whole: bool,
    pending: np.ndarray,
    found: Operations,
) -> None:
    out, size, lows, highs = found.sequences.data, np.int64(0), links.lows, links.highs
    for pair in range(len(found.entries)):
        first, stop = links.source_offsets[pair], links.source_offsets[pair + 1]
        word, end = links.target_offsets[pair], links.target_offsets[pair + 1]
        at, size = _delete(source, pending, first, stop, out, size)
        has_entered = whole or at > first
        while word < end:
            linked = word
            while linked < end and lows[linked] == NO_LINK:
                linked += 1
            if linked < end and not has_entered:
                found.entries[pair], has_entered = lows[linked] - first, True
            elif linked < end and lows[linked] != at:
                out[size], size = clipped(lows[linked] - at), size + 1
            for inserted in range(word, linked):
                out[size], size = _operation(INSERT, target[inserted]), size + 1
            if linked == end:
                break
            low, high, word = lows[linked], highs[linked], linked
            out[size] = fnv(_operation(TRANSLATE, source[low]), source[high])
            while word < end and lows[word] == low and highs[word] == high:
                out[size], word = fnv(out[size], target[word]), word + 1
            at, size = _delete(source, pending, high + 1, stop, out, size + 1)
        for left in range(first, stop):  # between the words of one translation
            size = _delete(source, pending, left, stop, out, size)[1]
        found.exits[pair], found.sequences.offsets[pair + 1] = at - first, size
