"""The aligned pairs of all lessons, as arrays in which phrases and n-grams are found by a scan.

The layer keeps pairs and extracts phrases when a batch needs them (Germann 2015). So a lesson only
appends, and to take one back no count has to be undone.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mtcore.models.lm.store.tree import BEGIN, END, UNKNOWN
from storage.columns import Ragged, concatenate, offsets_of, take

FIRST_WORD = END + 1


class AlignedPair(NamedTuple):
    """In the tokens of one system."""

    source: list[str]
    target: list[str]
    links: list[tuple[int, int]]
    terms: Sequence[int] = ()  # the source words that have an unusual translation
    is_literal: bool = False  # whether little else in it is unusual


@dataclass(frozen=True)
class Side:
    """One language. `text` has the ids of each sentence, between BEGIN and END."""

    ids: dict[str, int] = field(default_factory=dict)
    words: Ragged = field(default_factory=lambda: Ragged.of_strings([""] * FIRST_WORD))
    text: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def adding(self, sentences: Iterable[list[str]]) -> "Side":
        ids, text = dict(self.ids), []
        for sentence in sentences:
            text += [
                BEGIN,
                *(ids.setdefault(word, FIRST_WORD + len(ids)) for word in sentence),
                END,
            ]
        words = concatenate([self.words, Ragged.of_strings(list(ids)[len(self.ids) :])])
        return Side(ids, words, np.append(self.text, np.array(text, np.int64)))

    @functools.cached_property
    def starts(self) -> np.ndarray:
        """(sentences + 1) where each begins in `text`."""
        return np.append(np.flatnonzero(self.text == BEGIN), len(self.text))

    def ids_of(self, words: Ragged) -> np.ndarray:
        return np.array([self.ids.get(word, UNKNOWN) for word in words.to_strings()], np.int64)

    def spell(self, ids: np.ndarray) -> list[str]:
        return take(self.words, ids).to_strings()

    def matches(self, asked: np.ndarray, starts: np.ndarray, longest: int) -> Iterator["Matches"]:
        """For each length in turn, where the spans of `asked` that begin at `starts` occur.

        Each sentence of `asked` ends with UNKNOWN, which the text does not hold.
        """
        size = self.words.rows
        spans = np.zeros(len(starts), np.int64)
        places = np.flatnonzero(np.isin(self.text, asked[starts], kind="table"))
        found = np.zeros(len(places), np.int64)
        for last in range(longest):
            keys, spans = np.unique(spans * size + asked[starts + last], return_inverse=True)
            wanted = found * size + self.text[places + last]
            found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            places, found = places[keys[found] == wanted], found[keys[found] == wanted]
            if not len(places):
                return
            counts = np.bincount(found, minlength=len(keys))
            starts, spans = starts[counts[spans] > 0], spans[counts[spans] > 0]
            yield Matches(last + 1, starts, spans, places, found, counts)


class Matches(NamedTuple):
    """The phrases of one length that both texts hold. Equal phrases have one number."""

    length: int
    starts: np.ndarray  # in the text that was asked about
    asked: np.ndarray  # the phrase at each of `starts`
    places: np.ndarray  # in the lessons, ascending
    found: np.ndarray  # the phrase at each of `places`
    counts: np.ndarray  # each phrase's places


class Reach(NamedTuple):
    """For each token of one side, its links to the other."""

    before: np.ndarray  # (tokens + 1) the number of links of earlier tokens
    low: np.ndarray  # the lowest position that it is linked to, or one past all
    high: np.ndarray  # the highest, or -1
    previous: np.ndarray  # the nearest earlier token that has links
    following: np.ndarray  # the nearest later one

    @staticmethod
    def of(own: np.ndarray, other: np.ndarray, tokens: int) -> "Reach":
        counts = np.bincount(own, minlength=tokens)
        low, high = np.full(tokens, other.max() + 1), np.full(tokens, -1)
        np.minimum.at(low, own, other)
        np.maximum.at(high, own, other)
        linked, ranks = np.flatnonzero(counts), np.cumsum(counts > 0)
        previous = np.asarray(linked.take(ranks - np.sign(counts) - 1, mode="clip"))
        return Reach(offsets_of(counts), low, high, previous, linked.take(ranks, mode="clip"))


@dataclass(frozen=True)
class Corpus:
    """A pair's BEGINs are linked to each other, and so are its ENDs."""

    source: Side = field(default_factory=Side)
    target: Side = field(default_factory=Side)
    # (links, 2) positions in the two texts, sorted
    links: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    # For each source token, the number of pairs in its lesson
    lesson_sizes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    # For each source token: 2 for a term of a literal pair, 1 for any other term, or else 0
    evidence: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int8))

    def adding(self, lessons: Sequence[Sequence[AlignedPair]]) -> "Corpus":
        pairs = [pair for lesson in lessons for pair in lesson]
        links, terms, i, j = [], [], len(self.source.text), len(self.target.text)
        for source, target, inner, marked, is_literal in pairs:
            terms += [(1 + is_literal) * (at in marked) for at in range(-1, len(source) + 1)]
            links += [(i, j), *((i + 1 + a, j + 1 + b) for a, b in sorted(inner))]
            i, j = i + len(source) + 2, j + len(target) + 2
            links.append((i - 1, j - 1))
        tokens = [sum(len(pair.source) + 2 for pair in lesson) for lesson in lessons]
        sizes = np.repeat(np.array(list(map(len, lessons)), np.int64), tokens)
        return Corpus(
            self.source.adding(pair.source for pair in pairs),
            self.target.adding(pair.target for pair in pairs),
            np.concatenate([self.links, np.array(links, np.int64).reshape(-1, 2)]),
            np.append(self.lesson_sizes, sizes),
            np.append(self.evidence, np.array(terms, np.int8)),
        )

    @functools.cached_property
    def reaches(self) -> tuple[Reach, Reach]:
        """Those of the source's tokens, and of the target's."""
        sources, targets = self.links.T
        return (
            Reach.of(sources, targets, len(self.source.text)),
            Reach.of(targets, sources, len(self.target.text)),
        )

    @functools.cached_property
    def linked_words(self) -> tuple[np.ndarray, np.ndarray]:
        """The source and target word of each link."""
        return self.source.text[self.links[:, 0]], self.target.text[self.links[:, 1]]
