"""Turns lines of CSV into a matrix.

pyarrow reads the usual rows. Lines that it refuses go to `Layout.row`, which is the definition:
it reads thousands separators and empty rows too, and says what is wrong with a field.
"""

import csv
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mtcore.inputs.lines import join_lines
from mtcore.toolkit.learners.csv.fields import MAX_MAGNITUDE, Layout, RowError
from storage.columns import Ragged, slice_rows, take
from storage.errors import InputError

# Fewer lines don't repay the import of pyarrow.
_MIN_BULK_LINES = 64
_RETRY_LINES = 1024


class Numbers(NamedTuple):
    values: np.ndarray  # float64 (rows, wanted columns)
    lines: np.ndarray  # int64 (rows,): the line of each row. Empty rows are left out.


def read_numbers(lines: Ragged, layout: Layout, place: Callable[[int], str]) -> Numbers:
    if numbers := read_in_bulk(lines, layout):
        return numbers
    pieces = [Numbers(np.zeros((0, len(layout.columns))), np.zeros(0, np.int64))]
    for first in range(0, lines.rows, _RETRY_LINES):
        piece = slice_rows(lines, first, first + _RETRY_LINES)
        numbers = read_in_bulk(piece, layout) or _read_singly(piece, layout, place, first)
        pieces.append(Numbers(numbers.values, first + numbers.lines))
    return Numbers(*map(np.concatenate, zip(*pieces, strict=True)))


def read_in_bulk(lines: Ragged, layout: Layout) -> Numbers | None:
    """The numbers, if there are many and all are plainly written."""
    filled = np.flatnonzero(lines.lengths)
    if len(filled) < _MIN_BULK_LINES or ord("\r") in lines.data:
        return None
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    # A final row shows a quote that is never closed, which pyarrow would let the file's end close.
    text = join_lines(take(lines, np.append(filled, filled[0])))
    try:
        first = next(
            csv.reader([lines.row(filled[0]).tobytes().decode()], delimiter=layout.delimiter)
        )
        names = [str(column) for column in range(max(len(first), len(layout.names)))]
        wanted = [names[column] for column in layout.columns]
        types = dict.fromkeys(wanted, pa.float64())
        types |= dict.fromkeys(names[len(layout.names) :], pa.null())
        table = arrow_csv.read_csv(
            pa.py_buffer(text),
            arrow_csv.ReadOptions(column_names=names, use_threads=False),
            arrow_csv.ParseOptions(delimiter=layout.delimiter),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[""],
                decimal_point=layout.decimal,
            ),
            memory_pool=pa.system_memory_pool(),
        )
    except (pa.ArrowInvalid, csv.Error):
        return None
    values = np.column_stack([table[name].to_numpy() for name in wanted])[:-1]
    sound = len(values) == len(filled) and np.all(np.abs(values) <= MAX_MAGNITUDE)
    return Numbers(values, filled) if sound else None


def _read_singly(lines: Ragged, layout: Layout, place: Callable[[int], str], first: int) -> Numbers:
    rows = {}
    for index, line in enumerate(lines.to_strings()):
        try:
            if row := layout.row(line):
                rows[index] = row
        except RowError as error:
            raise InputError(f"{place(first + index)}: {error}") from None
    values = np.array(list(rows.values())).reshape(-1, len(layout.columns))
    return Numbers(values, np.array(list(rows), np.int64))
