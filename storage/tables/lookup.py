"""Batched lookup in sorted rows that lie in pieces: blocks of a tablet, or tablets of a table."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from storage.columns import Column, Ragged, Rows, concatenate, expand, offsets_of, row_count, take
from storage.tables.keys import search


class TabletReader(Protocol):
    """A tablet in storage or in memory, as a visitor sees it."""

    @property
    def is_packed(self) -> bool:
        """Whether its rows are the index of a file of pages."""

    @property
    def index(self) -> Rows:
        """All the rows of a packed tablet. The arrays are shared, so don't change them."""

    def pages(self, numbers: np.ndarray) -> Ragged:
        """The bytes of a packed tablet's pages, whose `numbers` ascend."""

    def read(self, columns: Sequence[str], start: int, stop: int) -> Rows: ...


Visitor = Callable[[TabletReader, Any], "Found"]


class Query(NamedTuple):
    """For each i, the rows with keys from `low[i]` to `high[i]`, both included.

    With no `high`, the rows whose key is `low[i]`. With no `columns`, all of them.
    A `visitor` answers in place of the tablet, where that is held: it suits an answer that is far
    smaller than the rows that it comes from.
    """

    low: Column
    high: Column | None = None
    columns: tuple[str, ...] | None = None
    visitor: Visitor | None = None

    def select(self, indices: np.ndarray) -> "Query":
        """The probes at `indices`, which ascend."""
        if len(indices) == row_count(self.low):
            return self
        high = None if self.high is None else take(self.high, indices)
        return self._replace(low=take(self.low, indices), high=high)

    def among(self, firsts: Column, lasts: Column) -> tuple[np.ndarray, np.ndarray]:
        """The first piece, and the one past the last, that each probe reaches."""
        starts = search(lasts, self.low)
        stops = search(firsts, self.low if self.high is None else self.high, "right")
        return starts, np.maximum(starts, stops)


class Found(NamedTuple):
    """Probe i found `rows[starts[i]:stops[i]]`, in key order. The probes' rows lie in any order."""

    rows: Rows
    starts: np.ndarray
    stops: np.ndarray

    def in_order(self) -> "Found":
        """The same, with the rows of probe 0 first, then those of probe 1, and so on."""
        indices, offsets = expand(self.starts, self.stops)
        return Found(take(self.rows, indices), offsets[:-1], offsets[1:])


class Route(NamedTuple):
    """The probes, by number, that go to one piece."""

    piece: int
    probes: np.ndarray


def find(rows: Rows, query: Query) -> Found:
    """Answer `query` from sorted rows in memory."""
    indices, offsets = expand(*query.among(rows["key"], rows["key"]))
    wanted = rows if query.columns is None else {name: rows[name] for name in query.columns}
    return Found(take(wanted, indices), offsets[:-1], offsets[1:])


def route(query: Query, firsts: Column, lasts: Column) -> list[Route]:
    """Group the probes by the pieces, of these first and last keys, that may hold their rows."""
    reached = expand(*query.among(firsts, lasts))
    probes = np.repeat(np.arange(reached.rows), reached.lengths)
    probes = probes[np.argsort(reached.data, kind="stable")]
    counts = np.bincount(reached.data)
    ends = offsets_of(counts)
    return [Route(at, probes[ends[at] : ends[at + 1]]) for at in np.flatnonzero(counts).tolist()]


def assemble(query: Query, routes: Sequence[Route], answers: Sequence[Found]) -> Found:
    """Join the answers of one or more routes, which come in key order."""
    rows = concatenate([answer.rows for answer in answers])
    bases = offsets_of([row_count(answer.rows) for answer in answers])[:-1]
    placed = list(zip(answers, bases, strict=True))
    starts = np.concatenate([answer.starts + base for answer, base in placed])
    stops = np.concatenate([answer.stops + base for answer, base in placed])
    probes = np.concatenate([each.probes for each in routes])
    pieces = np.bincount(probes, minlength=row_count(query.low))
    if pieces.max(initial=0) <= 1:
        spans = np.zeros((2, len(pieces)), np.int64)
        spans[0, probes], spans[1, probes] = starts, stops
        return Found(rows, spans[0], spans[1])
    order = np.argsort(probes, kind="stable")
    indices, offsets = expand(starts[order], stops[order])
    offsets = offsets[offsets_of(pieces)]
    return Found(take(rows, indices), offsets[:-1], offsets[1:])


def nothing_found(query: Query, no_rows: Rows) -> Found:
    places = np.zeros(row_count(query.low), np.int64)
    return Found(no_rows, places, places)
