"""Kernels that write counted pairs as pages of bits, and read them back.

A page has whole source phrases in key order. docs/formats.md gives its grammar.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from mtcore.kernels.codes import byte_after, get_bits, get_number, put_bits, put_number
from mtcore.kernels.hashing import mix
from mtcore.kernels.packing import NO_WORD, Packing, get_field, put_field
from mtcore.models.phrases.layout import (
    DISCONTINUOUS,
    MONOTONE,
    ORIENTATIONS,
    SOURCE_COUNT,
    SOURCE_LEXICAL,
    SOURCE_TYPES,
    SWAP,
    TARGET_COUNT,
    TARGET_LEXICAL,
    TARGET_TYPES,
    Layout,
)
from storage.jit import inline, leaf

FILTER_WORDS = 8  # uint64s in a page's Bloom filter
RECENT = 1 << 10  # target words that a later one may refer back to
_FILTER_PROBES, _FILTER_BITS = 4, 9
# The orders of the Golomb codes that are not 0.
_WORD_STEP, _DISTANCE, _COST = 9, 3, 2
# A target word is the one after that which the last was copied from, or another copy, or new.
_FOLLOWING, _COPIED, _NEW = 1, 0, 2
# A target word is linked to the source word after the last linked one, to none, or to a set.
_NEXT, _UNLINKED, _LINK_SET = 0, 1, 2


class Counted(NamedTuple):
    """The columns of counted pairs, which `layout` describes."""

    key: np.ndarray
    target: np.ndarray
    links: np.ndarray
    values: np.ndarray
    totals: np.ndarray


class Coding(NamedTuple):
    layout: Layout
    precision: int  # bits after the point in a lexical cost


class Recent(NamedTuple):
    """A page's latest target words."""

    words: np.ndarray  # int64 (RECENT,), by their number in the page
    numbers: np.ndarray  # int64 (RECENT,): when a word with these low bits last came
    state: np.ndarray  # int64 (2,): the words so far, and the distance of the last copy


def recent_words() -> Recent:
    return Recent(np.zeros(RECENT, np.int64), np.zeros(RECENT, np.int64), np.zeros(2, np.int64))


@leaf
def _length(packing: Packing, keys: np.ndarray, row: int) -> int:
    length = 0
    while length < packing.order and get_field(packing, keys, row, length) != NO_WORD:
        length += 1
    return length


@leaf
def _compare(keys: np.ndarray, row: int, others: np.ndarray, other: int) -> int:
    for column in range(keys.shape[1]):
        if keys[row, column] != others[other, column]:
            return 1 if keys[row, column] > others[other, column] else -1
    return 0


@leaf
def _hash(keys: np.ndarray, row: int) -> int:
    hashed = int64(0)
    for column in range(keys.shape[1]):
        hashed = mix(hashed, np.int64(keys[row, column]))
    return hashed


@inline
def _filter_place(hashed: int, probe: int) -> tuple[int, np.uint64]:
    bit = hashed >> probe * _FILTER_BITS & (1 << _FILTER_BITS) - 1
    return bit >> 6, np.uint64(1) << np.uint64(bit & 63)


@leaf
def sift(filters: np.ndarray, pages: np.ndarray, keys: np.ndarray, possible: np.ndarray) -> None:
    """Mark the keys that the filter of their page lets through."""
    for row, page in enumerate(pages):
        hashed, passed = _hash(keys, row), page >= 0
        for probe in range(_FILTER_PROBES):
            word, bit = _filter_place(hashed, probe)
            passed &= (filters[page, word] & bit) != 0
        possible[row] = passed


@inline
def _count(values: np.ndarray, row: int) -> int:
    return int(values[row, MONOTONE]) + int(values[row, SWAP]) + int(values[row, DISCONTINUOUS])


