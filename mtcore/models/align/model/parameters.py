"""The M-step: from expected counts to the numbers that the E-step multiplies.

Agreement gives both directions the same count n(s, t). In one view, with V target units,

    p(t | s) = (n(s, t) + e) / (n(s) + e V)  =  (1 + n(s, t) / e)  *  e / (n(s) + e V)

The first factor is the entry's weight. It is 1 for a pair that the lexicon lacks, and serves both
directions. The views' probabilities are combined by their geometric mean.
"""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.subsets import Subset, subset_of
from mtcore.models.align.model.hmm import CENTER, FAR, JUMP_UNIT, REACH, Jumps
from mtcore.models.align.model.lanes import LANES
from mtcore.models.align.model.posteriors import CLASS, CLASSES, COUNT_UNIT, EMITTED, GIVEN, NULL
from mtcore.models.align.model.units import Units
from storage.columns import Ragged
from storage.tables.paged import Paged

JUMPS_SHAPE = (CLASSES * CLASSES, LANES)
NULL_PROBABILITY = 0.2
SMOOTHING = 1.0  # About e V above: the count that a unit spreads over all that it might pair with
LEAST_COUNT = 1e-3  # A smaller entry is dropped
_NULL_PRIOR = 2.0  # Tokens' worth of pull from a word's rate of NULL to the corpus's
_JUMP_PRIOR = 30.0  # Jumps' worth of pull from a context to the broader ones
_LEAST_FAR = 0.02


class Totals(NamedTuple):
    """What an iteration counted for one language, beside the lexicon."""

    pairs: Paged  # int64 for each unit: n(s), in COUNT_UNITs
    nulls: Paged  # int64 for each word, in COUNT_UNITs
    jumps: np.ndarray  # int64 of JUMPS_SHAPE, in JUMP_UNITs


class Local(NamedTuple):
    """One language's parameters for some words. Words and units are numbered by their places."""

    words: np.ndarray  # Their ids
    units: Subset
    of_word: np.ndarray  # int32 (views, words)
    factors: np.ndarray  # float32 (words, 4), as `posteriors.PairSide` takes them
    jumps: Jumps


class Language(NamedTuple):
    """One language's parameters. Without totals, they are the uniform start."""

    units: Units
    other: Units
    totals: Totals | None
    jumps: Jumps
    null_rate: float
    frequent: np.ndarray  # The words that have a class of their own
    unseen: np.ndarray  # (views, words): the units of words numbered past the vocabulary's

    @staticmethod
    def of(units: Units, other: Units, totals: Totals | None) -> "Language":
        jumps = _estimate_jumps(totals.jumps if totals else np.zeros(JUMPS_SHAPE))
        nulls = totals.nulls.sum() / COUNT_UNIT if totals else 0
        rate = (nulls + NULL_PROBABILITY) / (units.tokens + 1)
        frequent = units.counts.largest(CLASSES - 2, units.words)
        unseen = np.empty((units.views, 0), np.int64)
        return Language(units, other, totals, jumps, rate, frequent, unseen)

    def local(self, sentences: Ragged) -> tuple[Ragged, Local]:
        """The parameters of the sentences' words, and the sentences in their numbers."""
        units = self.units
        words, places = subset_of(sentences.data, units.words + self.unseen.shape[1])
        ids, unseen = np.split(words.members, [np.searchsorted(words.members, units.words)])
        of_word = np.hstack([units.of_words(ids), self.unseen[:, unseen - units.words]])
        used, of_word = subset_of(of_word, units.size)
        factors = np.ones((len(words.members), 4), np.float32)
        factors[:, NULL], factors[:, CLASS] = NULL_PROBABILITY, CLASSES - 1
        present = np.flatnonzero(np.isin(self.frequent, ids, assume_unique=True))
        factors[np.searchsorted(ids, self.frequent[present]), CLASS] = present + 1
        if self.totals is None:
            factors[:, NULL] /= 1 - NULL_PROBABILITY
        else:
            shares = self._unit_factors(self.totals, used.members)
            factors[:, [GIVEN, EMITTED]] = shares.take(of_word, 0).prod(0)
            nulls = self.totals.nulls.take(ids) / COUNT_UNIT / self.null_rate
            factors[: len(ids), NULL] *= (nulls + _NULL_PRIOR) / (
                units.counts.take(ids) + _NULL_PRIOR
            )
        local = Local(words.members, used, of_word, factors, self.jumps)
        return Ragged(places, sentences.offsets), local

    def _unit_factors(self, totals: Totals, wanted: np.ndarray) -> np.ndarray:
        """Each unit's share of GIVEN and EMITTED."""
        units, view = self.units, self.units.view_of(wanted)
        pseudocount = pseudocounts(units, self.other)
        smoothing = (pseudocount * np.diff(self.other.starts))[view]
        given = pseudocount[view] / (totals.pairs.take(wanted) / COUNT_UNIT + smoothing)
        unigram = np.maximum(units.counts.take(wanted), 1) / units.tokens
        shares = np.column_stack([given, (1 - NULL_PROBABILITY) / unigram])
        return (shares ** (1 / units.views)).astype(np.float32)


def pseudocounts(source: Units, target: Units) -> np.ndarray:
    """e, for each view."""
    return SMOOTHING / np.sqrt(np.diff(source.starts) * np.diff(target.starts))


def entry_weights(counts: np.ndarray, pseudocount: np.ndarray, views: int) -> np.ndarray:
    return ((1 + counts / pseudocount) ** (1 / views)).astype(np.float32)


def entry_counts(weights: np.ndarray, pseudocount: np.ndarray, views: int) -> np.ndarray:
    """The inverse of `entry_weights`."""
    return (weights.astype(np.float64) ** views - 1) * pseudocount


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
