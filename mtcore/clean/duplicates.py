"""Finds the pairs that repeat earlier ones, by hashes of their text.

Each hash stands for a coarser likeness than the one before: a duplicate differs at most in its
spacing, a near-copy in case and punctuation too, and a template also in numbers and addresses.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import Range, reduce_to_table, shuffle
from storage.columns import Rows
from storage.tables.table import Table

DUPLICATE, NEAR_COPY, TEMPLATE, SOURCE, TARGET, SAME_SIDES = range(6)  # The columns of `hashes_of`
_LIKENESSES = 3

_MAY_VARY = re.compile(r"[\d@]|\.[a-zA-Z]{2}|://")
_ADDRESS = re.compile(r"(?<![!-~])[!-~]*?(?:\w@\w|://|\w\.[a-zA-Z]{2})[!-~]*")
_NUMBERS = re.compile(r"\d+")


class _Letters(dict[int, int | None]):
    """For `str.translate`, which then keeps only letters, their marks and digits."""

    def __missing__(self, code: int) -> int | None:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else None
        return self[code]


_LETTERS = _Letters({ord("İ"): ord("I")})


class Candidates(NamedTuple):
    """The pairs of a block that compete for being the first of their kind."""

    lines: np.ndarray  # (pairs,)
    hashes: np.ndarray  # (pairs, 3 or more)


def hashes_of(source: str, target: str) -> tuple[int, ...]:
    """A pair's hash for each likeness, each side's, and whether its sides have one template."""
    spaced = (" ".join(unicodedata.normalize("NFC", side).split()) for side in (source, target))
    bare = _bare(source), _bare(target)
    masked = _masked(source) or bare[0], _masked(target) or bare[1]
    joined = map("\n".join, (spaced, bare, masked))
    hashed = (xxhash.xxh3_64_intdigest(text.encode(), seed) for seed, text in enumerate(joined))
    return (
        *hashed,
        *(xxhash.xxh3_64_intdigest(side.encode()) for side in bare),
        masked[0] == masked[1],
    )


def sentence_hash(text: str) -> int:
    return xxhash.xxh3_64_intdigest(_bare(text).encode())


def _bare(text: str) -> str:
    return unicodedata.normalize("NFKC", text).upper().translate(_LETTERS) or text.strip()


def _masked(text: str) -> str | None:
    if not _MAY_VARY.search(text):
        return None
    return _NUMBERS.sub("0", _bare(_ADDRESS.sub("0", text)))


def find_repeats(engine: Engine, candidates: Bag, allowed: Sequence[int]) -> Table:
    """The pairs that come after the `allowed` number of their like, for each likeness.

    A block sends only so many of each, so a pair that recurs without end overloads no reducer.
    """
    by_hash = shuffle(engine, candidates.map(_firsts, allowed), label="Hashing pairs")
    later = by_hash.ranges.map(_later, allowed)
    table = reduce_to_table(engine, later, engine.scratch(), label="Finding copies")
    by_hash.release()
    return table


def is_repeat(candidates: Candidates, repeats: Table, allowed: Sequence[int]) -> np.ndarray:
    """(pairs, likenesses)"""
    slots, sent = _slots(candidates), _firsts(candidates, allowed)["slot"]
    _, starts, stops = repeats.lookup(sent)
    return ~np.isin(slots, sent[stops == starts])


def _slots(candidates: Candidates) -> np.ndarray:
    """A number for each line and likeness."""
    return (candidates.lines[:, None] * _LIKENESSES + np.arange(_LIKENESSES)).astype(np.uint64)


def _firsts(candidates: Candidates, allowed: Sequence[int]) -> Rows:
    keys, slots = candidates.hashes[:, :_LIKENESSES].ravel(), _slots(candidates).ravel()
    order = np.argsort(keys, kind="stable")
    order = order[~_is_past(keys[order], slots[order], allowed)]
    return {"key": keys[order], "slot": slots[order]}


def _later(merged: Range, allowed: Sequence[int]) -> Rows:
    """Equal keys are in the order of their blocks."""
    keys, slots = merged.rows["key"], merged.rows["slot"]
    return {"key": np.sort(slots[_is_past(keys, slots, allowed)])}


def _is_past(keys: np.ndarray, slots: np.ndarray, allowed: Sequence[int]) -> np.ndarray:
    ranks = np.arange(len(keys)) - np.searchsorted(keys, keys)
    return ranks >= np.array(allowed)[slots % np.uint64(_LIKENESSES)]
