"""The M-step: from expected counts to the numbers that the E-step multiplies.

Agreement gives both directions the same count n(s, t). In one view, with V target units,

    p(t | s) = (n(s, t) + e) / (n(s) + e V)  =  (1 + n(s, t) / e)  *  e / (n(s) + e V)

The first factor is the entry's weight. It is 1 for a pair that the lexicon lacks, and serves both
directions. The views' probabilities are combined by their geometric mean.
"""

from typing import NamedTuple

import numpy as np

from mtcore.align.model.hmm import CENTER, FAR, JUMP_UNIT, REACH, Jumps
from mtcore.align.model.lanes import LANES
from mtcore.align.model.posteriors import CLASS, CLASSES, COUNT_UNIT, EMITTED, GIVEN, NULL
from mtcore.align.model.units import Units

NULL_PROBABILITY = 0.2
SMOOTHING = 1.0  # About e V above: the count that a unit spreads over all that it might pair with
LEAST_COUNT = 1e-3  # A smaller entry is dropped
_NULL_PRIOR = 2.0  # Tokens' worth of pull from a word's rate of NULL to the corpus's
_JUMP_PRIOR = 30.0  # Jumps' worth of pull from a context to the broader ones
_LEAST_FAR = 0.02


class Totals(NamedTuple):
    """What an iteration counted for one language, beside the lexicon."""

    pairs: np.ndarray  # int64 for each unit: n(s), in COUNT_UNITs
    nulls: np.ndarray  # int64 for each word, in COUNT_UNITs
    jumps: np.ndarray  # int64 (CLASSES * CLASSES, LANES), in JUMP_UNITs

    @staticmethod
    def zero(units: Units) -> "Totals":
        shapes = units.size, units.words, (CLASSES * CLASSES, LANES)
        return Totals(*(np.zeros(shape, np.int64) for shape in shapes))


class Language(NamedTuple):
    """One language's parameters. Words are numbered as in the vocabulary, or as in a batch."""

    of_word: np.ndarray  # uint32 (views, words)
    factors: np.ndarray  # float32 (words, 4), as `posteriors.Side` takes them
    jumps: Jumps
    unit_factors: np.ndarray  # float32 (units, 2): each unit's share of GIVEN and EMITTED

    def with_unseen(self, unseen_units: np.ndarray) -> "Language":
        """With further words, which have these units."""
        unseen = np.empty((unseen_units.shape[1], 4), np.float32)
        unseen[:, [GIVEN, EMITTED]] = self.unit_factors[unseen_units].prod(0)
        unseen[:, NULL], unseen[:, CLASS] = NULL_PROBABILITY, CLASSES - 1
        return self._replace(
            of_word=np.concatenate([self.of_word, unseen_units], 1),
            factors=np.concatenate([self.factors, unseen]),
        )


def pseudocounts(source: Units, target: Units) -> np.ndarray:
    """e, for each view."""
    return SMOOTHING / np.sqrt(np.diff(source.starts) * np.diff(target.starts))


def entry_weights(counts: np.ndarray, pseudocount: np.ndarray, views: int) -> np.ndarray:
    return ((1 + counts / pseudocount) ** (1 / views)).astype(np.float32)


def entry_counts(weights: np.ndarray, pseudocount: np.ndarray, views: int) -> np.ndarray:
    """The inverse of `entry_weights`."""
    return (weights.astype(np.float64) ** views - 1) * pseudocount


def estimate_language(units: Units, other: Units, totals: Totals | None) -> Language:
    """The parameters for the language of `units`. Without totals, the uniform start."""
    views = len(units.of_word)
    unit_factors = np.ones((units.size, 2), np.float32)
    factors = np.empty((units.words, 4), np.float32)
    factors[:, NULL] = NULL_PROBABILITY
    counts = units.counts[: units.words]
    if totals is not None:
        pseudocount = pseudocounts(units, other)
        smoothing = units.by_unit(pseudocount * np.diff(other.starts))
        given = units.by_unit(pseudocount) / (totals.pairs / COUNT_UNIT + smoothing)
        unit_factors[:, GIVEN] = given ** (1 / views)
        unigram = np.maximum(units.counts, 1) / counts.sum()
        unit_factors[:, EMITTED] = ((1 - NULL_PROBABILITY) / unigram) ** (1 / views)
        nulls = totals.nulls / COUNT_UNIT
        rate = (nulls.sum() + NULL_PROBABILITY) / (counts.sum() + 1)
        factors[:, NULL] *= (nulls / rate + _NULL_PRIOR) / (counts + _NULL_PRIOR)
    else:
        factors[:, NULL] /= 1 - NULL_PROBABILITY
    factors[:, [GIVEN, EMITTED]] = unit_factors[units.of_word].prod(0)
    factors[:, CLASS] = CLASSES - 1
    frequent = np.argsort(-counts, kind="stable")[: CLASSES - 2]
    factors[frequent, CLASS] = np.arange(len(frequent)) + 1
    jumps = _estimate_jumps((totals or Totals.zero(units)).jumps)
    return Language(units.of_word, factors, jumps, unit_factors)


def _estimate_jumps(counts: np.ndarray) -> Jumps:
    """p(jump | class of the word, class of the word before), backed off to each class alone."""
    by_pair = (counts / JUMP_UNIT).reshape(CLASSES, CLASSES, LANES)
    near = 0.6 ** np.abs(np.arange(-REACH, REACH + 1) - 1)
    start = np.append(0.7 * near / near.sum(), 0.3)
    overall = _smoothed(by_pair.sum((0, 1)), start)
    by_word, by_previous = _smoothed(by_pair.sum(1), overall), _smoothed(by_pair.sum(0), overall)
    jumps = _smoothed(by_pair, by_word[:, None] * by_previous / overall).reshape(-1, LANES)
    jumps *= 1 - _LEAST_FAR
    ahead = np.zeros((len(jumps), 2 * CENTER + 1), np.float32)
    ahead[:, CENTER - REACH : CENTER + REACH + 1] = jumps[:, :FAR]
    return Jumps(ahead, ahead[:, ::-1].copy(), (jumps[:, FAR] + _LEAST_FAR).astype(np.float32))


def _smoothed(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    counts = counts + _JUMP_PRIOR * prior / prior.sum(-1, keepdims=True)
    return counts / counts.sum(-1, keepdims=True)
