"""Kernels for chrF++ (Popović 2017), counted as sacreBLEU counts it with `word_order=2`.

Statistics have the shape (3, ORDERS): matched n-grams, the candidate's n-grams and the reference's,
for six orders of characters and two of words. They add up over a corpus.

The k-th occurrence of an n-gram in a text is an item of its own. Clipped matches are then the items
that two texts share, and the matches expected against many weighted references take one pass.
"""

import string
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mtcore.kernels.hashing import mix
from storage.columns import Ragged
from storage.jit import inline, kernel, leaf
from storage.probing import FREE, find_slot

CHARACTER_ORDERS, ORDERS = 6, 8
MATCHED, OFFERED, WANTED = range(3)
RECALL_WEIGHT = 4  # beta squared

SPACE = ord(" ")
_IS_PUNCTUATION = np.array([chr(code) in string.punctuation for code in range(128)])
_CHARACTER_SEED, _WORD_SEED = 1 << 32, 2 << 32
_NEVER_FREE = (1 << 63) - 1
_ITEM = np.dtype([("weight", "f8"), ("seen", "i4"), ("reader", "i4")])


class Texts(NamedTuple):
    """Code points, with spaces between words. Sentence s has texts `starts[s]:starts[s + 1]`."""

    points: np.ndarray
    offsets: np.ndarray
    starts: np.ndarray


class _Ngrams(NamedTuple):
    """Of one text. Order n has the first `counts[n]` of `hashes[n]`."""

    hashes: np.ndarray
    counts: np.ndarray


def code_points(lines: Iterable[str]) -> Ragged:
    """Any run of white space becomes one space."""
    spaced = [" ".join(line.split()) for line in lines]
    points = np.frombuffer(bytearray("".join(spaced).encode("utf-32-le")), np.int32)
    return Ragged.from_lengths(points, [len(line) for line in spaced])


def chrf(statistics: np.ndarray, recall_weight: float = RECALL_WEIGHT) -> np.ndarray:
    """From 0 to 1, for statistics (..., 3, ORDERS). An order that a side lacks is left out."""
    matched, offered, wanted = np.moveaxis(statistics, -2, 0)
    orders = np.count_nonzero((offered > 0) & (wanted > 0), axis=-1)
    precision, recall = (_ratio(matched, each).sum(axis=-1) for each in (offered, wanted))
    spread = orders * (recall_weight * precision + recall)
    return _ratio((1 + recall_weight) * precision * recall, spread)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


def expected_statistics(candidates: Texts, references: Texts, weights: np.ndarray) -> np.ndarray:
    """(candidates, 3, ORDERS), averaged over a sentence's references, whose `weights` sum to 1."""
    longest = max(np.diff(each.offsets).max(initial=0) for each in (candidates, references))
    ngrams = _Ngrams(np.empty((ORDERS, longest), np.int64), np.empty(ORDERS, np.int64))
    statistics = np.zeros((len(candidates.offsets) - 1, 3, ORDERS))
    _fill_statistics(candidates, references, weights, ngrams, statistics)
    return statistics


@inline
def _add_word(ngrams: _Ngrams, text: np.ndarray, start: int, stop: int) -> None:
    hashed, words = np.int64(_WORD_SEED), ngrams.counts[CHARACTER_ORDERS]
    for at in range(start, stop):
        hashed = mix(hashed, text[at])
    ngrams.hashes[CHARACTER_ORDERS, words] = hashed
    ngrams.counts[CHARACTER_ORDERS] += 1


@inline
def _is_punctuation(point: int) -> bool:
    return point < len(_IS_PUNCTUATION) and _IS_PUNCTUATION[point]


