"""The units that the lexicon pairs: words, and their first few letters.

A *view* maps each word to a unit: itself, or its prefix of a fixed length with case and accents
removed. A rare form then shares evidence with the other forms of its stem. All of a language's
units are numbered together, view after view, and each view ends with a unit for the unknown.
"""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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
    of_word: np.ndarray  # uint32 (views, words)
    spellings: np.ndarray  # uint16 (units, LETTERS), in order within a prefix view
    counts: np.ndarray  # Each unit's tokens in the corpus

    @staticmethod
    def of(words: Sequence[str], counts: np.ndarray, prefixes: Sequence[int]) -> "Units":
        spelled, unknown = spell(words), np.zeros((1, LETTERS), np.uint16)
        starts, of_word = [0, len(words) + 1], [np.arange(len(words))]
        spellings = [spelled, unknown]
        for length in prefixes:
            distinct, inverse = np.unique(_prefixes(spelled, length), return_inverse=True)
            of_word.append(starts[-1] + inverse)
            starts.append(starts[-1] + len(distinct) + 1)
            spellings += [distinct.view(np.uint16).reshape(-1, LETTERS), unknown]
        units = np.array(of_word, np.uint32)
        totals = np.bincount(units.ravel(), np.tile(counts, len(units)), starts[-1])
        return Units(
            np.array(prefixes, np.int64),
            np.array(starts, np.int64),
            units,
            np.concatenate(spellings),
            totals.astype(np.int64),
        )

    @property
    def words(self) -> int:
        return self.of_word.shape[1]

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def tokens(self) -> int:
        return int(self.counts[: self.words].sum())

    def log_likelihood(self) -> float:
        """Of the corpus, under a unigram model of its words."""
        counts = self.counts[: self.words]
        return float((counts * np.log(counts / self.tokens)).sum())

    def by_unit(self, by_view: np.ndarray) -> np.ndarray:
        """Each view's value, repeated for its units."""
        return np.repeat(by_view, np.diff(self.starts))

    def of_unseen(self, spelled: np.ndarray) -> np.ndarray:
        """`of_word` for words outside the vocabulary, whose prefixes may yet be known."""
        found = [np.full(len(spelled), self.words)]
        for view, length in enumerate(self.prefixes, 1):
            start, unknown = self.starts[view], self.starts[view + 1] - 1
            known = self.spellings[start:unknown].view(_SPELLING).ravel()
            wanted = _prefixes(spelled, length)
            places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
            found.append(np.where(known[places] == wanted, start + places, unknown))
        return np.array(found, np.uint32)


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
