"""Pairs as lines of text: `source ||| target`, or fields between tabs."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from mtcore.formats.entries import Broken
from storage.errors import InputError

Locate = Callable[[int], str]
# A row's pair. None stands for a row whose tabs do not tell its sides apart.
Row = tuple[str, str] | None

_BLANKS = " \t\r"
_SEPARATOR = re.compile(r"\|\|\|(?<![^ \t\r]...)(?![^ \t\r])")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_FIELD = re.compile(r'(?:"((?:[^"]|"")*+)"|([^"\t\n]*+))([\t\n])')
_TELLING_LINES = 5
_SAMPLE_CHARACTERS = 1 << 20


class Layout(NamedTuple):
    """How a file's lines are cut. Most of its rows have `width` fields, the last few perhaps empty.

    `used` counts up to the last that is not. `quoted` fields are as a spreadsheet saves them.
    """

    tabbed: bool
    quoted: bool = False
    width: int = 2
    used: int = 2
    columns: Sequence[int] = ()


def layout_of(start: str, name: str, is_tsv: bool, columns: Sequence[int]) -> Layout:
    """`start` is the file's first lines, each with its line feed."""
    sample = start[: start.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    lines = sample.split("\n")
    telling = [line for line in lines if line.strip(_BLANKS)][:_TELLING_LINES]
    tabbed = any("\t" in line.strip() for line in telling) and not _SEPARATOR.search(telling[0])
    if not (is_tsv or columns or tabbed):
        return Layout(False)
    quoted = _is_quoted(sample)
    records = _fields(lines, quoted, lambda row: f"{name}, line {row + 1:,}", strict=False)
    rows = [(at, row) for at, row in enumerate(records, 1) if _filled(row)]
    width = _usual(len(row) for _, row in rows)
    filled = _usual(len(_filled(row)) for _, row in rows)
    needed = max(columns, default=2)
    if rows and (width < needed or (filled > 2 and not columns)):
        at, row = next((at, row) for at, row in rows if len(row) == width)
        raise InputError(
            f"{name}, line {at:,} has {len(row)} tab-separated field(s), but needs {needed}. "
            "Mend the file, or name the source's and the target's field with --columns."
        )
    return Layout(True, quoted, width, _usual(_used(row) for _, row in rows), columns)


def _usual(widths: Iterable[int]) -> int:
    """The commonest width. Of several, the least that can hold a pair."""
    counts = Counter(widths)
    return min(counts, key=lambda width: (-counts[width], width < 2, width), default=2)


def _filled(fields: list[str]) -> list[str]:
    return [field for field in fields if field.strip(_BLANKS)]


def _used(fields: list[str]) -> int:
    return next((at for at in range(len(fields), 0, -1) if fields[at - 1].strip(_BLANKS)), 0)


def _is_quoted(sample: str) -> bool:
    """Whether the quotes are a program's, and not those of direct speech.

    A program leaves no quote outside a quoted field, and quotes by a rule: every field, or just
    those that hold a quote, a tab, a line break or another character such as the comma.
    """
    if '"' not in sample:
        return False
    quoted: list[str] = []
    bare: list[str] = []
    at = rows = 0
    while match := _FIELD.match(sample, at):
        (bare if match[1] is None else quoted).append(match[1] or match[2] or "")
        at, rows = match.end(), rows + (match[3] == "\n")
    # The sample may end within a quoted field.
    if not quoted or (at < len(sample) and not re.fullmatch(r'"[^"]*', sample[at:])):
        return False
    # Speech that runs over two rows looks like one field with a line break and a tab.
    if any("\t" in field and "\n" in field and '""' not in field for field in quoted):
        return False
    if any(re.search('["\t\n]', field) for field in quoted):
        return True
    if not any(letter.isalpha() for field in bare for letter in field):
        return rows >= _TELLING_LINES
    marks = {*",;", *" " * (len(quoted) >= 2 * _TELLING_LINES)} - set("".join(bare))
    return all(marks.intersection(field) for field in quoted)


def rows(lines: Iterable[str], layout: Layout, locate: Locate) -> Iterator[Row]:
    """A row for each line, or for each record if fields are quoted. A blank has empty sides."""
    if not layout.tabbed:
        return at_bars(lines, locate)
    return (_pair(fields, layout) for fields in _fields(lines, layout.quoted, locate))


def at_bars(lines: Iterable[str], locate: Locate) -> Iterator[tuple[str, str]]:
    for row, line in enumerate(lines):
        fields = _SEPARATOR.split(line)
        if len(fields) != 2 and line.strip(_BLANKS):
            raise Broken(
                f"{locate(row)} has {len(fields) - 1 or 'no'} ' ||| ' separators, but needs one "
                "between source and target. Text with that token goes in --source and --target."
            )
        yield fields[0].strip(_BLANKS), fields[-1].strip(_BLANKS)


def pairs_in_turn(lines: Iterable[str], columns: Sequence[int]) -> Iterator[Row]:
    """For a filter, which cannot look ahead: each line is cut at its ` ||| `, or else at its tabs.

    Fields count as quoted for as long as all of them have been.
    """
    layout, quoted = Layout(True, width=sys.maxsize, columns=columns), True
    for line in lines:
        if not columns and len(fields := _SEPARATOR.split(line)) == 2:
            yield fields[0].strip(_BLANKS), fields[1].strip(_BLANKS)
            continue
        quoted = quoted and all(map(_QUOTED.fullmatch, _filled(line.split("\t"))))
        yield _pair(next(_fields([line], quoted, str)), layout)


def _fields(
    lines: Iterable[str], quoted: bool, locate: Locate, strict: bool = True
) -> Iterator[list[str]]:
    if not quoted:
        for line in lines:
            yield [*map(_unquoted, line.split("\t"))] if '""' in line else line.split("\t")
        return
    # To the csv module, a carriage return within a line would end it.
    whole = (line.replace("\r", " ") + "\n" for line in lines)
    reader = csv.reader(whole, "excel-tab", strict=strict)
    try:
        yield from reader
    except csv.Error as error:
        raise Broken(
            f"{locate(reader.line_num - 1)} has a stray or missing quote ({error})."
        ) from None


def _unquoted(field: str) -> str:
    """Doubled quotes within quotes are a program's, whatever the other fields look like."""
    match = _QUOTED.fullmatch(field.strip(_BLANKS)) if '""' in field else None
    return match[1].replace('""', '"') if match else field


def _pair(fields: list[str], layout: Layout) -> Row:
    columns = layout.columns or (1, 2)
    if len(fields) != 2 or layout.columns:
        if not (filled := _filled(fields)):
            return "", ""
        if len(fields) < max(columns):
            return None
        if layout.columns:
            if len(fields) > layout.width and _used(fields) > max(layout.used, *columns):
                return None
        elif len(filled) > 2:
            return None
        elif len(filled) == 2:
            # Spreadsheets pad rows with empty fields, and people line columns up with tabs.
            fields = filled
    return fields[columns[0] - 1].strip(_BLANKS), fields[columns[1] - 1].strip(_BLANKS)
