"""The reading half of the cell interface, for anything that can be seen as cells."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple

from storage.cells.model import (
    Bytes,
    Cell,
    Cells,
    Family,
    check_family,
    checked_bytes,
    checked_list,
)
from storage.columns import Ragged, concatenate
from storage.errors import UsageError
from storage.tables.keys import search, sort_order

Versions = Literal["latest", "all"]


class Selection(NamedTuple):
    """A checked scan: rows from `start` up to `stop`. None stands for no end, or all columns."""

    start: bytes
    stop: bytes | None
    families: list[str]
    columns: list[bytes] | None
    all_versions: bool

    def of_columns(self, cells: Cells) -> Cells:
        if self.columns is None:
            return cells
        wanted = Ragged.of_bytes(self.columns)
        return cells.select(search(wanted, cells.columns) < search(wanted, cells.columns, "right"))


def in_row_order(families: Sequence[Cells]) -> Cells:
    """Interleave the sorted cells of one or more families, which come in order of name."""
    if len(families) == 1:
        return families[0]
    fields: Any = map(concatenate, zip(*families, strict=True))
    cells = Cells(*fields)
    return cells.select(sort_order(cells.rows))


class CellReader(ABC):
    @property
    @abstractmethod
    def families(self) -> Mapping[str, Family]: ...

    @abstractmethod
    def _latest(
        self, rows: list[bytes], family: str, columns: list[bytes]
    ) -> list[bytes | None]: ...

    @abstractmethod
    def batches(self, selection: Selection) -> Iterator[Cells]:
        """What a scan finds, as arrays of a few megabytes. No row spans two of them."""

    @abstractmethod
    def cuts(self, selection: Selection, size: int) -> list[bytes]:
        """Rows that cut a scan into parts of about `size` bytes."""

    def get(self, row: Bytes, family: str, column: Bytes) -> bytes | None:
        """The value with the highest timestamp, or None."""
        return self.get_many([row], family, [column])[0]

    def get_many(
        self, rows: Iterable[Bytes], family: str, columns: Bytes | Iterable[Bytes]
    ) -> list[bytes | None]:
        """`get` for each row, with one column for them all or one for each."""
        check_family(family, self.families)
        names = checked_list(rows, "row")
        return self._latest(names, family, checked_list(columns, "column", len(names)))

    def read_row(
        self,
        row: Bytes,
        *,
        families: Iterable[str] | None = None,
        columns: Iterable[Bytes] | None = None,
        versions: Versions = "latest",
    ) -> list[Cell]:
        selection = self.select(row, families=families, columns=columns, versions=versions)
        return list(self._each(selection._replace(stop=checked_bytes(row, "row") + b"\0")))

    def scan(
        self,
        start: Bytes | None = None,
        stop: Bytes | None = None,
        *,
        prefix: Bytes | None = None,
        families: Iterable[str] | None = None,
        columns: Iterable[Bytes] | None = None,
        versions: Versions = "latest",
    ) -> Iterator[Cell]:
        """Cells of the rows from `start` up to `stop` that begin with `prefix`.

        They come in order of row, family and column, and then with the highest timestamp first.
        """
        return self._each(
            self.select(
                start, stop, prefix=prefix, families=families, columns=columns, versions=versions
            )
        )

    def select(
        self,
        start: Bytes | None = None,
        stop: Bytes | None = None,
        *,
        prefix: Bytes | None = None,
        families: Iterable[str] | None = None,
        columns: Iterable[Bytes] | None = None,
        versions: Versions = "latest",
    ) -> Selection:
        """The arguments of `scan`, checked, for `batches` or for a job."""
        if versions not in ("latest", "all"):
            raise UsageError(f"versions is {versions!r}. Give 'latest' or 'all'.")
        low = b"" if start is None else checked_bytes(start, "row")
        highs = [] if stop is None else [checked_bytes(stop, "row")]
        if prefix is not None:
            low = max(low, prefix := checked_bytes(prefix, "row"))
            if stem := prefix.rstrip(b"\xff"):
                highs.append(stem[:-1] + bytes([stem[-1] + 1]))
        names = list(self.families if families is None else _listed(families))
        for name in names:
            check_family(name, self.families)
        wanted = None if columns is None else sorted(checked_list(_listed(columns), "column"))
        high = min(highs, default=None)
        return Selection(low, high, sorted(set(names)), wanted, versions == "all")

    def _each(self, selection: Selection) -> Iterator[Cell]:
        return chain.from_iterable(map(Cells.each, self.batches(selection)))


def _listed(names: Any) -> Any:
    return [names] if isinstance(names, str | bytes) else names
