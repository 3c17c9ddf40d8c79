"""Chooses the stretches of a translation, as spans of pieces, that match some of its source."""

from collections.abc import Iterable

import numpy as np

from mtcore.models.align.project.cues import CLOSING, OPENING, QUOTE
from mtcore.models.align.project.pieces import Posteriors
from mtcore.models.align.project.scoring import Scorer
from mtcore.text.segment import Span


def choose(pair: Posteriors, spans: Iterable[Span]) -> dict[Span, Span]:
    """Stretches that nest, or keep apart, as their sources do. One with no room is left out.

    The outermost are placed first, and of those the surest.
    """
    scorer, everywhere = Scorer(pair), np.ones(len(pair.target.spans), np.bool_)
    spans = sorted({span for span in spans if span[0] < span[1]})
    alone = {span: found for span in spans if (found := scorer.best(span, everywhere))}
    depths = {span: sum(_holds(other, span) for other in alone) for span in alone}
    chosen: dict[Span, Span] = {}
    for span in sorted(alone, key=lambda span: (depths[span], -alone[span][0])):
        free = everywhere.copy()
        for other, (start, stop) in chosen.items():
            if _holds(other, span):
                free[:start] = free[stop:] = False
            elif other[1] <= span[0] or span[1] <= other[0]:
                free[start:stop] = False
        fits = free[slice(*alone[span][1])].all()
        if found := alone[span] if fits else scorer.best(span, free):
            chosen[span] = _with_punctuation(scorer, span, found[1], free)
    return chosen


def _holds(outer: Span, inner: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _with_punctuation(scorer: Scorer, held: Span, stretch: Span, free: np.ndarray) -> Span:
    """A stretch takes in the marks beside it that its source has, or that pair with its own."""
    source, target, (start, stop) = scorer.source, scorer.target, stretch
    words = held[0] + np.flatnonzero(source.is_word[slice(*held)])
    if not len(words):
        return stretch
    leading, trailing = source.kinds[held[0] : words[0]], source.kinds[words[-1] + 1 : held[1]]

    def takes(at: int, marks: list[str], bracket: str, partner: str) -> bool:
        if at < 0 or not free[at] or target.is_word[at]:
            return False
        kind, inside = target.kinds[at], target.kinds[start:stop]
        if kind in marks:
            marks.remove(kind)
            return True
        if kind == QUOTE:
            return inside.count(QUOTE) % 2 == 1
        return kind == bracket and inside.count(bracket) < inside.count(partner)

    while True:
        after = next((at for at in range(stop, len(free)) if target.filled[at]), -1)
        before = next((at for at in reversed(range(start)) if target.filled[at]), -1)
        if takes(after, trailing, CLOSING, OPENING):
            stop = after + 1
        elif takes(before, leading, OPENING, CLOSING):
            start = before
        else:
            return start, stop
