"""Android's string resources. Their escapes are read and written by translate-toolkit."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from translate.storage.aresource import AndroidResourceUnit, DecodingXMLParser

from mtcore.formats import xml
from mtcore.formats.document import Document, File
from mtcore.formats.inline import Code, Part, text_only
from mtcore.formats.keyed.nodes import Node
from mtcore.formats.keyed.splicing import keyed_document
from mtcore.formats.keyed.xml_tree import branch, encoded, leaf, tree
from mtcore.formats.languages import Languages
from mtcore.formats.xml_places import Xml, escaped
from mtcore.text.plurals import CATEGORIES

_REFERENCE = re.compile(r"\s*[@?][\w.:+*]*/?[\w.]+\s*")
# What a program stores or looks up, such as a preference's key or the values of its choices.
_STORED_NAME = re.compile(r"(?i)string-array/.*(?:values?|keys)|(?=.*pref)(?:.*_)?key(?:_.*)?")
_STORED_VALUE = re.compile(r"[a-z\d_.-][\w.:/-]*|[A-Z\d_]+", re.ASCII)
_QUANTITY = re.compile(r"""quantity\s*=\s*["']\w+""")


def read(file: File, languages: Languages, target: File | None) -> Document:
    source = Xml(file, "resources", "a file of Android's strings")
    old = target and Xml(target, "resources", "a file of Android's strings")
    trees = tree(source, _resources(source)), tree(old, _resources(old)) if old else None
    return keyed_document(*trees, languages[1], partial(encoded, source))


def _resources(file: Xml) -> Iterator[Node]:
    for element in file.root.iterchildren("{*}*"):
        key, tag = element.get("name", ""), element.tag
        product = element.get("product", "default")
        key += f"@{product}" * (product != "default")
        items = element.findall("item")
        if tag == "string":
            node = _string(file, element, key)
        elif tag == "plurals":
            node = _plurals(file, element, key, items)
        elif tag == "string-array":
            texts = [_string(file, item, str(at)) for at, item in enumerate(items)]
            node = branch(file, element, f"{tag}/{key}", texts)
            node.is_positional = node.is_whole = True
        else:
            node = leaf(file, element, f"{tag}/{key}")
        node.name = key
        # Android takes all else from the default resources.
        is_text = node.is_text or any(child.is_text for child in node.children)
        is_private = "false" in (element.get("translatable"), file.root.get("translatable"))
        is_private |= _is_stored(node)
        if is_private or ((node.kind == "fixed" or node.children) and not is_text):
            node.kind = "private"
        yield node


def _is_stored(node: Node) -> bool:
    values = (text_only(each.parts) for each in node.children or [node] if each.is_text)
    return bool(_STORED_NAME.fullmatch(node.key)) and all(map(_STORED_VALUE.fullmatch, values))


def _plurals(file: Xml, element: xml.Element, key: str, items: list[xml.Element]) -> Node:
    forms = [_string(file, item, item.get("quantity", "")) for item in items]
    for form in forms:
        if form.key not in CATEGORIES:
            raise file.broken(form.start, f"has a quantity that is none of {', '.join(CATEGORIES)}")
    if all(form.is_text for form in forms) and any(form.key == "other" for form in forms):
        for form in forms:
            quantity = _QUANTITY.search(file.text, form.start)
            assert quantity
            form.category, form.label = form.key, quantity.span()
    node = branch(file, element, f"plurals/{key}", forms)
    node.is_whole = True
    return node


def _string(file: Xml, element: xml.Element, key: str) -> Node:
    if not len(element) and _REFERENCE.fullmatch(element.text or ""):
        return leaf(file, element, key)
    decoder, parts = DecodingXMLParser(""), list[Part]()
    written = list(_content(file, element))
    for at, part in enumerate(written):
        if isinstance(part, str):
            part, strips_start, strips_end = decoder.process_string(_with_kept_spaces(part))
            part = part.lstrip(" ") if strips_start and at == 0 else part
            part = part.rstrip(" ") if strips_end and at == len(written) - 1 else part
        parts.append(part)
    is_cdata = not len(element) and file.inner(element).lstrip(' \t\r\n"').startswith("<![CDATA[")
    node = leaf(file, element, key, parts, partial(_spell, is_cdata))
    node.syntaxes = ("android",) * (element.get("formatted") != "false")
    return node


def _content(file: Xml, element: xml.Element) -> Iterator[Part]:
    """<xliff:g> marks what must not be translated."""
    if element.text:
        yield element.text
    for child in element:
        if (name := xml.local_name(child)) == "g":
            yield Code("word", child.get("id", name), file.whole(child))
        elif not name or not file.inner(child):
            yield Code("single", name, file.whole(child))
        else:
            yield Code("open", name, file.spelled(Code("open", markup=(child, True))))
            yield from _content(file, child)
            yield Code("close", name, file.spelled(Code("close", markup=(child, True))))
        if child.tail:
            yield child.tail


def _with_kept_spaces(text: str) -> str:
    """Only as an escape is a space such as French's no-break one safe from being collapsed."""
    return re.sub(r"[^\S \t\r\n]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _spell(is_cdata: bool, parts: Sequence[Part], indent: str) -> str:
    def spelled(text: str) -> str:
        text = AndroidResourceUnit.escape(text, quote_wrapping_whitespaces=False)
        text = _with_kept_spaces(text)
        return text.replace("]]>", "]]\\u003e") if is_cdata else escaped(text)

    text = "".join(spelled(part) if isinstance(part, str) else part.markup for part in parts)
    text = re.sub(r"\A | \Z", r"\\u0020", text)
    return f"<![CDATA[{text}]]>" if is_cdata else text
