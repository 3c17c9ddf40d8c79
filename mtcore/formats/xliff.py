"""The segments of XLIFF 1.2 and 2.0, with their states, read as a stream."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mtcore.formats import xml
from mtcore.formats.entries import EMPTY, FUZZY, LOCKED, Broken, Entry
from mtcore.formats.inline import text_only
from mtcore.formats.languages import tag_of

# XLIFF 2.0 has no state for a machine's translation, but lets a tool refine "translated".
MACHINE_SUBSTATE = "mtflows:needs-review"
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
