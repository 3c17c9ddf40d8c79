"""Gettext catalogues. Empty and fuzzy entries are filled and marked fuzzy. The others stay."""

import codecs
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

from translate.lang import data as language_data
from translate.storage import pypo

from mtcore.formats.catalogues import gettext as catalogues
from mtcore.formats.catalogues.gettext import Plurals, plurals_of
from mtcore.formats.directives import keeps, may_stand_for, syntaxes_of
from mtcore.formats.document import Answers, Document, File, Unit
from mtcore.formats.entries import FUZZY, OBSOLETE, Entry
from mtcore.formats.languages import Languages
from mtcore.text.message import Message

_TWO_FORMS = "nplurals=2; plural=(n != 1);"
_RARE_COUNTS = 2


def entries(pieces: Iterable[bytes], name: str) -> Iterator[Entry]:
    store = catalogues.parse_po(catalogues.po_lines(b"".join(pieces), name), name)
    header = catalogues.header_of(store)
    for unit in catalogues.messages(store):
        if unit.isobsolete() or unit.isfuzzy():
            reason = OBSOLETE if unit.isobsolete() else FUZZY
            yield Entry(catalogues.languages_of(header), (), left_out=reason)
        else:
            sides = catalogues.strings(unit, store.encoding)
            yield from catalogues.entries_of(*sides, header, unit.getcontext())


def read(file: File, languages: Languages) -> Document:
    store = catalogues.parse_po(catalogues.po_lines(file.data, file.name), file.name)
    header = catalogues.header_of(store)
    file.check_languages(found := catalogues.languages_of(header), languages)
    live = [entry for entry in catalogues.messages(store) if not entry.isobsolete()]
    has_plurals = any(e.hasplural() and any(_finished(e, store)) for e in live)
    language = found[1] or languages[1]
    forms = _plural_forms(header.get("Plural-Forms", ""), language, has_plurals, not found[1])
    plurals = plurals_of(forms)
    assert plurals
    units = [unit for entry in live for unit in _units(entry, store, plurals)]

    def render(answers: Answers) -> bytes:
        if not answers:
            return file.data.removeprefix(codecs.BOM_UTF8)
        lines = catalogues.po_lines(file.data, file.name)
        store = catalogues.parse_po(lines, file.name)
        starts = [entry.line_number - 1 for entry in store.units]
        spans = dict(zip(map(id, store.units), pairwise([*starts, len(lines)]), strict=False))
        changed, first = [], 0
        for entry in (entry for entry in catalogues.messages(store) if not entry.isobsolete()):
            own = range(first, first := first + (plurals.number if entry.hasplural() else 1))
            if given := [answers[at] for at in own if at in answers]:
                entry.target = [
                    answers[at].text if at in answers else units[at].message.translation
                    for at in own
                ]
                entry.markfuzzy(any(answer.origin != "person" for answer in given))
                changed.append(entry)
        changed += _mend_header(store, language, forms)
        placed = [(spans.get(id(entry), (0, 0)), entry) for entry in changed]
        for (start, stop), entry in sorted(placed, key=lambda each: each[0], reverse=True):
            while stop > start and not lines[stop - 1].strip():
                stop -= 1
            lines[start:stop] = [str(entry) + store.newline * (start == stop)]
        return "".join(lines).encode()

    return Document(file.name, units, render, found, marks_review=True)


def _finished(entry: pypo.pounit, store: pypo.pofile) -> list[str]:
    return [] if entry.isfuzzy() else catalogues.strings(entry, store.encoding)[1]


def _units(entry: pypo.pounit, store: pypo.pofile, plurals: Plurals) -> Iterator[Unit]:
    sources, targets = catalogues.strings(entry, store.encoding)
    syntaxes = syntaxes_of(flag.strip() for line in entry.typecomments for flag in line.split(","))
    texts = [sources[-1]] * (plurals.number if entry.hasplural() else 1)
    one, two = plurals.forms[1:3]
    is_rare = plurals.forms.count(one) <= _RARE_COUNTS
    if len(texts) > 1 and one != two and may_stand_for(sources[0], sources[1], syntaxes, is_rare):
        texts[one] = sources[0]
    for text, own in zip(texts, targets + [""] * len(texts), strict=False):
        message = Message(text, sources[0], entry.getcontext(), translation=own)
        if own:
            message = message._replace(state="draft" if entry.isfuzzy() else "approved")
        yield Unit(message, accepts=partial(keeps, text, syntaxes), group=entry.line_number)


def _plural_forms(own: str, language: str | None, is_in_use: bool, is_template: bool) -> str:
    """The catalogue's own forms stay, unless they are only what a template left there."""
    tag = (language or "").replace("-", "_")
    known = language_data.languages
    entry = known.get(tag) or known.get(tag.partition("_")[0].replace("zh", "zh_CN"))
    usual = f"nplurals={entry[1]}; plural={entry[2]};" if entry else _TWO_FORMS
    if not (plurals := plurals_of(own)):
        return usual
    is_left_over = is_template or (plurals.number == 2 and entry and entry[1] != 2)
    return usual if entry and is_left_over and not is_in_use else own


def _mend_header(store: pypo.pofile, language: str | None, forms: str) -> list[pypo.pounit]:
    """The header, if it had to change. The file is written in UTF-8, which holds any text."""
    header = catalogues.header_of(store)
    fields = {"Plural-Forms": forms}
    if "utf-8" not in header.get("Content-Type", "").lower():
        fields["Content-Type"] = "text/plain; charset=UTF-8"
    if language and not catalogues.languages_of(header)[1]:
        fields["Language"] = language.replace("-", "_")
    if fields.items() <= header.items():
        return []
    if (entry := catalogues.header_entry(store)) is None:
        store.addunit(entry := store.create_unit())
        entry.msgid = ['""']
    entry.target = "".join(f"{key}: {value}\n" for key, value in (header | fields).items())
    return [entry]
