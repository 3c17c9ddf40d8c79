"""An updated table: that of the last whole run, and a small one with the pairs added since.

Their counts are added as they are read, so an update writes only the small one.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mtcore.kernels.packing import Packing
from mtcore.models.phrases import coding as codes
from mtcore.models.phrases.layout import (
    ORIENTATIONS,
    SOURCE_COUNT,
    SOURCE_TYPES,
    TARGET_COUNT,
    TARGET_TYPES,
    Layout,
    pair_counts,
)
from mtcore.models.phrases.packed import PackedTable
from mtcore.models.phrases.steps import ranked
from storage.columns import Rows, concatenate, row_count, take
from storage.tables.keys import (
    group_starts,
    keys_from_bytes,
    keys_to_bytes,
    search,
    sort_order,
    sort_rows,
)
from storage.tables.lookup import Found
from storage.tables.tablet import TabletInfo


class Renumbering(NamedTuple):
    """From a table's ids to those of vocabularies with more words. Keys keep their order."""

    old: Layout
    new: Layout
    sources: np.ndarray  # the new id of each old word
    targets: np.ndarray

    def source_keys(self, keys: np.ndarray) -> np.ndarray:
        return _renumbered(keys, self.old.source, self.sources, self.new.source)

    def target_keys(self, keys: np.ndarray) -> np.ndarray:
        return _renumbered(keys, self.old.target, self.targets, self.new.target)

    def pairs(self, pairs: Rows) -> Rows:
        return pairs | {
            "key": self.source_keys(pairs["key"]),
            "target": self.target_keys(pairs["target"]),
        }

    def old_sources(self, keys: np.ndarray) -> np.ndarray:
        """A phrase with a new word gets the key of no words, which no table has."""
        return _old_keys(keys, self.new.source, self.sources, self.old.source)

    def old_targets(self, keys: np.ndarray) -> np.ndarray:
        return _old_keys(keys, self.new.target, self.targets, self.old.target)


def _renumbered(keys: np.ndarray, old: Packing, ids: np.ndarray, new: Packing) -> np.ndarray:
    renumbered = np.zeros((len(keys), new.width), np.uint64)
    codes.renumber(keys, old, ids, new, renumbered)
    return renumbered


def _old_keys(keys: np.ndarray, new: Packing, ids: np.ndarray, old: Packing) -> np.ndarray:
    words = new.unpack(keys)
    places = np.searchsorted(ids, words).astype(np.int32)
    is_old = ((ids.take(places, mode="clip") == words) | (words < 0)).all(axis=1, keepdims=True)
    return old.pack(np.where(is_old & (words >= 0), places, -1))


def merged(old: Rows, new: Rows) -> Rows:
    """The counted pairs of two texts together, sorted by source and then by target phrase.

    Both have all their pairs of these source phrases. The target totals of `new` are of both texts.
    """
    both = concatenate([old, new])
    if not row_count(both):
        return both
    keys = np.hstack([both["key"], both["target"]])
    order = sort_order(keys)
    both, is_old, firsts = (
        take(both, order),
        order < row_count(old),
        group_starts(take(keys, order)),
    )
    lasts, counts, values = np.append(firsts[1:], len(order)) - 1, pair_counts(both), both["values"]

    # The links and the lexical weights are those of the text that has the pair more often.
    pairs = take(both, np.where(counts[lasts] > counts[firsts], lasts, firsts))
    shared, turns = np.flatnonzero(lasts > firsts), slice(2 * ORIENTATIONS)
    before, after = values[firsts[shared]], values[lasts[shared]]
    pairs["values"][shared, turns] = before[:, turns] + after[:, turns]
    # A pruned table has no record of its rarest target phrases but their own pairs.
    before[:, TARGET_COUNT] += counts[lasts[shared]]
    for column in TARGET_COUNT, TARGET_TYPES:
        pairs["values"][shared, column] = np.maximum(before[:, column], after[:, column])

    sources = group_starts(both["key"])
    totals = np.maximum.reduceat(both["totals"] * is_old[:, None], sources)
    totals[:, SOURCE_COUNT] += np.add.reduceat(counts * ~is_old, sources)
    owners = np.searchsorted(sources, firsts, "right") - 1
    totals[:, SOURCE_TYPES] += np.bincount(owners[~is_old[firsts]], minlength=len(sources))
    return pairs | {"totals": totals[owners]}


class LayeredTable(PackedTable):
    """Has the ids of the `added` table. Its tablets are the base's, widened to meet each other."""

    def __init__(
        self, base: PackedTable, added: PackedTable, renumbering: Renumbering, limit: int
    ) -> None:
        super().__init__(added.url, added.coding, added.scoring, base.rows + added.rows)
        self.base, self.added, self.renumbering, self._limit = base, added, renumbering, limit

    def __reduce__(self) -> tuple[Any, ...]:
        return LayeredTable, (self.base, self.added, self.renumbering, self._limit)

    @property
    def memory_bytes(self) -> int:
        return self.base.memory_bytes + self.added.memory_bytes

    def tablets(self) -> list[TabletInfo]:
        stored = self.base.tablets()
        keys: Any = keys_from_bytes([info.first_key for info in stored], self.base.no_rows()["key"])
        lowest, *edges = keys_to_bytes(self.renumbering.source_keys(keys))
        firsts, lasts = [bytes(len(lowest)), *edges], [*map(_before, edges), b"\xff" * len(lowest)]
        ends = zip(stored, firsts, lasts, strict=True)
        return [info._replace(first_key=first, last_key=last) for info, first, last in ends]

    def tablets_between(self, low: bytes, high: bytes) -> Iterator[TabletInfo]:
        return (info for info in self.tablets() if info.reaches(low, high))

    def first_keys(self, info: TabletInfo) -> np.ndarray:
        keys = self.renumbering.source_keys(self.base.first_keys(info))
        keys[:1] = keys_from_bytes([info.first_key], keys)
        return keys

    def counted(self, info: TabletInfo, start: int = 0, stop: int | None = None) -> Rows:
        firsts = self.first_keys(info)
        after = keys_to_bytes(firsts[stop:][:1]) if stop is not None else []
        high = keys_from_bytes([*map(_before, after), info.last_key][:1], firsts)
        new = self.added.counted_between(firsts[start : start + 1], high).rows
        return self._joined(self.base.counted(info, start, stop), new)

    def find_counted(self, keys: np.ndarray) -> Found:
        distinct = take(keys, sort_order(keys))
        distinct = take(distinct, group_starts(distinct))
        old = self.base.find_counted(self.renumbering.old_sources(distinct)).rows
        pairs = self._joined(old, self.added.find_counted(distinct).rows)
        return Found(pairs, search(pairs["key"], keys), search(pairs["key"], keys, "right"))

    def _joined(self, old: Rows, new: Rows) -> Rows:
        old = self.renumbering.pairs(old)
        touched = search(new["key"], old["key"]) < search(new["key"], old["key"], "right")
        changed = ranked(merged(take(old, touched), new), self._limit)
        return sort_rows(concatenate([take(old, ~touched), changed]))


def _before(key: bytes) -> bytes:
    return (int.from_bytes(key) - 1).to_bytes(len(key))
