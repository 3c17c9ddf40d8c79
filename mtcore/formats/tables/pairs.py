"""Pairs from tables: CSV, TSV, JSONL and Parquet, and from `source ||| target` lines."""

import contextlib
import functools
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mtcore.formats.entries import BAD_RECORD, STRAY_TAB, Broken
from mtcore.formats.languages import Languages
from mtcore.formats.tables import records
from mtcore.formats.tables.dialect import BLANKS, QUOTED, Dialect, Locate, Row, text_dialect, usual
from mtcore.formats.tables.headings import find_header, named_sides
from mtcore.inputs.inputs import suffix_of
from storage.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

_BARS = re.compile(r"\|\|\|(?<![^ \t\r]...)(?![^ \t\r])")
_SAMPLE_CHARACTERS, _SAMPLE_RECORDS = 1 << 20, 100
_NAME_THEM = "Name the two with --source-field and --target-field."


class Choice(NamedTuple):
    """The source's and the target's column as the user gave them, by number from 1 or by name.

    Unless it is `binding`, the choice was made for another file, and counts only where it fits.
    """

    columns: Sequence[int] = ()
    fields: Sequence[str] = ()
    binding: bool = True


class PairRow(NamedTuple):
    """A row with a `fault` is no pair, and has all its text as its source.

    `record` has its other fields too: a line of JSON, or a list of strings.
    """

    source: str
    target: str
    fault: str = ""
    record: str | list[str] | None = None


class PairLines(Protocol):
    """How one file's lines give pairs. A blank line is a pair of empty sides."""

    @property
    def languages(self) -> Languages: ...

    def pairs(self, lines: Iterable[str], locate: Locate | None, line: int) -> Iterator[PairRow]:
        """`lines` start at `line`. Without `locate`, no row is refused."""


class Bars(NamedTuple):
    languages: Languages = (None, None)

    def pairs(self, lines: Iterable[str], locate: Locate | None, line: int) -> Iterator[PairRow]:
        for at, text in enumerate(lines, line):
            fields = _BARS.split(text)
            if len(fields) == 2 or not text.strip(BLANKS):
                yield PairRow(fields[0].strip(BLANKS), fields[-1].strip(BLANKS))
            elif locate:
                raise Broken(
                    f"{locate(at)} has {len(fields) - 1 or 'no'} ' ||| ' separators, but needs one "
                    "between source and target. Text with that token goes in --source and --target."
                )
            else:
                yield PairRow(text, "", BAD_RECORD)


class Delimited(NamedTuple):
    """Most rows have `width` fields. `names` go up to the last that is not empty.

    `columns` count from 0. With none, the two filled fields of a row are its sides.
    """

    dialect: Dialect
    columns: Sequence[int] = ()
    width: int = sys.maxsize
    names: Sequence[str] = ()
    languages: Languages = (None, None)

    def pairs(self, lines: Iterable[str], locate: Locate | None, line: int) -> Iterator[PairRow]:
        return map(self.pair, self.dialect.rows(lines, locate, line))

    def pair(self, row: Row) -> PairRow:
        fields, (source, target) = row.fields, self.columns or (0, 1)
        if not any(fields):
            return PairRow("", "")
        if self.columns:
            most = max(len(self.names), source + 1, target + 1)
            is_stray = len(fields) > self.width and len(row.used) > most
        else:
            # Spreadsheets pad rows with empty fields, and people line columns up with tabs.
            filled = list(filter(None, fields))
            fields, is_stray = filled if len(filled) == 2 else fields, len(filled) > 2
        if is_stray or len(fields) <= max(source, target):
            return PairRow(self.dialect.delimiter.join(row.fields), "", STRAY_TAB)
        return PairRow(fields[source], fields[target], "", fields if self.columns else None)


