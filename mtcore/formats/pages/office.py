"""What DOCX and ODT share: a zip archive of XML, whose paragraphs mix text with other elements."""

import copy
import io
import re
import shutil
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from lxml import etree

from mtcore.formats import xml
from mtcore.formats.document import Answers, Document, File, Unit
from mtcore.formats.entries import Broken
from mtcore.formats.inline import Code, Part, Role, Tagged
from mtcore.formats.pages.runs import MOST_TEXTS, Piece, check_size, sentences
from mtcore.formats.xml import Element
from mtcore.text.message import Message
from storage.errors import InputError

MOST_UNPACKED_BYTES = 256 << 20
MOST_XML_BYTES = 64 << 20  # of the parts that hold text
MOST_MEMBERS = 10_000

_FEED = 1 << 20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


class Item(NamedTuple):
    """Some sibling elements of a paragraph.

    A "text" has its words as `name`, and `style` tells its formatting from another's. A "wrapper",
    such as a link, holds further items. A "cut", such as a tab, ends a sentence. The others are
    codes, of which an "open" and a "close" of one `name` are a pair.
    """

    kind: Role | Literal["text", "wrapper", "cut"]
    elements: Sequence[Element]
    name: str = ""
    style: str = ""


class Markup(NamedTuple):
    """One format's XML. `paragraphs` may first change a tree in ways that do not show.

    `text_like` makes an element for a text, with the formatting of another text's element.
    `finish` undoes what `paragraphs` did and a reader could not take.
    """

    name: str
    parts: str  # a pattern for the names of the members that hold text
    paragraphs: Callable[[Element], Iterable[Element]]
    items: Callable[[Element], Iterable[Item]]
    text_like: Callable[[str, Element], Element]
    finish: Callable[[Element], None] = lambda root: None


def read_package(file: File, markup: Markup) -> Document:
    try:
        parts = _text_parts(file, markup)
    except _DAMAGE:
        raise Broken(
            f"{file.name} is damaged, has a password, or is no {markup.name} file. Save it as "
            f"{markup.name} again, with no password."
        ) from None
    units: list[Unit] = []
    places: dict[str, range] = {}
    for name, data in parts.items():
        first = len(units)
        for stretch in _stretches_of(_parsed(data, f"{file.name} ({name})"), markup):
            # The codes go without their elements, so that the tree can be freed.
            tagged = Tagged(
                [p._replace(markup=None) if isinstance(p, Code) else p for p in stretch.parts]
            )
            kept = tagged.spans(tagged.text)
            units.append(Unit(Message(tagged.text), kept, tagged.is_kept_by, codes=tagged.codes))
        places[name] = range(first, len(units))

    def render(answers: Answers) -> bytes:
        new = {at: own.text for at, own in answers.items() if own.text != units[at].message.text}
        changed = {
            name: _translated(parts[name], [new.get(at) for at in own], markup)
            for name, own in places.items()
            if any(at in new for at in own)
        }
        try:
            return _repacked(file.data, changed) if changed else file.data
        except _DAMAGE as error:
            raise InputError(f"{file.name} is damaged ({error}). Save it again.") from None

    return Document(file.name, units, render)


def _text_parts(file: File, markup: Markup) -> dict[str, bytes]:
    """The sizes that an archive states can be trusted: zipfile never unpacks more than those."""
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        members = archive.infolist()
        check_size(file.name, len(members), "files in it", MOST_MEMBERS)
        own = [each for each in members if re.fullmatch(markup.parts, each.filename)]
        packings = {each.compress_type for each in members}
        if not own or packings - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise zipfile.BadZipFile
        for some, limit, what in (
            (members, MOST_UNPACKED_BYTES, ""),
            (own, MOST_XML_BYTES, " of text"),
        ):
            if sum(each.file_size for each in some) > limit:
                raise InputError(
                    f"{file.name} unpacks to more than the limit of {limit >> 20} MiB{what}. "
                    "Split the document."
                )
        parts = {}
        for member in sorted(
            own, key=lambda each: (each.filename.split("/")[-1][0] not in "cd", each.filename)
        ):
            with archive.open(member) as unpacked:
                parts[member.filename] = unpacked.read(member.file_size + 1)
    check_size(file.name, sum(data.count(b"<") for data in parts.values()), "tags", 2 * MOST_TEXTS)
    return parts


def _parsed(data: bytes, name: str) -> Element:
    events = xml.events((data[at : at + _FEED] for at in range(0, len(data), _FEED)), name)
    _, root = next(events)
    for _ in events:
        pass
    return root


