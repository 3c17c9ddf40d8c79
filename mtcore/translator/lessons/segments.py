"""The lessons' pairs as a memory."""

import copy
from collections.abc import Iterable, Sequence

from mtcore.text.message import Origin
from mtcore.text.steps.chain import CUTTING
from mtcore.translator.memory.pairs import MOST_TEMPLATES, ApprovedPair
from mtcore.translator.memory.templates import Pair, Templates, normal


class LearnedSegments:
    """The pairs of lessons, held in memory. Those that are added go into a copy."""

    origin: Origin = "lesson"

    def __init__(self) -> None:
        self.templates = Templates(CUTTING)
        self._by_source: dict[str, ApprovedPair] = {}
        self._by_outline: dict[int, tuple[str, ...]] = {}

    def adding(self, pairs: Sequence[Pair]) -> "LearnedSegments":
        more = copy.copy(self)
        more._by_source = self._by_source | {
            normal(pair.source): ApprovedPair(*pair) for pair in pairs
        }
        more._by_outline = by_outline = dict(self._by_outline)
        outlines = self.templates.outlines(pair.source for pair in pairs).tolist()
        for pair, outline in zip(pairs, outlines, strict=True):
            earlier = by_outline.get(outline, ())[: MOST_TEMPLATES - 1]
            by_outline[outline] = (normal(pair.source), *earlier)
        return more

    def like(self, segments: Sequence[str]) -> list[list[ApprovedPair]]:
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
