"""The segments of XLIFF 1.2 and 2.0, with their states, read as a stream."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lxml import etree

from mtcore.formats import xml
from mtcore.formats.document import Answers, Document, File, Unit
from mtcore.formats.entries import EMPTY, FUZZY, LOCKED, Broken, Entry
from mtcore.formats.inline import Part, Tagged, text_only
from mtcore.formats.languages import Languages, tag_of
from mtcore.inputs.lines import READ_BYTES
from mtcore.text.message import Message

# XLIFF 2.0 has no state for a machine's translation, but lets a tool refine "translated".
MACHINE_SUBSTATE = "mtflows:needs-review"
_DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'
_MACHINE_QUALIFIERS = ("mt-suggestion", "leveraged-mt", "fuzzy-match")


class Segment(NamedTuple):
    """`element` is a <trans-unit> of version 1.2 or a <segment> of 2.0.

    `scope` is the <file> or the <xliff> that names its languages.
    """

    element: xml.Element
    scope: xml.Element

    @property
    def is_version_2(self) -> bool:
        return xml.local_name(self.element) == "segment"

    @property
    def language_attributes(self) -> tuple[str, str]:
        return (
            ("srcLang", "trgLang") if self.is_version_2 else ("source-language", "target-language")
        )

    @property
    def languages(self) -> tuple[str | None, str | None]:
        source, target = (tag_of(self.scope.get(name)) for name in self.language_attributes)
        return source, target

    def child(self, name: str) -> xml.Element | None:
        return self.element.find(f"{{*}}{name}")

    @property
    def is_locked(self) -> bool:
        """The nearest `translate` attribute counts."""
        around = [self.element, *self.element.iterancestors()]
        is_header = self.element.get("restype") == "x-gettext-domain-header"
        return is_header or next(filter(None, (e.get("translate") for e in around)), "") == "no"

    @property
    def is_empty(self) -> bool:
        """Editors leave the source's codes in a target that has no text yet."""
        source, target = self.child("source"), self.child("target")
        if target is None or not (len(target) or (target.text or "").strip()):
            return True
        return not _has_text(target) and _has_text(source)

    @property
    def is_draft(self) -> bool:
        """Whether the target is only a stand-in: a copy, a fuzzy match or a machine's work."""
        if self.is_version_2:
            state = self.element.get("state")
            by_machine = self.element.get("subState") == MACHINE_SUBSTATE
            return state == "initial" or (state == "translated" and by_machine)
        return self._state in ("new", "needs-translation") or (
            self.needs_review and self._of_target("state-qualifier") in _MACHINE_QUALIFIERS
        )

    @property
    def needs_review(self) -> bool:
        return self._state.startswith("needs-")

    @property
    def _state(self) -> str:
        return "final" if self.element.get("approved") == "yes" else self._of_target("state")

    def _of_target(self, attribute: str) -> str:
        target = self.child("target")
        return "" if target is None else target.get(attribute, "")


def _has_text(element: xml.Element) -> bool:
    return bool(text_only(xml.content(element)).strip())


def segments(events: Iterator[tuple[str, xml.Element]], name: str) -> Iterator[Segment]:
    _, root = next(events)
    if xml.local_name(root) != "xliff":
        raise Broken.at(name, root.sourceline, f"has <{xml.local_name(root)}> in place of <xliff>")
    wanted = "segment" if root.get("version", "").startswith("2") else "trans-unit"
    for event, element in events:
        if event == "end" and xml.local_name(element) == wanted:
            files = element.iterancestors("{*}file") if wanted == "trans-unit" else iter(())
            segment = Segment(element, next(files, root))
            if segment.child("source") is None:
                raise Broken.at(name, element.sourceline, f"has a <{wanted}> with no <source>")
            yield segment


