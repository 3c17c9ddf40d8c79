"""Gettext's catalogues, PO and MO, by translate-toolkit."""

import codecs
import gettext
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from translate.storage import poparser, pypo
from translate.storage.poheader import parseheaderstring

from mtcore.formats.entries import EMPTY, MESSAGE_IDS, Broken, Entry
from mtcore.formats.languages import tag_of

Header = Mapping[str, str]

_CHARSET = re.compile(
    rb'^(?:msgstr )?"[^\n]*?Content-Type:[^\n]*charset=\s*(?!CHARSET)([\w.:-]+)', re.M
)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_ESCAPE = re.compile(r"(?:\\(?:[0-7]{1,3}|x[0-9a-fA-F]{2}|[abfnrtv\\\"]))+")
_STRING = re.compile(r'(?:"(?:[^"\\]|\\.)*"\s*)+')
_SAMPLED_COUNTS = range(200)


class Plurals(NamedTuple):
    """`forms` has the number of the form that each count takes, from a count of 0 up."""

    number: int
    forms: tuple[int, ...]


@cache
def plurals_of(field: str) -> Plurals | None:
    """A header's Plural-Forms, if it is valid. That of a template is not."""
    if not (match := _PLURAL_FORMS.search(field)):
        return None
    try:
        forms = tuple(map(gettext.c2py(match[2]), _SAMPLED_COUNTS))
    except (ValueError, ArithmeticError):
        return None
    return Plurals(int(match[1]), forms) if max(forms) < int(match[1]) else None


def languages_of(header: Header) -> tuple[str, str | None]:
    return tag_of(header.get("X-Source-Language")) or MESSAGE_IDS, tag_of(header.get("Language"))


def po_lines(data: bytes, name: str) -> list[str]:
    """The lines with their ends, in the encoding that the header names, and with no BOM."""
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
    declared = _CHARSET.search(data)
    encoding = declared[1].decode() if declared else "utf-8"
    try:
        return _LINE.findall(data.decode(encoding).removeprefix("\ufeff"))
    except LookupError:
        at, problem = declared.start() if declared else 0, "names an unknown encoding"
    except UnicodeDecodeError as error:
        at, problem = error.start, f"has bytes that are not {encoding}"
    raise Broken.at(name, data.count(b"\n", 0, at) + 1, f"{problem}. Mend the header's charset")


def parse_po(lines: list[str], name: str) -> pypo.pofile:
    """The library is given text, as it cannot decode every charset that a header may name."""
    store = pypo.pofile(noheader=True)
    store.newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
    try:
        poparser.parse_units(poparser.PoParseState(lines, store.create_unit), store)
    except (ValueError, IndexError) as error:
        found = re.match(r"(.*?) on line (\d+)", str(error))
        cause, line = (found[1], int(found[2])) if found else ("Syntax error", len(lines))
        raise Broken.at(name, line or 1, f"is not valid PO ({cause.lower()})") from None
    for unit in store.units:
        if not unit.isobsolete() and (problem := _problem(unit)):
            raise Broken.at(name, unit.line_number, f"starts an entry with {problem}")
    return store


def _problem(unit: pypo.pounit) -> str | None:
    """The faults that msgfmt refuses and the library's parser lets pass."""
    if unit.msgid and not unit.msgstr:
        return "no msgstr"
    lines = [*unit.msgid, *unit.msgid_plural, *(line for form in _forms(unit) for line in form)]
    return None if all(map(_STRING.fullmatch, lines)) else "a stray or missing quote"


def _forms(unit: pypo.pounit) -> list[list[str]]:
    forms = unit.msgstr
    return [forms[at] for at in sorted(forms)] if isinstance(forms, dict) else [forms]


def header_entry(store: pypo.pofile) -> pypo.pounit | None:
    """The entry whose message id is empty. The library overlooks one with no fields."""
    live = (unit for unit in store.units if unit.msgid and not unit.isobsolete())
    return next((unit for unit in live if not (unit.source or unit.msgctxt)), None)


def header_of(store: pypo.pofile) -> dict[str, str]:
    entry = header_entry(store)
    return {} if entry is None else parseheaderstring(entry.target)


def messages(store: pypo.pofile) -> list[pypo.pounit]:
    header = header_entry(store)
    return [unit for unit in store.units if unit.msgid and unit is not header]


def strings(unit: pypo.pounit, encoding: str) -> tuple[list[str], list[str]]:
    """An entry's singular and plural, and its translations. The library omits some C escapes."""

    def unescaped(match: re.Match[str]) -> str:
        return codecs.escape_decode(match[0].encode())[0].decode(encoding, "replace")

    def text(lines: list[str]) -> str:
        return "".join(_ESCAPE.sub(unescaped, line[1:-1]) for line in lines)

    sources = [text(lines) for lines in (unit.msgid, unit.msgid_plural) if lines]
    return sources, [text(form) for form in _forms(unit)]


def entries_of(
    sources: Sequence[str], targets: Sequence[str], header: Header, context: str
) -> Iterator[Entry]:
    """The singular pairs with the form for a count of one, and the plural with each other form.

    The form that most counts take comes last, since the latest translation of a segment wins.
    """
    pairs = [(sources[0], targets[0])]
    if len(sources) > 1:
        plurals = plurals_of(header.get("Plural-Forms", ""))
        forms = plurals.forms if plurals and plurals.number == len(targets) else (0, 0)
        others = [at for at in range(len(targets)) if at != forms[1]] or [0]
        pairs = [(sources[0], targets[forms[1]])]
        pairs += [(sources[1], targets[at]) for at in sorted(others, key=forms.count)]
    pairs = [pair for pair in pairs if all(map(str.strip, pair))]
    for source, target in pairs:
        yield Entry(languages_of(header), ([source], [target]), context=context)
    if not pairs:
        yield Entry(languages_of(header), (), left_out=EMPTY)
