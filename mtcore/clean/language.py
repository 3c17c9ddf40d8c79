"""Tells the lines that are not in their side's language, knowing only the corpus itself.

A model trained on a whole side learns its foreign lines too. So hard EM splits the lines between
two models, the side's own and a foreign one. It starts from several groups of odd lines, and most
lead to a topic or a template. A language differs from those in that the rest of the side lacks
most of its words. In a clean corpus no group passes that test, and the foreign model is empty.

A line is judged by the models of the other half of the sample, so it never votes for itself.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.clean.pairs import Lexemes, row_sums, rows_of, scattered
from mtcore.clean.spelling import Spelled, WordModel
from storage.columns import Ragged

_SURPRISING_SHARE = 0.05
_GROUPS, _POWER_STEPS = 4, 25
_ITERATIONS = 8
_SETTLED = 0.02  # The share of a group's lines that may still change
_RARER = 10  # The rest of the side lacks a word of a group if it has it this many times less often
_LEAST_NOVELTY = 0.45
_HALVES = 1 << 20  # The halves follow this binary place of `scattered`, and a sample its first ones


class _Evidence(NamedTuple):
    """How a word's log likelihood ratio counts, in nats."""

    most: float  # Any line may hold a name or a loan word.
    word_cost: float
    line_cost: float


# To find a language, most of a line's words must speak for it. Once it is found, a few will do.
_STRICT, _LENIENT = _Evidence(4.0, 1.0, 3.0), _Evidence(8.0, 0.4, 1.5)


class SpelledLines(NamedTuple):
    spelled: Spelled  # Their distinct words
    words: Ragged  # Rows of those
    halves: np.ndarray  # For each token, its line's half

    @staticmethod
    def of(lexemes: Lexemes, words: Ragged, lines: np.ndarray) -> "SpelledLines":
        used, numbers = np.unique(words.data, return_inverse=True)
        spelled = Spelled.of([lexemes.spellings[word] for word in used.tolist()])
        halves = (scattered(lines) * _HALVES).astype(np.int64) & 1
        return SpelledLines(spelled, Ragged(numbers, words.offsets), halves[rows_of(words)])

    def placed(self, hashes: np.ndarray) -> "SpelledLines":
        return self._replace(spelled=self.spelled.placed(hashes))

    def log_probabilities(self, models: list[WordModel]) -> np.ndarray:
        """Of each token, under the model of the other half."""
        by_half = np.array([model.log_probabilities(self.spelled) for model in models[::-1]])
        return by_half[self.halves, self.words.data]


class Language(NamedTuple):
    """One side's models, of which each half of the sample has its own."""

    hashes: np.ndarray
    own: list[WordModel]
    foreign: list[WordModel]
    evidence: _Evidence

    @staticmethod
    def fit(lexemes: Lexemes, words: Ragged, lines: np.ndarray) -> "Language":
        splitter = _Splitter(SpelledLines.of(lexemes, words, lines))
        foreign = np.zeros(words.rows, np.bool_)
        language = splitter.train(foreign, _STRICT)
        if not len(words.data):
            return language
        for seed in [splitter.surprising(language), *splitter.apart()]:
            if (seed & ~foreign).sum() > seed.sum() / 2:
                _, group = splitter.split(seed, _STRICT)
                foreign |= group & splitter.is_language(group)
        if foreign.any():
            language, _ = splitter.split(foreign, _LENIENT)
        return language

    def foreignness(self, lexemes: Lexemes, words: Ragged, lines: np.ndarray) -> np.ndarray:
        """Each line's log odds of being in another language."""
        return self.log_odds(SpelledLines.of(lexemes, words, lines).placed(self.hashes))

    def log_odds(self, lines: SpelledLines) -> np.ndarray:
        ratios = lines.log_probabilities(self.foreign) - lines.log_probabilities(self.own)
        most, word_cost, line_cost = self.evidence
        return row_sums(lines.words, ratios.clip(-most, most) - word_cost) - line_cost


class _Splitter:
    """Works on a sample. A group is a mask of its lines."""

    def __init__(self, lines: SpelledLines) -> None:
        self._hashes = lines.spelled.hashes()
        self._alphabet = len(np.unique(lines.spelled.grams[0])) + 1
        self._lines = lines.placed(self._hashes)
        self._words, self._rows = lines.words, rows_of(lines.words)
        self._counts = np.bincount(lines.words.data)

    def train(self, group: np.ndarray, evidence: _Evidence) -> Language:
        spelled, words, halves = self._lines
        parts = 2 * group[self._rows] + halves
        models = [
            WordModel.of(spelled, words.data[parts == part], len(self._hashes), self._alphabet)
            for part in range(4)
        ]
        return Language(self._hashes, models[:2], models[2:], evidence)

    def split(self, group: np.ndarray, evidence: _Evidence) -> tuple[Language, np.ndarray]:
        """The models and the foreign lines on which EM settles."""
        for _ in range(_ITERATIONS):
            language = self.train(group, evidence)
            before, group = group, language.log_odds(self._lines) > 0
            if np.count_nonzero(before != group) <= _SETTLED * group.sum():
                break
        return language, group

    def is_language(self, group: np.ndarray) -> bool:
        """Whether the rest lacks far more of the group's words than of any line's."""
        tokens = self._words.data[group[self._rows]]
        if not 0 < len(tokens) < len(self._rows) / 2:
            return False
        inside = np.bincount(tokens, minlength=len(self._counts))
        novel = np.mean((_RARER * (self._counts - inside) <= inside)[tokens])
        usual = np.count_nonzero(self._counts == 1) / len(self._rows)
        return bool(novel - usual > _LEAST_NOVELTY * (1 - usual))

    def surprising(self, language: Language) -> np.ndarray:
        """The lines with the fewest common words. They may be of many languages."""
        rarest = -np.log(len(self._rows))
        own = np.maximum(self._lines.log_probabilities(language.own), rarest)
        surprise = row_sums(self._words, own.mean() - own) / np.sqrt(self._words.lengths + 1)
        return surprise > np.quantile(surprise, 1 - _SURPRISING_SHARE)

    def apart(self) -> Iterator[np.ndarray]:
        """Groups that share few words with the rest, as the lines of a common language do.

        Each is the long tail of a singular vector of the matrix of lines and words. Adding the
        mean to each degree keeps a few lines of unique words from counting as a group.
        """
        rows, words, size = self._rows, self._words.data, self._words.rows
        by_line, by_word = (each + each.mean() for each in (self._words.lengths, self._counts))
        entries = 1 / np.sqrt(by_line[rows] * by_word[words])
        vectors = np.random.default_rng(0).normal(size=(size, _GROUPS + 1))
        for _ in range(_POWER_STEPS):
            of_words = (np.bincount(words, entries * vector[rows]) for vector in vectors.T)
            of_lines = [np.bincount(rows, entries * vector[words], size) for vector in of_words]
            vectors = np.linalg.qr(np.column_stack(of_lines))[0]
        for vector in vectors.T:
            tail = vector * np.sign((vector**3).sum())
            yield tail > np.quantile(tail, 0.995) / 3
