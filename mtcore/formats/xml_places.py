"""An XML file with the place of each element, so that a change leaves all else byte for byte."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from html import escape
from itertools import chain
from typing import NamedTuple

from lxml import etree

from mtcore.formats import xml
from mtcore.formats.document import File
from mtcore.formats.edits import Edit, edited
from mtcore.formats.entries import Foreign
from mtcore.formats.inline import Code
from mtcore.formats.layout import Text
from mtcore.inputs.lines import READ_BYTES

_QUOTED = r""""[^"]*"|'[^']*'"""
# Only well-formed text is searched. The group is set for a tag.
_MARKUP = re.compile(
    rf"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<!(?:[^<>\"']|{_QUOTED})*+"
    rf"|(<(?:[^>\"']|{_QUOTED})*+>)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"\s+([^\s=]+)\s*=\s*(?:{_QUOTED})")


class Place(NamedTuple):
    """An element's content is from `opened` to `closing`. For <a/>, both are its `stop`."""

    start: int
    opened: int
    closing: int
    stop: int


class Xml(Text):
    """`kind` names the format whose root element is `root`."""

    def __init__(self, file: File, root: str, kind: str) -> None:
        data = file.data
        pieces = (data[at : at + READ_BYTES] for at in range(0, len(data), READ_BYTES))
        events = xml.events(pieces, file.name)
        _, self.root = next(events)
        if (found := xml.local_name(self.root)) != root:
            raise Foreign(
                f"{file.name}, line {self.root.sourceline:,} has <{found}> in place of <{root}>, "
                f"so it is not {kind}."
            )
        elements = chain([self.root], [element for event, element in events if event == "start"])
        own = Text.of(file, self.root.getroottree().docinfo.encoding)
        super().__init__(file.name, own.text, own.encoding)
        self.places: dict[xml.Element, Place] = {}
        opened: list[tuple[xml.Element, re.Match[str]]] = []
        for tag in filter(lambda match: match[1], _MARKUP.finditer(self.text)):
            if tag[0].startswith("</"):
                element, first = opened.pop()
                self.places[element] = Place(*first.span(), *tag.span())
            elif tag[0].endswith("/>"):
                self.places[next(elements)] = Place(*tag.span(), tag.end(), tag.end())
            else:
                opened.append((next(elements), tag))

    def encoded(self, text: str) -> bytes:
        return text.encode(self.encoding, "xmlcharrefreplace")

    def whole(self, element: xml.Element) -> str:
        if not xml.local_name(element):
            return etree.tostring(element, encoding=str, with_tail=False)
        place = self.places[element]
        return self.text[place.start : place.stop]

    def inner(self, element: xml.Element) -> str:
        place = self.places[element]
        return self.text[place.opened : place.closing]

    def spelled(self, code: Code) -> str:
        """An inline code of `xml.content`, as the file has it."""
        element, wraps_text = code.markup
        if not wraps_text:
            return self.whole(element)
        start, opened, closing, stop = self.places[element]
        return self.text[start:opened] if code.role == "open" else self.text[closing:stop]

    def marked(self, element: xml.Element, attributes: Mapping[str, str | None]) -> Edit:
        """Set attributes of an element. None removes one."""
        start, opened, _, _ = self.places[element]
        return Edit(start, opened, with_attributes(self.text[start:opened], attributes))

    def filled(
        self, element: xml.Element, content: str, attributes: Mapping[str, str | None]
    ) -> Edit:
        start, opened, _, stop = self.places[element]
        tag = re.sub(r"\s*/>$", ">", with_attributes(self.text[start:opened], attributes))
        return Edit(start, stop, f"{tag}{content}</{prefixed(element)}>")

    def following(self, element: xml.Element, markup: str) -> Edit:
        """Add a sibling, on a line of its own if the element has one."""
        start, _, _, stop = self.places[element]
        return Edit(stop, stop, self.gap(start) * self.starts_line(start) + markup)

    def removed(self, element: xml.Element) -> Edit:
        start, _, _, stop = self.places[element]
        while self.text[start - 1].isspace():
            start -= 1
        return Edit(start, stop, "")


def prefixed(like: xml.Element, name: str = "") -> str:
    """A name, or else the element's own, with the prefix of the element's namespace."""
    return f"{like.prefix}:" * bool(like.prefix) + (name or xml.local_name(like))


def escaped(text: str) -> str:
    return escape(text, quote=False).replace("\r", "&#13;")


def with_attributes(tag: str, attributes: Mapping[str, str | None]) -> str:
    pending = {name: value and f' {name}="{escape(value)}"' for name, value in attributes.items()}
    tag = _ATTRIBUTE.sub(lambda match: pending.pop(match[1], match[0]) or "", tag)
    end = len(tag.removesuffix(">").removesuffix("/").rstrip())
    return tag[:end] + "".join(filter(None, pending.values())) + tag[end:]


class Sections(NamedTuple):
    """How a bilingual format holds its entries: `entries` gives a section's by their keys.

    `outdated` gives what to write before an entry that replaces an older one, or else None.
    """

    tag: str
    name: Callable[[xml.Element], str]
    entries: Callable[[xml.Element], Mapping[Hashable, xml.Element]]
    outdated: Callable[[xml.Element, xml.Element], str | None] = lambda new, old: None


def merged(source: Xml, target: Xml, sections: Sections) -> File:
    """The target's file, with the entries that only the source has."""
    return File(target.name, target.encoded(edited(target.text, _added(source, target, sections))))


def _added(source: Xml, target: Xml, sections: Sections) -> Iterator[Edit]:
    ours, theirs = (own.root.findall(f"{{*}}{sections.tag}") for own in (source, target))
    named = {sections.name(section): section for section in theirs}
    absent = []
    for section in ours:
        old = named.get(sections.name(section))
        entries = {} if old is None else sections.entries(old)
        if not entries:
            absent.append(target.with_own_newlines(source.whole(section)))
            yield from [] if old is None else [target.removed(old)]
            continue
        previous = next(reversed(list(entries.values())))
        for key, entry in sections.entries(section).items():
            markup = target.with_own_newlines(source.whole(entry))
            if key not in entries:
                yield target.following(previous, markup)
            elif (note := sections.outdated(entry, previous := entries[key])) is not None:
                place = target.places[previous]
                yield Edit(place.start, place.stop, note + markup)
    if absent and theirs:
        yield from (target.following(theirs[-1], markup) for markup in absent)
    elif absent:
        content = target.newline.join([target.inner(target.root).rstrip(), *absent, ""])
        yield target.filled(target.root, content, {})