@leaf
def _put_source(
    words: np.ndarray, at: int, packing: Packing, keys: np.ndarray, row: int, is_first: bool
) -> int:
    """The words that the phrase before it lacks. The first of them is greater than that one's."""
    shared, length, before = int64(0), _length(packing, keys, row), NO_WORD
    while not is_first:
        before = get_field(packing, keys, row - 1, shared)
        if before != get_field(packing, keys, row, shared):
            break
        shared += 1
    at = put_number(words, at, shared, int64(2))
    at = put_number(words, at, length - shared - 1, int64(0))
    for position in range(shared, length):
        word = get_field(packing, keys, row, position)
        if position == shared and before != NO_WORD:
            at = put_number(words, at, word - before - 1, int64(_WORD_STEP))
        else:
            at = put_bits(words, at, word, packing.bits)
    return at


@leaf
def _get_source(
    words: np.ndarray, at: int, packing: Packing, phrase: np.ndarray
) -> tuple[int, int]:
    """Turn `phrase`, which is padded with NO_WORD, into the next. Returns its length too."""
    shared, at = get_number(words, at, int64(2))
    more, at = get_number(words, at, int64(0))
    length = shared + more + 1
    for position in range(shared, packing.order):
        if position >= length:
            phrase[position] = NO_WORD
        elif position == shared and phrase[position] != NO_WORD:
            step, at = get_number(words, at, int64(_WORD_STEP))
            phrase[position] += step + 1
        else:
            phrase[position], at = get_bits(words, at, packing.bits)
    return length, at


@leaf
def _put_values(words: np.ndarray, at: int, values: np.ndarray, row: int, precision: int) -> int:
    count, plain = _count(values, row), int64(0)
    at = put_number(words, at, count - 1, plain)
    for first in range(0, 2 * ORIENTATIONS, ORIENTATIONS):
        apart, swapped = int(values[row, first + DISCONTINUOUS]), int(values[row, first + SWAP])
        if count == 1:
            at = put_number(words, at, apart + 2 * swapped, plain)
        else:
            at = put_number(words, put_number(words, at, apart, plain), swapped, plain)
    others = max(int(values[row, TARGET_COUNT]) - count, 0)
    at = put_number(words, at, others, plain)
    if others:
        at = put_number(words, at, int(values[row, TARGET_TYPES]) - 1, plain)
    for column in range(SOURCE_LEXICAL, TARGET_LEXICAL + 1):
        cost = int(0.5 - np.float64(values[row, column]) * (1 << precision))
        at = put_number(words, at, cost, precision + _COST)
    return at


@leaf
def _get_values(
    words: np.ndarray, at: int, values: np.ndarray, row: int, precision: int
) -> tuple[int, int]:
    """Returns the pair's count too."""
    plain = int64(0)
    count, at = get_number(words, at, plain)
    count += 1
    for first in range(0, 2 * ORIENTATIONS, ORIENTATIONS):
        apart, at = get_number(words, at, plain)
        if count == 1:
            apart, swapped = apart & 1, apart >> 1
        else:
            swapped, at = get_number(words, at, plain)
        values[row, first + MONOTONE] = max(count - apart - swapped, 0)
        values[row, first + SWAP], values[row, first + DISCONTINUOUS] = swapped, apart
    others, at = get_number(words, at, plain)
    types = plain
    if others:
        types, at = get_number(words, at, plain)
    values[row, TARGET_COUNT], values[row, TARGET_TYPES] = count + others, types + 1
    unit = 1 / (1 << precision)
    for column in range(SOURCE_LEXICAL, TARGET_LEXICAL + 1):
        cost, at = get_number(words, at, precision + _COST)
        values[row, column] = -cost * unit
    return count, at


@leaf
def _put_word(words: np.ndarray, at: int, word: int, bits: int, recent: Recent) -> int:
    """Neighbouring source phrases begin alike, so their translations repeat runs of words."""
    number, distance, last = recent.state[0], recent.state[1], recent.numbers[word % RECENT]
    if distance and recent.words[(number - distance) % RECENT] == word:
        at = put_bits(words, at, int64(_FOLLOWING), int64(1))
    elif 0 < number - last < RECENT and recent.words[last % RECENT] == word:
        at = put_bits(words, at, int64(_COPIED), int64(2))
        at = put_number(words, at, number - last - 1, int64(_DISTANCE))
        recent.state[1] = number - last
    else:
        at = put_bits(words, put_bits(words, at, int64(_NEW), int64(2)), word, bits)
    recent.words[number % RECENT], recent.numbers[word % RECENT] = word, number
    recent.state[0] = number + 1
    return at


