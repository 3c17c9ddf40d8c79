"""Sentence pairs as the cleaner sees them: lowercase tokens, numbered alike on both sides."""

import functools
import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary, split_tokens
from mtcore.text.steps.chain import CUTTING, Steps
from mtcore.text.tokens import CLASSES, join, plain
from mtcore.text.usage import Usage
from storage.columns import Ragged, concatenate, offsets_of, take

_CLASSES = frozenset(name.lower() for name in CLASSES)
_IN_IDENTIFIER = re.compile(r"(?<=[a-z]{2})_(?=[a-z]{2}[a-z_]*(?:\s|$))")
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def tokenize(lines: Iterable[str]) -> Ragged:
    """An identifier such as `file_name` is often translated, so its words must show."""
    steps = Steps(CUTTING, Usage())
    return Ragged.of_strings(steps.tokens(_IN_IDENTIFIER.sub(" ", line) for line in lines))


def detokenize(line: str) -> str:
    """Text for a line of `Pairs.texts`, with an example for each class."""
    return join([token.upper() if token in _CLASSES else token for token in line.split(" ")])


class Lexemes:
    """The distinct tokens of some pairs. A *word* has a letter, and is no placeholder or number."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        tokens = vocabulary.words.to_strings()
        self.is_class = np.array([token in _CLASSES for token in tokens], np.bool_)
        self.spellings = ["#" if token in _CLASSES else plain(token) for token in tokens]
        self.letters = np.array([len(spelling) for spelling in self.spellings], np.int64)
        self.is_word = np.array([any(map(str.isalpha, each)) for each in self.spellings], np.bool_)


@dataclass
class Pairs:
    lexemes: Lexemes
    sides: list[Ragged]  # The source's and the target's rows of `lexemes`
    lines: np.ndarray  # Each pair's place in its corpus
    identical: np.ndarray  # Whether its sides have the same tokens, in the same case

    @staticmethod
    def of(texts: Sequence[Ragged], lines: np.ndarray) -> "Pairs":
        """From the two sides' lines of tokens."""
        given = [text.to_strings() for text in texts]
        tokens = [split_tokens(Ragged.of_strings(map(str.lower, side))) for side in given]
        vocabulary = Vocabulary.of_words(concatenate([side.words for side in tokens]))
        sides = [Ragged(vocabulary.ids(side.words), side.offsets) for side in tokens]
        identical = np.fromiter(map(operator.eq, *given), np.bool_)
        return Pairs(Lexemes(vocabulary), sides, lines, identical)

    def take(self, rows: np.ndarray) -> "Pairs":
        sides = [take(side, rows) for side in self.sides]
        return Pairs(self.lexemes, sides, self.lines[rows], self.identical[rows])

    def texts(self) -> list[Ragged]:
        return [self.lexemes.vocabulary.decode(side) for side in self.sides]

    @functools.cached_property
    def own_words(self) -> list[Ragged]:
        """Each side's words that the other side of their pair lacks.

        What stands on both sides, such as a name or a keyword, belongs to neither language.
        """
        size = len(self.lexemes.vocabulary)
        keys = [rows_of(side) * size + side.data for side in self.sides]
        return [
            keep_items(side, self.lexemes.is_word[side.data] & ~np.isin(own, other, kind="sort"))
            for side, own, other in zip(self.sides, keys, keys[::-1], strict=True)
        ]


def scattered(lines: np.ndarray) -> np.ndarray:
    """A number from 0 up to 1 for each line, which no regular pattern of lines follows."""
    return (lines.astype(np.uint64) * _GOLDEN >> np.uint64(11)) / 2.0**53


def rows_of(rows: Ragged) -> np.ndarray:
    """The row of each item."""
    return np.repeat(np.arange(rows.rows), rows.lengths)


def row_sums(rows: Ragged, values: np.ndarray) -> np.ndarray:
    """`values` has a number for each item of `rows`."""
    return np.bincount(rows_of(rows), values, rows.rows)


def keep_items(rows: Ragged, wanted: np.ndarray) -> Ragged:
    return Ragged(rows.data[wanted], offsets_of(wanted)[rows.offsets])
