"""Prints a model's parameters as TSV, or as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from storage.artifacts.artifact import Artifact

Row = Sequence[str | int | float]

_ROWS_AT_ONCE = 10_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\r")


def sheet_exports(
    rows: Callable[[Artifact], Iterator[Row]],
) -> dict[str, Callable[[Artifact], Iterator[bytes]]]:
    """The formats of an artifact with these `rows`, whose text holds no tab or line feed."""

    def tsv(artifact: Artifact) -> Iterator[bytes]:
        for batch in _batches(rows(artifact)):
            yield "".join(tsv_line(row) + "\n" for row in batch).encode()

    def spreadsheet(artifact: Artifact) -> Iterator[bytes]:
        # Excel takes a file for UTF-8 only if it has a byte-order mark.
        yield "\ufeff".encode()
        for batch in _batches(rows(artifact)):
            text = io.StringIO()
            csv.writer(text).writerows(map(_as_text, row) for row in batch)
            yield text.getvalue().encode()

    return {"tsv": tsv, "spreadsheet": spreadsheet}


def tsv_line(row: Row) -> str:
    return "\t".join(map(str, row))


def _batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    return iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), [])


def _as_text(field: str | int | float) -> str | int | float:
    return f"'{field}" if isinstance(field, str) and field.startswith(_FORMULA_STARTS) else field
