"""A system's list of text steps: from raw text to segments, and from their translations back."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from mtcore.text.passage import Output, Passage, Sentence, Step
from mtcore.text.segment import Segment
from mtcore.text.steps.accelerators import Accelerators
from mtcore.text.steps.casing import Casing
from mtcore.text.steps.elisions import Elisions
from mtcore.text.steps.first_release import MosesCasing, MosesTokens
from mtcore.text.steps.invisible import Invisible
from mtcore.text.steps.names import Names
from mtcore.text.steps.sentences import Sentences
from mtcore.text.steps.tags import Tags
from mtcore.text.steps.tokenized import Tokenized
from mtcore.text.steps.verbatim import Terms, Unchanged
from mtcore.text.steps.words import Words
from mtcore.text.steps.zones import Zones
from mtcore.text.tokens import CLASSES
from mtcore.text.usage import Usage
from storage.errors import MtflowsError

Record = Sequence[tuple[str, int]]  # each step's name and version, in order

# Every step that any release has stored.
_STEPS: dict[tuple[str, int], type[Step]] = {
    ("unchanged", 1): Unchanged,
    ("tags", 1): Tags,
    ("invisible", 1): Invisible,
    ("accelerators", 1): Accelerators,
    ("sentences", 1): Sentences,
    ("words", 1): Words,
    ("elisions", 1): Elisions,
    ("casing", 1): Casing,
    ("names", 1): Names,
    ("zones", 1): Zones,
    ("terms", 1): Terms,
    ("moses-tokens", 1): MosesTokens,
    ("moses-casing", 1): MosesCasing,
    ("tokenized", 1): Tokenized,
}
# Those that training takes before it has learned the language's usage, and those that need it.
CUTTING: Record = [
    (name, 1) for name in ("unchanged", "tags", "invisible", "accelerators", "sentences", "words")
]
LEARNED: Record = [(name, 1) for name in ("elisions", "casing", "names", "zones", "terms")]
CURRENT: Record = [*CUTTING, *LEARNED]
FIRST_RELEASE: Record = [("moses-tokens", 1), ("moses-casing", 1)]


class Steps:
    """For one language. Threads may share them."""

    def __init__(self, record: Record, usage: Usage) -> None:
        self.record = [(name, version) for name, version in record]
        self.usage = usage
        self._steps = [_step(*each)(usage) for each in self.record]
        self.has_marks = "words" in dict(self.record)  # tokens are spelled as in tokens.py
        self.classes = CLASSES if self.has_marks else ()

    @staticmethod
    def of(language: str | None = None) -> "Steps":
        """Today's steps with nothing learned, which leave words in the case that they have."""
        return Steps(CURRENT, Usage(language))

    @staticmethod
    def tokenized() -> "Steps":
        return Steps([("tokenized", 1)], Usage())

    def __reduce__(self) -> tuple[Any, ...]:
        return Steps, (self.record, dataclasses.replace(self.usage))

    def tokens(self, lines: Iterable[str]) -> list[str]:
        """Each line as the models spell it, with a space between tokens."""
        for step in self._steps:
            if type(step).rewrite is not Step.rewrite:
                lines = map(step.rewrite, lines)
        return list(lines)

    def prepare(self, text: str, split: bool = True) -> Passage:
        """Without `split`, the passage has just one segment, which may be empty."""
        passage = Passage(text, text, range(len(text)), split)
        for step in self._steps:
            step.apply(passage)
        if not passage.segments:
            passage.segments, passage.starts = [Segment("", [], [])], [0]
        return passage

    def needs_links(self, passage: Passage) -> bool:
        return any(step.needs_links(passage) for step in self._steps)

    def restore(self, passage: Passage, sentences: list[Sentence], target: "Steps") -> Output:
        """The translation's text, from that of each segment. It changes `sentences`."""
        pairs = zip(passage.segments, sentences, strict=True)
        is_unchanged = all(one.tokens == other.tokens and not one.forced for one, other in pairs)
        output = Output(sentences, target.usage, is_unchanged)
        for step in reversed(self._steps):
            step.undo(passage, output)
        return output


def _step(name: str, version: int) -> type[Step]:
    if (name, version) not in _STEPS:
        raise MtflowsError(
            f"The system has version {version} of the text step '{name}', which this mtflows "
            "lacks. Upgrade mtflows to open it."
        )
    return _STEPS[name, version]
