"""Glossaries from TSV and CSV files, and from TBX."""

import codecs
import os
import re
from collections.abc import Iterator, Mapping
from typing import IO, NamedTuple

from mtcore.formats.entries import Broken
from mtcore.formats.languages import Languages
from mtcore.formats.tables.dialect import Dialect, text_dialect
from mtcore.formats.tables.headings import find_header
from mtcore.inputs.inputs import expand_inputs, suffix_of
from mtcore.inputs.lines import MAX_SENTENCE_BYTES, READ_BYTES, whole_lines
from mtcore.inputs.opening import open_input
from mtcore.translator.glossary import tbx
from mtcore.translator.glossary.terms import Glossary, Term
from storage.errors import InputError, UsageError


class GlossaryFile(NamedTuple):
    url: str
    encoding: str = "utf-8"


GivenGlossary = Glossary | GlossaryFile | Mapping[str, str | None] | str | os.PathLike[str]

MOST_BYTES = 256 << 20
_FORMATS = "A glossary can be TSV, CSV or TBX."
_TABLES, _TERM_BASES = ("tsv", "csv", "tab", "txt", ""), ("tbx", "xml")
_SAMPLE_LINES = 1000


def as_glossary(given: GivenGlossary, languages: Languages) -> Glossary:
    if isinstance(given, Glossary):
        return given
    if isinstance(given, str | os.PathLike):
        given = GlossaryFile(os.fspath(given))
    if isinstance(given, GlossaryFile):
        return read_glossary(given.url, languages, given.encoding)
    if not isinstance(given, Mapping) or not all(
        isinstance(source, str) and isinstance(target, str | None)
        for source, target in given.items()
    ):
        raise UsageError("Give the glossary as a path, or as a dict from terms to str or None.")
    entries = enumerate(given.items(), 1)
    return Glossary(Term(source, to or "", f"entry {at}") for at, (source, to) in entries)


def read_glossary(url: str, languages: Languages, encoding: str = "utf-8") -> Glossary:
    """`languages` are the system's. They choose among those that the file names."""
    url, *others = expand_inputs([url])
    if others or suffix_of(url) not in (*_TABLES, *_TERM_BASES):
        raise InputError(f"{url} is not one file of a known format. {_FORMATS}")
    try:
        with open_input(url) as file:
            data = _bounded(file, url)
        if suffix_of(url) in _TERM_BASES:
            glossary = Glossary(tbx.terms(data, url, languages), url)
        else:
            glossary = Glossary(_table_terms(_text(data, url, encoding), url, languages), url)
    except Broken as error:
        raise InputError(f"{error} {_FORMATS}") from None
    if not glossary:
        raise InputError(f"{url} has no terms. Put one on each row, or leave out --glossary.")
    return glossary


def _bounded(file: IO[bytes], url: str) -> list[bytes]:
    pieces = []
    for piece in iter(lambda: file.read(READ_BYTES), b""):
        pieces.append(piece)
        if sum(map(len, pieces)) > MOST_BYTES:
            raise InputError(f"{url} is larger than a glossary may be: {MOST_BYTES >> 20} MiB.")
    return pieces


def _text(pieces: list[bytes], url: str, encoding: str) -> str:
    # A spreadsheet saves TSV as UTF-16, whatever the text to translate is in.
    if b"".join(pieces[:1]).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    rest = iter(pieces)
    return b"".join(
        whole_lines(lambda: next(rest, b""), url, encoding, limit=MAX_SENTENCE_BYTES)
    ).decode()


def _table_terms(text: str, url: str, languages: Languages) -> Iterator[Term]:
    def locate(line: int) -> str:
        return f"{url}, line {line + 1:,}"

    lines = re.split(r"\r\n?|\n", text)
    dialect = text_dialect(lines[:_SAMPLE_LINES], locate, suffix_of(url))._replace(quoted=True)
    rows = [row for row in dialect.rows(lines[:_SAMPLE_LINES]) if any(row.fields)]
    header = find_header(rows, languages, locate)
    # Except in CSV, commas may be part of a list of terms that are not translated.
    if suffix_of(url) != "csv" and not header and any(len(row.fields) < 2 for row in rows):
        dialect = Dialect("\t", first=dialect.first)
    dialect = dialect._replace(first=header.row.next_line) if header else dialect
    try:
        rows = list(dialect.rows(lines, locate))
    except InputError:
        if dialect.delimiter != "\t":
            raise
        rows = list(dialect._replace(quoted=False).rows(lines))
    first = next((at for at in (0, 1, 2) if any(any(row.fields[: at + 1]) for row in rows)), 0)
    columns = header.columns if header else (first, first + 1)
    for line, _, fields in rows:
        source, target = (fields[at].strip() if at < len(fields) else "" for at in columns)
        if target and not source:
            raise Broken.at(url, line + 1, f"has the translation '{target}', but no term")
        if source:
            yield Term(source, target, f"line {line + 1:,}")
