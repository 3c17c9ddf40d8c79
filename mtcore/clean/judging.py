"""The two judges of a pair: a screen for its plain faults and languages, and then the aligner."""

from typing import NamedTuple

import numpy as np

from mtcore.clean import noise
from mtcore.clean.classifier import Classifier
from mtcore.clean.features import Describer
from mtcore.clean.language import Language
from mtcore.clean.neighbours import against_neighbours
from mtcore.clean.pairs import Pairs, row_sums
from mtcore.clean.verdicts import Verdict
from mtcore.models.align.links.aligner import LineAligner
from mtcore.models.align.settings import MAX_LENGTH, MAX_TRAINING_LENGTH

LEAST_PAIRS = 100  # Fewer teach the models nothing, and get the rules alone
_MOST_REAL, _MOST_MADE = 10_000, 5000  # Pairs that the classifier learns from, and of each noise
_LEAST_OWN_SHARE = 0.1  # Of a side's letters, below which the side is the other one again
_LEAST_COPIED_WORDS = 3  # Fewer may differ only in case or quotes, and still be a translation
_LEAST_TO_CUT = 4  # Tokens
_TERM_WORDS, _TERM_ODDS = 2, 0.1
_KINDS = np.array([Verdict.MISALIGNED, Verdict.SOURCE_TRUNCATED, Verdict.TARGET_TRUNCATED])


class Judged(NamedTuple):
    verdicts: np.ndarray  # uint8
    scores: np.ndarray  # From 0 to 1. A pair to keep has 0.5 or more.


def by_rules(pairs: Pairs) -> np.ndarray:
    lengths = np.array([side.lengths for side in pairs.sides])
    letters = pairs.lexemes.letters * pairs.lexemes.is_word
    copied = [
        row_sums(own, letters[own.data]) <= _LEAST_OWN_SHARE * row_sums(side, letters[side.data])
        for own, side in zip(pairs.own_words, pairs.sides, strict=True)
    ]
    words = row_sums(pairs.sides[0], pairs.lexemes.is_word[pairs.sides[0].data])
    is_copy = pairs.identical | (copied[0] & copied[1] & (words >= _LEAST_COPIED_WORDS))
    faults = [lengths.max(0) > MAX_LENGTH, lengths.min(0) == 0, is_copy]
    return np.select(faults, [Verdict.TOO_LONG, Verdict.EMPTY, Verdict.COPY]).astype(np.uint8)


def trainable(pairs: Pairs) -> np.ndarray:
    short = np.maximum(*(side.lengths for side in pairs.sides)) <= MAX_TRAINING_LENGTH
    return short & (by_rules(pairs) == Verdict.OK)


def language_of(sample: Pairs, side: int) -> Language | None:
    if len(sample.lines) < LEAST_PAIRS:
        return None
    return Language.fit(sample.lexemes, sample.own_words[side], sample.lines)


class Screen(NamedTuple):
    languages: list[Language]

    def judge(self, pairs: Pairs) -> Judged:
        verdicts = by_rules(pairs)
        scores = (verdicts == Verdict.OK).astype(np.float32)
        for at, language in enumerate(self.languages):
            log_odds = language.foreignness(pairs.lexemes, pairs.own_words[at], pairs.lines)
            verdicts[(verdicts == Verdict.OK) & (log_odds > 0)] = Verdict.SOURCE_LANGUAGE + at
            scores = np.minimum(scores, (1 - np.tanh(log_odds / 2)) / 2, dtype=np.float32)
        return Judged(verdicts, scores)


def _priors(pairs: Pairs) -> np.ndarray:
    """Factors on the odds of each kind of noise. A short term is mostly rare words, which the
    aligner cannot vouch for, and it often becomes one compound, which is no truncation.
    """
    source, target = (side.lengths >= _LEAST_TO_CUT for side in pairs.sides)
    words = np.maximum(*(row_sums(side, pairs.lexemes.is_word[side.data]) for side in pairs.sides))
    possible = np.column_stack([np.ones_like(source), target, source])
    return possible * np.where(words <= _TERM_WORDS, _TERM_ODDS, 1)[:, None]


class Matcher(NamedTuple):
    """Judges whether the two sides of a pair translate each other, in full."""

    describer: Describer
    classifier: Classifier

    @staticmethod
    def fit(sample: Pairs, aligner: LineAligner) -> "Matcher | None":
        """`aligner` was trained on the corpus that `sample` comes from."""
        if len(sample.lines) < LEAST_PAIRS:
            return None
        describer = Describer.fit(aligner.discounted(), sample)
        chance, size = np.random.default_rng(0), len(sample.lines)
        order = chance.permutation(size)
        real, some = (sample.take(np.sort(order[:most])) for most in (_MOST_REAL, _MOST_MADE))
        made = [
            noise.misaligned(some, chance),
            *(noise.truncated(some, at, chance) for at in (0, 1)),
        ]
        features = [describer.describe(pairs)[0] for pairs in made]
        return Matcher(describer, Classifier.fit(describer.describe(real)[0], features))

    def judge(self, pairs: Pairs, rows: np.ndarray) -> Judged:
        """Of some `rows` of consecutive pairs."""
        features, nats = self.describer.describe(own := pairs.take(rows))
        scores, kinds = self.classifier.judge(features, _priors(own))
        verdicts = np.where(scores < 0.5, _KINDS[kinds], Verdict.OK)
        left = np.flatnonzero(verdicts == Verdict.OK)
        known = np.full((len(pairs.lines), 2), np.nan)
        known[rows] = nats
        near = against_neighbours(self.describer, pairs, rows[left], known)
        verdicts[left[near < 0.5]] = Verdict.MISALIGNED
        scores[left] = np.minimum(scores[left], near)
        return Judged(verdicts, scores)
