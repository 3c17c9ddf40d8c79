"""YAML message files, plain or below a language's key as in Rails, by PyYAML's parser."""

import copy
import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import yaml

from mtcore.formats.document import Document, File
from mtcore.formats.edits import Edit, edited
from mtcore.formats.entries import Broken
from mtcore.formats.inline import Part, text_only
from mtcore.formats.keyed import notes
from mtcore.formats.keyed.nodes import MAX_DEPTH, Node, flat, mark_plurals
from mtcore.formats.keyed.splicing import Tree, keyed_document
from mtcore.formats.languages import Languages
from mtcore.formats.layout import Text
from mtcore.text.languages import parse, same_language
from storage.errors import InputError

MAX_ALIASED_VALUES = 100_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_RESOLVER: Any = yaml.resolver.Resolver()
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
_SYMBOL = re.compile(r":\S+")
# YAML reads these as line breaks, or refuses them, unless they are escaped.
_SPECIAL = re.compile("[\x7f-\x9f\u2028\u2029\ufeff]")
_PLAIN = re.compile(r"[^\W\d_](?:[^\x00-\x1f:#]|:(?=\S)|(?<=\S)#)*(?<!\s)")


def read(file: File, languages: Languages, target: File | None) -> Document:
    builder, language = _Builder(Text.of(file)), languages[1]
    text = builder.file.text
    if locale := _locale(builder.root, file, languages[0]):
        file.check_languages((parse(locale.key), None), languages)
        text = edited(text, [Edit(*locale.label, _scalar(None, [language or locale.key], ""))])
    old = _Builder(Text.of(target), is_target=True) if target and target is not file else None
    if old and builder.has_anchors:
        # An entry that is copied into another file cannot count on the anchors of its own.
        text = _expanded(text)
    if text != builder.file.text:
        builder = _Builder(Text(file.name, text, builder.file.encoding))
    if locale:
        builder.root.children[0].key, builder.root.children[0].is_pinned = "", True
    if locale and target and old and old.root.children:
        if not (own := _locale(old.root, target, language)):
            raise old.file.broken(0, f"does not have just the key {language}, as Rails expects")
        target.check_languages((None, parse(own.key)), languages)
        own.key = ""
    source = Tree(builder.file, builder.root)
    return keyed_document(source, Tree(old.file, old.root) if old else target and source, language)


def _locale(root: Node, file: File, expected: str | None) -> Node | None:
    """Rails's one top key. Words such as "app" are language codes too, so it must be expected."""
    if len(root.children) != 1 or (only := root.children[0]).kind != "branch":
        return None
    tag = parse(only.key)
    is_named = len(only.key.split("-")[0]) == 2 and only.key in re.split(r"[/.]", file.name)
    return only if tag and (is_named or same_language(tag, expected or "en")) else None


