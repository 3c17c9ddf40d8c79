"""The lessons of a system, in a table of cells beside it. docs/formats.md has the layout.

Each lesson, and each undoing of one, is a row that is numbered after all before it. So a reader
catches up by a scan from the last row that it has seen.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from mtcore.formats.languages import Languages
from mtcore.translator.lessons.corpus import AlignedPair
from mtcore.translator.lessons.folder import has_lessons
from mtcore.translator.memory.templates import Pair
from storage.cells.batch import Batch
from storage.cells.model import Cell, Family
from storage.cells.table import CellTable
from storage.errors import UsageError, check_version

VERSION = 1
WAIT_SECONDS = 120  # for another process that is teaching

# A lesson's alignments are kept for a few systems, so that a rollback finds its own.
_FAMILIES = {"event": Family(max_versions=1), "aligned": Family(max_versions=3)}


class Taught(NamedTuple):
    timestamp: int  # in microseconds since 1970
    languages: Languages
    pairs: list[Pair]
    aligned: list[AlignedPair] | None  # None if no writer has aligned them for the reader's system


@contextlib.contextmanager
def writing(url: str) -> Iterator[CellTable]:
    if not has_lessons(url):
        with contextlib.suppress(UsageError):  # Another process may have been quicker.
            CellTable.create(url, _FAMILIES, wait=WAIT_SECONDS).close()
    with CellTable.open(url, write=True, wait=WAIT_SECONDS) as table:
        yield table


@dataclass(frozen=True)
class Book:
    """The lessons that stand, by number. `aligner` is the fingerprint of the reader's system."""

    aligner: str = ""
    lessons: Mapping[int, Taught] = field(default_factory=dict)
    last: tuple[int, int] = (0, 0)  # the number and timestamp of the last row

    def caught_up(self, table: CellTable) -> "Book":
        cells = table.scan(_row(self.last[0]), versions="all")
        rows = [(int(row), list(own)) for row, own in groupby(cells, lambda cell: cell.row)]
        # "event" is a row's last family.
        places = [(number, own[-1].timestamp) for number, own in rows]
        if self.last[0] and places[:1] != [self.last]:
            return Book(self.aligner).caught_up(table)
        lessons = dict(self.lessons)
        for number, (*alignments, cell) in rows[bool(self.last[0]) :]:
            event = json.loads(cell.value)
            check_version(table.url, event["version"], VERSION)
            if "undoes" in event:
                lessons.pop(event["undoes"], None)
            else:
                pairs, aligned = [Pair(*pair) for pair in event["pairs"]], self._own(alignments)
                lessons[number] = Taught(cell.timestamp, tuple(event["languages"]), pairs, aligned)
        return Book(self.aligner, lessons, places[-1]) if places else self

    def _own(self, alignments: list[Cell]) -> list[AlignedPair] | None:
        for cell in alignments:
            aligner, _, pairs = cell.value.partition(b"\n")
            if aligner.decode() == self.aligner:
                return [AlignedPair(*pair) for pair in json.loads(pairs)]
        return None

    def add(self, batch: Batch, languages: Languages, pairs: Sequence[Pair]) -> int:
        return self._event(batch, languages=languages, pairs=pairs)

    def undo(self, batch: Batch, number: int) -> None:
        batch.delete(_row(number))
        self._event(batch, undoes=number)

    def align(self, batch: Batch, number: int, aligned: Sequence[AlignedPair]) -> None:
        batch.put(_row(number), "aligned", "", f"{self.aligner}\n{_json(aligned)}")

    def _event(self, batch: Batch, **fields: object) -> int:
        number = self.last[0] + 1
        batch.put(_row(number), "event", "", _json({"version": VERSION, **fields}))
        return number


def _row(number: int) -> str:
    return f"{number:010d}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
