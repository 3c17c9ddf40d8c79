"""What a check is given: one translation, and what its system knows."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from mtcore.text.message import Message, Origin
from mtcore.text.passage import Links, Passage
from mtcore.text.steps.chain import Steps
from storage.artifacts.artifact import Artifact

Loaded = TypeVar("Loaded")


class SentencePair(NamedTuple):
    """Tokens as the models spell them. `links` is empty where they were not needed."""

    source: list[str]
    target: list[str]
    links: Links


class Checked(NamedTuple):
    """`text` translates `message`. A stored translation counts as one pair of `sentences`."""

    message: Message
    passage: Passage
    text: str
    origin: Origin
    sentences: list[SentencePair]


class Known:
    """A system with its text steps. Threads may share one."""

    def __init__(self, system: Artifact, source: Steps, target: Steps) -> None:
        self.system, self.source, self.target = system, source, target
        self._loaded: dict[Callable[..., Any], Any] = {}

    def loaded(self, load: Callable[["Known"], Loaded]) -> Loaded:
        """What `load` gives, which is kept for the next call."""
        if load not in self._loaded:
            self._loaded[load] = load(self)
        return self._loaded[load]

    def written(
        self, message: Message, text: str, origin: Origin = "person", passage: Passage | None = None
    ) -> Checked:
        """A translation that a person wrote. `passage` is the source, if it is prepared already."""
        passage = passage or self.source.prepare(message.text)
        pair = SentencePair(tokens_of(passage), tokens_of(self.target.prepare(text)), [])
        return Checked(message, passage, text, origin, [pair])


def tokens_of(passage: Passage) -> list[str]:
    return [token for segment in passage.segments for token in segment.tokens]