class JsonLines(NamedTuple):
    """Each side's field, as the names that lead to it."""

    paths: list[tuple[str, ...]]
    languages: Languages

    def pairs(self, lines: Iterable[str], locate: Locate | None, line: int) -> Iterator[PairRow]:
        for text in lines:
            sides = [_at(record, path) for record in [_object(text)] for path in self.paths]
            if all(isinstance(side, str | None) for side in sides):
                # JSON can spell half of a surrogate pair, which is no character.
                if "\\ud" in text or "\\uD" in text:
                    sides = [re.sub("[\ud800-\udfff]", "\ufffd", side or "") for side in sides]
                yield PairRow(sides[0] or "", sides[1] or "", "", text)
            elif text.strip():
                yield PairRow(text, "", BAD_RECORD, text if _object(text) else None)
            else:
                yield PairRow("", "")


class ParquetPairs(NamedTuple):
    url: str
    paths: list[tuple[str, ...]]
    languages: Languages
    first_rows: list[int]  # Of each row group, and then the file's rows

    @staticmethod
    def of(url: str, choice: Choice, languages: Languages) -> "ParquetPairs":
        with records.open_parquet(url) as file:
            fields, metadata = list(_text_columns(file.schema_arrow)), file.metadata
        sizes = (metadata.row_group(at).num_rows for at in range(metadata.num_row_groups))
        paths, languages = _paths(fields, choice, languages, url)
        return ParquetPairs(url, paths, languages, [0, *accumulate(sizes)])

    @property
    def groups(self) -> int:
        return len(self.first_rows) - 1

    def batches(
        self, group: int, rows: int, errors: str = "strict"
    ) -> Iterator[tuple[list[PairRow], "pa.Table"]]:
        """A row group's pairs, with their rows. `errors` is as for `bytes.decode`."""
        import pyarrow as pa
        from pyarrow import compute

        with records.open_parquet(self.url) as file:
            for batch in file.iter_batches(rows, [group], use_threads=False):
                columns = (
                    functools.reduce(compute.struct_field, within, batch.column(name))
                    for name, *within in self.paths
                )
                sides = zip(*(records.texts_of(each, errors) for each in columns), strict=True)
                yield [PairRow(one or "", other or "") for one, other in sides], pa.table(batch)


