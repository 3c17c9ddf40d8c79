"""The string resources of .NET and of Windows applications."""

from collections.abc import Iterator
from functools import partial

from mtcore.formats.document import Document, File
from mtcore.formats.keyed.nodes import Node
from mtcore.formats.keyed.splicing import keyed_document
from mtcore.formats.keyed.xml_tree import encoded, leaf, tree
from mtcore.formats.languages import Languages
from mtcore.formats.xml_places import Xml


def read(file: File, languages: Languages, target: File | None) -> Document:
    source, old = Xml(file, "root", "RESX"), target and Xml(target, "root", "RESX")
    trees = tree(source, _entries(source)), tree(old, _entries(old)) if old else None
    return keyed_document(*trees, languages[1], partial(encoded, source))


def _entries(file: Xml) -> Iterator[Node]:
    for element in file.root.iterchildren("{*}*"):
        key, value = element.get("name", ""), element.find("value")
        if element.tag != "data":
            yield leaf(file, element, f"{element.tag}/{key}")
            continue
        if value is None:
            node = Node("branch", key, 0, 0)
        else:
            node = leaf(file, value, key, ["".join(value.itertext())])
        node.start, _, _, node.stop = file.places[element]
        node.syntaxes = ("csharp",) * ("{" in str(node.parts))
        # The forms designer keeps its own names under ">>". Types other than strings are data.
        is_string = element.get("type", "System.String").partition(",")[0] == "System.String"
        if key.startswith(">>") or element.get("mimetype") or not is_string:
            node.kind, node.parts = "private", ()
        elif "{Locked}" in element.findtext("comment", ""):
            node.kind = "private"
        yield node
