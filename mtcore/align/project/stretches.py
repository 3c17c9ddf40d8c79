"""Chooses the stretch of a translation that matches a stretch of its source.

The posteriors place the words that have a clear counterpart, but say little of the articles,
particles and endings at a stretch's edges. A linear model adds what the text itself shows there:
brackets, capitals, the ends of sentences and of compounds. Nothing in it names a language.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from mtcore.align.project.pieces import Pieces, Posteriors
from mtcore.text.segment import Span
from storage.columns import offsets_of

# Fitted as a conditional logit to tagged German and Japanese, and rounded. `candidates` has the
# features. The first five are sums over a stretch's pieces.
WEIGHTS = {
    "explained by it": 2.4,
    "explains it": 2.3,
    "explains the rest": -1.8,
    "rare words": -1.1,
    "common words": -0.8,
    "length": -2.0,
    "same text": 2.9,
    "enclosed": 4.0,
    "more marks": -1.2,
    "capital": 1.0,
    "small": -1.6,
    "common start": -1.3,
    "common end": -1.3,
    "breaks": 0.5,
    "sentences": 3.3,
    "after a hyphen": -1.0,
    "cuts a word": -2.2,
}
_CANDIDATES = 30  # Of starts, and of stops
_COMMON_SHARE = 0.002  # A word this frequent is likely a function word
_QUOTES = '"“”„«»「」『』'
_SENTENCE_END = re.compile(r"[.!?:。！？：]")


class _Marks(NamedTuple):
    """For each piece of a text, or for each of the gaps before, between and after them."""

    is_word: np.ndarray
    letters: np.ndarray
    common: np.ndarray
    capital: np.ndarray  # It starts with one, and not because it starts a sentence
    small: np.ndarray
    opens: np.ndarray  # Gaps: the last piece before it is an opening bracket or a quote
    closes: np.ndarray
    breaks: np.ndarray  # Gaps: it is the text's edge, or touches the end of a sentence
    hyphened: np.ndarray  # Gaps: a hyphen stands just before it
    joined: np.ndarray  # Gaps: it parts letters of one script, by how seldom the text's gaps do
    enclosing: np.ndarray  # Pieces: brackets, quotes and the ends of sentences

    @staticmethod
    def of(pieces: Pieces) -> "_Marks":
        words = pieces.words

        def each(test: Any) -> np.ndarray:
            return np.array([bool(word) and test(word) for word in words], np.bool_)

        def last(marks: np.ndarray, edge: bool) -> np.ndarray:
            """For each gap, the mark of the last piece before it that has characters."""
            return np.append(edge, marks)[before]

        def following(marks: np.ndarray, edge: bool) -> np.ndarray:
            return np.append(marks, edge)[after]

        size, filled = len(words), each(bool)
        before = np.maximum.accumulate(np.arange(size + 1) * np.append(True, filled))
        after = np.minimum.accumulate(
            np.where(np.append(filled, True), np.arange(size + 1), size)[::-1]
        )[::-1]
        is_word = each(lambda word: any(map(str.isalnum, word)))
        kinds = np.array(list(map(_kind, words)), str)
        ends, opening, closing = (
            kinds == ".",
            np.isin(kinds, list('("')),
            np.isin(kinds, list(')"')),
        )
        text = pieces.text
        joined = [
            0 < at < len(text) and _one_script(text[at - 1], text[at]) for at, _ in pieces.spans
        ]
        return _Marks(
            is_word,
            np.array([len(word) for word in words]) * is_word,
            is_word & (pieces.shares > _COMMON_SHARE) & ~each(lambda word: word[0].isupper()),
            each(lambda word: word[0].isupper()) & ~last(ends, True)[:-1],
            each(lambda word: word[0].islower()),
            last(opening, False),
            following(closing, False),
            last(ends, True) | following(ends, True),
            np.array([text[at - 1 : at] == "-" for at, _ in pieces.spans], np.bool_),
            np.append(joined, False)
            * (1 - sum(joined) / max((is_word[1:] & is_word[:-1]).sum(), 1)),
            opening | closing | ends,
        )


def _kind(mark: str) -> str:
    """One mark for all the brackets that open, those that close, quotes, and sentences' ends."""
    if not mark or mark in _QUOTES:
        return mark and '"'
    if _SENTENCE_END.fullmatch(mark):
        return "."
    return {"Ps": "(", "Pe": ")"}.get(unicodedata.category(mark[0]), mark)