class _Builder:
    """Aliases are never followed. `_sizes` counts the values that each anchor would stand for."""

    def __init__(self, file: Text, is_target: bool = False) -> None:
        self.file, self._is_target = file, is_target
        self._anchors: dict[str, Node] = {}
        self._sizes: dict[str, int] = {}
        self._values = self._aliased = 0
        # The C parser does not count a byte-order mark.
        self._offset = int(file.text.startswith("\ufeff"))
        try:
            self._events: Iterator[Any] = yaml.parse(file.text[self._offset :], _LOADER)
            starts = (e for e in self._events if isinstance(e, yaml.DocumentStartEvent))
            tops = [self._node(next(self._events), "", None, 0) for _ in starts]
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise Broken.at(file.name, line, f"is not valid YAML ({error.problem})") from None
        except yaml.reader.ReaderError as error:
            at = file.text.find(chr(error.character))
            raise file.broken(at, "has a control character, which YAML forbids") from None
        tops = [top for top in tops if top.children or top.kind != "branch" or top.separator]
        if tops[1:] or (tops and tops[0].kind != "branch"):
            raise file.broken(tops[-1].start, "starts a value that is not the one map of messages")
        self.root = tops[0] if tops else flat(file.text, [])
        self.root.start, self.root.stop, self.root.is_whole = 0, len(file.text), False
        self.has_anchors = bool(self._anchors)
        if notes.key_by_ids(self.root) and not self.root.separator:
            for entry in self.root.children:
                entry.start = file.text.rindex("-", 0, entry.start)
        notes.set_notes_apart(self.root)

    def _node(self, event: Any, key: str, label: tuple[int, int] | None, depth: int) -> Node:
        start, stop = self._span(event)
        node = Node("fixed", key, label[0] if label else start, stop, label=label or (0, 0))
        before = self._values
        self._values += 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(node, event.anchor)
        if isinstance(event, yaml.ScalarEvent):
            self._fill_scalar(node, event, start)
        else:
            self._fill_branch(node, event, depth)
        if event.anchor:
            node.is_pinned = True
            self._anchors[event.anchor], self._sizes[event.anchor] = node, self._values - before
        return node

    def _span(self, event: Any) -> tuple[int, int]:
        start, stop = event.start_mark.index + self._offset, event.end_mark.index + self._offset
        return start, start + len(self.file.text[start:stop].rstrip(" \t\r\n"))

    def _alias(self, node: Node, anchor: str) -> Node:
        if anchor not in self._sizes:
            raise self.file.broken(node.start, f"has the alias *{anchor} with no anchor before it")
        self._values += self._sizes[anchor]
        self._aliased += self._sizes[anchor]
        if self._aliased > MAX_ALIASED_VALUES:
            raise InputError(
                f"{self.file.name}, line {self.file.line(node.start):,} has aliases that multiply "
                f"past the limit of {MAX_ALIASED_VALUES:,} values. Remove the nested aliases."
            )
        if self._is_target and node.key == "<<":
            node.children = self._anchors[anchor].children
        return node

    def _fill_scalar(self, node: Node, event: Any, start: int) -> None:
        tag = event.tag or _RESOLVER.resolve(yaml.ScalarNode, event.value, event.implicit)
        is_word = tag.endswith(":bool") and event.value.lower() not in ("true", "false")
        is_symbol = not event.style and _SYMBOL.fullmatch(event.value)
        if tag.endswith(":null"):
            node.kind = "branch"
        elif (is_word or tag.endswith((":str", "!"))) and not is_symbol:
            properties = _PROPERTIES.match(self.file.text, start, node.stop)
            node.value = (properties.end() if properties else start, node.stop)
            node.kind, node.parts = "text", [event.value]
            node.spell, node.syntaxes = partial(_scalar, event.style), ("json",)

    def _fill_branch(self, node: Node, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.file.broken(node.start, f"is nested more than {MAX_DEPTH} levels deep")
        node.kind, node.separator = "branch", "," * bool(event.flow_style)
        node.blank = "" if event.flow_style else "{}"
        node.is_positional = node.is_whole = isinstance(event, yaml.SequenceStartEvent)
        while not isinstance(first := next(self._events), yaml.CollectionEndEvent):
            if node.is_positional:
                child = self._node(first, str(len(node.children)), None, depth + 1)
            elif isinstance(first, yaml.ScalarEvent):
                child = self._node(next(self._events), first.value, self._span(first), depth + 1)
            else:
                raise self.file.broken(self._span(first)[0], "has a key that is not plain text")
            if event.flow_style and child.spell:
                # Within brackets, a comma would end a plain text.
                child.spell = partial(_scalar, '"')
            node.children.append(child)
            node.is_pinned |= child.is_pinned and depth > 0
            node.stop = child.stop
        if event.flow_style:
            node.stop = self._span(first)[1]
        # What a merge key brings in counts as there, unless the map has its own.
        for merge in [child for child in node.children if child.key == "<<" and self._is_target]:
            own = {child.key for child in node.children}
            brought = (child.key for child in merge.children if child.key not in own)
            node.children += [Node("fixed", key, merge.start, merge.stop) for key in brought]
        mark_plurals(node)


def _expanded(text: str) -> str:
    """The same messages with no anchors, aliases or merge keys."""
    flatten = yaml.constructor.SafeConstructor().flatten_mapping

    def apart(node: yaml.Node) -> yaml.Node:
        node = copy.copy(node)
        if isinstance(node, yaml.MappingNode):
            node.value = list(node.value)
            flatten(node)
            node.value = [(apart(key), apart(value)) for key, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            node.value = list(map(apart, node.value))
        return node

    root = apart(yaml.compose(text, _LOADER))
    return yaml.serialize(root, allow_unicode=True, width=len(text))


def _scalar(style: str | None, parts: Sequence[Part], indent: str) -> str:
    """In the source's style where YAML reads that as the same text, or else in double quotes."""
    text = text_only(parts)
    if not _SPECIAL.search(text):
        is_text = _RESOLVER.resolve(yaml.ScalarNode, text, (True, False)).endswith(":str")
        if not style and is_text and _PLAIN.fullmatch(text):
            return text
        if style == "'" and text.isprintable():
            return "'{}'".format(text.replace("'", "''"))
    quoted = json.dumps(text, ensure_ascii=False)
    return _SPECIAL.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)