@leaf
def _get_word(words: np.ndarray, at: int, bits: int, recent: Recent) -> tuple[int, int]:
    kind, number = get_bits(words, at, int64(2))[0], recent.state[0]
    if kind == _NEW:
        word, at = get_bits(words, at + 2, bits)
    else:
        if kind == _COPIED:
            distance, at = get_number(words, at + 2, int64(_DISTANCE))
            recent.state[1] = distance + 1
        else:
            at += 1
        word = recent.words[(number - recent.state[1]) & RECENT - 1]
    recent.words[number & RECENT - 1], recent.state[0] = word, number + 1
    return word, at


@inline
def _after(mask: int, expected: int) -> int:
    """The bit above the highest of `mask`, if that lies beyond the `expected` one."""
    while expected <= mask:
        expected <<= 1
    return expected


@leaf
def _put_target(
    words: np.ndarray,
    at: int,
    pairs: Counted,
    row: int,
    sources: int,
    layout: Layout,
    recent: Recent,
) -> int:
    length, expected = _length(layout.target, pairs.target, row), int64(1)
    longer = length - sources
    at = put_number(words, at, 2 * longer - 1 if longer > 0 else -2 * longer, int64(0))
    for position in range(length):
        word = get_field(layout.target, pairs.target, row, position)
        at = _put_word(words, at, word, layout.target.bits, recent)
        mask = get_field(layout.links, pairs.links, row, position) + 1
        kind = _NEXT if mask == expected else _LINK_SET if mask else _UNLINKED
        at = put_number(words, at, int64(kind), int64(0))
        if kind == _LINK_SET:
            at = put_bits(words, at, mask, sources)
        expected = _after(mask, expected)
    return at


@leaf
def _get_target(
    words: np.ndarray,
    at: int,
    pairs: Counted,
    row: int,
    sources: int,
    layout: Layout,
    recent: Recent,
) -> int:
    for column in range(layout.target.width):
        pairs.target[row, column] = 0
    for column in range(layout.links.width):
        pairs.links[row, column] = 0
    code, at = get_number(words, at, int64(0))
    expected = int64(1)
    for position in range(sources + ((code + 1) >> 1 if code & 1 else -(code >> 1))):
        word, at = _get_word(words, at, layout.target.bits, recent)
        put_field(layout.target, pairs.target, row, position, word)
        kind, at = get_number(words, at, int64(0))
        mask = expected if kind == _NEXT else 0
        if kind == _LINK_SET:
            mask, at = get_bits(words, at, sources)
        put_field(layout.links, pairs.links, row, position, mask - 1)
        expected = _after(mask, expected)
    return at


@leaf
def encode(
    pairs: Counted,
    starts: np.ndarray,
    coding: Coding,
    recent: Recent,
    words: np.ndarray,
    edges: np.ndarray,
    filters: np.ndarray,
) -> None:
    """Page p has the rows from `starts[p]`, and its bits start at `edges[p]`."""
    layout, plain = coding.layout, int64(0)
    at = edges[0] = plain
    for page in range(len(starts) - 1):
        recent.state[0] = recent.state[1] = 0
        first = starts[page]
        while first < starts[page + 1]:
            stop, count = first, plain
            while stop < starts[page + 1] and _compare(pairs.key, stop, pairs.key, first) == 0:
                stop, count = stop + 1, count + _count(pairs.values, stop)
            hashed = _hash(pairs.key, first)
            for probe in range(_FILTER_PROBES):
                word, bit = _filter_place(hashed, probe)
                filters[page, word] |= bit
            at = _put_source(words, at, layout.source, pairs.key, first, first == starts[page])
            at = put_number(words, at, stop - first - 1, plain)
            sources = _length(layout.source, pairs.key, first)
            for row in range(first, stop):
                at = _put_values(words, at, pairs.values, row, coding.precision)
                at = _put_target(words, at, pairs, row, sources, layout, recent)
            dropped = max(int(pairs.totals[first, SOURCE_COUNT]) - count, 0)
            at = put_number(words, at, dropped, plain)
            if dropped:
                types = max(int(pairs.totals[first, SOURCE_TYPES]) - (stop - first), 0)
                at = put_number(words, at, types, plain)
            first = stop
        at = edges[page + 1] = byte_after(at)


