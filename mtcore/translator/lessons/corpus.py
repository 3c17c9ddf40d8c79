"""The aligned pairs of all lessons, as arrays in which phrases are found by a scan.

The layer keeps pairs and extracts phrases when a batch needs them (Germann 2015). A pair keeps its
place for good. To take it back, or to hold back some of its words, those are hidden.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mtcore.models.lm.store.tree import BEGIN, END, UNKNOWN
from mtcore.translator.lessons.aligning import AlignedPair
from mtcore.translator.lessons.growing import Growing
from storage.columns import Ragged, expand, slice_rows, take

HIDDEN = END + 1  # a word that no phrase may hold
FIRST_WORD = HIDDEN + 1
_FAR = np.iinfo(np.int32).max


class LessonSide:
    """One language. Each sentence of `text` lies between BEGIN and END, or is all HIDDEN."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._letters, self._ends = Growing(dtype=np.uint8), Growing([0] * (FIRST_WORD + 1))
        self._text, self._starts, self._counts = Growing(), Growing([0]), Growing([0] * FIRST_WORD)

    @property
    def words(self) -> Ragged:
        return Ragged(self._letters.values, self._ends.values)

    @property
    def text(self) -> np.ndarray:
        return self._text.values

    @property
    def starts(self) -> np.ndarray:
        """(sentences + 1) where each begins in `text`."""
        return self._starts.values

    @property
    def counts(self) -> np.ndarray:
        """Of each word, in the sentences that are shown."""
        return self._counts.values

    def make_room(self, lengths: Sequence[int]) -> None:
        """For sentences of so many words, which are hidden until they are shown."""
        self._starts.extend(len(self.text) + np.cumsum(np.add(lengths, 2)))
        self._text.extend(np.full(self.starts[-1] - len(self.text), HIDDEN))

    def places(self, sentences: np.ndarray) -> np.ndarray:
        return expand(self.starts[sentences], self.starts[sentences + 1]).data

    def hide(self, places: np.ndarray) -> None:
        np.subtract.at(self.counts, self.text[places], 1)
        self.text[places] = HIDDEN

    def show(self, places: np.ndarray, sentences: Sequence[Sequence[str]]) -> None:
        """An empty word stays hidden."""
        ids, text = self._ids, []
        new = [
            x for x in dict.fromkeys(x for some in sentences for x in some) if x and x not in ids
        ]
        ids.update(zip(new, range(self.words.rows, self.words.rows + len(new)), strict=True))
        spelled = Ragged.of_strings(new)
        self._ends.extend(len(self._letters.values) + spelled.offsets[1:])
        self._letters.extend(spelled.data)
        for sentence in sentences:
            text += [BEGIN, *(ids.get(word, HIDDEN) for word in sentence), END]
        self.text[places] = text
        np.add.at(self._counts.pad(self.words.rows), self.text[places], 1)

    def id_of(self, word: str) -> int:
        """UNKNOWN for a word that is not shown anywhere."""
        found = self._ids.get(word, UNKNOWN)
        return found if self.counts[found] else UNKNOWN

    def ids_of(self, words: Ragged) -> np.ndarray:
        ids = np.array([self._ids.get(word, UNKNOWN) for word in words.to_strings()], np.int64)
        return np.where(self.counts[ids] > 0, ids, UNKNOWN)

    def spell(self, ids: np.ndarray) -> list[str]:
        return take(self.words, ids).to_strings()

    def matches(self, asked: np.ndarray, starts: np.ndarray, longest: int) -> Iterator["Matches"]:
        """For each length in turn, where the spans of `asked` that begin at `starts` occur.

        Each sentence of `asked` ends with UNKNOWN, which the text does not hold.
        """
        size, text = self.words.rows, self.text
        spans = np.zeros(len(starts), np.int64)
        places = np.flatnonzero(np.isin(text, asked[starts], kind="table"))
        found = np.zeros(len(places), np.int64)
        for last in range(longest):
            keys, spans = np.unique(spans * size + asked[starts + last], return_inverse=True)
            wanted = found * size + text[places + last]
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


class ByWord:
    """A number for each word of a side, which `look_up` gives once."""

    def __init__(self, side: LessonSide, look_up: Callable[[Ragged], np.ndarray]) -> None:
        self._side, self._look_up, self._found = side, look_up, Growing()

    @property
    def values(self) -> np.ndarray:
        words, done = self._side.words, len(self._found.values)
        if done < words.rows:
            self._found.extend(self._look_up(slice_rows(words, done, words.rows)))
        return self._found.values


class Reach(NamedTuple):
    """For each token of one side, its links to the other."""

    before: np.ndarray  # (tokens + 1) the number of links of earlier tokens
    low: np.ndarray  # the lowest position that it is linked to, or one past all
    high: np.ndarray  # the highest, or -1
    previous: np.ndarray  # the nearest earlier token that has links
    following: np.ndarray  # the nearest later one


class _GrowingReach:
    def __init__(self) -> None:
        self._columns = [Growing([0]), *(Growing(dtype=np.int32) for _ in Reach._fields[1:])]

    @property
    def values(self) -> Reach:
        return Reach(*(column.values for column in self._columns))

    def extend(self, own: np.ndarray, other: np.ndarray) -> None:
        """By the links of further whole sentences."""
        first = len(self.values.low)
        counts = np.bincount(own - first)
        low, high = np.full(len(counts), _FAR), np.full(len(counts), -1)
        np.minimum.at(low, own - first, other)
        np.maximum.at(high, own - first, other)
        linked, ranks = first + np.flatnonzero(counts), np.cumsum(counts > 0)
        previous = linked.take(ranks - np.sign(counts) - 1, mode="clip")
        before = self.values.before[-1] + np.cumsum(counts)
        added = before, low, high, previous, linked.take(ranks, mode="clip")
        for column, more in zip(self._columns, added, strict=True):
            column.extend(more)


class LessonCorpus:
    """A pair's BEGINs are linked to each other, and so are its ENDs."""

    def __init__(self) -> None:
        self.source, self.target = LessonSide(), LessonSide()
        self._links = Growing(np.zeros((0, 2)))
        self._reaches = _GrowingReach(), _GrowingReach()

    @property
    def links(self) -> np.ndarray:
        """(links, 2) positions in the two texts, sorted."""
        return self._links.values

    @property
    def reaches(self) -> tuple[Reach, Reach]:
        """Those of the source's tokens, and of the target's."""
        return self._reaches[0].values, self._reaches[1].values

    def make_room(self, pairs: Sequence[AlignedPair]) -> None:
        """Append one or more pairs, with all their words hidden."""
        links, i, j = [], len(self.source.text), len(self.target.text)
        for source, target, inner in pairs:
            links += [(i, j), *((i + 1 + a, j + 1 + b) for a, b in sorted(inner))]
            i, j = i + len(source) + 2, j + len(target) + 2
            links.append((i - 1, j - 1))
        added = np.array(links, np.int64)
        self.source.make_room([len(pair.source) for pair in pairs])
        self.target.make_room([len(pair.target) for pair in pairs])
        self._links.extend(added)
        self._reaches[0].extend(*added.T)
        self._reaches[1].extend(*added.T[::-1])

    def linked_words(self, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The source and the target word of each of these links."""
        return self.source.text[self.links[links, 0]], self.target.text[self.links[links, 1]]
