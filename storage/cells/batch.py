"""Mutations that are committed together, or not at all."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress
from types import TracebackType
from typing import Any, NamedTuple

import numpy as np

from storage.cells.keys import join_key, row_bound
from storage.cells.merging import merge
from storage.cells.model import (
    DELETED,
    Bytes,
    Family,
    check_family,
    checked_bytes,
    checked_list,
    checked_timestamp,
)
from storage.columns import Ragged, Rows
from storage.errors import UsageError
from storage.tables.lookup import Query

_AT_COMMIT = -2


class Entries(NamedTuple):
    """One family's part of a commit, in the order of writing."""

    keys: list[bytes]
    timestamps: list[int]
    values: list[bytes]


def sorted_entries(written: Sequence[Entries], limit: int | None, keep_deletions: bool) -> Rows:
    """The entries of successive commits, as a run stores them."""
    fields: Any = zip(*written, strict=True)
    keys, timestamps, values = (list(chain.from_iterable(field))[::-1] for field in fields)
    # Values are copied once, when it is known which of them count and in what order.
    places = {
        "key": Ragged.of_bytes(keys),
        "timestamp": np.array(timestamps, np.int64),
        "value": np.arange(len(keys)),
    }
    entries = merge(places, limit, keep_deletions)
    return entries | {"value": Ragged.of_bytes(map(values.__getitem__, entries["value"].tolist()))}


@dataclass
class Mutations:
    """One family's mutations, in the order in which they were made."""

    rows: list[bytes] = field(default_factory=list)
    columns: list[bytes] = field(default_factory=list)
    timestamps: list[int] = field(default_factory=list)
    values: list[bytes] = field(default_factory=list)
    # For each deleted row, the number of mutations that came before.
    deleted_rows: dict[bytes, int] = field(default_factory=dict)

    def add(self, row: bytes, column: bytes, timestamp: int, value: bytes) -> None:
        self.rows.append(row)
        self.columns.append(column)
        self.timestamps.append(timestamp)
        self.values.append(value)

    def entries(self, now: int, deleted: Sequence[bytes] = ()) -> Entries:
        """`deleted` are the keys that earlier batches put in this one's deleted rows."""
        entries = Entries(
            list(map(join_key, self.rows, self.columns)),
            [now if timestamp == _AT_COMMIT else timestamp for timestamp in self.timestamps],
            self.values,
        )
        if not self.deleted_rows:
            return entries
        kept = [at >= self.deleted_rows.get(row, 0) for at, row in enumerate(self.rows)]
        return Entries(
            [*deleted, *compress(entries.keys, kept)],
            [*[DELETED] * len(deleted), *compress(entries.timestamps, kept)],
            [*[b""] * len(deleted), *compress(entries.values, kept)],
        )

    def deleted_ranges(self) -> Query:
        lows = Ragged.of_bytes(map(row_bound, self.deleted_rows))
        return Query(lows, Ragged.of_bytes(row_bound(row + b"\0") for row in self.deleted_rows))


class Batch:
    """Mutations apply in order. As a context manager it commits, unless its block raises."""

    def __init__(
        self, families: Mapping[str, Family], commit: Callable[[dict[str, Mutations]], object]
    ) -> None:
        self._mutations = {name: Mutations() for name in families}
        self._commit = commit
        self._open = True

    def put(
        self, row: Bytes, family: str, column: Bytes, value: Bytes, timestamp: int | None = None
    ) -> None:
        """Without a timestamp, the cell gets that of the commit, in microseconds since 1970."""
        self._of(family).add(
            checked_bytes(row, "row"),
            checked_bytes(column, "column"),
            _AT_COMMIT if timestamp is None else checked_timestamp(timestamp),
            checked_bytes(value, "value"),
        )

    def put_many(
        self,
        rows: Iterable[Bytes],
        family: str,
        columns: Bytes | Iterable[Bytes],
        values: Iterable[Bytes],
        timestamp: int | None = None,
    ) -> None:
        """`put` for each row and its value, with one column for them all or one for each."""
        mutations = self._of(family)
        names = checked_list(rows, "row")
        qualifiers = checked_list(columns, "column", len(names))
        contents = checked_list(values, "value", len(names))
        stamp = _AT_COMMIT if timestamp is None else checked_timestamp(timestamp)
        mutations.rows += names
        mutations.columns += qualifiers
        mutations.timestamps += [stamp] * len(names)
        mutations.values += contents

    def delete(self, row: Bytes, family: str | None = None, column: Bytes | None = None) -> None:
        """Delete all that has been put in a row, in one of its families, or in one column."""
        row = checked_bytes(row, "row")
        if column is not None and family is None:
            raise UsageError("To delete a column, name its family too.")
        for mutations in map(self._of, self._mutations if family is None else [family]):
            if column is None:
                mutations.deleted_rows[row] = len(mutations.rows)
            else:
                mutations.add(row, checked_bytes(column, "column"), DELETED, b"")

    def commit(self) -> None:
        """When this returns, the batch is visible and durable. If it raises, it can be retried."""
        self._check_open()
        self._commit({name: m for name, m in self._mutations.items() if m.rows or m.deleted_rows})
        self._open = False

    def _of(self, family: str) -> Mutations:
        self._check_open()
        check_family(family, self._mutations)
        return self._mutations[family]

    def _check_open(self) -> None:
        if not self._open:
            raise UsageError("This batch is finished. Start another with table.batch().")

    def __enter__(self) -> "Batch":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if kind is None and self._open:
            self.commit()
        self._open = False