@leaf
def decode(
    words: np.ndarray,
    edges: np.ndarray,
    sizes: np.ndarray,
    wanted: np.ndarray,
    lasts: np.ndarray,
    coding: Coding,
    recent: Recent,
    phrase: np.ndarray,
    pairs: Counted,
) -> int:
    """Read pages of `sizes` pairs each, and return how many pairs are kept.

    With sorted `wanted` keys, only theirs are kept. Those of page p end before `lasts[p]`.
    """
    layout, plain = coding.layout, int64(0)
    kept = probe = plain
    for page in range(len(sizes)):
        recent.state[0] = recent.state[1] = 0
        for position in range(len(phrase)):
            phrase[position] = NO_WORD
        at, left = edges[page], int64(sizes[page])
        while left and (len(wanted) == 0 or probe < lasts[page]):
            sources, at = _get_source(words, at, layout.source, phrase)
            rows, at = get_number(words, at, plain)
            stop, count, left = kept + rows + 1, plain, left - rows - 1
            for row in range(kept, stop):
                own, at = _get_values(words, at, pairs.values, row, coding.precision)
                at = _get_target(words, at, pairs, row, sources, layout, recent)
                count += own
            dropped, at = get_number(words, at, plain)
            types = plain
            if dropped:
                types, at = get_number(words, at, plain)
            for column in range(layout.source.width):
                pairs.key[kept, column] = 0
            for position in range(sources):
                put_field(layout.source, pairs.key, kept, position, phrase[position])
            found = len(wanted) == 0
            while len(wanted) and probe < lasts[page]:
                order = _compare(wanted, probe, pairs.key, kept)
                if order > 0:
                    break
                found, probe = found or order == 0, probe + 1
            if found:
                for row in range(kept, stop):
                    for column in range(layout.source.width):
                        pairs.key[row, column] = pairs.key[kept, column]
                    pairs.totals[row, SOURCE_COUNT] = count + dropped
                    pairs.totals[row, SOURCE_TYPES] = rows + 1 + types
                kept = stop
        if len(wanted):
            probe = lasts[page]
    return kept


@leaf
def renumber(
    keys: np.ndarray, old: Packing, ids: np.ndarray, new: Packing, out: np.ndarray
) -> None:
    """Fill the zeroed `out` with the same phrases, whose words have the new `ids`."""
    for row in range(len(keys)):
        for position in range(_length(old, keys, row)):
            put_field(new, out, row, position, ids[get_field(old, keys, row, position)])


@leaf
def measure(keys: np.ndarray, packing: Packing, lengths: np.ndarray) -> None:
    for row in range(len(keys)):
        lengths[row] = _length(packing, keys, row)


@leaf
def unpack_words(
    keys: np.ndarray, packing: Packing, words: np.ndarray, offsets: np.ndarray
) -> None:
    size = offsets[0] = 0
    for row in range(len(keys)):
        for position in range(_length(packing, keys, row)):
            words[size] = get_field(packing, keys, row, position)
            size += 1
        offsets[row + 1] = size


@leaf
def unpack_links(
    masks: np.ndarray, packing: Packing, links: np.ndarray, offsets: np.ndarray
) -> None:
    """List each row's links as source, target, ..."""
    size = offsets[0] = 0
    for row in range(len(masks)):
        for target in range(packing.order):
            sources, source = get_field(packing, masks, row, target) + 1, 0
            while sources:
                if sources & 1:
                    links[size], links[size + 1] = source, target
                    size += 2
                sources, source = sources >> 1, source + 1
        offsets[row + 1] = size
