"""OpenDocument text: the body with its tables, frames and notes, and the headers and footers."""

import re
from collections.abc import Iterator

from lxml import etree

from mtcore.formats.document import Document, File
from mtcore.formats.languages import Languages
from mtcore.formats.pages.office import Item, Markup, read_package
from mtcore.formats.xml import Element, local_name

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
# Holds each stretch of bare text while a tree is worked on, so that all items are elements.
_WORDS = "words"
_WRAPPERS = {"span", "a", "meta"}
_CUTS = {"tab", "line-break"}
_SINGLE = re.compile(r"note|annotation.*|.*(?:mark|change|-start|-end)")
_CODE_STYLE = re.compile(r"Preformatted_20_Text|Source_20_Text|Teletype")
# Deleted text and reviewers' comments are no part of the document.
_ASIDE = (f"{_TEXT}tracked-changes", "{*}annotation")


def read(file: File, languages: Languages) -> Document:
    parts = r"(?:content|styles)\.xml"
    return read_package(file, Markup("ODT", parts, _paragraphs, _items, _text_like, _finish))


def _paragraphs(root: Element) -> Iterator[Element]:
    # LibreOffice marks each session's typing with a span that looks like the text around it.
    unseen = {
        style.get(f"{_STYLE}name")
        for style in root.iterfind("{*}automatic-styles/{*}style")
        if not style.get(f"{_STYLE}parent-style-name")
        and all(name.endswith("rsid") for own in style for name in own.attrib)
    }
    for span in root.iter(f"{_TEXT}span"):
        if span.get(f"{_TEXT}style-name") in unseen:
            span.tag = _WORDS
    etree.strip_tags(root, _WORDS, f"{_TEXT}soft-page-break")
    for paragraph in list(root.iter(f"{_TEXT}p", f"{_TEXT}h")):
        if not _is_code(paragraph) and next(paragraph.iterancestors(*_ASIDE), None) is None:
            yield paragraph


def _is_code(element: Element) -> bool:
    return bool(_CODE_STYLE.fullmatch(element.get(f"{_TEXT}style-name", "")))


def _items(container: Element) -> Iterator[Item]:
    for child in list(container):
        if child.tail:
            words, child.tail = _text_like(child.tail, child), None
            child.addnext(words)
    if container.text:
        container.insert(0, _text_like(container.text, container))
        container.text = None
    for child in container:
        name = local_name(child)
        if child.tag in (_WORDS, f"{_TEXT}s"):
            yield Item("text", [child], re.sub(r"[ \t\r\n]+", " ", child.text or " "))
        elif name in _WRAPPERS and not _is_code(child):
            yield Item("wrapper", [child])
        elif name in _CUTS:
            yield Item("cut", [child])
        elif name.endswith(("-start", "-end")):
            kind, _, end = name.rpartition("-")
            key = kind + child.get(f"{_TEXT}name", child.get(f"{_TEXT}change-id", ""))
            yield Item("open" if end == "start" else "close", [child], key)
        else:
            yield Item("single" if _SINGLE.fullmatch(name) or not name else "word", [child], name)


def _text_like(text: str, other: Element) -> Element:
    words = other.makeelement(_WORDS)
    words.text = text
    return words


def _finish(root: Element) -> None:
    etree.strip_tags(root, _WORDS)
