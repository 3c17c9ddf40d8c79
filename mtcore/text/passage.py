"""A line on its way to the decoder, its translation on the way back, and a step between them."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from mtcore.text.segment import Segment, Span
from mtcore.text.usage import Usage

if TYPE_CHECKING:
    from mtcore.text.markup import Markup

Links = list[tuple[int, int]]  # positions of source and target tokens


class Edit(NamedTuple):
    """Put `text` in the place of the characters from `start` to `stop`."""

    start: int
    stop: int
    text: str


class Accelerator(NamedTuple):
    mark: str
    letter: str
    place: int  # of the letter in the passage's text


@dataclass(slots=True)
class Passage:
    """A line or a paragraph. `plain` is what the steps have left of `text` for the models."""

    text: str
    plain: str
    origins: Sequence[int]  # the place in `text` of each character of `plain`
    split: bool = True  # into sentences
    segments: list[Segment] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # of each segment's text in `plain`
    markup: "Markup | None" = None
    accelerator: Accelerator | None = None

    def take_out(self, spans: Iterable[Span]) -> None:
        """Remove these spans of `plain`, which are in order."""
        edges = [0, *itertools.chain.from_iterable(spans), len(self.plain)]
        kept = list(map(slice, edges[::2], edges[1::2]))
        self.plain = "".join(self.plain[part] for part in kept)
        self.origins = [origin for part in kept for origin in self.origins[part]]

    def spans(self) -> list[Span]:
        """The characters in `text` of each token, through all the segments."""
        return [
            self.span_in_text(start + first, start + last)
            for segment, start in zip(self.segments, self.starts, strict=True)
            for first, last in segment.spans
        ]

    def span_in_text(self, start: int, stop: int) -> Span:
        first = self.origins[start] if start < len(self.origins) else len(self.text)
        return first, self.origins[stop - 1] + 1 if stop > start else first

    def copies(self) -> list[Span]:
        """The characters in `text` of each thing to copy and each tag, in order."""
        spans = [
            self.span_in_text(start + segment.spans[at][0], start + segment.spans[at][1])
            for segment, start in zip(self.segments, self.starts, strict=True)
            for at in segment.copied
        ]
        return sorted([*spans, *(self.markup.tags if self.markup else ())])


@dataclass(slots=True)
class Sentence:
    """The translation of one segment."""

    tokens: list[str]
    links: Links
    words: list[str] = field(default_factory=list)  # each token as it is printed
    gaps: list[str] = field(default_factory=list)  # the white space before each


@dataclass(slots=True)
class Output:
    """The translation of a passage. `target` is how its language is written."""

    sentences: list[Sentence]
    target: Usage
    is_unchanged: bool  # the decoder gave back the very tokens that it was given
    text: str = ""
    spans: list[Span] = field(default_factory=list)  # of each token in `text`

    def links(self, passage: Passage) -> Links:
        """With tokens counted through all the sentences."""
        found: Links = []
        sources = targets = 0
        for segment, sentence in zip(passage.segments, self.sentences, strict=True):
            found += [(sources + source, targets + target) for source, target in sentence.links]
            sources += len(segment.tokens)
            targets += len(sentence.tokens)
        return found


def held_by(tokens: Sequence[Span], span: Span) -> Span:
    """The tokens that overlap a span of characters."""
    start = bisect.bisect_right(tokens, span[0], key=lambda token: token[1])
    stop = bisect.bisect_left(tokens, span[1], key=lambda token: token[0])
    return start, max(start, stop) if span[1] > span[0] else start


def edited(text: str, spans: Sequence[Span], edits: Sequence[Edit]) -> tuple[str, list[Span]]:
    """The text after `edits`, which are in order, and where `spans` of it have moved to."""
    edges = [0, *(edge for edit in edits for edge in edit[:2]), len(text)]
    kept = [text[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True)]
    pieces = [piece + edit.text for piece, edit in zip(kept, edits, strict=False)]
    growth = (len(edit.text) - edit.stop + edit.start for edit in edits)
    shifts = list(itertools.accumulate(growth, initial=0))
    starts, stops = edges[1:-1:2], edges[2::2]
    moved = []
    for start, stop in spans:
        first = start + shifts[bisect.bisect_right(stops, start)]
        moved.append((first, max(first, stop + shifts[bisect.bisect_left(starts, stop)])))
    return "".join([*pieces, kept[-1]]), moved


class Step:
    """One reversible change. A step whose results change needs a new version in `steps.py`.

    The steps of a system are applied in order to a source text, and undone in reverse order on
    its translation.
    """

    def __init__(self, usage: Usage) -> None:
        self.usage = usage

    def apply(self, passage: Passage) -> None:
        """Change the passage, and note in it what `undo` will need."""

    def undo(self, passage: Passage, output: Output) -> None:
        """Give the translation what `apply` took from its source."""

    def rewrite(self, line: str) -> str:
        """What `apply` does to a line of text or of tokens, for training, which undoes nothing."""
        return line

    def needs_links(self, passage: Passage) -> bool:
        """Whether `undo` will read the word links, which cost time to fetch."""
        return False


def translated(passage: Passage, output: Output) -> Iterator[tuple[Segment, Sentence]]:
    return zip(passage.segments, output.sentences, strict=True)