def _translated(data: bytes, translations: Sequence[str | None], markup: Markup) -> bytes:
    root = _parsed(data, "")
    for stretch, translation in zip(list(_stretches_of(root, markup)), translations, strict=True):
        if translation is not None:
            stretch.replace(translation, markup)
    markup.finish(root)
    tree = root.getroottree()
    return etree.tostring(
        tree, encoding="UTF-8", xml_declaration=True, standalone=tree.docinfo.standalone
    )


def _repacked(data: bytes, changed: dict[str, bytes]) -> bytes:
    """The members keep their order and their packing, which ODT's first one needs."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        for member in old.infolist():
            if member.filename in changed:
                new.writestr(copy.copy(member), changed[member.filename])
                continue
            with old.open(member) as source, new.open(copy.copy(member), "w") as target:
                shutil.copyfileobj(source, target)
    return packed.getvalue()


def _stretches_of(root: Element, markup: Markup) -> Iterator["_Stretch"]:
    for paragraph in markup.paragraphs(root):
        items = list(_flat(paragraph, markup))
        for is_cut, group in groupby(items, lambda item: item.kind == "cut"):
            own = [] if is_cut else list(group)
            pieces = [Piece(_part(item), at, at + 1) for at, item in enumerate(own)]
            for sentence in sentences(pieces):
                yield _Stretch(own[sentence[0].start : sentence[-1].stop])


def _flat(container: Element, markup: Markup) -> Iterator[Item]:
    """A wrapper becomes a pair around its items or, if it holds a cut, two more cuts."""
    for item in markup.items(container):
        if item.kind != "wrapper":
            yield item
            continue
        inner = list(_flat(item.elements[0], markup))
        if any(each.kind == "cut" for each in inner):
            yield from (Item("cut", ()), *inner, Item("cut", ()))
        else:
            # The halves of a range, such as a bookmark, pair only within one wrapper.
            scoped = [
                each._replace(name=f"/{each.name}") if each.kind in ("open", "close") else each
                for each in inner
            ]
            yield Item("open", item.elements, "wrapper", "wrapper")
            yield from scoped
            yield Item("close", (), "wrapper", "wrapper")


def _part(item: Item) -> Part:
    if item.kind in ("text", "wrapper", "cut"):
        return item.name
    return Code(item.kind, item.name)


class _Stretch:
    """The items of some sentences. Their commonest formatting has no code, and any other a pair."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._items = items
        texts = [item for item in items if item.kind == "text"]
        sizes = Counter[str]()
        for item in texts:
            sizes[item.style] += len(item.name)
        self._usual = max(texts, key=lambda item: sizes[item.style])
        self.parts: list[Part] = []
        for style, group in groupby(
            items, lambda item: item.style if item.kind == "text" else None
        ):
            own = list(group)
            if style is None:
                self.parts += [Code(item.kind, item.name, item) for item in own]  # type: ignore[arg-type]
            elif (
                words := "".join(item.name for item in own)
            ).strip() and style != self._usual.style:
                core = words.strip()
                before, _, after = words.partition(core)
                self.parts += (
                    before,
                    Code("open", "style", own[0]),
                    core,
                    Code("close", "style", own[0]),
                    after,
                )
            else:
                self.parts.append(words)
        self.parts = [part for part in self.parts if part]
        # The spaces at the ends stay, and are no part of the message.
        first, last = self.parts[0], self.parts[-1]
        self._lead = first[: len(first) - len(first.lstrip())] if isinstance(first, str) else ""
        self._trail = last[len(last.rstrip()) :] if isinstance(last, str) else ""
        if self._lead:
            self.parts[0] = str(first).lstrip()
        if self._trail:
            self.parts[-1] = str(self.parts[-1]).rstrip()

    def replace(self, translation: str, markup: Markup) -> None:
        old = [element for item in self._items for element in item.elements]
        parent = old[0].getparent()
        old[0].addprevious(holder := etree.Element("holder"))
        for element in old:
            element.getparent().remove(element)
        containers, styles = [holder], [self._usual]
        text = self._lead + re.sub(r"[ \t]*[\t\r\n]\s*", " ", translation.strip()) + self._trail
        for part in Tagged(self.parts).parts(text):
            if isinstance(part, str):
                containers[-1].append(markup.text_like(part, styles[-1].elements[0]))
            elif part.name == "style":
                styles = [*styles, part.markup] if part.role == "open" else styles[:-1]
            else:
                containers[-1].extend(part.markup.elements)
                if part.markup.style == "wrapper":
                    containers = (
                        [*containers, *part.markup.elements]
                        if part.role == "open"
                        else containers[:-1]
                    )
        for element in list(holder):
            holder.addprevious(element)
        parent.remove(holder)
