"""A stored aligner with the text steps that turn its users' text into its tokens."""

from typing import NamedTuple

from mtcore.corpus.rawtext import SIDES, steps_of
from mtcore.models.align.links.aligner import LineAligner
from mtcore.models.align.model.stored import model_of, open_alignment, open_owner
from mtcore.text.segment import Span
from mtcore.text.steps.chain import Steps
from mtcore.text.tokens import JOINER, escape
from storage.artifacts.artifact import Artifact


class TextAligner(NamedTuple):
    alignment: Artifact
    lines: LineAligner
    steps: list[Steps]  # Of the source and of the target

    @staticmethod
    def open(url: str) -> "TextAligner":
        """What `align` or `train` wrote. In the first release only the system kept the steps."""
        alignment, owner = open_alignment(url), open_owner(url)
        steps = [steps_of(owner, side) for side in SIDES]
        return TextAligner(alignment, LineAligner.load(model_of(alignment)), steps)

    @property
    def is_raw(self) -> bool:
        """Whether sentences to link are raw text. The first release always took tokens."""
        return "source-text" in self.alignment.parts

    def tokens(self, side: int, lines: list[str]) -> list[str]:
        return self.steps[side].tokens(lines) if self.is_raw else lines

    def spans(self, side: int, line: str) -> list[Span]:
        """The characters of each token that links count."""
        steps = self.steps[side] if self.is_raw else Steps.tokenized()
        return steps.prepare(line, split=False).spans()

    def words(self, side: int, lines: list[str]) -> list[str]:
        """Each line's tokens as it spells them, with spaces between. A bare mark stays a mark."""
        if not self.is_raw:
            return [" ".join(line[a:b] for a, b in self.spans(side, line)) for line in lines]
        return [
            " ".join(escape(line[a:b]) or JOINER for a, b in self.spans(side, line))
            for line in lines
        ]
