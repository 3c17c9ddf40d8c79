"""The units that the lexicon pairs: words, and their first few letters.

A *view* maps each word to a unit: itself, or its prefix of a fixed length with case and accents
removed. A rare form then shares evidence with the other forms of its stem. All of a language's
units are numbered together, view after view, and each view ends with a unit for the unknown.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from storage.columns import Rows, offsets_of
from storage.tables.arrays import Arrays
from storage.tables.paged import Paged

LETTERS = 16  # How much of a word's spelling is kept
_SPELLING = np.dtype((np.bytes_, 2 * LETTERS))
_SMALL_CORPUS_TOKENS = 2_000_000


def prefix_lengths(tokens: int) -> tuple[int, ...]:
    """The prefix views for a corpus of this many tokens on both sides."""
    return (3, 4, 5) if tokens < _SMALL_CORPUS_TOKENS else (4,)


class Units(NamedTuple):
    """One language's units. In the first view a word's unit is its id."""

    prefixes: np.ndarray  # The length of each prefix view
    starts: np.ndarray  # (views + 1,) each view's first unit
    prefix_units: Paged  # uint32 (words, views - 1)
    spellings: Paged  # uint16 (units, LETTERS), in order within a prefix view
    counts: Paged  # Each unit's tokens in the corpus
    tokens: int

    @staticmethod
    def open(url: str) -> "Units":
        arrays = Arrays(url)
        if "of_word" in arrays.columns:  # Version 1 has a row for each view.
            prefix_units = Paged.of(arrays.column("of_word", 1).T.copy())
        else:
            prefix_units = Paged.open(arrays, "prefix_units")
        spellings, counts = Paged.open(arrays, "spellings"), Paged.open(arrays, "counts")
        small = arrays.column("prefixes"), arrays.column("starts")
        return Units(*small, prefix_units, spellings, counts, counts.sum(len(prefix_units)))

    @property
    def words(self) -> int:
        return len(self.prefix_units)

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def views(self) -> int:
        return len(self.starts) - 1

    def log_likelihood(self) -> float:
        """Of the corpus, under a unigram model of its words."""
        pages = self.counts.pages(self.words)
        return sum(float((counts * np.log(counts / self.tokens)).sum()) for counts in pages)

    def view_of(self, units: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, units, "right") - 1

    def of_words(self, ids: np.ndarray) -> np.ndarray:
        """(views, words): each word's unit in each view."""
        return np.vstack([ids, self.prefix_units.take(ids).T])

    def of_unseen(self, spelled: np.ndarray) -> np.ndarray:
        """The same for words outside the vocabulary, whose prefixes may yet be known."""
        found = [np.full(len(spelled), self.words)]
        for view, length in enumerate(self.prefixes, 1):
            start, unknown = int(self.starts[view]), int(self.starts[view + 1]) - 1
            known = self.spellings.read(start, unknown).view(_SPELLING).ravel()
            wanted = _prefixes(spelled, length)
            places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
            found.append(np.where(known[places] == wanted, start + places, unknown))
        return np.array(found)


def unit_pages(vocabulary: Vocabulary, prefixes: Sequence[int]) -> Iterator[Rows]:
    """The columns that `Units.open` reads. Only the distinct prefixes are held meanwhile."""
    unknown = {"spellings": np.zeros((1, LETTERS), np.uint16), "counts": np.zeros(1, np.int64)}
    found = [np.empty(0, _SPELLING) for _ in prefixes]
    for page in vocabulary.pages():
        spelled = spell(page["words"].to_strings())
        for view, length in enumerate(prefixes):
            found[view] = np.union1d(found[view], _prefixes(spelled, length))
        yield {"spellings": spelled, "counts": page["counts"]}
    yield unknown
    starts = offsets_of([len(vocabulary) + 1, *(len(distinct) + 1 for distinct in found)])
    totals = [np.zeros(len(distinct), np.int64) for distinct in found]
    for page in vocabulary.pages():
        spelled = spell(page["words"].to_strings())
        units = np.empty((len(spelled), len(prefixes)), np.uint32)
        for view, length in enumerate(prefixes):
            places = np.searchsorted(found[view], _prefixes(spelled, length))
            np.add.at(totals[view], places, page["counts"])
            units[:, view] = starts[view + 1] + places
        yield {"prefix_units": units}
    for distinct, counts in zip(found, totals, strict=True):
        yield {"spellings": distinct.view(np.uint16).reshape(-1, LETTERS), "counts": counts}
        yield unknown
    yield {"prefixes": np.array(prefixes, np.int64), "starts": starts}


def spell(words: Sequence[str]) -> np.ndarray:
    """(words, LETTERS): the low 16 bits of each letter, without case or accents."""
    letters = np.array([_fold(word[: 2 * LETTERS]) for word in words], f"U{LETTERS}")
    return letters.view(np.uint32).reshape(-1, LETTERS).astype(np.uint16)


def _fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _prefixes(spelled: np.ndarray, length: int) -> np.ndarray:
    return (spelled * (np.arange(LETTERS) < length)).view(_SPELLING).ravel()
