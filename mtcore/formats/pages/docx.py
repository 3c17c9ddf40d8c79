"""Word's DOCX: the body with its tables and text boxes, headers, footers and notes."""

import copy
import re
from collections.abc import Iterator

from lxml import etree

from mtcore.formats.document import Document, File
from mtcore.formats.languages import Languages
from mtcore.formats.pages.office import Item, Markup, read_package
from mtcore.formats.xml import Element, local_name

_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_WRAPPERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo"}
_CUTS = {"tab", "ptab", "br", "cr"}
_WORDS = {
    "drawing",
    "pict",
    "object",
    "sym",
    "oMath",
    "fldSimple",
    "sdt",
    "AlternateContent",
    "ruby",
}
# Word sets these again by itself, and they would cut words in two.
_TRACES = ("{*}proofErr", "{*}lastRenderedPageBreak", "{*}softHyphen")
_UNSEEN_PROPERTIES = {"lang", "noProof"}
_RANGE = re.compile(r"(bookmark|commentRange|perm)(Start|End)")
_CODE_STYLE = re.compile(r"(?i)code(?:char|block)?$|^code|verbatim|preformatted|^macrotext")
# The result of any other field, such as a page number, is made by Word.
_FIELD_OF_TEXT = re.compile(r"\s*(?:HYPERLINK|TOC)\b", re.IGNORECASE)


def read(file: File, languages: Languages) -> Document:
    parts = r"word/(?:document|header|footer|footnotes|endnotes)\d*\.xml"
    return read_package(file, Markup("DOCX", parts, _paragraphs, _items, _text_like))


def _paragraphs(root: Element) -> Iterator[Element]:
    word = f"{{{etree.QName(root).namespace}}}"
    etree.strip_elements(root, *_TRACES)
    for run in list(root.iter(f"{word}r")):
        _split(run)
    for element in root.iter(f"{word}p", f"{word}sdtContent"):
        # A content control within a paragraph holds runs, as a paragraph does.
        if element.find(f"{word}p") is None and not _is_code(element.find("{*}pPr/{*}pStyle")):
            yield element


def _split(run: Element) -> None:
    """Give each thing in a run a run of its own."""
    properties = run.find("{*}rPr")
    for child in [each for each in run if each is not properties][:0:-1]:
        run.addnext(own := run.makeelement(run.tag))
        own.extend([child] if properties is None else [copy.deepcopy(properties), child])


def _value(element: Element | None, name: str = "val") -> str:
    """An attribute in the element's own namespace, which differs in strict documents."""
    return "" if element is None else element.get(f"{{{etree.QName(element).namespace}}}{name}", "")


def _is_code(style: Element | None) -> bool:
    return bool(_CODE_STYLE.search(_value(style)))


def _items(container: Element) -> Iterator[Item]:
    children = [child for child in container if not local_name(child).endswith("Pr")]
    at = 0
    while at < len(children):
        item = _field(children, at) if _field_mark(children[at]) == "begin" else _item(children[at])
        at += len(item.elements)
        yield item


def _field_mark(element: Element) -> str:
    return _value(element.find("{*}fldChar"), "fldCharType")


def _field(children: list[Element], start: int) -> Item:
    """A whole field, or the start of one whose result is text or goes on in other paragraphs."""
    depth, instruction, head = 0, "", None
    for at in range(start, len(children)):
        mark = _field_mark(children[at])
        depth += (mark == "begin") - (mark == "end")
        instruction += children[at].findtext("{*}instrText") or ""
        if not depth:
            return Item("word", children[start : at + 1], "field")
        if mark == "separate" and depth == 1 and _FIELD_OF_TEXT.match(instruction):
            head = children[start : at + 1]
            break
    return Item("open", head, "field") if head else Item("cut", children[start:])


def _item(element: Element) -> Item:
    name = local_name(element)
    if name in _WRAPPERS:
        return Item("wrapper", [element])
    if ends := _RANGE.fullmatch(name):
        return Item(
            "open" if ends[2] == "Start" else "close", [element], ends[1] + _value(element, "id")
        )
    if name == "r" and len(element):
        name = local_name(element[-1])
    if name in ("t", "noBreakHyphen") and not _is_code(element.find("{*}rPr/{*}rStyle")):
        return Item(
            "text", [element], element[-1].text or "\u2011" * (name != "t"), _style(element)
        )
    if _field_mark(element) == "end":
        return Item("close", [element], "field")
    if name in _CUTS:
        return Item("cut", [element])
    return Item("word" if name in _WORDS or name == "t" else "single", [element], name)


def _style(run: Element) -> str:
    seen = (own for own in run.iterfind("{*}rPr/*") if local_name(own) not in _UNSEEN_PROPERTIES)
    return str([(each.tag, sorted(each.items())) for own in seen for each in own.iter()])


def _text_like(text: str, run: Element) -> Element:
    new = run.makeelement(run.tag)
    new.extend(map(copy.deepcopy, run.findall("{*}rPr")))
    etree.SubElement(new, run.tag.removesuffix("r") + "t", {_SPACE: "preserve"}).text = text
    return new
