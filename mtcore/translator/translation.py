"""A translation, as the path gives it back."""

from collections.abc import Sequence
from typing import NamedTuple

from mtcore.search.weights import Weights
from mtcore.text.message import Answer, Origin
from mtcore.text.passage import Links
from mtcore.text.segment import Span


class _Fields(NamedTuple):
    text: str
    score: float
    features: Weights
    links: Links | None


class Translation(_Fields):
    """`score` is the sum of `features` times the system's weights, as Moses has it.

    If links were asked for, `links` are pairs of source and target positions among the tokens,
    and `spans` are the same pairs as slices (start, stop) of the source and of `text`.
    `terms` are such pairs for the glossary's terms. One that is `from_memory` has a score of 0.
    `confidence` and `flags` are those of an `Answer`, and an n-best list has them for its first.
    Only the first four are items of the tuple.
    """

    spans: list[tuple[Span, Span]] | None = None
    terms: Sequence[tuple[Span, Span]] = ()
    origin: Origin = "model"
    confidence: float | None = None
    flags: tuple[str, ...] = ()

    @property
    def from_memory(self) -> bool:
        """Whether it is a stored translation, from training or from a lesson."""
        return self.origin != "model"

    @property
    def answer(self) -> Answer:
        return Answer(self.text, self.origin, self.confidence or 0.0, self.flags)
