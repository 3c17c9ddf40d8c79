"""A column that is read by row number, a page at a time, so that no process needs all of it."""

import functools
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from storage.columns import Column, Ragged, byte_size, concatenate, row_count, slice_rows, take
from storage.tables.arrays import Arrays
from storage.tables.cache import cached_block
from storage.tables.keys import search

PAGE_ROWS = 1 << 15
HELD_BYTES = 4 << 20


class Paged:
    """A small column is `held` whole. The pages of a large one go through the process's cache."""

    def __init__(self, rows: int, held: Any, stored: tuple[Arrays, str] | None = None) -> None:
        self._rows, self.held, self._stored = rows, held, stored

    @staticmethod
    def of(column: Column) -> "Paged":
        return Paged(row_count(column), column)

    @staticmethod
    def open(arrays: Arrays, name: str) -> "Paged":
        rows, size = arrays.extent(name)
        if size <= HELD_BYTES or not rows:
            return Paged.of(arrays.column(name))
        return Paged(rows, None, (arrays, name))

    def __len__(self) -> int:
        return self._rows

    def read(self, start: int, stop: int) -> Any:
        if self._stored is None:
            return slice_rows(self.held, start, min(stop, self._rows))
        arrays, name = self._stored
        return arrays.column(name, start, min(stop, self._rows))

    def whole(self) -> Any:
        return self.read(0, self._rows)

    def pages(self, stop: int | None = None) -> Iterator[Any]:
        """One or more, with the rows before `stop`."""
        for start, end in page_spans(self._rows if stop is None else stop):
            yield self.read(start, end)

    def sum(self, stop: int | None = None) -> int:
        return sum(int(page.sum()) for page in self.pages(stop))

    def largest(self, most: int, stop: int | None = None) -> np.ndarray:
        """The rows before `stop` with the largest values, from the top. A tie goes to the first."""
        rows, values, seen = np.empty(0, np.int64), self.read(0, 0), 0
        for page in self.pages(stop):
            rows, values = np.append(rows, seen + np.arange(len(page))), np.append(values, page)
            best, seen = np.argsort(-values, kind="stable")[:most], seen + len(page)
            rows, values = rows[best], values[best]
        return rows

    def take(self, rows: np.ndarray) -> Any:
        if self._stored is None:
            return take(self.held, rows)
        if not len(rows):
            return self.read(0, 0)
        return self._by_page(
            rows // PAGE_ROWS, rows % PAGE_ROWS, lambda page, _, at: take(page, at)
        )

    def search(self, probes: Ragged) -> np.ndarray:
        """How many rows sort before each probe. The rows must be in order."""
        if self._stored is None:
            return search(self.held, probes)
        return self._probe(probes, lambda page, start, own: start + search(page, own))

    def find(self, probes: Ragged) -> np.ndarray:
        """The row that equals each probe, or -1. The rows must be distinct and in order."""
        return self._probe(probes, _rows_of) if self._rows else np.full(probes.rows, -1)

    def _probe(self, probes: Ragged, answer: Callable[[Any, int, Any], np.ndarray]) -> np.ndarray:
        if not probes.rows:
            return np.empty(0, np.int64)
        return self._by_page(
            np.maximum(search(self._firsts, probes, "right") - 1, 0), probes, answer
        )

    def _by_page(
        self, pages: np.ndarray, asked: Any, answer: Callable[[Any, int, Any], Any]
    ) -> Any:
        """`answer` takes a page, the number of its first row, and what is asked of that page."""
        order = np.argsort(pages, kind="stable")
        pages, asked = pages[order], take(asked, order)
        cuts = np.flatnonzero(np.diff(pages, prepend=-1, append=-1)).tolist()
        answers = []
        for low, high in pairwise(cuts):
            start = int(pages[low]) * PAGE_ROWS
            answers.append(answer(self._page(start), start, slice_rows(asked, low, high)))
        return take(concatenate(answers), np.argsort(order, kind="stable"))

    def _page(self, start: int) -> Any:
        read = functools.partial(self.read, start, start + PAGE_ROWS)
        if self._stored is None:
            return read()
        arrays, name = self._stored
        return cached_block((arrays.url, arrays.checksum, name, start), read, byte_size)

    @functools.cached_property
    def _firsts(self) -> Ragged:
        first = np.zeros(1, np.int64)
        return concatenate([take(self.read(at, at + 1), first) for at, _ in page_spans(self._rows)])


def page_spans(rows: int) -> list[tuple[int, int]]:
    """Each page's first row, and the one past its last. Even no rows make a page."""
    return [(start, min(start + PAGE_ROWS, rows)) for start in range(0, max(rows, 1), PAGE_ROWS)]


def _rows_of(page: Ragged, start: int, probes: Ragged) -> np.ndarray:
    before = search(page, probes)
    return np.where(search(page, probes, "right") > before, start + before, -1)
