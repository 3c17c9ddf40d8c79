"""Counts of every order from 2 up, in one pass over sorted counts of the longest n-grams.

Reads rows in the order of `packing`. A context with rows of its own takes its counts from them.
For any other, a word's count is the number of longer contexts that it follows: the adjusted count
of Heafield et al. (2013), equation 1.
"""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import NO_WORD, Packing, get_field
from mtcore.models.lm.store.keys import follow
from storage.jit import inline, leaf

HISTOGRAM_BINS = 6  # counts of 0 to 4, and more

# `lower` is the index of the n-gram's suffix among the arcs one order below.
_ARC = np.dtype([("word", "i4"), ("lower", "i4"), ("count", "i8"), ("raw", "i8")], align=True)
# One order's open context: its node, its first arc, and whether it has rows of its own.
_LEVEL = np.dtype([("node", "i8"), ("first", "i8"), ("size", "i8"), ("given", "?")], align=True)


class Tally(NamedTuple):
    """Contexts in preorder, as in a Tree, with the n-grams of each order in an array apart."""

    depths: np.ndarray  # uint8 (contexts,)
    words: np.ndarray  # int32 (contexts,)
    fanouts: np.ndarray  # int32 (contexts,)
    arcs: np.ndarray  # _ARC (order, rows), by the length of the context; the root has none
    levels: np.ndarray  # _LEVEL (order,)
    latest: np.ndarray  # int32 (order, words): one past each word's newest arc
    context: np.ndarray  # int32 (order,): the open context, newest word first
    nodes: np.ndarray  # int64 (1,): contexts so far
    with_raw: bool  # whether shorter n-grams get their unadjusted counts too


def empty_tally(order: int, words: int, rows: int, with_raw: bool) -> Tally:
    """Sized for the worst case: the pages that stay untouched cost no memory."""
    contexts = rows * (order - 1) + 1
    return Tally(
        np.zeros(contexts, np.uint8),
        np.zeros(contexts, np.int32),
        np.zeros(contexts, np.int32),
        np.empty((order, rows), _ARC),
        np.zeros(order, _LEVEL),
        np.zeros((order, words), np.int32),
        np.full(order, NO_WORD, np.int32),
        np.ones(1, np.int64),
        with_raw,
    )


def tally_bytes(order: int) -> int:
    """The most that one row adds to a Tally and to the Tree made from it."""
    return (order - 1) * (_ARC.itemsize + 9 + 13 + 8 + 8)


@leaf
def add_rows(
    tally: Tally, packing: Packing, keys: np.ndarray, counts: np.ndarray, raws: np.ndarray
) -> None:
    """Continue with more rows, whose contexts are not empty."""
    for row in range(len(keys)):
        shared, depth = follow(packing, keys, row, tally.context)
        for opened in range(np.uint64(shared + 1), np.uint64(depth + 1)):
            node, level = np.uint64(tally.nodes[0]), tally.levels[opened]
            tally.depths[node], tally.words[node] = opened, tally.context[opened - np.uint64(1)]
            level.node, level.first, level.given = node, level.size, False
            tally.nodes[0] += 1
        tally.levels[depth].given = True
        word = get_field(packing, keys, row, packing.order - 1)
        _add_ngram(tally, depth, np.uint64(word), counts[row], raws[row])


@inline
def _add_ngram(tally: Tally, depth: int, word: np.uint64, count: int, raw: int) -> None:
    """Add an arc, and its suffixes down to the first that is there already."""
    above = np.uint64(0)
    for length in range(depth, 0, -1):
        at = np.uint64(length)
        level = tally.levels[at]
        known = tally.latest[at, word] > level.first
        index = np.uint64(tally.latest[at, word] - 1 if known else level.size)
        arc = tally.arcs[at, index]
        if not known:
            level.size += 1
            tally.latest[at, word] = level.size
            tally.fanouts[np.uint64(level.node)] += 1
            arc.word, arc.lower, arc.count, arc.raw = word, 0, 0, 0
        if length < depth:
            tally.arcs[np.uint64(length + 1), above].lower = index
            if level.given:
                return
        arc.count += count
        arc.raw += raw
        count, above = 0 if known else 1, index
        if known and not tally.with_raw:
            return


@leaf
def count_counts(tally: Tally, histogram: np.ndarray, unigrams: np.ndarray) -> None:
    """Add to `histogram` (order, HISTOGRAM_BINS) how many n-grams have each adjusted count, and
    to `unigrams` (words,) the bigrams that end in each word and have a count."""
    for depth in range(1, len(tally.levels)):
        for index in range(tally.levels[depth].size):
            arc = tally.arcs[depth, index]
            histogram[depth, min(arc.count, HISTOGRAM_BINS - 1)] += 1
            if depth == 1:
                unigrams[arc.word] += arc.count > 0
