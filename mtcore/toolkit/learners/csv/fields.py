"""The fields of one line of CSV, and the numbers in them."""

import csv
import re
from typing import NamedTuple

import numpy as np

from storage.errors import InputError

DELIMITERS = ("\t", ";", "|", ",")
# The squares of such numbers can still be added up.
MAX_MAGNITUDE = 1e100
# A spreadsheet keeps the line breaks of a wrapped heading, within quotes.
MAX_HEADER_LINES = 100

_OTHER_MARK = {".": ",", ",": "."}
_SPACES = " \u00a0\u202f'’"
_PLAIN = {
    mark: re.compile(rf"[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?", re.ASCII)
    for mark in _OTHER_MARK
}
# The other mark groups thousands only where it cannot be a decimal mark: 1,234.5 but not 1,234.
_GROUPED = {
    mark: re.compile(
        rf"[-+]?[1-9]\d?\d?(([{_SPACES}]\d{{3}})+([{mark}]\d*)?"
        rf"|([{other}]\d{{3}})+[{mark}]\d*|([{other}]\d{{3}}){{2,}})",
        re.ASCII,
    )
    for mark, other in _OTHER_MARK.items()
}
_TO_PYTHON = {
    mark: str.maketrans(mark, ".", _SPACES + other) for mark, other in _OTHER_MARK.items()
}
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d?\d?[.,]\d{3}", re.ASCII)
_MAX_NUMBER_LETTERS = 400


class RowError(InputError):
    """A fault in one line. The caller adds the place."""


class Layout(NamedTuple):
    """How to read rows: `columns` are the positions wanted among `names`.

    In the columns `certain` the decimal mark was given or seen, so 1,234 is not in doubt there.
    """

    delimiter: str
    decimal: str
    names: list[str]
    columns: list[int]
    certain: frozenset[int] = frozenset()

    def row(self, line: str) -> list[float] | None:
        """The wanted numbers, or None for an empty row."""
        fields = split_fields(line, self.delimiter)
        if not fields:
            return None
        if len(fields) > len(self.names):
            raise RowError(
                f"the row has {len(fields)} fields but the table has {len(self.names)} columns. "
                f"Put quotes around a field that holds {self.delimiter!r}."
            )
        fields += [""] * (len(self.names) - len(fields))
        return [self._value(fields[column], column) for column in self.columns]

    def _value(self, field: str, column: int) -> float:
        name, value = self.names[column], number(field, self.decimal)
        if value is None and column in self.certain and reads_either_way(field):
            value = number(field.replace(_OTHER_MARK[self.decimal], ""), self.decimal)
        if value is not None and abs(value) <= MAX_MAGNITUDE:
            return value
        if not field:
            raise RowError(f"column {name!r} is empty. Fill the field in, or remove the row.")
        holds = f"column {name!r} holds {field[:40]!r}"
        if value is not None:
            raise RowError(f"{holds}, which is past the limit of {MAX_MAGNITUDE}. Rescale it.")
        if is_number(field):
            raise RowError(
                f"{holds}, but the decimal mark is taken to be {self.decimal!r}. Write all numbers "
                "with one mark. If the other one separates thousands, give the mark with --decimal."
            )
        raise RowError(
            f"{holds}, which is not a number. Write a plain number with no unit, or choose other "
            "columns with --columns. If the line is a header, give its number with --header-line."
        )


def ends_in_quotes(line: str, delimiters: str) -> bool:
    """Whether the line's last field opens a quote and goes on past the line's end."""
    return line.count('"') % 2 == 1 and bool(
        re.search(rf'(^|[{re.escape(delimiters)}]) *"(?:[^"]++|"")*+$', line)
    )


def split_fields(line: str, delimiter: str) -> list[str]:
    """Fields with their spaces tidied, up to the last that is not empty."""
    if ends_in_quotes(line, delimiter):
        raise RowError("a quote is not closed. Close it, or remove the line break from its field.")
    try:
        row = next(
            csv.reader([line.replace("\r", " ")], delimiter=delimiter, skipinitialspace=True)
        )
    except csv.Error as error:
        raise RowError(f"{error}. Is this a CSV file?") from None
    fields = [" ".join(field.split()) for field in row]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def number(field: str, decimal: str) -> float | None:
    """The field's value with this decimal mark, or None if it is not written as a number."""
    field = field.replace("−", "-")
    if len(field) > _MAX_NUMBER_LETTERS:
        return None
    if _PLAIN[decimal].fullmatch(field) or _GROUPED[decimal].fullmatch(field):
        return float(field.translate(_TO_PYTHON[decimal]))
    return None


def is_number(field: str) -> bool:
    return any(number(field, mark) is not None for mark in _OTHER_MARK)


def reads_either_way(field: str) -> bool:
    """Whether the field's one mark could be a decimal mark or a thousands separator."""
    return bool(_EITHER_WAY.fullmatch(field))


def proven_mark(field: str) -> str | None:
    """The decimal mark that the field must have been written with, if it shows one."""
    marks = [mark for mark in _OTHER_MARK if number(field, mark) is not None]
    return marks[0] if len(marks) == 1 and not reads_either_way(field) else None


def usual_mark(delimiter: str) -> str:
    """Spreadsheets separate fields with semicolons where the comma is the decimal mark."""
    return "," if delimiter == ";" else "."


def numbered_columns(count: int) -> list[str]:
    """The names of the columns of a file with no header."""
    return [str(column + 1) for column in range(count)]


def as_points(rows: np.ndarray, features: list[str]) -> np.ndarray:
    """A caller's rows, in the form that the kernels can trust."""
    points = np.array(rows, np.float64, order="C")
    if points.shape[1:] != (len(features),) or not np.isfinite(points).all():
        raise InputError(
            f"The model needs rows of {len(features)} finite numbers, "
            f"not this array of shape {points.shape}."
        )
    return points
