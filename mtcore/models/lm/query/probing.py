"""A model as one hash table for each order, the compact form for scoring text in bulk.

A slot holds 40 bits of the n-gram's hash in place of its words: 8 in `tags`, which is all that a
failing probe reads, and 32 in `records`, beside the weights. Every loop works through a list of
hashes, so that it can ask for memory well before it needs it.
"""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.bits import trailing_zeros
from mtcore.kernels.packing import NO_WORD
from mtcore.models.lm.store.tree import Tree
from storage.jit import inline, leaf
from storage.prefetch import prefetch
from storage.probing import SPREAD, following
from storage.unaligned import bytes_equal_to, read64

PROBABILITY, BACKOFF = 1, 2  # a weight's place in its slot's records, after the hash
_LOAD = 0.8
_AHEAD = 24
_CHUNK = 4096  # tokens scored together: their lists stay in the cache
_FREE = 0
_AGE = SPREAD


class Tables(NamedTuple):
    tags: np.ndarray  # uint8 (slots,)
    records: np.ndarray  # uint32: three for a slot, or two at the top order, which has no backoffs
    weights: np.ndarray  # `records` seen as float32
    tag_starts: np.ndarray  # int64 (order + 1,)
    record_starts: np.ndarray  # int64 (order + 1,)


class Hashed(NamedTuple):
    """Weights on their way into Tables. Order n has those from `starts[n - 1]` to `starts[n]`."""

    hashes: np.ndarray  # uint64
    weights: np.ndarray  # float32
    starts: np.ndarray  # int64 (order + 1,)


class _Candidates(NamedTuple):
    """The n-grams of one order that may be in the model, because their contexts are."""

    positions: np.ndarray  # int64
    hashes: np.ndarray  # uint64
    backoffs: np.ndarray  # float32: of the context


def empty_tables(ngrams: list[int]) -> Tables:
    tag_starts, record_starts = _table_starts(ngrams)
    records = np.zeros(record_starts[-1], np.uint32)
    tags = np.zeros(tag_starts[-1], np.uint8)
    return Tables(tags, records, records.view(np.float32), tag_starts, record_starts)


def table_bytes(ngrams: list[int]) -> int:
    tag_starts, record_starts = _table_starts(ngrams)
    return int(tag_starts[-1] + 4 * record_starts[-1])


def _table_starts(ngrams: list[int]) -> tuple[np.ndarray, np.ndarray]:
    slots = [int(count / _LOAD) + 8 for count in ngrams]
    records = [3 * count for count in slots[:-1]] + [2 * slots[-1]]
    return np.cumsum([0, *slots]), np.cumsum([0, *records])


def hash_tree(tree: Tree, order: int) -> tuple[Hashed, Hashed]:
    """The probabilities of `tree`, and its backoffs that are not 0."""
    sizes = np.zeros((2, order + 1), np.int64)
    _count_weights(tree, sizes)
    starts = np.cumsum(sizes, axis=1)
    ngrams, contexts = (
        Hashed(np.empty(row[-1], np.uint64), np.empty(row[-1], np.float32), row) for row in starts
    )
    powers = np.cumprod(np.array([1] + [_AGE] * order, np.uint64))
    _hash_tree(tree, powers, np.zeros(order, np.uint64), starts.copy(), ngrams, contexts)
    return ngrams, contexts


def hash_tokens(tokens: np.ndarray, order: int) -> Hashed:
    """Every n-gram in `tokens`, each with a weight of 1."""
    codes = np.empty(len(tokens), np.uint64)
    _fill_codes(tokens, codes)
    levels = [codes]
    for depth in range(1, order):
        levels.append(levels[-1][:-1] * _AGE + codes[depth:])
    starts = np.cumsum([0, *map(len, levels)])
    return Hashed(np.concatenate(levels), np.ones(starts[-1], np.float32), starts)


