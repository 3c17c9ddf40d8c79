"""The one step of a system that takes and gives tokens."""

import re

from mtcore.text.passage import Output, Passage, Step
from mtcore.text.segment import Segment
from mtcore.text.tokens import lay_out

_TOKEN = re.compile(r"[^ \t\r\n]+")


class Tokenized(Step):
    def rewrite(self, line: str) -> str:
        return line.replace("\n", " ")

    def apply(self, passage: Passage) -> None:
        spans = [match.span() for match in _TOKEN.finditer(passage.text)]
        passage.segments = [Segment(passage.text, _TOKEN.findall(passage.text), spans)]
        passage.starts = [0]

    def undo(self, passage: Passage, output: Output) -> None:
        tokens = output.sentences[0].tokens
        gaps = [" " if at else "" for at in range(len(tokens))]
        output.text, output.spans = lay_out(gaps, tokens)