def entries(pieces: Iterable[bytes], name: str) -> Iterator[Entry]:
    for segment in segments(xml.events(pieces, name, controls=True), name):
        if segment.is_locked or segment.is_empty:
            yield Entry(segment.languages, (), left_out=LOCKED if segment.is_locked else EMPTY)
        elif segment.is_draft or segment.needs_review:
            yield Entry(segment.languages, (), left_out=FUZZY)
        else:
            for sides in _sentences(segment):
                texts = [xml.content(side) for side in sides]
                yield Entry(segment.languages, texts, unreadable=xml.with_controls(texts))
        xml.forget(segment.element)


def _sentences(segment: Segment) -> list[tuple[xml.Element, xml.Element]]:
    """Version 1.2 may mark a unit's sentences, in <seg-source> and in <target>."""
    target = segment.child("target")
    sources, targets = (
        {} if side is None else {m.get("mid"): m for m in side.iterfind(".//{*}mrk[@mtype='seg']")}
        for side in (segment.child("seg-source"), target)
    )
    marked = [(source, targets[mid]) for mid, source in sources.items() if mid in targets]
    return marked or [(segment.child("source"), target)]


def read(file: File, languages: Languages) -> Document:
    found = _parsed(file)
    for own in dict.fromkeys(segment.languages for segment in found):
        file.check_languages(own, languages)

    def render(answers: Answers) -> bytes:
        if not answers:
            return file.data
        found = _parsed(file)
        for at, answer in answers.items():
            source, target = Tagged(xml.content(_source(found[at]))), _empty_target(found[at])
            _fill(target, source.parts(answer.text))
            _mark(found[at], target, languages[1])
        tree = found[0].element.getroottree()
        written = _DECLARATION + etree.tostring(tree, encoding="utf-8") + b"\n"
        return written.replace(b"\n", b"\r\n") if b"\r\n" in file.data else written

    named = found[0].languages if found else (None, None)
    return Document(file.name, list(map(_unit, found)), render, named, marks_review=True)


def _parsed(file: File) -> list[Segment]:
    pieces = (file.data[at : at + READ_BYTES] for at in range(0, len(file.data), READ_BYTES))
    return list(segments(xml.events(pieces, file.name), file.name))


def _unit(segment: Segment) -> Unit:
    source = Tagged(xml.content(_source(segment)))
    message = Message(source.text, state="locked" if segment.is_locked else "missing")
    if not (segment.is_locked or segment.is_empty):
        message = message._replace(state="draft" if segment.is_draft else "approved")
    return Unit(message, source.spans(source.text), source.is_kept_by)


def _source(segment: Segment) -> xml.Element:
    """Where version 1.2 marks the sentences of a unit, its target must mark them too."""
    marked = segment.child("seg-source")
    return segment.child("source") if marked is None else marked


def _empty_target(segment: Segment) -> xml.Element:
    target, source = segment.child("target"), _source(segment)
    if target is None:
        target = etree.SubElement(
            segment.element, etree.QName(etree.QName(source).namespace, "target")
        )
        source.addnext(target)
        target.tail, source.tail = source.tail, segment.element.text
    target.text, target[:] = None, []
    return target


def _fill(target: xml.Element, parts: Sequence[Part]) -> None:
    parent = target
    for part in parts:
        if isinstance(part, str):
            if len(parent):
                parent[-1].tail = part
            else:
                parent.text = part
            continue
        element, wraps_text = part.markup
        if not wraps_text:
            parent.append(copy.deepcopy(element))
            parent[-1].tail = None
        elif part.role == "open":
            parent = etree.SubElement(parent, element.tag, element.attrib)
        else:
            parent = parent.getparent()


def _mark(segment: Segment, target: xml.Element, language: str | None) -> None:
    if segment.is_version_2:
        segment.element.attrib.update({"state": "translated", "subState": MACHINE_SUBSTATE})
        # This version needs a target language wherever there is a target.
        language = language or "und"
    else:
        target.set("state", "needs-review-translation")
        target.set("state-qualifier", "mt-suggestion")
        if segment.element.get("approved") == "yes":
            segment.element.set("approved", "no")
    if language and not segment.languages[1]:
        segment.scope.set(segment.language_attributes[1], language)
