"""Glossaries from TSV and CSV files, and from TBX."""

import codecs
import csv
import io
import logging
import os
import re
from collections.abc import Iterator, Mapping
from typing import IO, NamedTuple

import langcodes

from mtcore.formats.entries import Broken
from mtcore.formats.languages import Languages
from mtcore.inputs.inputs import expand_inputs, suffix_of
from mtcore.inputs.lines import READ_BYTES, whole_lines
from mtcore.inputs.opening import open_input
from mtcore.text.languages import best_match, parse
from mtcore.translator.glossary import tbx
from mtcore.translator.glossary.terms import Glossary, Term
from storage.errors import InputError, UsageError, redact


class GlossaryFile(NamedTuple):
    url: str
    encoding: str = "utf-8"


GivenGlossary = Glossary | GlossaryFile | Mapping[str, str | None] | str | os.PathLike[str]

MOST_BYTES = 256 << 20
_FORMATS = "A glossary can be TSV, CSV or TBX."
_TABLES, _TERM_BASES = ("tsv", "csv", "tab", "txt", ""), ("tbx", "xml")
_HEADINGS = (
    re.compile(r"(source|src|original)([ _]?(term|text|language))?|terms?", re.IGNORECASE),
    re.compile(r"(target|tgt|translation)([ _]?(term|text|language))?", re.IGNORECASE),
)
_ROWS_ABOVE_HEADER = 5

Row = tuple[int, list[str]]  # its line, and its fields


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
        logging.getLogger("mtflows").warning("%s has no terms.", redact(url))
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
    return b"".join(whole_lines(lambda: next(rest, b""), url, encoding)).decode()


def _table_terms(text: str, url: str, languages: Languages) -> Iterator[Term]:
    rows = _rows(text, url)
    first = next((at for at in (0, 1, 2) if any("".join(row[: at + 1]) for _, row in rows)), 0)
    columns = first, first + 1
    for at, (line, fields) in enumerate(rows[:_ROWS_ABOVE_HEADER]):
        if named := _header(fields, languages, f"{url}, line {line}"):
            rows, columns = rows[at + 1 :], named
            break
    for line, fields in rows:
        source, target = (fields[at] if at < len(fields) else "" for at in columns)
        if target and not source:
            raise Broken.at(url, line, f"has the translation '{target}', but no term")
        yield Term(source, target, f"line {line:,}")


def _rows(text: str, url: str) -> list[Row]:
    """Those that are not empty."""
    lines = [line for line in text.split("\n") if line.strip()]
    split = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
    mark = max(split, key=split.__getitem__)
    # In any other file, commas may be part of a list of terms that are not translated.
    if suffix_of(url) != "csv" and (split["\t"] or split[mark] < len(lines)):
        mark = "\t"
    try:
        return list(_parsed(text, url, mark, csv.QUOTE_MINIMAL))
    except Broken:
        if mark != "\t":
            raise
        return list(_parsed(text, url, mark, csv.QUOTE_NONE))


def _parsed(text: str, url: str, mark: str, quoting: int) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=mark, quoting=quoting, skipinitialspace=True, strict=True)  # type: ignore[arg-type]
    line = 1
    try:
        for fields in reader:
            fields = [field.strip() for field in fields]
            if any(fields) and fields[0] != "sep=":
                yield line, fields
            line = reader.line_num + 1
    except csv.Error as error:
        raise Broken.at(url, line, f"has a misplaced quote ({error})") from None


def _header(fields: list[str], languages: Languages, place: str) -> tuple[int, int] | None:
    """The columns of the terms and of their translations, if this row names them."""
    source, target = (
        next((at for at, field in enumerate(fields) if heading.fullmatch(field)), None)
        for heading in _HEADINGS
    )
    if source is not None and target is not None:
        return source, target
    tags = {tag: at for at, field in enumerate(fields) if (tag := _language(field, languages))}
    if len(tags) < 2:
        return None
    if not (languages[0] and languages[1]):
        source, target, *_ = tags.values()
        return source, target
    first, second = (best_match(wanted, tags) for wanted in (languages[0], languages[1]))
    if first and second and first != second:
        return tags[first], tags[second]
    if first or second:
        raise tbx.other_languages(place, tags, languages)
    return None


def _language(field: str, expected: Languages) -> str | None:
    """Most words of three letters are some language's tag, so only expected ones count."""
    if re.fullmatch(r"[A-Za-z]{2}([-_]\w+)*", field) or (
        len(field) == 3 and parse(field) in expected
    ):
        return parse(field)
    try:
        language = langcodes.find(field, "en")
    except LookupError:
        return None
    is_whole = field.partition("(")[0].strip().lower() == language.language_name().lower()
    return language.to_tag() if is_whole else None
