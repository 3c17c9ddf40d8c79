"""How far the decoder searches, and in how much memory."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from mtcore.search.beam.records import WIDEST_DISTORTION
from storage.errors import UsageError

MOST_VOTERS = 1000
MOST_POPS = 100_000
MOST_OPTIONS = 1_000_000


class Room(NamedTuple):
    """The bytes that a batch's n-grams may take."""

    memory: float
    whole: bool = True  # a model that fits may be held whole instead, unless it is served
    searched_once: bool = True  # so a served model may be asked at each step, where that is cheaper


UNLIMITED = Room(math.inf)


@dataclass(frozen=True)
class Search:
    """How much of the space of translations the decoder looks at."""

    distortion_limit: int = 6  # -1 is the widest that the decoder can hold
    table_limit: int = 20  # options for a source phrase; 0 is all
    max_phrase_length: int = 20
    pop_limit: int = 400
    beam: float = 5.0  # in nats of the probability features; 0 is no threshold
    rewrite_unknown: bool = False  # split unknown words, or replace them by a known form
    consensus: int = 0  # candidates among which expected chrF++ chooses; 0 takes the model's best
    consensus_recall: float = 4.0  # that chrF's beta squared. Above 1, longer candidates win.

    def __post_init__(self) -> None:
        for name, low, high in (
            ("distortion_limit", -1, WIDEST_DISTORTION),
            ("table_limit", 0, MOST_OPTIONS),
            ("max_phrase_length", 1, math.inf),
            ("pop_limit", 1, MOST_POPS),
            ("beam", 0, math.inf),
            ("consensus", 0, MOST_VOTERS),
        ):
            if not low <= getattr(self, name) <= high:
                raise UsageError(
                    f"The {name.replace('_', ' ')} is {getattr(self, name)}, "
                    f"but it must be from {low} to {high:,}."
                )
