"""An approved pair, and what the path asks of any store of them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from mtcore.text.message import Origin
from mtcore.translator.memory.templates import Templates

MOST_TEMPLATES = 8  # of the latest pairs with one outline are tried


class ApprovedPair(NamedTuple):
    """`context`, `key` and `plural` are those of its message.

    `waived` has the glossary's targets that it lacks, though they were in force when it was taught.
    """

    source: str
    target: str
    context: str = ""
    key: str = ""
    plural: str = ""
    waived: tuple[str, ...] = ()


class Memory(Protocol):
    """The corpus's pairs, or the lessons'."""

    origin: Origin
    templates: Templates

    def like(self, sources: Sequence[str]) -> list[list[ApprovedPair]]:
        """For each, the pairs with that very source, or else some of its outline. Latest first."""

    def batches(self) -> Iterable[tuple[list[str], list[str]]]:
        """All the sources and their targets, some at a time."""
