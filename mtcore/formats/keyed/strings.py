"""Apple's .strings files, in UTF-8 or UTF-16."""

import re
from collections.abc import Sequence

from translate.storage.properties import DialectStrings

from mtcore.formats.document import Document, File
from mtcore.formats.inline import Part, text_only
from mtcore.formats.keyed.nodes import Node, flat
from mtcore.formats.keyed.properties import unescaped
from mtcore.formats.keyed.splicing import Tree, keyed_document
from mtcore.formats.languages import Languages
from mtcore.formats.layout import Text

_BLANK = r"(?:[\s\ufeff]|//[^\n]*|/\*.*?\*/)*+"
_STRING = r'"(?:[^"\\]|\\.)*+"|[\w.$:/-]+'
_BETWEEN = re.compile(_BLANK, re.DOTALL)
_ENTRY = re.compile(rf"({_STRING}){_BLANK}(?:={_BLANK}({_STRING}){_BLANK})?;", re.DOTALL)
# Keys of Info.plist that hold the name of the application.
_NAMES = ("CFBundleName", "CFBundleDisplayName")


def read(file: File, languages: Languages, target: File | None) -> Document:
    return keyed_document(_tree(file), target and _tree(target), languages[1])


def _tree(file: File) -> Tree:
    own, entries, at = Text.of(file), [], 0
    while (blank := _BETWEEN.match(own.text, at)) and (at := blank.end()) < len(own.text):
        if not (entry := _ENTRY.match(own.text, at)):
            raise own.broken(at, 'is not an entry such as "key" = "value";')
        key = _text(entry[1])
        node = Node("copied" if key in _NAMES else "text", key, at, at := entry.end())
        node.syntaxes = ("apple",)
        if entry[2]:
            node.value, node.parts, node.spell = entry.span(2), [_text(entry[2])], _spell
        else:
            # A key with no value stands for itself.
            node.value, node.parts, node.spell = (at - 1, at - 1), [key], _assigned
        entries.append(node)
    return Tree(own, flat(own.text, entries))


def _text(written: str) -> str:
    return unescaped(written[1:-1].replace("\r\n", "\n")) if written[0] == '"' else written


def _spell(parts: Sequence[Part], indent: str) -> str:
    text = DialectStrings.encode(text_only(parts))
    return '"{}"'.format(text.replace('"', '\\"').replace("\r", "\\r"))


def _assigned(parts: Sequence[Part], indent: str) -> str:
    return f" = {_spell(parts, indent)}"