@leaf
def _read(text: np.ndarray, ngrams: _Ngrams) -> None:
    """A word gives up one ASCII punctuation mark, at its end or else at its start."""
    hashes, counts = ngrams
    counts[0] = counts[CHARACTER_ORDERS] = start = 0
    for at in range(len(text) + 1):
        if at < len(text) and text[at] != SPACE:
            hashes[0, counts[0]] = mix(np.int64(_CHARACTER_SEED), text[at])
            counts[0] += 1
            continue
        cut = start
        if at - start > 1:
            cut = at - 1 if _is_punctuation(text[at - 1]) else start + _is_punctuation(text[start])
        for first, stop in (start, cut), (cut, at):
            if stop > first:
                _add_word(ngrams, text, first, stop)
        start = at + 1
    for n in range(ORDERS):
        units = 0 if n < CHARACTER_ORDERS else CHARACTER_ORDERS
        if n != units:
            counts[n] = max(counts[n - 1] - 1, 0)
            for at in range(counts[n]):
                hashes[n, at] = mix(mix(hashes[n - 1, at], n), hashes[units, at + n - units])


@leaf
def _next_item(keys: np.ndarray, items: np.ndarray, hashed: int, reader: int) -> tuple[int, int]:
    """The slot and key for one more occurrence of an n-gram in the text `reader`."""
    key = hashed & _NEVER_FREE
    slot = find_slot(keys, key)
    if keys[slot] != FREE:
        first = items[slot]
        first.seen, first.reader = first.seen + 1 if first.reader == reader else 1, reader
        if first.seen > 1:
            key = mix(key, -np.int64(first.seen)) & _NEVER_FREE
            slot = find_slot(keys, key)
    return np.int64(slot), key  # type: ignore[return-value]


@leaf
def _add_items(
    ngrams: _Ngrams, keys: np.ndarray, items: np.ndarray, reader: int, weight: float
) -> int:
    """How many were new."""
    new = 0
    for n in range(ORDERS):
        for at in range(ngrams.counts[n]):
            slot, key = _next_item(keys, items, ngrams.hashes[n, at], reader)
            if keys[slot] == FREE:
                keys[slot], item = key, items[slot]
                item.weight, item.seen, item.reader = 0, 1, reader
                new += 1
            items[slot].weight += weight
    return new


@leaf
def _match_items(
    ngrams: _Ngrams, keys: np.ndarray, items: np.ndarray, reader: int, matched: np.ndarray
) -> None:
    for n in range(ORDERS):
        for at in range(ngrams.counts[n]):
            slot, _ = _next_item(keys, items, ngrams.hashes[n, at], reader)
            if keys[slot] != FREE:
                matched[n] += items[slot].weight


@kernel
def _fill_statistics(
    candidates: Texts,
    references: Texts,
    weights: np.ndarray,
    ngrams: _Ngrams,
    statistics: np.ndarray,
) -> None:
    for sentence in range(len(candidates.starts) - 1):
        row, stop = references.starts[sentence], references.starts[sentence + 1]
        keys, items = np.full(1, FREE, np.int64), np.empty(1, _ITEM)
        wanted, used = np.zeros(ORDERS), 0
        while row < stop:
            text = references.points[references.offsets[row] : references.offsets[row + 1]]
            most = used + ORDERS * len(text)
            if 2 * most > len(keys):  # Start again, with more room.
                keys, items = np.full(8 * most, FREE, np.int64), np.empty(8 * most, _ITEM)
                row, wanted, used = references.starts[sentence], np.zeros(ORDERS), 0
                continue
            _read(text, ngrams)
            used += _add_items(ngrams, keys, items, -1 - row, weights[row])
            for n in range(ORDERS):
                wanted[n] += weights[row] * ngrams.counts[n]
            row += 1
        for row in range(candidates.starts[sentence], candidates.starts[sentence + 1]):
            _read(candidates.points[candidates.offsets[row] : candidates.offsets[row + 1]], ngrams)
            _match_items(ngrams, keys, items, row, statistics[row, MATCHED])
            for n in range(ORDERS):
                statistics[row, OFFERED, n] = ngrams.counts[n] if wanted[n] else 0
                statistics[row, WANTED, n] = wanted[n]
