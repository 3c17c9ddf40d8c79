"""Write answers into the translation of a keyed file, and change nothing else in it.

A new entry is a copy of the source's, with another value. A message with no answer gets no
entry, so the application falls back to the source, and a later run still finds it missing.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from mtcore.formats.document import Answers, Document
from mtcore.formats.edits import Edit, edited
from mtcore.formats.keyed.nodes import Node
from mtcore.formats.keyed.pairing import Pairing, Slot
from mtcore.formats.layout import Text


class Tree(NamedTuple):
    file: Text
    root: Node


def _encoded(text: str, file: Text) -> bytes:
    # Half of a surrogate pair can only be written as an escape.
    return text.encode(file.encoding, "backslashreplace")


def keyed_document(
    source: Tree,
    target: Tree | None,
    language: str | None,
    finish: Callable[[str, Text], bytes] = _encoded,
) -> Document:
    """`finish` gives the bytes of the new text, which is that of the given file with changes."""
    pairing = Pairing(source.file, language)
    root = pairing.slot(source.root, target and target.root)
    if target and root.old is None:
        raise target.file.broken(0, f"does not have the layout of {source.file.name}")

    def render(answers: Answers) -> bytes:
        file = target.file if target else source.file
        writer = _Writer(source.file, file, answers)
        text = edited(file.text, writer.edits(root)) if target else writer.copy(root, "")
        return finish(text, file)

    return Document(source.file.name, pairing.units, render)


class _Writer(NamedTuple):
    source: Text
    target: Text
    answers: Answers

    def edits(self, slot: Slot) -> Iterator[Edit]:
        """For a slot whose entry the target has."""
        old = slot.found
        if not old or not self._is_answered(slot):
            return
        indent = self.target.indent(old.start)
        if not slot.old:
            yield Edit(old.start, old.stop, self.copy(slot, indent))
        elif old.is_text:
            if slot.tagged and self.answers[slot.units[0]].text != "".join(map(str, old.parts)):
                yield Edit(*old.value, self._value(slot, indent, old))
        elif old.children:
            yield from self._among(slot, old)
        elif old.opening is None:
            yield Edit(old.start, old.stop, self.copy(slot, indent))
        else:
            for child in filter(self._is_answered, slot.children):
                own = self.source.indent(child.place.start)
                gap = self.target.newline + own
                yield Edit(old.opening, old.opening, gap + self.copy(child, own))

    def _among(self, slot: Slot, old: Node) -> Iterator[Edit]:
        """A new entry goes after the nearest of those before it in the source."""
        previous = None
        for child in slot.children:
            if child.found:
                previous = child.found
                yield from self.edits(child)
            elif self._is_answered(child):
                start = (previous or old.children[0]).start
                entry = self.copy(child, self.target.gap(start).lstrip("\r\n"))
                if previous:
                    yield self.target.after(start, previous.stop, entry, old.separator)
                else:
                    yield self.target.before(start, entry, old.separator)

    def _is_answered(self, slot: Slot) -> bool:
        return any(at in self.answers for at in slot.units)

    def copy(self, slot: Slot, indent: str, is_whole: bool = False) -> str:
        """The source's entry, for a line with this indentation."""
        node, text = slot.node, self.source.text
        own = self.source.indent(node.start)

        def moved(markup: str) -> str:
            if own != indent:
                markup = re.sub(f"\n{own}(?![\r\n])", lambda _: f"\n{indent}", markup)
            return (
                self.target.with_own_newlines(markup) if self.target is not self.source else markup
            )

        if node.is_text:
            head = text[node.start : node.value[0]]
            if slot.category != node.category:
                start, stop = (edge - node.start for edge in node.label)
                before, _, after = head[start:stop].rpartition(node.category)
                head = head[:start] + before + slot.category + after + head[stop:]
            return moved(head) + self._value(slot, indent) + moved(text[node.value[1] : node.stop])
        if not node.children:
            return moved(text[node.start : node.stop])
        is_whole = is_whole or node.is_whole or node.is_positional
        gaps = {b: text[a.stop : b.start] for a, b in pairwise(node.children)}
        pieces = [moved(text[node.start : node.children[0].start])]
        for child in slot.children:
            if not self._is_copied(child, is_whole):
                continue
            start = child.place.start
            if len(pieces) > 1:
                gap = gaps.pop(child.place, None)
                pieces.append(moved(self.source.gap(start, node.separator) if gap is None else gap))
            gaps.pop(child.place, None)
            inner = indent + self.source.indent(start).removeprefix(own)
            pieces.append(self.copy(child, inner, is_whole))
        pieces += [node.blank] * (len(pieces) == 1)
        return "".join([*pieces, moved(text[node.children[-1].stop : node.stop])])

    def _is_copied(self, slot: Slot, is_whole: bool) -> bool:
        if slot.node.kind == "private":
            return False
        return is_whole or not slot.units or slot.node.is_pinned or self._is_answered(slot)

    def _value(self, slot: Slot, indent: str, old: Node | None = None) -> str:
        node, answer = slot.node, self.answers.get(slot.units[0])
        assert slot.tagged and node.spell
        text = answer.text if answer else slot.tagged.text
        written = self.source.text[slice(*node.value)]
        is_in_place = self.target is self.source or "\n" not in written
        if text == slot.tagged.text and is_in_place and not old:
            return written
        # An entry that is there has its own way of quoting.
        spell = old.spell if old and old.spell and not slot.tagged.codes else node.spell
        return self.target.with_own_newlines(spell(slot.tagged.parts(text), indent))
