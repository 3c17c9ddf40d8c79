"""Cells and families, and the checks on what a caller gives for them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, repeat
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from storage.columns import Ragged, take
from storage.errors import UsageError

Bytes = bytes | str  # text stands for its UTF-8

MAX_NAME_BYTES = 64 << 10
MAX_VALUE_BYTES = 256 << 20
# The timestamp of a deletion. It sorts after a column's versions, and hides all that is older.
DELETED = -1

_FAMILY_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
# Few enough that their memory is reused, and still in the processor's cache when they are read.
_OBJECTS_AT_ONCE = 256


@dataclass(frozen=True)
class Family:
    """Columns that are stored together. Each keeps its newest `max_versions`, or all."""

    max_versions: int | None = None
    in_memory: bool = False

    def __post_init__(self) -> None:
        limit = self.max_versions
        if limit is not None and (type(limit) is not int or limit < 1):
            raise UsageError(f"max_versions is {limit!r}. Give 1 or more, or None to keep all.")


class Cell(NamedTuple):
    row: bytes
    family: str
    column: bytes
    timestamp: int
    value: bytes


class Cells(NamedTuple):
    """The cells of whole rows, as arrays. `families` holds str objects."""

    rows: Ragged
    families: np.ndarray
    columns: Ragged
    timestamps: np.ndarray
    values: Ragged

    def select(self, indices: np.ndarray) -> "Cells":
        fields: Any = (take(field, indices) for field in self)
        return Cells(*fields)

    def each(self) -> Iterator[Cell]:
        rows, columns, values = map(_arrow, (self.rows, self.columns, self.values))

        def some(start: int) -> Iterator[Any]:
            part = slice(start, start + _OBJECTS_AT_ONCE)
            fields = (
                rows[part].to_pylist(),
                self.families[part].tolist(),
                columns[part].to_pylist(),
                self.timestamps[part].tolist(),
                values[part].to_pylist(),
            )
            # Cell(...) would run a Python function for each.
            return map(tuple.__new__, repeat(Cell), zip(*fields, strict=True))

        return chain.from_iterable(map(some, range(0, len(self.timestamps), _OBJECTS_AT_ONCE)))


def _arrow(column: Ragged) -> pa.Array:
    buffers = [None, pa.py_buffer(column.offsets), pa.py_buffer(column.data)]
    return pa.Array.from_buffers(pa.large_binary(), column.rows, buffers)


def as_objects(column: Ragged) -> np.ndarray:
    """Each row as a bytes object."""
    return _arrow(column).to_numpy(zero_copy_only=False)


def checked_families(families: Mapping[str, Family] | Iterable[str]) -> dict[str, Family]:
    if isinstance(families, str):
        families = [families]
    named = families if isinstance(families, Mapping) else dict.fromkeys(families, Family())
    if not named:
        raise UsageError("A table needs at least one family.")
    for name, family in named.items():
        if not isinstance(name, str) or not _FAMILY_NAME.fullmatch(name):
            raise UsageError(
                f"{name!r} cannot name a family. Use up to 64 letters, digits, '_', '.' and '-'."
            )
        if not isinstance(family, Family):
            raise UsageError(f"The family {name!r} is given as {family!r}. Give a Family(...).")
    return dict(sorted(named.items()))


def checked_bytes(item: Any, what: str) -> bytes:
    """`what` is "row", "column" or "value"."""
    if isinstance(item, str):
        try:
            item = item.encode()
        except UnicodeEncodeError:
            raise UsageError(f"The {what} {item[:40]!r} is not valid text. Give bytes.") from None
    elif isinstance(item, bytes | bytearray | memoryview):
        item = bytes(item)
    else:
        raise UsageError(f"A {what} must be bytes or str, not {type(item).__name__}.")
    if len(item) > _limit(what):
        raise UsageError(f"A {what} has {len(item):,} bytes. The limit is {_limit(what):,}.")
    return item


def checked_list(items: Iterable[Any], what: str, count: int | None = None) -> list[bytes]:
    """With a `count`, there must be that many, or one bytes or str that stands for them all."""
    if isinstance(items, str | bytes | bytearray) and count is not None:
        return [checked_bytes(items, what)] * count
    if isinstance(items, str | bytes | bytearray) or not isinstance(items, Iterable):
        raise UsageError(f"Give a list of {what}s, not one {type(items).__name__}.")
    items = list(items)
    if count not in (None, len(items)):
        raise UsageError(f"There are {count:,} rows but {len(items):,} {what}s. They must match.")
    if set(map(type, items)) == {bytes} and max(map(len, items)) <= _limit(what):
        return items
    return [checked_bytes(item, what) for item in items]


def checked_timestamp(timestamp: Any) -> int:
    if not isinstance(timestamp, Integral) or not 0 <= int(timestamp) < 1 << 63:
        raise UsageError(f"The timestamp {timestamp!r} must be an integer from 0 to 2**63 - 1.")
    return int(timestamp)


def check_family(name: Any, families: Iterable[str]) -> None:
    if not isinstance(name, str) or name not in families:
        raise UsageError(f"The table has no family {name!r}. It has: {', '.join(families)}.")


def _limit(what: str) -> int:
    return MAX_VALUE_BYTES if what == "value" else MAX_NAME_BYTES
