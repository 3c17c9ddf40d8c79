"""The two judges of a pair: a screen for its plain faults and languages, and then the aligner."""

from typing import NamedTuple

import numpy as np

from mtcore.clean import noise
from mtcore.clean.classifier import Classifier
from mtcore.clean.features import Describer
from mtcore.clean.language import Language
from mtcore.clean.pairs import Pairs, row_sums
from mtcore.clean.verdicts import Verdict
from mtcore.models.align.links.aligner import LineAligner
from mtcore.models.align.settings import MAX_LENGTH, MAX_TRAINING_LENGTH

LEAST_PAIRS = 100  # Fewer teach the models nothing, and get the rules alone
_MOST_MADE = 10_000  # Pairs of each kind of noise
_LEAST_OWN_SHARE = 0.1  # Of a side's letters, below which the side is the other one again
_LEAST_COPIED_WORDS = 3  # Fewer may differ only in case or quotes, and still be a translation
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
    faults = [lengths.min(0) == 0, lengths.max(0) > MAX_LENGTH, is_copy]
    return np.select(faults, [Verdict.EMPTY, Verdict.TOO_LONG, Verdict.COPY]).astype(np.uint8)


def trainable(pairs: Pairs) -> np.ndarray:
    short = np.maximum(*(side.lengths for side in pairs.sides)) <= MAX_TRAINING_LENGTH
    return short & (by_rules(pairs) == Verdict.OK)


class Screen(NamedTuple):
    languages: list[Language]

    @staticmethod
    def fit(sample: Pairs) -> "Screen":
        sides = sample.own_words if len(sample.lines) >= LEAST_PAIRS else []
        return Screen([Language.fit(sample.lexemes, words, sample.lines) for words in sides])

    def judge(self, pairs: Pairs) -> Judged:
        verdicts = by_rules(pairs)
        scores = (verdicts == Verdict.OK).astype(np.float32)
        for at, language in enumerate(self.languages):
            log_odds = language.foreignness(pairs.lexemes, pairs.own_words[at], pairs.lines)
            verdicts[(verdicts == Verdict.OK) & (log_odds > 0)] = Verdict.SOURCE_LANGUAGE + at
            scores = np.minimum(scores, (1 - np.tanh(log_odds / 2)) / 2, dtype=np.float32)
        return Judged(verdicts, scores)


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
        some = sample.take(np.sort(chance.permutation(size)[:_MOST_MADE]))
        made = [
            noise.misaligned(some, chance),
            *(noise.truncated(some, at, chance) for at in (0, 1)),
        ]
        features = [describer.features(pairs) for pairs in made]
        return Matcher(describer, Classifier.fit(describer.features(sample), features))

    def judge(self, pairs: Pairs) -> Judged:
        scores, kinds = self.classifier.judge(self.describer.features(pairs))
        return Judged(np.where(scores < 0.5, _KINDS[kinds], Verdict.OK), scores)
