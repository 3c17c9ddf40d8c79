"""XML by lxml, with no entities and nothing read from outside the file, and its inline codes."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeAlias

from lxml import etree

from mtcore.formats.entries import Broken
from mtcore.formats.inline import Code, Part, Role, text_only
from mtcore.inputs.lines import MAX_LINE_BYTES
from storage.errors import InputError

Element: TypeAlias = etree._Element

# A noncharacter, which XML allows, stands for each control character, which it does not.
_STAND_IN, _STAND_IN_REFERENCE = "\ufdd0", "&#xFDD0;"
_CONTROL = re.compile(
    rb"[\x00-\x08\x0b\x0c\x0e-\x1f]"
    rb"|&#(?:x0*(?:[0-8bcef]|1[0-9a-f]|fff[ef])|0*(?:[0-8]|1[124-9]|2\d|3[01]|6553[45]));",
    re.IGNORECASE,
)
_UNFINISHED_REFERENCE = re.compile(rb"&[#\w]{0,12}\Z")
_LAID_OUT = re.compile(r"\s*\n[ \t]+\S.*\n[ \t]+", re.DOTALL)

# These hold or stand for the markup of the document that was translated, not its text.
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("bpt", "bx", "sc", "sm"), "open"),
    **dict.fromkeys(("ept", "ex", "ec", "em"), "close"),
    **dict.fromkeys(("ph", "x", "it", "ut", "cp"), "single"),
}


def local_name(element: Element) -> str:
    """An element's name without its namespace. A comment or an entity has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def events(
    pieces: Iterable[bytes], name: str, controls: bool = False
) -> Iterator[tuple[str, Element]]:
    """The "start" and "end" of each element. With `controls`, see `with_controls`."""
    pieces = iter(pieces)
    first = next(pieces, b"")
    pieces, encoding = chain([first], pieces), None
    if (wide := json.detect_encoding(first)).startswith(("utf-16", "utf-32")):
        pieces, encoding = (text.encode() for text in codecs.iterdecode(pieces, wide)), "utf-8"
    parser = etree.XMLPullParser(
        ("start", "end"), encoding=encoding, resolve_entities=False, strip_cdata=False
    )
    line, unparsed, in_prolog = 1, 0, True
    try:
        for piece in _without_controls(pieces) if controls else pieces:
            if in_prolog and (at := piece.find(b"<!ENTITY")) > piece.find(b"<!DOCTYPE") >= 0:
                raise _entity(name, line + piece.count(b"\n", 0, at))
            parser.feed(piece)
            line, unparsed = line + piece.count(b"\n"), unparsed + len(piece)
            for event, element in parser.read_events():
                if in_prolog and _declares_entities(element):
                    raise _entity(name, element.sourceline)
                unparsed, in_prolog = 0, False
                yield event, element
            if unparsed > MAX_LINE_BYTES:
                raise InputError(
                    f"{name}, line {line:,} has an element longer than the limit of "
                    f"{MAX_LINE_BYTES >> 20} MiB."
                )
        parser.close()
        yield from parser.read_events()
    except etree.XMLSyntaxError as error:
        cause = re.sub(r",? line \d+, column \d+$", "", error.msg or "it is empty").strip(" \n.")
        raise Broken.at(name, error.lineno or 1, f"is not well-formed XML ({cause})") from None
    except UnicodeError:
        raise Broken.at(name, line, f"is cut short, or is not {wide}") from None


def _declares_entities(root: Element) -> bool:
    declarations = root.getroottree().docinfo.internalDTD
    return declarations is not None and bool(declarations.entities())


def _entity(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line:,} declares an entity, which could read other files or grow without "
        "bound. Write its text in its place, and remove the declaration."
    )


def _without_controls(pieces: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in pieces:
        piece = rest + piece
        unfinished = _UNFINISHED_REFERENCE.search(piece, max(len(piece) - 13, 0))
        cut = unfinished.start() if unfinished else len(piece)
        yield _CONTROL.sub(_STAND_IN_REFERENCE.encode(), piece[:cut])
        rest = piece[cut:]
    yield rest


def with_controls(texts: Iterable[list[Part]]) -> list[int]:
    """Which of the texts had a control character in the file."""
    joined = enumerate(map(text_only, texts))
    return [at for at, text in joined if _STAND_IN in text or _STAND_IN_REFERENCE in text]


def forget(element: Element) -> None:
    """Free an element that has been read, and those before it."""
    element.clear()
    while element.getprevious() is not None:
        del element.getparent()[0]


def content(segment: Element) -> list[Part]:
    """A segment's text and codes. The markup of a code is its element, and whether it wraps text.

    White space counts, unless the segment is set on indented lines of its own.
    """
    parts = list(_content(segment))
    outline = "".join(part if isinstance(part, str) else "." for part in parts)
    if _LAID_OUT.fullmatch(outline) and not _preserves_space(segment):
        parts = [re.sub(r"[ \t]*\n\s*", " ", p) if isinstance(p, str) else p for p in parts]
        parts[0], parts[-1] = str(parts[0]).lstrip(), str(parts[-1]).rstrip()
    return parts


def _preserves_space(element: Element) -> bool:
    return element.xpath("ancestor-or-self::*/@xml:space")[-1:] == ["preserve"]


def _content(element: Element) -> Iterator[Part]:
    if element.text:
        yield element.text
    for child in element:
        tag = local_name(child)
        get = dict[str, str](child.items() if tag else ()).get
        name = get("i") or get("rid") or get("startRef") or get("id") or get("mid") or tag
        if role := _ROLES.get(tag) if tag else "single":
            yield Code(role, name, (child, False), get("x") or child.text or "")
        elif get("translate") == "no" or get("mtype") == "protected":
            yield Code("word", name, (child, False))
        else:
            yield Code("open", f"{tag} {name}", (child, True), get("x") or "")
            yield from _content(child)
            yield Code("close", f"{tag} {name}", (child, True))
        if child.tail:
            yield child.tail