def _holds(outer: Span, inner: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _one_script(before: str, after: str) -> bool:
    """Unicode's names of letters start with their script's."""
    names = [unicodedata.name(letter, "")[:3] for letter in (before, after)]
    return before.isalpha() and after.isalpha() and names[0] == names[1] and not after.isupper()


class Chooser:
    """For one pair. A stretch is a span of pieces."""

    def __init__(self, posteriors: Posteriors) -> None:
        self._posteriors = posteriors
        self._source, self._target = _Marks.of(posteriors.source), _Marks.of(posteriors.target)

    def choose(self, spans: Iterable[Span]) -> dict[Span, Span]:
        """Stretches that nest, or keep apart, as their sources do. One with no room is left out."""
        chosen: dict[Span, Span] = {}
        everywhere = np.ones(len(self._target.is_word), np.bool_)
        spans = sorted({span for span in spans if span[0] < span[1]})
        depths = {span: sum(_holds(other, span) for other in spans) for span in spans}
        alone = {span: found for span in spans if (found := self._best(span, everywhere))}
        for span in sorted(alone, key=lambda span: (depths[span], -alone[span][0])):
            free = everywhere.copy()
            for other, (start, stop) in chosen.items():
                if _holds(other, span):
                    free[:start] = free[stop:] = False
                elif other[1] <= span[0] or span[1] <= other[0]:
                    free[start:stop] = False
            fits = free[slice(*alone[span][1])].all()
            if found := alone[span] if fits else self._best(span, free):
                chosen[span] = self._with_punctuation(span, found[1], free)
        return chosen

    def _with_punctuation(self, held: Span, stretch: Span, free: np.ndarray) -> Span:
        """A stretch takes in the marks beside it that its source has, or that close its own."""
        source, target = self._posteriors.source.words[slice(*held)], self._posteriors.target.words
        words = np.flatnonzero(self._source.is_word[slice(*held)])
        if not len(words):
            return stretch
        (start, stop), leading, trailing = stretch, source[: words[0]], source[words[-1] + 1 :]

        def takes(at: int, marks: list[str], kind: str) -> bool:
            if not (0 <= at < len(free) and free[at]) or self._target.is_word[at]:
                return False
            own, inside = _kind(target[at]), list(map(_kind, target[start:stop]))
            if mark := next((mark for mark in marks if _kind(mark) == own), None):
                marks.remove(mark)
                return True
            is_unpaired = inside.count(kind) < inside.count("(" if kind == ")" else ")")
            return (own == kind and is_unpaired) or (own == '"' and inside.count(own) % 2 == 1)

        while True:
            after = next((at for at in range(stop, len(target)) if target[at]), -1)
            before = next((at for at in range(start - 1, -1, -1) if target[at]), -1)
            if takes(after, trailing, ")"):
                stop = after + 1
            elif takes(before, leading, "("):
                start = before
            else:
                return start, stop

    def _best(self, held: Span, free: np.ndarray) -> tuple[float, Span] | None:
        """The score and the stretch of `free` pieces that best matches the source's `held`."""
        if not free.any():
            return None
        starts, stops, features = self.candidates(held, free)
        if not len(starts):
            return None
        scores = sum(WEIGHTS[name] * feature for name, feature in features.items())
        at = int(np.argmax(scores))
        return float(scores[at]), (int(starts[at]), int(stops[at]))

    def candidates(
        self, held: Span, free: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """Stretches that start and end with a word, if the source's has one, and their features."""
        pair, source, target = self._posteriors, self._source, self._target
        words = held[0] + np.flatnonzero(source.is_word[slice(*held)])
        first, last = (words[0], words[-1] + 1) if len(words) else held
        spans = np.array(pair.target.spans).reshape(-1, 2)
        edges = free & (target.is_word if len(words) else spans[:, 0] < spans[:, 1])
        inside = np.zeros(len(source.is_word), np.bool_)
        inside[first:last] = True
        weight = np.where(target.is_word, 1.0, 0.3)
        by_piece = {
            "explained by it": inside @ pair.forward * weight,
            "explains it": inside @ pair.reverse * weight,
            "explains the rest": np.minimum(~inside @ pair.reverse, 1) * weight,
            "rare words": target.is_word & ~target.common,
            "common words": target.common,
        }
        gains = (
            by_piece["explained by it"] + by_piece["explains it"] - by_piece["explains the rest"]
        )
        starts, stops = _promising(gains - 0.1, edges, free)

        def total(values: np.ndarray) -> np.ndarray:
            sums = np.append(0, np.cumsum(values))
            return sums[stops] - sums[starts]

        features = {name: total(values) for name, values in by_piece.items()}
        expansion = (target.letters.sum() + 1) / (source.letters.sum() + 1)
        ratio = np.log(
            (total(target.letters) + 1) / (source.letters[first:last].sum() * expansion + 1)
        )
        text = pair.source.text[pair.source.spans[first][0] : pair.source.spans[last - 1][1]]
        places = zip(spans[starts, 0].tolist(), spans[stops - 1, 1].tolist(), strict=True)
        return (
            starts,
            stops,
            features
            | {
                "length": np.abs(ratio),
                "same text": np.array(
                    [
                        b - a == len(text) and pair.target.text.startswith(text, a)
                        for a, b in places
                    ],
                    np.bool_,
                ),
                "enclosed": target.opens[starts] & target.closes[stops],
                "more marks": np.maximum(
                    total(target.enclosing) - source.enclosing[first:last].sum(), 0
                ),
                "capital": target.capital[starts] & ~source.small[first],
                "small": target.small[starts] & ~source.small[first] & ~source.breaks[first],
                "common start": target.common[starts] & ~source.common[first],
                "common end": target.common[stops - 1] & ~source.common[last - 1],
                "breaks": 1.0 * (target.breaks[starts] & source.breaks[first])
                + (target.breaks[stops] & source.breaks[last]),
                "sentences": (1.0 * target.breaks[starts] + target.breaks[stops])
                * (source.breaks[first] & source.breaks[last]),
                "after a hyphen": target.hyphened[starts] & ~source.hyphened[first],
                "cuts a word": target.joined[starts] + target.joined[stops],
            },
        )


def _promising(gains: np.ndarray, edges: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, ...]:
    """The free stretches between the edges that bound those with the most gain."""
    sums = np.append(0, np.cumsum(gains))
    places = np.flatnonzero(edges)
    as_start = np.maximum.accumulate(sums[::-1])[::-1][places + 1] - sums[places]
    as_end = sums[places + 1] - np.minimum.accumulate(sums)[places]
    firsts, lasts = (
        places[np.argsort(-each, kind="stable")[:_CANDIDATES]] for each in (as_start, as_end)
    )
    starts, stops = (each.ravel() for each in np.meshgrid(firsts, lasts + 1))
    taken = offsets_of(~free)
    allowed = (starts < stops) & (taken[starts] == taken[stops])
    return starts[allowed], stops[allowed]
