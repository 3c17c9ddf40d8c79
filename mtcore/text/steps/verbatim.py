"""What comes out as it was typed: a glossary's terms, and a text that needed no translation."""

import itertools
import re
import unicodedata

from mtcore.text.passage import Edit, Output, Passage, Sentence, Step, edited, translated
from mtcore.text.segment import Forced
from mtcore.text.tokens import escape

_RUN_OF_SPACES = re.compile(r"[ \t\r]+")


class Terms(Step):
    """The tokens of a forced translation become one, which has its own case and spacing."""

    def needs_links(self, passage: Passage) -> bool:
        return any(segment.forced for segment in passage.segments)

    def undo(self, passage: Passage, output: Output) -> None:
        for segment, sentence in translated(passage, output):
            for term in segment.forced:
                if term.text:
                    _merge(term, sentence)


def _merge(term: Forced, sentence: Sentence) -> None:
    tokens, size = sentence.tokens, len(term.target)
    linked = {target for source, target in sentence.links if term.start <= source < term.stop}
    starts = [at for at in range(len(tokens)) if tuple(tokens[at : at + size]) == term.target]
    if not starts or not size:
        return
    start = max(starts, key=lambda at: len(linked.intersection(range(at, at + size))))
    tokens[start : start + size] = [escape(term.text)]
    sentence.links = sorted(
        {
            (source, target if target < start else max(start, target - size + 1))
            for source, target in sentence.links
        }
    )


class Unchanged(Step):
    """A text whose tokens all came through keeps its own spelling, tags and layout."""

    def undo(self, passage: Passage, output: Output) -> None:
        if not output.is_unchanged:
            return
        text, spans = passage.text, passage.spans()
        sentences = {passage.span_in_text(start, start)[0] for start in passage.starts}
        edits = [
            Edit(stop, start, " ")
            for (_, stop), (start, _) in itertools.pairwise(spans)
            if _RUN_OF_SPACES.fullmatch(text, stop, start)
            and text[stop - 1].isalpha()
            and text[start].isalpha()
            and start not in sentences
        ]
        edits += [
            Edit(start, stop, unicodedata.normalize("NFC", text[start:stop]))
            for start, stop in spans
            if not unicodedata.is_normalized("NFC", text[start:stop])
        ]
        output.text, output.spans = edited(text, spans, sorted(edits))
        for segment, sentence in translated(passage, output):
            sentence.tokens = segment.tokens
            sentence.links = [(at, at) for at in range(len(segment.tokens))]
