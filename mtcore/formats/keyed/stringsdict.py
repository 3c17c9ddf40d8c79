"""Apple's property lists of plural forms."""

from collections.abc import Iterator
from functools import partial

from mtcore.formats import xml
from mtcore.formats.document import Document, File
from mtcore.formats.keyed.nodes import Node
from mtcore.formats.keyed.splicing import Tree, keyed_document
from mtcore.formats.keyed.xml_tree import branch, encoded, leaf, tree
from mtcore.formats.languages import Languages
from mtcore.formats.xml_places import Xml
from mtcore.text.plurals import CATEGORIES

_SETTINGS = ("NSStringFormatSpecTypeKey", "NSStringFormatValueTypeKey")


def read(file: File, languages: Languages, target: File | None) -> Document:
    source = Xml(file, "plist", "a property list")
    old = _tree(Xml(target, "plist", "a property list")) if target else None
    return keyed_document(_tree(source), old, languages[1], partial(encoded, source))


def _tree(file: Xml) -> Tree:
    if (top := file.root.find("dict")) is None:
        raise file.broken(file.places[file.root].start, "has no <dict>")
    entries = list(_entries(file, top))
    for entry in entries:
        entry.is_whole = entry.is_positional = True
    return tree(file, entries, top)


def _entries(file: Xml, parent: xml.Element) -> Iterator[Node]:
    elements = list(parent.iterchildren("{*}*"))
    keys = [key.text or "" for key in elements[::2]]
    for at, key in enumerate(elements[::2]):
        start, opened, closing, _ = file.places[key]
        if key.tag != "key" or 2 * at + 1 == len(elements):
            raise file.broken(start, "does not have a <key> and then its value")
        name, value = keys[at], elements[2 * at + 1]
        if value.tag == "dict":
            node = branch(file, value, name, _entries(file, value))
        else:
            is_text = value.tag == "string" and name not in _SETTINGS
            node = leaf(file, value, name, ["".join(value.itertext())] if is_text else None)
        node.start, node.syntaxes = start, ("apple",)
        if node.is_text and name in CATEGORIES and "other" in keys:
            node.category, node.label = name, (opened, closing)
        yield node
