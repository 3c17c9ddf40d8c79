"""The "review" artifact: what `localize` did for each language, and what a person should read."""

import csv
import io
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.fs import files

KIND = "review"
VERSION = 1

FILLED = "filled"
REFILLED = "stale, and filled again"
UNREVIEWED = "unreviewed"
STALE = "stale"
DRAFT = "draft"

_DATA = "languages.json"
_ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
# A spreadsheet would compute such a cell, or take its quotes for those of the format.
_NOT_TEXT = re.compile(r'\s*[-=+@"＝＋－＠]')


class Row(NamedTuple):
    """`status` is one of those above, or says why the translation was left out of its file."""

    file: str
    key: str
    source: str
    translation: str
    origin: str
    confidence: int
    flags: str
    status: str
    language: str
    context: str = ""
    plural: str = ""

    @property
    def is_new(self) -> bool:
        return self.status in (FILLED, REFILLED)


class Report(NamedTuple):
    """Of one language. While all that it rests on has the fingerprint `state`, it needs no work."""

    rows: list[Row]
    pairs: int = 0
    left_alone: str = ""
    state: str = ""


def store_reports(draft: Draft, reports: dict[str, Report]) -> None:
    files.write_bytes(draft.data(_DATA), json.dumps(reports).encode())


def reports_of(artifact: Artifact) -> dict[str, Report]:
    stored: dict[str, list[Any]] = json.loads(files.read_bytes(artifact.data(_DATA)))
    return {
        language: Report([Row(*row) for row in rows], *rest)
        for language, (rows, *rest) in stored.items()
    }


def rows_of(artifact: Artifact) -> list[Row]:
    """The least confident first."""
    rows = (row for report in reports_of(artifact).values() for row in report.rows)
    return sorted(rows, key=lambda row: row.confidence)


def _as_text(field: object) -> str:
    return f"'{field}" if _NOT_TEXT.match(str(field)) else str(field)


def _tsv(artifact: Artifact) -> Iterator[bytes]:
    for row in [Row._fields, *rows_of(artifact)]:
        fields = (_as_text(field).translate(_ESCAPES) for field in row)
        line = "\t".join(_CONTROL.sub(lambda x: f"\\u{ord(x[0]):04x}", field) for field in fields)
        yield f"{line}\n".encode(errors="backslashreplace")


def _spreadsheet(artifact: Artifact) -> Iterator[bytes]:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in [Row._fields, *rows_of(artifact)])
    # Excel takes a file for UTF-8 only if it has a byte-order mark.
    yield text.getvalue().encode("utf-8-sig", "backslashreplace")


EXPORTS = {"tsv": _tsv, "spreadsheet": _spreadsheet}
