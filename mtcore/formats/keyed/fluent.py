"""Mozilla's Fluent, by its own parser. A message's value and attributes are its texts."""

import re
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Any

from fluent.syntax import FluentParser, ast

from mtcore.formats.document import Document, File
from mtcore.formats.entries import Broken
from mtcore.formats.inline import Part, text_only
from mtcore.formats.keyed.nodes import Node, flat
from mtcore.formats.keyed.splicing import Tree, keyed_document
from mtcore.formats.languages import Languages
from mtcore.formats.layout import Text
from mtcore.syntaxes.checking import keeps
from mtcore.text.message import Message

_STEP = "    "
# Attributes that hold a key of the keyboard or a style.
_NOT_WORDS = re.compile(r"(?i).*(accesskey|commandkey)|key|keycode|style")


def read(file: File, languages: Languages, target: File | None) -> Document:
    return keyed_document(_tree(file), target and _tree(target), languages[1])


def _tree(file: File) -> Tree:
    own, entries = Text.of(file), []
    try:
        # The parser knows no byte-order mark. A blank line in its place keeps all places.
        body: list[Any] = FluentParser().parse(re.sub("^\ufeff", "\n", own.text)).body
    except RecursionError:
        raise Broken(f"{file.name} is nested too deeply.") from None
    for entry in body:
        if isinstance(entry, ast.Junk):
            problem: Any = entry.annotations[0]
            raise own.broken(problem.span.start, f"is not valid Fluent ({problem.message})")
        if isinstance(entry, ast.Message | ast.Term):
            entries.append(_entry(own, entry))
    return Tree(own, flat(own.text, entries))


def _entry(file: Text, entry: Any) -> Node:
    """A term is a brand's name or the like, which messages refer to. It is copied."""
    is_term = isinstance(entry, ast.Term)
    children = [_pattern(file, entry.value, "", is_term)] if entry.value else []
    for attribute in entry.attributes:
        is_copied = is_term or bool(_NOT_WORDS.fullmatch(attribute.id.name))
        children.append(_pattern(file, attribute.value, attribute.id.name, is_copied))
        children[-1].start = attribute.span.start
    key, start = "-" * is_term + entry.id.name, entry.id.span.start - is_term
    return Node("branch", key, start, children[-1].stop, children=children, is_whole=True)


def _pattern(file: Text, pattern: Any, key: str, is_copied: bool) -> Node:
    written = file.text[pattern.elements[0].span.start : pattern.elements[-1].span.end]
    core = written.strip(" \r\n")
    start = pattern.elements[0].span.start + written.index(core)
    first, *others = core.replace("\r\n", "\n").split("\n")
    text = "\n".join([first, *textwrap.dedent("\n".join(others)).split("\n")]) if others else first
    span = start, start + len(core)
    node = Node("copied" if is_copied else "text", key, *span, span, [text])
    node.spell = partial(
        _spell, "" if not key and file.starts_line(start) and file.indent(start) else _STEP
    )
    node.accepts, node.syntaxes = partial(_is_valid, text), ("fluent",)
    return node


def _is_valid(source: str, translation: str) -> bool:
    """Whether a translation is one pattern, with the source's placeables."""
    body: list[Any] = FluentParser(False).parse(f"a = {_spell(_STEP, [translation], '')}").body
    is_pattern = len(body) == 1 and getattr(body[0], "value", None) and not body[0].attributes
    return bool(is_pattern) and keeps(Message(source, syntaxes=("fluent",)), translation)


def _spell(step: str, parts: Sequence[Part], indent: str) -> str:
    """At the start of a line, each of [*. would be syntax."""
    text = re.sub(r"^[\[*.]", r'{ "\g<0>" }', text_only(parts).strip(" \n"))
    return re.sub(r"\n(?!\n)", f"\n{indent}{step}", text)
