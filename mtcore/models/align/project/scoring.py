"""Scores the stretches of a translation that might match a stretch of its source.

The posteriors place the words that have a clear counterpart, but say little of the articles,
particles and endings at a stretch's edges. A linear model adds the text's own cues to them.
"""

import numpy as np

from mtcore.models.align.project.cues import Cues
from mtcore.models.align.project.pieces import Posteriors
from mtcore.text.segment import Span
from storage.columns import offsets_of

# Fitted as a conditional logit to tagged German and Japanese, and rounded
WEIGHTS = {
    # Sums over the stretch's pieces
    "explained by it": 2.5,
    "explains it": 2.1,
    "explains the rest": -1.7,
    "rare words": -1.2,
    "common words": -0.6,
    # The whole stretch, against the source's
    "length": -2.0,
    "same text": 3.0,
    "more marks": -1.0,
    # Its edges
    "enclosed": 4.0,
    "capital": 0.9,
    "small": -1.4,
    "common start": -1.7,
    "common end": -1.5,
    "breaks": 0.5,
    "sentences": 3.4,
    "after a hyphen": -1.1,
    "cuts a word": -2.3,
}
_PUNCTUATION_WEIGHT = 0.3  # Its links are less sure than a word's.
_EDGES, _PIECE_COST = 30, 0.1  # The starts and the stops that are tried, and what picks them

Features = dict[str, np.ndarray]


class Scorer:
    """For one pair. A stretch is a span of pieces."""

    def __init__(self, pair: Posteriors) -> None:
        self._pair, self._explaining = pair, pair.reverse.sum(0)
        self.source, self.target = Cues(pair.source), Cues(pair.target)

    def best(self, held: Span, free: np.ndarray) -> tuple[float, Span] | None:
        """The score and the stretch of `free` pieces that best matches the source's `held`."""
        starts, stops, features = self.candidates(held, free)
        if not len(starts):
            return None
        scores = np.sum([WEIGHTS[name] * values for name, values in features.items()], 0)
        at = scores.argmax()
        return float(scores[at]), (int(starts[at]), int(stops[at]))

    def candidates(self, held: Span, free: np.ndarray) -> tuple[np.ndarray, np.ndarray, Features]:
        """Their starts and stops, which are at words if the source's stretch has one."""
        words = held[0] + np.flatnonzero(self.source.is_word[slice(*held)])
        own = slice(words[0], words[-1] + 1) if len(words) else slice(*held)
        by_piece = self._by_piece(own)
        gains = by_piece["explained by it"] + by_piece["explains it"]
        edges = free & (self.target.is_word if len(words) else self.target.filled)
        starts, stops = _promising(gains - by_piece["explains the rest"] - _PIECE_COST, edges, free)
        features = {name: _sums(values, starts, stops) for name, values in by_piece.items()}
        features |= self._of_whole(own, starts, stops) | self._of_edges(own, starts, stops)
        return starts, stops, features

    def _by_piece(self, own: slice) -> Features:
        target, explaining = self.target, self._pair.reverse[own].sum(0)
        weight = np.where(target.is_word, 1, _PUNCTUATION_WEIGHT)
        return {
            "explained by it": self._pair.forward[own].sum(0) * weight,
            "explains it": explaining * weight,
            "explains the rest": np.minimum(self._explaining - explaining, 1) * weight,
            "rare words": target.is_word & ~target.common,
            "common words": target.common,
        }

    def _of_whole(self, own: slice, starts: np.ndarray, stops: np.ndarray) -> Features:
        source, target = self.source, self.target
        expansion = (target.letters.sum() + 1) / (source.letters.sum() + 1)
        expected = source.letters[own].sum() * expansion
        text = self._pair.source.text[slice(*self._pair.source.characters((own.start, own.stop)))]
        same = target.spans[stops - 1, 1] - target.spans[starts, 0] == len(text)
        same[same] = [
            self._pair.target.text.startswith(text, at) for at in target.spans[starts[same], 0]
        ]
        marks = _sums(target.is_mark, starts, stops) - source.is_mark[own].sum()
        return {
            "length": np.abs(np.log((_sums(target.letters, starts, stops) + 1) / (expected + 1))),
            "same text": same,
            "more marks": np.maximum(marks, 0),
        }

    def _of_edges(self, own: slice, starts: np.ndarray, stops: np.ndarray) -> Features:
        source, target, first, last = self.source, self.target, own.start, own.stop - 1
        # A common word that translates a rare one is no function word.
        function_word = target.common * (1 - ~source.common[own] @ self._pair.forward[own])
        breaks = np.array([target.breaks[starts], target.breaks[stops]], float)
        own_breaks = source.breaks[[own.start, own.stop]]
        return {
            "enclosed": target.opens[starts] & target.closes[stops],
            "capital": target.capital[starts] & ~source.small[first],
            "small": target.small[starts] & ~source.small[first] & ~own_breaks[0],
            "common start": function_word[starts] * ~source.common[first],
            "common end": function_word[stops - 1] * ~source.common[last],
            "breaks": own_breaks @ breaks,
            "sentences": breaks.sum(0) * own_breaks.all(),
            "after a hyphen": target.hyphened[starts] & ~source.hyphened[first],
            "cuts a word": target.joined[starts] + target.joined[stops],
        }


def _sums(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    before = np.append(0, np.cumsum(values))
    return before[stops] - before[starts]


def _promising(gains: np.ndarray, edges: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, ...]:
    """The free stretches between the edges that bound those with the most gain."""
    before, places = np.append(0, np.cumsum(gains)), np.flatnonzero(edges)
    as_first = np.maximum.accumulate(before[::-1])[::-1][places + 1] - before[places]
    as_last = before[places + 1] - np.minimum.accumulate(before)[places]
    firsts, lasts = (places[np.argsort(-a, kind="stable")[:_EDGES]] for a in (as_first, as_last))
    starts, stops = (each.ravel() for each in np.meshgrid(firsts, lasts + 1))
    taken = offsets_of(~free)
    allowed = (starts < stops) & (taken[starts] == taken[stops])
    return starts[allowed], stops[allowed]
