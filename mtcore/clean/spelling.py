"""A model of a language's words: their counts, smoothed by a model of their characters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.clean.pairs import row_sums
from storage.columns import Ragged, offsets_of

_ORDER = 4
_SMOOTHING = 4.0  # The counts that a history of characters leaves to the next shorter one
_LONGEST_WORD = 24
_MULTIPLIER = np.uint64(0x100000001B3)


class Spelled(NamedTuple):
    """What a model counts of some words: hashes, or their places in a sorted list of hashes."""

    words: np.ndarray  # (words,)
    grams: np.ndarray  # (_ORDER, letters): the n-gram of each order that ends at a letter
    histories: np.ndarray  # The same without that letter
    offsets: np.ndarray  # Each word's letters. Its end counts as one.

    @staticmethod
    def of(spellings: Sequence[str]) -> "Spelled":
        padded = ["\n" * (_ORDER - 1) + spelling[:_LONGEST_WORD] + " " for spelling in spellings]
        codes = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.uint64)
        letters = np.flatnonzero(codes != ord("\n"))
        offsets = offsets_of([len(each) - (_ORDER - 1) for each in padded])
        histories = np.ones((_ORDER, len(letters)), np.uint64)
        for order in range(1, _ORDER):
            histories[order] = _mixed(histories[order - 1], codes[letters - order])
        grams = _mixed(~histories, codes[letters])
        sums = np.append(np.uint64(0), np.cumsum(grams[-1]))
        return Spelled(_mixed(np.diff(sums[offsets]), np.uint64(0)), grams, histories, offsets)

    def hashes(self) -> np.ndarray:
        return np.unique(np.concatenate([self.words, self.grams.ravel(), self.histories.ravel()]))

    def placed(self, hashes: np.ndarray) -> "Spelled":
        """A hash that the list lacks gets the place past its end."""

        def places(wanted: np.ndarray) -> np.ndarray:
            found = np.searchsorted(hashes, wanted)
            return np.where(np.append(hashes, np.uint64(0))[found] == wanted, found, len(hashes))

        return Spelled(places(self.words), places(self.grams), places(self.histories), self.offsets)


class WordModel(NamedTuple):
    """Characters are counted once for each distinct word, as a new word is like the rare ones."""

    counts: np.ndarray  # For each place
    tokens: int
    types: int
    alphabet: int

    @staticmethod
    def of(spelled: Spelled, tokens: np.ndarray, places: int, alphabet: int) -> "WordModel":
        seen = np.bincount(tokens, minlength=len(spelled.words)) > 0
        letters = np.repeat(seen, np.diff(spelled.offsets))
        counted = spelled.words[tokens], spelled.grams[:, letters], spelled.histories[:, letters]
        counts = np.bincount(np.concatenate([*map(np.ravel, counted)]), minlength=places + 1)
        return WordModel(counts.astype(np.float32), len(tokens), int(seen.sum()) + 1, alphabet)

    def log_probabilities(self, spelled: Spelled) -> np.ndarray:
        letters = np.full(spelled.offsets[-1], 1 / self.alphabet)
        for grams, histories in zip(spelled.grams, spelled.histories, strict=True):
            letters = self.counts[grams] + _SMOOTHING * letters
            letters /= self.counts[histories] + _SMOOTHING
        by_letters = np.exp(row_sums(Ragged(letters, spelled.offsets), np.log(letters)))
        smoothed = self.counts[spelled.words] + self.types * by_letters + np.finfo(float).tiny
        return np.log(smoothed / (self.tokens + self.types))


def _mixed(hashes: np.ndarray, codes: np.ndarray | np.uint64) -> np.ndarray:
    mixed = (hashes * _MULTIPLIER + codes) * _MULTIPLIER
    return mixed ^ mixed >> np.uint64(29)
