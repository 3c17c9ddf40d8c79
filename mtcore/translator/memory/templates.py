"""Segments that differ only in their slots: placeholders, numbers, tags and other copies."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import xxhash

from mtcore.corpus.oneline import to_line
from mtcore.text import markup, numbering
from mtcore.text.passage import Edit, edited
from mtcore.text.segment import Span
from mtcore.text.steps.chain import Record, Steps
from mtcore.text.tokens import JOINER, SPACE
from mtcore.text.usage import Usage

_CLASS = re.compile("⦃[A-Z]+⦄")
_RUN = re.compile(r"[ \t]+")
_NUMBERED = re.compile(r"%(\d+)\$")


class Pair(NamedTuple):
    source: str
    target: str


def normal(text: str) -> str:
    """Two sources are the same segment if this is."""
    return unicodedata.normalize("NFC", text)


def hashes(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter((xxhash.xxh3_64_intdigest(text.encode()) for text in texts), np.uint64)


def outline_hashes(token_lines: list[str]) -> np.ndarray:
    """Equal for all segments that fit one template, and for a few others."""
    text = _CLASS.sub("⦃", "\n".join(token_lines))
    outlines = text.replace(JOINER, "").replace(SPACE, "").replace(" ", "").split("\n")
    return hashes(outlines[: len(token_lines)])


class _Template(NamedTuple):
    text: str
    spans: list[Span]
    kinds: list[str]

    @property
    def slots(self) -> list[str]:
        return [self.text[start:stop] for start, stop in self.spans]

    @property
    def wording(self) -> list[str]:
        """What stands around the slots."""
        edges = [0, *(edge for span in self.spans for edge in span), len(self.text)]
        return [_RUN.sub(" ", self.text[a:b]) for a, b in zip(edges[::2], edges[1::2], strict=True)]


class Templates:
    """`record` lists the text steps that find the slots. A memory keeps those that made it."""

    def __init__(self, record: Record) -> None:
        self._steps = Steps(record, Usage())

    def outlines(self, segments: Iterable[str]) -> np.ndarray:
        return outline_hashes(self._steps.tokens(map(to_line, segments)))

    def fill(self, stored: tuple[str, str], segment: str) -> str | None:
        """The stored translation with the slots of `segment`, or None if they don't surely fit."""
        old, new = self._template(stored[0]), self._template(segment)
        if old.kinds != new.kinds or old.wording != new.wording:
            return None
        target = self._template(stored[1])
        edits = sorted(_edits(old, new, target))
        text = edited(target.text, [], edits)[0]
        if _RUN.findall(old.text) != _RUN.findall(new.text):
            text = _RUN.sub(" ", text)
        if old.slots != new.slots and not _is_sound(old, new, target, self._template(text)):
            return None
        start = len(segment) - len(segment.lstrip())
        return segment[:start] + text + segment[len(segment.rstrip()) :]

    def _template(self, segment: str) -> _Template:
        passage = self._steps.prepare(normal(segment).strip(), split=False)
        tags, spans = set(passage.markup.tags if passage.markup else ()), passage.copies()
        kinds = ["tag" if span in tags else _kind(passage.text[slice(*span)]) for span in spans]
        return _Template(passage.text, spans, kinds)


def _is_sound(old: _Template, new: _Template, stored: _Template, filled: _Template) -> bool:
    """Whether the translation changed just as its source did, and still works as a format."""

    def change(before: _Template, after: _Template) -> tuple[Counter[str], Counter[str]]:
        gone, come = (Counter(_NUMBERED.sub("%", x) for x in t.slots) for t in (before, after))
        return gone - come, come - gone

    moved = {slot for slot, other in zip(old.slots, new.slots, strict=True) if slot != other}
    in_turn = [list(filter(numbering.takes_next_value, each.slots)) for each in (new, filled)]
    elements = [sorted(_elements(markup.parse(each.text).elements)) for each in (new, filled)]
    return (
        change(old, new) == change(stored, filled)
        and moved <= {_NUMBERED.sub("%", slot) for slot in stored.slots} | set(stored.slots)
        and in_turn[1] in (in_turn[0], [])
        and elements[0] == elements[1]
    )


def _kind(slot: str) -> str:
    return "number" if slot.lstrip("-+−")[:1].isdigit() else "other"


def _edits(old: _Template, new: _Template, target: _Template) -> Iterator[Edit]:
    """One for each changed slot that the translation holds. Equal slots are taken in order."""
    places = defaultdict(list)
    for at, slot in enumerate(old.slots):
        places[slot].append(at)
    in_turn = [at for at, slot in enumerate(old.slots) if numbering.takes_next_value(slot)]
    uses, held = Counter[str](), Counter(target.slots)
    for span, slot in zip(target.spans, target.slots, strict=True):
        numbered = _NUMBERED.match(slot)
        if slot in places:
            values = [new.slots[at] for at in places[slot]]
            if len(set(values)) > 1 and held[slot] != len(values):
                continue
            value = values[uses[slot] % len(values)]
            uses[slot] += 1
        elif numbered and 0 < int(numbered[1]) <= len(in_turn):
            value = new.slots[in_turn[int(numbered[1]) - 1]]
            value = numbered[0] + value[1:] if numbering.takes_next_value(value) else value
        else:
            continue
        if value != slot:
            yield Edit(*span, value)


def _elements(elements: list[markup.Element]) -> Iterator[tuple[str, str]]:
    for element in elements:
        yield element.opening, element.closing
        yield from _elements(element.children)
