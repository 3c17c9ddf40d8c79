"""Tells which of some systems' languages a text is in, by the words that they were trained on."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import regex

from mtcore.clean.spelling import Spelled, WordModel
from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.phrases.table import PhraseTable
from mtcore.text.languages import best_match
from mtcore.text.tokens import CLASSES, UNSPACED
from mtcore.text.usage import fold
from mtcore.translator.system import System

_COMMONEST = 20_000
_TOKENS = 200_000  # Counts are scaled to this, so that a large corpus has no edge.
_ALPHABET = 1000
# A character counts as a word in a script that has no spaces.
_WORD = regex.compile(rf"(?=\p{{L}})[{UNSPACED}]|[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+", regex.V1)


class Guess(NamedTuple):
    language: str
    confidence: float  # from 0 to 100


class Detector:
    """`systems` are each given with the codes of their source and target."""

    def __init__(self, systems: Iterable[tuple[System, tuple[str, str]]]) -> None:
        counts: dict[str, Counter[str]] = {}
        for system, codes in systems:
            table = PhraseTable.open(system.parts["phrases"])
            for code, vocabulary in zip(codes, (table.source, table.target), strict=True):
                language = best_match(code, counts) or code
                counts.setdefault(language, Counter()).update(_counted(vocabulary))
        self._languages = {code: _Language(words) for code, words in counts.items()}

    def guesses(self, text: str) -> list[Guess]:
        """The likeliest first. Confidence is the posterior times the share of words known."""
        words = _words(text)
        if not words:
            return [Guess(code, 0.0) for code in self._languages]
        spelled = Spelled.of(words)
        scores = np.array([each.log_probability(spelled) for each in self._languages.values()])
        posteriors = np.exp(scores - np.logaddexp.reduce(scores))
        guesses = [
            Guess(code, float(round(100 * posterior * language.share_known(words))))
            for (code, language), posterior in zip(self._languages.items(), posteriors, strict=True)
        ]
        return [guesses[at] for at in np.argsort(-scores, kind="stable")]


class _Language:
    def __init__(self, counts: Counter[str]) -> None:
        self._words = frozenset(counts)
        spelled = Spelled.of(list(counts) or [""])
        shares = np.array(list(counts.values()) or [1]) / max(counts.total(), 1)
        tokens = np.repeat(np.arange(len(shares)), np.ceil(shares * _TOKENS).astype(np.int64))
        self._hashes = hashes = spelled.hashes()
        self._model = WordModel.of(spelled.placed(hashes), tokens, len(hashes), _ALPHABET)

    def log_probability(self, spelled: Spelled) -> float:
        return float(self._model.log_probabilities(spelled.placed(self._hashes)).sum())

    def share_known(self, words: list[str]) -> float:
        return sum(word in self._words for word in words) / len(words)


def _counted(vocabulary: Vocabulary) -> Counter[str]:
    rows = vocabulary.commonest(_COMMONEST)
    tokens = vocabulary.spellings(rows).to_strings()
    counts = Counter[str]()
    for token, count in zip(tokens, vocabulary.counts_of(rows).tolist(), strict=True):
        for word in _words(token) if token not in CLASSES else ():
            counts[word] += max(count, 1)
    return counts


def _words(text: str) -> list[str]:
    return _WORD.findall(fold(unicodedata.normalize("NFC", text)))