def score_tokens(tables: Tables, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each token's log10 probability and matched order. NO_WORD must end every sentence."""
    scores, orders = np.zeros(len(tokens), np.float32), np.zeros(len(tokens), np.uint8)
    room = min(len(tokens), _CHUNK + len(tables.tag_starts)) + _AHEAD
    lists = _Candidates(np.empty(room, np.int64), np.zeros(room, np.uint64), np.empty(room, "f4"))
    _score_tokens(tables, tokens, lists, scores, orders)
    return scores, orders


@inline
def _scramble(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(32))


@inline
def _code(word: int) -> np.uint64:
    """An n-gram's hash is the sum of its words' codes, each times _AGE to the power of its age.
    So a word can be added at either end."""
    return _scramble(np.uint64(word + 1) * _AGE)


@inline
def _home(hashed: np.uint64, slots: int) -> int:
    """From the top bits, and in floating point, which has no limit of 2**32 slots."""
    return int(np.int64(hashed >> np.uint64(12)) * (slots * 2.0**-52))


@inline
def _tag(hashed: np.uint64) -> np.uint8:
    return max(np.uint8(hashed >> np.uint64(32)), np.uint8(1))


class _Table(NamedTuple):
    """Where one order lies in Tables."""

    tag_start: int
    slots: int
    record_start: int
    stride: int


@inline
def _table(tables: Tables, depth: int) -> _Table:
    start, stride = tables.tag_starts[depth], 2 + (depth + 2 < len(tables.tag_starts))
    return _Table(start, tables.tag_starts[depth + 1] - start, tables.record_starts[depth], stride)


@inline
def _ask(tables: Tables, table: _Table, hashed: np.uint64) -> None:
    """Fetch a dozen slots from the n-gram's home on, within which most probes end."""
    slot = _home(hashed, table.slots)
    for step in range(0, 24, 12):
        prefetch(tables.tags, table.tag_start + slot + step)
    for step in range(0, 48, 16):
        prefetch(tables.records, table.record_start + slot * table.stride + step)


@inline
def _first_candidate(tables: Tables, table: _Table, hashed: np.uint64) -> int:
    """Pass over other n-grams' tags, eight at once. This pays in the long probes of insertion."""
    slot, passed = _home(hashed, table.slots), 8
    while passed == 8 and slot + 8 < table.slots:
        tags = read64(tables.tags, table.tag_start + slot)
        stops = bytes_equal_to(tags, _FREE) | bytes_equal_to(tags, _tag(hashed))
        passed = int(np.int64(trailing_zeros(stops))) >> 3
        slot += passed
    return slot


@inline
def _probe(
    tables: Tables, table: _Table, hashed: np.uint64, slot: int
) -> tuple[np.uint64, np.uint64]:
    """The tag and first record of the n-gram's slot, or of the free slot where it belongs."""
    tag = _tag(hashed)
    while True:
        at, record = (
            np.uint64(table.tag_start + slot),
            np.uint64(table.record_start + slot * table.stride),
        )
        found = tables.tags[at]
        if found == _FREE or (found == tag and tables.records[record] == np.uint32(hashed)):
            return at, record
        slot = int(np.int64(following(slot, table.slots)))


@leaf
def _fill_codes(tokens: np.ndarray, codes: np.ndarray) -> None:
    for position in range(len(tokens)):
        codes[position] = _code(tokens[position])


@leaf
def _count_weights(tree: Tree, sizes: np.ndarray) -> None:
    for node in range(len(tree.depths)):
        sizes[0, tree.depths[node] + 1] += tree.fanouts[node]
        sizes[1, tree.depths[node]] += tree.backoffs[node] != 0


@leaf
def _hash_tree(
    tree: Tree,
    powers: np.ndarray,
    path: np.ndarray,
    cursors: np.ndarray,
    ngrams: Hashed,
    contexts: Hashed,
) -> None:
    stop = 0
    for node in range(len(tree.depths)):
        depth = np.int64(tree.depths[node])
        if depth > 0:
            path[depth] = path[depth - 1] + _code(tree.words[node]) * powers[depth - 1]
        if tree.backoffs[node] != 0:
            at = cursors[1, depth - 1]
            contexts.hashes[at], contexts.weights[at] = path[depth], tree.backoffs[node]
            cursors[1, depth - 1] = at + 1
        first, stop = stop, stop + tree.fanouts[node]
        at, aged = cursors[0, depth], path[depth] * _AGE
        for ngram in range(first, stop):
            ngrams.hashes[at] = aged + _code(tree.successors[ngram])
            ngrams.weights[at] = tree.probabilities[ngram]
            at += 1
        cursors[0, depth] = at


@leaf
def insert(tables: Tables, hashed: Hashed, depth: int, place: int) -> None:
    """Store the weights of order `depth + 1`. Two threads may work on different orders."""
    table, stop = _table(tables, depth), hashed.starts[depth + 1]
    for index in range(hashed.starts[depth], stop):
        _ask(tables, table, hashed.hashes[min(index + _AHEAD, stop - 1)])
        value = hashed.hashes[index]
        at, record = _probe(tables, table, value, _first_candidate(tables, table, value))
        tables.tags[at], tables.records[record] = _tag(value), np.uint32(value)
        tables.weights[record + np.uint64(place)] = hashed.weights[index]


@leaf
def fetch(tables: Tables, hashed: Hashed, depth: int, place: int) -> None:
    """Replace the weights of order `depth + 1` by the stored ones, or by 0 where there is none."""
    table, stop = _table(tables, depth), hashed.starts[depth + 1]
    for index in range(hashed.starts[depth], stop):
        _ask(tables, table, hashed.hashes[min(index + _AHEAD, stop - 1)])
        value = hashed.hashes[index]
        _, record = _probe(tables, table, value, _home(value, table.slots))
        hashed.weights[index] = tables.weights[record + np.uint64(place)]


@leaf
def _score_tokens(
    tables: Tables, tokens: np.ndarray, lists: _Candidates, scores: np.ndarray, orders: np.ndarray
) -> None:
    """Order by order: a match replaces a token's score, and a miss adds its context's backoff."""
    order = len(tables.tag_starts) - 1
    for start in range(0, len(tokens), _CHUNK):
        stop, count = min(start + _CHUNK, len(tokens)), 0
        for position in range(max(start - order + 1, 0), stop):
            lists.positions[count], lists.hashes[count] = position, _code(tokens[position])
            lists.backoffs[count] = 0.0
            count += tokens[position] != NO_WORD
        for depth in range(order):
            table, kept = _table(tables, depth), 0
            for index in range(count):
                _ask(tables, table, lists.hashes[index + _AHEAD])
                position, value = lists.positions[index], lists.hashes[index]
                at, record = _probe(tables, table, value, _home(value, table.slots))
                if tables.tags[at] == _FREE:
                    if position >= start:
                        scores[position] += lists.backoffs[index]
                    continue
                if position >= start:
                    scores[position] = tables.weights[record + np.uint64(PROBABILITY)]
                    orders[position] = depth + 1
                if depth + 1 < order and position + 1 < stop:
                    word = tokens[position + 1]
                    lists.positions[kept] = position + 1
                    lists.hashes[kept] = value * _AGE + _code(word)
                    lists.backoffs[kept] = tables.weights[record + np.uint64(BACKOFF)]
                    kept += word != NO_WORD
            count = kept
