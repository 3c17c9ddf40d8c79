"""Gettext catalogues. Empty and fuzzy entries are filled and marked fuzzy. The others stay."""

import codecs
from itertools import pairwise

from translate.lang import data as language_data
from translate.storage import pypo

from mtcore.formats import catalogues
from mtcore.formats.catalogues import Plurals, plurals_of
from mtcore.formats.directives import may_stand_for, syntaxes_of, unit_of
from mtcore.formats.units import Job, Unit

_TWO_FORMS = "nplurals=2; plural=(n != 1);"
_RARE_COUNTS = 2


def translate(data: bytes, job: Job) -> bytes:
    lines = catalogues.po_lines(data, job.name)
    store = catalogues.parse_po(lines, job.name)
    header = catalogues.header_of(store)
    job.check_languages(languages := catalogues.languages_of(header))
    starts = [entry.line_number - 1 for entry in store.units]
    spans = dict(zip(map(id, store.units), pairwise([*starts, len(lines)]), strict=False))

    entries = [entry for entry in catalogues.messages(store) if not entry.isobsolete()]
    has_plurals = any(e.hasplural() and any(_finished(e, store)) for e in entries)
    language = languages[1] or job.languages[1]
    forms = _plural_forms(header.get("Plural-Forms", ""), language, has_plurals, not languages[1])
    plurals = plurals_of(forms)
    assert plurals

    drafts = [(entry, _draft(entry, store, plurals)) for entry in entries]
    drafts = [(entry, own) for entry, own in drafts if not all(isinstance(f, str) for f in own)]
    job.finished += len(entries) - len(drafts)
    if not drafts:
        return data.removeprefix(codecs.BOM_UTF8)
    units = [form for _, own in drafts for form in own if isinstance(form, Unit)]
    translations = iter(job.translate(units))
    job.translated = len(drafts)
    for entry, own in drafts:
        entry.target = [form if isinstance(form, str) else next(translations) for form in own]
        entry.markfuzzy()

    changed = [entry for entry, _ in drafts] + _mend_header(store, language, forms)
    placed = [(spans.get(id(entry), (0, 0)), entry) for entry in changed]
    for (start, stop), entry in sorted(placed, key=lambda each: each[0], reverse=True):
        while stop > start and not lines[stop - 1].strip():
            stop -= 1
        lines[start:stop] = [str(entry) + store.newline * (start == stop)]
    return "".join(lines).encode()


def _finished(entry: pypo.pounit, store: pypo.pofile) -> list[str]:
    return [] if entry.isfuzzy() else catalogues.strings(entry, store.encoding)[1]


def _draft(entry: pypo.pounit, store: pypo.pofile, plurals: Plurals) -> list[str | Unit]:
    """For each form, its finished translation or the unit to translate."""
    sources, finished = catalogues.strings(entry, store.encoding)[0], _finished(entry, store)
    if (finished and all(finished)) or not sources[0]:
        return [*finished]
    syntaxes = syntaxes_of(flag.strip() for line in entry.typecomments for flag in line.split(","))
    texts = [sources[-1]] * (plurals.number if entry.hasplural() else 1)
    one, two = plurals.forms[1:3]
    is_rare = plurals.forms.count(one) <= _RARE_COUNTS
    if len(texts) > 1 and one != two and may_stand_for(sources[0], sources[1], syntaxes, is_rare):
        texts[one] = sources[0]
    finished += [""] * len(texts)
    return [done or unit_of(text, syntaxes) for text, done in zip(texts, finished, strict=False)]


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
