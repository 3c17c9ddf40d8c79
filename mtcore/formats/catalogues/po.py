"""Gettext catalogues. A machine's translation is marked fuzzy, with a comment on its worth."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from translate.storage.pypo import quoteforpo

from mtcore.formats.catalogues import gettext
from mtcore.formats.catalogues.po_entries import OBSOLETE_ENTRY, Catalogue, PoEntry
from mtcore.formats.document import TOOL, Answers, Document, File, Unit
from mtcore.formats.edits import Edit, edited
from mtcore.formats.entries import FUZZY, MESSAGE_IDS, OBSOLETE, Entry
from mtcore.formats.filling import weakest
from mtcore.formats.languages import Languages
from mtcore.syntaxes.checking import keeps
from mtcore.text.message import Answer, Message, State
from mtcore.text.plurals import RARE_COUNTS

_REMARK = f"# {TOOL}: "
# The forms of a fuzzy entry that are a person's.
_APPROVED_FORMS = re.compile(rf"{_REMARK}.*approved-forms=([\d,]+)")
_TRUST = re.compile(rf"{_REMARK}origin=(\w+) confidence=(\d{{1,3}})(?: flags=([\w,]+))?")


def entries(pieces: Iterable[bytes], name: str) -> Iterator[Entry]:
    catalogue = Catalogue.read(b"".join(pieces), name)
    header, languages = catalogue.header, gettext.languages_of(catalogue.header)
    for entry in catalogue.entries:
        if "fuzzy" in entry.flags:
            yield Entry(languages, (), left_out=FUZZY)
        else:
            context = entry.context or ""
            yield from gettext.entries_of(
                entry.sources, entry.targets, context, entry.syntaxes, header
            )
    for _ in OBSOLETE_ENTRY.finditer(catalogue.text):
        yield Entry(languages, (), left_out=OBSOLETE)


def read(file: File, languages: Languages, target: File | None) -> Document:
    catalogue = Catalogue.read(file.data, file.name)
    file.check_languages(gettext.languages_of(catalogue.header), languages)
    if target:
        catalogue = _merged(catalogue, Catalogue.read(target.data, target.name))
        target.check_languages(gettext.languages_of(catalogue.header), languages)
    named = gettext.languages_of(catalogue.header)
    language = named[1] or languages[1]
    forms = _plural_forms(catalogue, language, is_template=not named[1])
    plurals = gettext.plurals_of(forms)
    assert plurals
    units, ranges = list[Unit](), []
    for entry in catalogue.entries:
        first = len(units)
        units += _units(catalogue, entry, plurals, language)
        ranges.append(range(first, len(units)))
    # The header of a catalogue in use changes only as far as the new translations need.
    is_new = "INTEGER" in catalogue.header.get("Plural-Forms", "")
    is_new = is_new or not any(unit.message.state == "approved" for unit in units)

    def render(answers: Answers) -> bytes:
        edits, fields = list[Edit](), {}
        for entry, own in zip(catalogue.entries, ranges, strict=True):
            if given := {at - own.start: answers[at] for at in own if at in answers}:
                edits += _filled(catalogue, entry, [units[at].message for at in own], given)
                if is_new or entry.sources[1:]:
                    fields["Plural-Forms"] = forms
        if is_new and edits and language and not named[1]:
            fields["Language"] = language.replace("-", "_")
        encoding = catalogue.encoding
        if edits and not _holds(catalogue, "".join(edit.text for edit in edits)):
            encoding, fields["Content-Type"] = "utf-8", "text/plain; charset=UTF-8"
        return edited(catalogue.text, [*_header(catalogue, fields), *edits]).encode(encoding)

    return Document(
        file.name, units, render, (None if named[0] == MESSAGE_IDS else named[0], named[1]), True
    )


def _merged(source: Catalogue, target: Catalogue) -> Catalogue:
    """The target with the entries, and the finished translations, that only the source has.

    An obsolete entry that the source has comes back to life.
    """
    absent, edits = {entry.key: entry for entry in source.entries}, []
    for entry in target.entries:
        own = absent.pop(entry.key, None)
        is_open = not any(entry.targets) or _REMARK in target.text[slice(*entry.comments)]
        if own and own.is_finished and is_open and not entry.is_finished:
            edits.append(Edit(*entry.span, target.with_own_newlines(source.text[slice(*own.span)])))
    if not (absent or edits):
        return target
    for obsolete in OBSOLETE_ENTRY.finditer(target.text):
        text = re.sub(r"(?m)^#~ ?(\|)?", lambda mark: "#|" if mark[1] else "", obsolete[0])
        revived = Catalogue(target.name, text, target.encoding).entries
        if revived and revived[0].key in absent:
            del absent[revived[0].key]
            edits.append(Edit(*obsolete.span(), text))
    last = target.entries[-1] if target.entries else target.head
    end = last.forms[1] if last else 0
    added = (f"\n\n{source.text[slice(*entry.span)]}" for entry in absent.values())
    edits.append(Edit(end, end, target.with_own_newlines("".join(added) + "\n" * (not last))))
    encoding = target.encoding
    if not _holds(target, "".join(edit.text for edit in edits)):
        edits[:0] = _header(target, {"Content-Type": "text/plain; charset=UTF-8"})
        encoding = "utf-8"
    return Catalogue(target.name, edited(target.text, edits), encoding)


def _holds(catalogue: Catalogue, text: str) -> bool:
    """Whether the header names an encoding that has all these characters."""
    names_it = catalogue.encoding.lower() in catalogue.header.get("Content-Type", "").lower()
    encoding = catalogue.encoding
    return names_it and text.encode(encoding, "replace").decode(encoding) == text


def _plural_forms(catalogue: Catalogue, language: str | None, is_template: bool) -> str:
    """The catalogue's own forms stay, unless they are only what a template left there."""
    own, usual = catalogue.header.get("Plural-Forms", ""), gettext.usual_forms(language)
    if not (plurals := gettext.plurals_of(own)):
        return usual
    is_left_over = is_template or (plurals.number == 2 and not usual.startswith("nplurals=2"))
    is_in_use = any(entry.sources[1:] and any(entry.targets) for entry in catalogue.entries)
    return usual if language and is_left_over and not is_in_use else own


