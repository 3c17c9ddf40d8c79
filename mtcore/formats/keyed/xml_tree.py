"""The entries of the keyed formats that are XML."""

import re
from collections.abc import Callable, Iterable, Sequence

from mtcore.formats import xml
from mtcore.formats.inline import Part, text_only
from mtcore.formats.keyed.nodes import Node
from mtcore.formats.keyed.splicing import Tree
from mtcore.formats.layout import Text
from mtcore.formats.xml_places import Xml, escaped, with_attributes


def plain(parts: Sequence[Part], indent: str) -> str:
    return escaped(text_only(parts))


def leaf(
    file: Xml,
    element: xml.Element,
    key: str,
    parts: Sequence[Part] | None = None,
    spell: Callable[[Sequence[Part], str], str] = plain,
) -> Node:
    """A text or, with no `parts`, a fixed entry. <a/> has no room for a text, so it is a blank."""
    start, opened, closing, stop = file.places[element]
    if parts is None or closing == stop:
        return Node("fixed" if parts is None else "branch", key, start, stop)
    return Node("text", key, start, stop, (opened, closing), parts, spell)


def branch(file: Xml, element: xml.Element, key: str, children: Iterable[Node]) -> Node:
    start, opened, closing, stop = file.places[element]
    node = Node("branch", key, start, stop, children=list(children))
    if closing < stop and not node.children:
        node.opening = opened + len(file.inner(element).rstrip())
    return node


def tree(file: Xml, entries: Iterable[Node], within: xml.Element | None = None) -> Tree:
    """The entries are those of the root element, unless they are `within` another."""
    top = branch(file, file.root if within is None else within, "", entries)
    top.is_pinned = True
    return Tree(file, Node("branch", "", 0, len(file.text), children=[top]))


def encoded(source: Xml, text: str, file: Text) -> bytes:
    """Entries that were copied from the source may use the prefixes of its namespaces."""
    assert isinstance(file, Xml)
    start, opened, _, _ = file.places[file.root]
    opened = text.index(">", opened - 1) + 1 if text[opened - 1 : opened] != ">" else opened
    missing = {
        f"xmlns:{prefix}": namespace
        for prefix, namespace in source.root.nsmap.items()
        if prefix and f"xmlns:{prefix}" not in text and re.search(rf"[<\s]{prefix}:\w", text)
    }
    if missing:
        text = text[:start] + with_attributes(text[start:opened], missing) + text[opened:]
    return file.encoded(text)
