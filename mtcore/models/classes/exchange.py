"""Exchange clustering (Kneser and Ney 1993; Martin, Liermann and Ney 1998).

With f(n) = n log n, the likelihood of a class bigram model is, up to a constant, the sum of
f(N(c, d)) over pairs of classes less twice the sum of f(N(c)). Each word in turn moves to the
class where that is highest.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import int64

from storage.columns import offsets_of
from storage.jit import inline, leaf

_TABULATED = 1 << 16


class Neighbours(NamedTuple):
    """For each word, the words on one side of it and how often they stand there."""

    offsets: np.ndarray
    words: np.ndarray
    counts: np.ndarray


class _Neighbourhood(NamedTuple):
    neighbours: Neighbours
    pairs: np.ndarray  # (neighbour's class, word's class) counts
    around: np.ndarray  # (classes) how often each stands on this side of the word at hand


class Bigrams(NamedTuple):
    """Distinct pairs of words, in order. The highest id is the sentence boundary."""

    left: np.ndarray
    right: np.ndarray
    counts: np.ndarray


def cluster(bigrams: Bigrams, words: int, classes: int, passes: int) -> np.ndarray:
    """A class below `classes` for each word. The boundary, id `words`, keeps one of its own."""
    left, right, counts = bigrams
    size = words + 1
    totals = np.bincount(left, counts, size).astype(np.int64)
    order = np.argsort(-totals[:words], kind="stable")
    class_of = np.full(size, classes, np.int32)
    class_of[order] = np.minimum(np.arange(words), classes - 1)
    width = classes + 1
    pairs = np.bincount(class_of[left] * width + class_of[right], counts, width * width)
    pairs = pairs.astype(np.int64).reshape(width, width)
    before = _Neighbourhood(
        _neighbours(right, left, counts, size), pairs, np.zeros(width, np.int64)
    )
    after = _Neighbourhood(
        _neighbours(left, right, counts, size), pairs.T.copy(), np.zeros(width, np.int64)
    )
    table = np.arange(_TABULATED) * np.log(np.maximum(np.arange(_TABULATED), 1))
    sizes, seen = pairs.sum(axis=1), order[totals[order] > 0]
    for _ in range(passes):
        if not _exchange(seen, totals, class_of, sizes, before, after, table, np.empty(classes)):
            break
    return class_of[:words]


def _neighbours(words: np.ndarray, beside: np.ndarray, counts: np.ndarray, size: int) -> Neighbours:
    order = np.argsort(words, kind="stable")
    return Neighbours(offsets_of(np.bincount(words, minlength=size)), beside[order], counts[order])


@inline
def _f(table: np.ndarray, count: int) -> float:
    return table[np.uint64(count)] if count < _TABULATED else count * math.log(count)


@leaf
def _gather(side: _Neighbourhood, word: int, class_of: np.ndarray) -> int:
    """Count the classes beside a word. Returns how often it stands beside itself."""
    for other in range(len(side.around)):
        side.around[other] = 0
    repeats = 0
    for entry in range(side.neighbours.offsets[word], side.neighbours.offsets[word + 1]):
        if side.neighbours.words[entry] == word:
            repeats = side.neighbours.counts[entry]
        else:
            side.around[class_of[side.neighbours.words[entry]]] += side.neighbours.counts[entry]
    return repeats


@leaf
def _move(
    before: _Neighbourhood, after: _Neighbourhood, repeats: int, home: int, sign: int
) -> None:
    """Add the word at hand to the counts of class `home`, or take it out."""
    for other in range(len(before.around)):
        if before.around[other] or after.around[other]:
            before.pairs[other, home] += sign * before.around[other]
            after.pairs[home, other] += sign * before.around[other]
            before.pairs[home, other] += sign * after.around[other]
            after.pairs[other, home] += sign * after.around[other]
    before.pairs[home, home] += sign * repeats
    after.pairs[home, home] += sign * repeats


@leaf
def _add_gains(side: _Neighbourhood, table: np.ndarray, gains: np.ndarray) -> None:
    for other in range(len(side.around)):
        count = side.around[other]
        if count:
            for home in range(len(gains)):
                present = side.pairs[other, home]
                gains[home] += _f(table, present + count) - _f(table, present)


@leaf
def _exchange(
    order: np.ndarray,
    totals: np.ndarray,
    class_of: np.ndarray,
    sizes: np.ndarray,
    before: _Neighbourhood,
    after: _Neighbourhood,
    table: np.ndarray,
    gains: np.ndarray,
) -> int:
    """One pass over the words. Returns how many moved."""
    moved = 0
    for word in order:
        repeats = _gather(before, word, class_of)
        _gather(after, word, class_of)
        best = old = int64(class_of[word])
        _move(before, after, repeats, old, np.int64(-1))
        sizes[old] -= totals[word]
        for home in range(len(gains)):
            gains[home] = 2 * (_f(table, sizes[home]) - _f(table, sizes[home] + totals[word]))
            # The pair of a class with itself grows from both sides at once, and `_add_gains`
            # counts each as if it were alone.
            own, one, two = before.pairs[home, home], before.around[home], after.around[home]
            if repeats or (one and two):
                gains[home] += _f(table, own + one + two + repeats) + _f(table, own)
                gains[home] -= _f(table, own + one) + _f(table, own + two)
        _add_gains(before, table, gains)
        _add_gains(after, table, gains)
        for home in range(len(gains)):
            if gains[home] > gains[best]:
                best = home
        _move(before, after, repeats, best, np.int64(1))
        sizes[best] += totals[word]
        class_of[word] = best
        moved += best != old
    return moved
