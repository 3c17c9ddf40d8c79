"""The seam of a search: prepared segments go in, and tokens, scores and links come out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from mtcore.search.results import Phrase
from mtcore.search.weights import FeatureList
from mtcore.text.passage import Links
from mtcore.text.segment import Segment


class Query(NamedTuple):
    """What is asked of each segment. `locate` names a segment's place in an error."""

    locate: Callable[[int], str]
    count: int = 1  # type: ignore[assignment]
    distinct: bool = True
    links: bool = False
    reserved: Collection[str] = ()  # tokens that a translation has only as copies
    evidence: bool = False
    alternatives: int = 0  # other translations of each phrase, for an editor


class Candidate(NamedTuple):
    tokens: list[str]
    links: Links  # empty unless they were asked for
    score: float
    features: np.ndarray


class Found(NamedTuple):
    """`evidence` holds named values for each segment's best, from which confidence is fitted."""

    candidates: list[list[Candidate]]  # of each segment, best first
    evidence: Mapping[str, np.ndarray]
    # If alternatives were asked for:
    phrases: Sequence[list[Phrase]] = ()  # of each segment's best
    words: Sequence[str] = ()  # the target tokens of all options, the commonest first


class Searcher(Protocol):
    """Threads may share one. No segment's result depends on the rest of its batch."""

    @property
    def features(self) -> FeatureList:
        """The names of `Candidate.features`."""

    def search(self, segments: Sequence[Segment], query: Query) -> Found: ...