def pair_lines(start: str, name: str, choice: Choice, languages: Languages) -> PairLines:
    """How to read the file `name`, whose text begins with `start`."""

    def locate(line: int) -> str:
        return f"{name}, line {line + 1:,}"

    sample = start[: start.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    lines, suffix = sample.removesuffix("\n").split("\n"), suffix_of(name)
    filled = [line for line in lines if line.strip()][:_SAMPLE_RECORDS]
    objects = [each for each in map(_object, filled) if each]
    if 2 * len(objects) > len(filled) or suffix in ("jsonl", "ndjson"):
        if filled and not objects:
            raise InputError(
                f"{locate(lines.index(filled[0]))} is not a JSON object. JSONL has one object on "
                "each line, with LF between the lines and no array around them."
            )
        paths = dict.fromkeys(path for each in objects for path in _text_fields(each))
        return JsonLines(*_paths(list(paths), choice, languages, name))
    is_table = suffix in ("csv", "tsv") or (choice.binding and (choice.columns or choice.fields))
    if not filled or (not is_table and 2 * len([*filter(_BARS.search, filled)]) >= len(filled)):
        return Bars(languages)
    dialect = text_dialect(lines, locate, suffix)
    rows = [row for row in dialect.rows(lines) if any(row.fields)]
    width, needed = usual(len(row.fields) for row in rows), max(choice.columns, default=2)
    is_wide = usual(sum(map(bool, row.fields)) for row in rows) > 2
    fits = choice.binding or (is_wide and width >= needed)
    columns: Sequence[int] = [column - 1 for column in choice.columns if fits]
    header = next(
        (row for row in rows if choice.fields and {*choice.fields} <= {*row.fields}), None
    )
    if header:
        columns = [header.fields.index(field) for field in choice.fields]
    elif choice.fields and choice.binding:
        raise _no_fields(locate(rows[0].line if rows else 0), choice, rows[0].used if rows else [])
    elif found := find_header(rows, languages, locate, columns):
        header, columns, languages = found
    if header:
        dialect, names = dialect._replace(first=header.next_line), header.used
        width = usual(len(row.fields) for row in rows if row.line >= header.line)
        return Delimited(dialect, columns, max(width, len(names)), names, languages)
    # A program writes no space after a comma or a semicolon, and prose does.
    is_prose = any(
        f"{dialect.delimiter} " in line or dialect.delimiter not in line for line in filled
    )
    if not is_table and (width < 2 or (dialect.delimiter != "\t" and is_prose)):
        list(Bars().pairs(lines, locate, 0))  # This refuses the first line that has no bars.
    if rows and (width < (needed if columns else 2) or (is_wide and not columns)):
        line = next(row.line for row in rows if len(row.fields) == width)
        raise InputError(
            f"{locate(line)} has {width} field(s), but needs {needed}. Head the source's and the "
            "target's column with their languages, or give their numbers with --columns."
        )
    names = [str(at + 1) for at in range(usual(len(row.used) for row in rows))]
    return Delimited(dialect, columns, width, names, languages)


def pairs_in_turn(lines: Iterable[str], columns: Sequence[int]) -> Iterator[PairRow]:
    """For a filter, which cannot look ahead: each line is cut at its ` ||| `, or else at its tabs.

    Fields count as quoted for as long as all of them have been.
    """
    quoted = True
    for line in lines:
        reader: PairLines = Bars()
        if columns or len(_BARS.split(line)) != 2:
            quoted = quoted and all(map(QUOTED.fullmatch, filter(str.strip, line.split("\t"))))
            reader = Delimited(Dialect("\t", quoted), [column - 1 for column in columns])
        yield from reader.pairs([line], None, 0)


def _paths(
    paths: list[tuple[str, ...]], choice: Choice, languages: Languages, name: str
) -> tuple[list[tuple[str, ...]], Languages]:
    """The sides among a record's fields of text. `translation.en` is a field within another."""
    known = {".".join(path): path for path in paths}
    if choice.fields and {*choice.fields} <= known.keys():
        return [known[field] for field in choice.fields], languages
    if choice.fields and choice.binding:
        raise _no_fields(name, choice, known)
    if named := named_sides([path[-1] for path in paths], languages, name):
        return [paths[at] for at in named[0]], named[1]
    raise InputError(
        f"{name} does not say which fields are the source and the target. Its fields of text are: "
        f"{records.listed(known)}. {_NAME_THEM}"
    )


def _no_fields(place: str, choice: Choice, known: Iterable[str]) -> InputError:
    missing = next((field for field in choice.fields if field not in known), choice.fields[0])
    return InputError(
        f"{place} has no field of text named '{missing}'. It has: {records.listed(known)}. "
        + _NAME_THEM
    )


def _object(line: str) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError, RecursionError):
        if line.lstrip().startswith("{"):
            return _decode(line)
    return None


_decode = json.JSONDecoder(strict=False).decode


def _at(value: Any, path: tuple[str, ...]) -> Any:
    """A field that is missing gives an Ellipsis, and one that is null gives None."""
    for name in path:
        value = value.get(name, ...) if isinstance(value, dict) else ...
    return value


def _text_fields(record: dict[str, Any], depth: int = 3) -> Iterator[tuple[str, ...]]:
    for name, value in record.items():
        if isinstance(value, str):
            yield (name,)
        elif isinstance(value, dict) and depth:
            yield from ((name, *path) for path in _text_fields(value, depth - 1))


def _text_columns(fields: Iterable["pa.Field"]) -> Iterator[tuple[str, ...]]:
    import pyarrow as pa

    for field in fields:
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if pa.types.is_struct(kind):
            yield from ((field.name, *path) for path in _text_columns(kind))
        elif str(kind).removeprefix("large_").removesuffix("_view") in ("string", "binary"):
            yield (field.name,)
