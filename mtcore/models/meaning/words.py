"""One side of a corpus as words without case or marks, and the patterns that its words match."""

import functools
from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np

from mtcore.text.tokens import JOINER, is_unspaced
from storage.columns import Ragged, take

NO_WORD = 0  # the id of punctuation, numbers and placeholders, whose spelling is ""
LONGEST_AFFIX = 3
SHORTEST_STEM = 3


def folded(token: str) -> str:
    word = token.strip(JOINER).casefold().replace("’", "'")
    return word if word[:1].isalpha() else ""


def is_long(word: str) -> bool:
    """Whether a word has letters enough to carry content."""
    return len(word) >= (2 if is_unspaced(word) else 3)


def derivations(word: str, known: Container[str]) -> Iterator[tuple[str, str]]:
    """Each way to read a word as a known stem and an affix: ("un+", "known"), ("+n't", "do")."""
    for size in range(1, min(LONGEST_AFFIX, len(word) - 2) + 1):
        if word[size:] in known and (len(word) - size >= SHORTEST_STEM or is_unspaced(word)):
            yield f"{word[:size]}+", word[size:]
        if word[:-size] in known and (len(word) - size >= SHORTEST_STEM or size == LONGEST_AFFIX):
            yield f"+{word[-size:]}", word[:-size]


def patterns_of(word: str, known: Container[str]) -> list[str]:
    """Its affixes, and its first and last letters: "kei*", "*n't"."""
    first, last = (1, 2) if is_unspaced(word) else (2, 3)
    return [
        *(affix for affix, _ in derivations(word, known)),
        *(f"{word[:size]}*" for size in range(first, min(len(word), 6))),
        *(f"*{word[-size:]}" for size in range(last, min(len(word), 7))),
    ]


class Patterns(NamedTuple):
    """Pattern `patterns[i]` matches word `words[i]`. The words themselves come first."""

    names: list[str]
    words: np.ndarray
    patterns: np.ndarray


class Wording:
    """Sentence i has the words `ids[offsets[i] : offsets[i + 1]]`, which number `spellings`."""

    def __init__(self, spellings: list[str], text: Ragged) -> None:
        self.spellings, (self.ids, self.offsets) = spellings, text
        self.size = text.rows
        self.sentences = np.repeat(np.arange(text.rows), text.lengths)
        self.counts = self.tally(slice(None))

    @staticmethod
    def of(tokens: list[str], text: Ragged) -> "Wording":
        """From a text whose ids number `tokens`."""
        words = list(map(folded, tokens))
        used = {words[at] for at in np.flatnonzero(np.bincount(text.data)).tolist()}
        numbers = {word: at for at, word in enumerate(sorted({"", *used}))}
        ids = np.array([numbers.get(word, NO_WORD) for word in words], np.int64)
        return Wording(list(numbers), Ragged(ids[text.data], text.offsets))

    def thinned(self, step: int) -> "Wording":
        """Every `step`th sentence."""
        rows = np.arange(0, self.size, step)
        return Wording.of(self.spellings, take(Ragged(self.ids, self.offsets), rows))

    def tally(self, places: np.ndarray | slice) -> np.ndarray:
        """How often each word stands at these places of the text."""
        counts = np.bincount(self.ids[places], minlength=len(self.spellings))
        counts[NO_WORD] = 0
        return counts

    def marked(self, *places: np.ndarray) -> np.ndarray:
        """A mask of these places of the text, which may repeat."""
        return np.bincount(np.concatenate(places), minlength=len(self.ids)) > 0

    def per_sentence(self, words: np.ndarray) -> np.ndarray:
        """How many words of each sentence are among those that the mask `words` picks."""
        return np.bincount(self.sentences[words[self.ids]], minlength=self.size)

    @functools.cached_property
    def lengths(self) -> np.ndarray:
        return np.array(list(map(len, self.spellings)))

    @property
    def letters(self) -> int:
        return int(self.lengths @ self.counts)

    @functools.cached_property
    def numbers(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.spellings)}

    @functools.cached_property
    def patterns(self) -> Patterns:
        numbers = dict(self.numbers)
        pairs = [(at, at) for at in range(1, len(self.spellings))]
        pairs += [
            (at, numbers.setdefault(pattern, len(numbers)))
            for at, word in enumerate(self.spellings)
            for pattern in patterns_of(word, self.numbers)
        ]
        return Patterns(list(numbers), *np.array(pairs, np.int64).reshape(-1, 2).T.copy())

    @functools.cached_property
    def following(self) -> np.ndarray:
        """The word after each place. NO_WORD stands at a sentence's end."""
        return np.where(np.diff(self.sentences, append=-1) == 0, np.roll(self.ids, -1), NO_WORD)
