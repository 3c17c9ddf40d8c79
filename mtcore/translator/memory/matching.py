"""What a system's memories answer: exact matches, filled-in ones, and the nearest segments."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mtcore.text.steps.chain import CUTTING
from mtcore.translator.memory.stored import MOST_TEMPLATES, StoredSegments
from mtcore.translator.memory.templates import Pair, Templates, normal


class Match(NamedTuple):
    """A stored pair. `percent` is 100 less its source's edit distance in a hundred characters."""

    source: str
    target: str
    percent: int
    learned: bool


class LearnedSegments:
    """The pairs of lessons, held in memory. Those that are added go into a copy."""

    def __init__(self) -> None:
        self.templates = Templates(CUTTING)
        self._by_source: dict[str, Pair] = {}
        self._by_outline: dict[int, tuple[str, ...]] = {}

    def adding(self, pairs: Sequence[Pair]) -> "LearnedSegments":
        more = copy.copy(self)
        more._by_source = self._by_source | {normal(pair.source): pair for pair in pairs}
        more._by_outline = by_outline = dict(self._by_outline)
        outlines = self.templates.outlines(pair.source for pair in pairs).tolist()
        for pair, outline in zip(pairs, outlines, strict=True):
            earlier = by_outline.get(outline, ())[: MOST_TEMPLATES - 1]
            by_outline[outline] = (normal(pair.source), *earlier)
        return more

    def like(self, segments: Sequence[str]) -> list[list[Pair]]:
        """As `StoredSegments.like`."""
        outlines = self.templates.outlines(segments).tolist()
        return [
            [same]
            if (same := self._by_source.get(normal(segment)))
            else [self._by_source[source] for source in self._by_outline.get(outline, ())]
            for segment, outline in zip(segments, outlines, strict=True)
        ]

    def batches(self) -> Iterable[tuple[list[str], list[str]]]:
        pairs = self._by_source.values()
        return [([pair.source for pair in pairs], [pair.target for pair in pairs])]


Segments = LearnedSegments | StoredSegments


class Answer(NamedTuple):
    text: str
    learned: bool


def answers(memories: Sequence[Segments], segments: Sequence[str]) -> dict[int, Answer]:
    """By row. An exact match in any memory comes before one that is filled in."""
    found: dict[int, Answer] = {}
    candidates = [(memory, memory.like(segments)) for memory in memories]
    for is_exact in (True, False):
        for memory, lists in candidates:
            for row, pairs in enumerate(lists):
                for pair in pairs if row not in found else ():
                    if is_exact:
                        text = pair.target if normal(pair.source) == normal(segments[row]) else None
                    else:
                        text = memory.templates.fill(pair, segments[row])
                    if text is not None:
                        found[row] = Answer(text, isinstance(memory, LearnedSegments))
                        break
    return found


def nearest(memories: Sequence[Segments], segment: str, count: int, least: float) -> list[Match]:
    """The best first. Of one source, only the first memory's translation is given."""
    best: dict[str, Match] = {}
    for memory in memories:
        for match in _near(memory, normal(segment), count, least):
            best.setdefault(normal(match.source), match)
    return sorted(best.values(), key=lambda m: (-m.percent, not m.learned, m.source))[:count]


def _near(memory: Segments, segment: str, count: int, least: float) -> Iterator[Match]:
    from rapidfuzz import process
    from rapidfuzz.distance import Levenshtein

    scorer, learned = Levenshtein.normalized_similarity, isinstance(memory, LearnedSegments)
    for sources, targets in memory.batches():
        found = process.extract(
            segment, sources, scorer=scorer, limit=count, score_cutoff=least / 100
        )
        for source, share, row in found:
            yield Match(source, targets[row], int(round(100 * share, 6)), learned)
