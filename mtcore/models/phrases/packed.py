"""Counted pairs in packed tablets, and the table that scores them as they are read.

A lookup reads a tablet's index, and then one page of about a kilobyte for each phrase that passes
the page's Bloom filter. So its cost does not depend on the size of the table.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mtcore.kernels.codes import pages_of, words_of
from mtcore.models.phrases import coding as codes
from mtcore.models.phrases.coding import FILTER_WORDS, Coding, Counted
from mtcore.models.phrases.layout import TOTALS, VALUES, Layout
from mtcore.models.phrases.scoring import Scoring
from storage.columns import Column, Rows, concatenate, row_count, slice_rows, take
from storage.tables.keys import group_starts, keys_to_bytes, search, sort_order
from storage.tables.lookup import Found, Query, TabletReader, find
from storage.tables.table import Table
from storage.tables.tablet import TabletInfo, open_tablet, write_packed_tablet

PAGE_PAIRS = 128  # or more, since a source phrase is never split
_MOST_PAIR_WORDS = 16  # uint64s of a pair's code, besides two for each word of a phrase


def no_pairs(layout: Layout, size: int = 0) -> Rows:
    """Room for counted pairs."""
    keys = [np.empty((size, packing.width), np.uint64) for packing in layout]
    numbers = [np.empty((size, width), np.float32) for width in (VALUES, TOTALS)]
    return dict(zip(Counted._fields, keys + numbers, strict=True))


def pack(pairs: Rows, coding: Coding) -> tuple[Rows, Any]:
    """The index and the pages of counted pairs that are in key order."""
    count, firsts = row_count(pairs), group_starts(pairs["key"])
    starts = np.append(firsts[np.diff(firsts // PAGE_PAIRS, prepend=-1) > 0], count)
    # Only the words that are written to take memory.
    words = np.zeros(count * (_MOST_PAIR_WORDS + 2 * coding.layout.source.order) + 2, np.uint64)
    edges = np.empty(len(starts), np.int64)
    filters = np.zeros((len(starts) - 1, FILTER_WORDS), np.uint64)
    columns = Counted(*(np.ascontiguousarray(pairs[name]) for name in Counted._fields))
    codes.encode(columns, starts, coding, codes.recent_words(), words, edges, filters)
    sizes = np.diff(starts).astype(np.uint32)
    index = {"key": columns.key[starts[:-1]], "pairs": sizes, "filter": filters}
    return index, pages_of(words, edges)


def write_pairs(url: str, pairs: Rows, coding: Coding) -> TabletInfo:
    return write_packed_tablet(url, *pack(pairs, coding), last_key=pairs["key"][-1:])


def _unpack(
    tablet: TabletReader, pages: np.ndarray, coding: Coding, wanted: np.ndarray | None = None
) -> Rows:
    """`pages` ascend. With sorted `wanted` keys, it has the page of each."""
    layout, numbers = coding.layout, np.unique(pages)
    sizes, lasts = tablet.index["pairs"][numbers], np.searchsorted(pages, numbers, "right")
    room = no_pairs(layout, int(sizes.sum()))
    wanted = no_pairs(layout)["key"] if wanted is None else wanted
    state = codes.recent_words(), np.empty(layout.source.order, np.int64), Counted(**room)
    kept = codes.decode(*words_of(tablet.pages(numbers)), sizes, wanted, lasts, coding, *state)
    return room if kept == row_count(room) else take(room, np.arange(kept))


def _find(coding: Coding, tablet: TabletReader, keys: np.ndarray) -> Found:
    wanted = take(keys, sort_order(keys))
    pages = search(tablet.index["key"], wanted, "right") - 1
    possible = np.empty(len(pages), np.bool_)
    codes.sift(tablet.index["filter"], pages, wanted, possible)
    pairs = _unpack(tablet, pages[possible], coding, wanted[possible])
    return Found(pairs, search(pairs["key"], keys), search(pairs["key"], keys, "right"))


class PackedTable(Table):
    """Has the columns of a table of scored pairs, though it stores only their counts."""

    def __init__(self, url: str, coding: Coding, scoring: Scoring, pairs: int) -> None:
        super().__init__(url)
        self.coding, self.scoring, self._pairs = coding, scoring, pairs

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedTable, (self.url, self.coding, self.scoring, self._pairs)

    def first_keys(self, info: TabletInfo) -> np.ndarray:
        """Of a tablet's pages."""
        return open_tablet(info).index["key"]

    def counted(self, info: TabletInfo, start: int = 0, stop: int | None = None) -> Rows:
        """The counted pairs of a tablet, or of some of its pages."""
        return _unpack(open_tablet(info), np.arange(info.rows)[start:stop], self.coding)

    def find_counted(self, keys: np.ndarray) -> Found:
        return self.visit(keys, functools.partial(_find, self.coding), no_pairs(self.coding.layout))

    def counted_between(self, low: Column, high: Column) -> Found:
        pieces, ends = [no_pairs(self.coding.layout)], keys_to_bytes(concatenate([low, high]))
        for info in self.tablets_between(min(ends), max(ends)) if ends else ():
            firsts = self.first_keys(info)
            start, stop = search(firsts, low, "right").min(), search(firsts, high, "right").max()
            pieces.append(self.counted(info, max(start - 1, 0), stop))
        return find(concatenate(pieces), Query(low, high))

    @property
    def rows(self) -> int:
        return self._pairs

    def no_rows(self, columns: Sequence[str] | None = None) -> Rows:
        return self.scoring.rows(no_pairs(self.coding.layout), columns)

    def read(self, tablet: TabletInfo, columns: Sequence[str] | None = None) -> Rows:
        return self.scoring.rows(self.counted(tablet), columns)

    def scan(self, columns: Sequence[str] | None = None, rows: int = 1 << 18) -> Iterator[Rows]:
        pages = max(rows // PAGE_PAIRS, 1)
        for info in self.tablets():
            for start in range(0, info.rows, pages):
                pairs = self.counted(info, start, start + pages)
                for at in range(0, row_count(pairs), rows):
                    yield self.scoring.rows(slice_rows(pairs, at, at + rows), columns)

    def lookup(self, keys: Any, columns: Sequence[str] | None = None) -> Found:
        found = self.find_counted(keys)
        return found._replace(rows=self.scoring.rows(found.rows, columns))

    def between(self, low: Column, high: Column, columns: Sequence[str] | None = None) -> Found:
        found = self.counted_between(low, high)
        return found._replace(rows=self.scoring.rows(found.rows, columns))
