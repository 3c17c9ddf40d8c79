"""Java's properties files. Their escapes are read and written by translate-toolkit."""

import re
from collections.abc import Sequence
from functools import partial

from translate.misc.quote import java_utf8_properties_encode, propertiesdecode

from mtcore.formats.document import Document, File
from mtcore.formats.inline import Part, text_only
from mtcore.formats.keyed.nodes import Node, flat
from mtcore.formats.keyed.splicing import Tree, keyed_document
from mtcore.formats.languages import Languages
from mtcore.formats.layout import Text
from storage.errors import InputError

# The grammar of java.util.Properties.load.
_CONTINUED = r"\\\r?\n[ \t\f]*"
_BLANK = rf"(?:[ \t\f]|{_CONTINUED})*+"
_LINE = re.compile(
    rf"[#!][^\r\n]*|(?=[^\s\ufeff])(?P<key>(?:[^\\=: \t\f\r\n]|{_CONTINUED}|\\.)*+)"
    rf"(?P<sign>{_BLANK}[=:]?{_BLANK})(?P<value>(?:[^\\\r\n]|{_CONTINUED}|\\.?)*+)"
)
_BAD_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*\\u(?![0-9a-fA-F]{4})")
_ARGUMENT = re.compile(r"\{\d+[,}]")


def read(file: File, languages: Languages, target: File | None) -> Document:
    source, old = _tree(file), target and _tree(target)
    # Before Java 9, only escapes were safe. A file with other characters has no need of them.
    is_ascii = (old or source).file.text.isascii()
    return keyed_document(source, old, languages[1], partial(_encoded, is_ascii))


def _tree(file: File) -> Tree:
    try:
        own = Text.of(file)
    except InputError:
        # Java's PropertyResourceBundle does the same.
        own = Text.of(file, "iso-8859-1")
    entries = []
    for line in _LINE.finditer(own.text):
        if line["key"] is None:
            continue
        if _BAD_ESCAPE.search(line[0]):
            raise own.broken(line.start(), "has a \\u that four hexadecimal digits do not follow")
        key, text = (unescaped(re.sub(_CONTINUED, "", line[name])) for name in ("key", "value"))
        node = Node("branch", key, *line.span())
        if line["sign"]:
            node.kind, node.value, node.parts, node.spell = (
                "text",
                line.span("value"),
                [text],
                _spell,
            )
            node.syntaxes = ("java",) * bool(_ARGUMENT.search(text))
        entries.append(node)
    return Tree(own, flat(own.text, entries))


def unescaped(written: str) -> str:
    """Escapes count in UTF-16, so two of them may be one character."""
    if "\\" not in written:
        return written
    # To the library, \N starts a character's name, as in Python.
    text = propertiesdecode(re.sub(r"\\(\\|N)", lambda match: match[0][match[1] == "N" :], written))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _spell(parts: Sequence[Part], indent: str) -> str:
    return re.sub(r"^[ =:]", r"\\\g<0>", java_utf8_properties_encode(text_only(parts)))


def _encoded(is_ascii: bool, text: str, file: Text) -> bytes:
    def escapes(match: re.Match[str]) -> str:
        return "".join(f"\\u{unit}" for unit in match[0].encode("utf-16-be").hex(" ", 2).split())

    if is_ascii or file.encoding == "iso-8859-1":
        text = re.sub(r"[^\x00-\x7f]" if is_ascii else r"[^\x00-\xff]", escapes, text)
    return text.encode(file.encoding)
