"""A segment: what the text steps hand to the decoder, and need back to restore the text."""

from dataclasses import dataclass, field
from typing import NamedTuple

Span = tuple[int, int]  # start and stop, as in a slice


class Forced(NamedTuple):
    """Tokens `start` to `stop` must be translated as `target`, in the target's own tokens."""

    start: int
    stop: int
    target: tuple[str, ...]
    text: str = ""  # the target as it was typed, if it is to come out so


@dataclass(slots=True)
class Segment:
    """One sentence. All positions but those of `spans` count its tokens."""

    text: str
    tokens: list[str]  # as the models spell them
    spans: list[Span]  # each token's characters in `text`
    copied: list[int] = field(default_factory=list)  # each stands once in the translation, as it is
    names: list[int] = field(default_factory=list)  # copied if unknown, and never split or stemmed
    zones: list[Span] = field(default_factory=list)  # each is translated in one stretch
    forced: list[Forced] = field(default_factory=list)  # these do not overlap
    prefix: tuple[str, ...] = ()  # the target tokens with which the translation must begin
    ordered: list[int] = field(default_factory=list)  # those of `copied` that keep their order
    plural: str = ""  # the category of its count, if it is of a plural form