def _units(
    catalogue: Catalogue, entry: PoEntry, plurals: gettext.Plurals, language: str | None
) -> Iterator[Unit]:
    forms = [(entry.sources[0], "")]
    if entry.sources[1:]:
        texts = gettext.form_sources(entry.sources, entry.syntaxes, plurals)
        forms = list(zip(texts, gettext.categories_of(plurals, language), strict=True))
    remark = _APPROVED_FORMS.search(catalogue.text, *entry.comments)
    approved = remark[1].split(",") if remark else []
    # Msgmerge carries the remark over to a changed source, and gives the old source in #| lines.
    is_current = "fuzzy" in entry.flags and "\n#|" not in catalogue.text[slice(*entry.comments)]
    trust: Any = is_current and _TRUST.search(catalogue.text, *entry.comments)
    flags = tuple(trust[3].split(",")) if trust and trust[3] else ()
    answer = Answer("", trust[1], int(trust[2]), flags) if trust else None
    line = catalogue.line(entry.comments[1])
    for at, (text, category) in enumerate(forms):
        own = entry.targets[at] if at < len(entry.targets) else ""
        is_draft = "fuzzy" in entry.flags and str(at) not in approved
        state: State = "draft" if own and is_draft else "approved" if own else "missing"
        key, context = entry.sources[0], entry.context or ""
        message = Message(text, key, context, category, entry.syntaxes, own, state, line)
        # Msgfmt lets only a form for few counts leave the count out.
        may_omit = plurals.forms.count(at) <= RARE_COUNTS and text == entry.sources[-1]
        accepts = partial(keeps, message if may_omit else message._replace(plural=""))
        yield Unit(
            message,
            (),
            accepts if entry.syntaxes else bool,
            group=entry.forms[0],
            is_reserved="edited" in flags and state == "draft",
            answer=answer,
        )


def _filled(
    catalogue: Catalogue, entry: PoEntry, messages: Sequence[Message], given: Mapping[int, Answer]
) -> Iterator[Edit]:
    approved = [
        at
        for at, message in enumerate(messages)
        if (given[at].origin == "person" if at in given else message.state == "approved")
    ]
    remark = []
    if machines := [answer for answer in given.values() if answer.origin != "person"]:
        worst = weakest(machines)
        remark = [f"origin={worst.origin}", f"confidence={worst.confidence:.0f}"]
        remark += [f"flags={','.join(worst.flags)}"] * bool(worst.flags)
    is_fuzzy = len(approved) < len(messages)
    remark += [f"approved-forms={','.join(map(str, approved))}"] * bool(approved and is_fuzzy)
    start, stop = entry.comments
    comments = _comments(catalogue.text[start:stop], " ".join(remark), is_fuzzy)
    # A comment runs to the end of its line, and another entry may stand before it on this one.
    lines = [""] * bool(comments and not catalogue.starts_line(start)) + comments
    yield Edit(start, stop, "".join(line + catalogue.newline for line in lines))
    texts = [given[at].text if at in given else own.translation for at, own in enumerate(messages)]
    names = [f"msgstr[{at}]" for at in range(len(texts))] if entry.sources[1:] else ["msgstr"]
    forms = (f"{name} {_quoted(text)}" for name, text in zip(names, texts, strict=True))
    yield Edit(*entry.forms, catalogue.with_own_newlines("\n".join(forms)))


def _comments(written: str, remark: str, is_fuzzy: bool) -> list[str]:
    """The source that an old translation was made for, in the #| lines, goes with it."""
    lines = [line.rstrip("\r") for line in written.rstrip().split("\n") if written]
    lines = [line for line in lines if not line.lstrip().startswith(("#|", _REMARK))]
    places = [at for at, line in enumerate(lines) if line.startswith("#,")] or [len(lines)]
    flags = [
        flag.strip() for at in places for line in lines[at:][:1] for flag in line[2:].split(",")
    ]
    flags = ["fuzzy"] * is_fuzzy + [flag for flag in flags if flag not in ("fuzzy", "")]
    lines = [line for line in lines if not line.startswith("#,")]
    lines[places[0] : places[0]] = [f"#, {', '.join(flags)}"] * bool(flags)
    return [_REMARK + remark] * bool(remark) + lines


def _quoted(text: str) -> str:
    return "\n".join(quoteforpo(text)) or '""'


def _header(catalogue: Catalogue, fields: Mapping[str, str]) -> list[Edit]:
    if fields.items() <= catalogue.header.items():
        return []
    lines = (f"{name}: {value}\n" for name, value in {**catalogue.header, **fields}.items())
    written = "\n".join(
        ['msgstr ""', *(own for line in lines for own in quoteforpo(line) if own != '""')]
    )
    if catalogue.head:
        return [Edit(*catalogue.head.forms, catalogue.with_own_newlines(written))]
    return [Edit(0, 0, catalogue.with_own_newlines(f'msgid ""\n{written}\n\n'))]
