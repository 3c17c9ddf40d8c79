"""Minimum Bayes risk (Kumar and Byrne 2004), with chrF++ as the utility.

Each of a sentence's best candidates stands in for the unknown reference, as far as the model
believes in it. As in consensus decoding (DeNero et al. 2009), a candidate is scored once against
their expected n-grams, and not against each in turn.
"""

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.kernels.chrf import Texts, chrf, expected_statistics
from mtcore.search.results import Candidates
from mtcore.search.spelling import characters
from mtcore.search.weights import Feature
from storage.columns import expand, take

CONSENSUS = Feature(
    "Consensus0", (1000.0,), tuned=False, description="the choice by expected chrF++"
)
CANDIDATES = 100
SHARPNESS = 1.0  # of the model's belief, for each nat of its probabilities


def expected_chrf(
    found: Candidates, vocabulary: Vocabulary, voters: int, sharpness: float, recall_weight: float
) -> np.ndarray:
    """Against each sentence's first `voters`.

    No later candidate is given more than the least of them, so it stays behind them all. A longer
    list then only adds to the end of a shorter one.
    """
    firsts, sizes = found.offsets[:-1], np.diff(found.offsets)
    voting = expand(firsts, firsts + np.minimum(sizes, voters))
    starts, counts = voting.offsets[:-1], voting.lengths
    belief = np.exp(sharpness * (found.scores - np.repeat(found.scores[firsts], sizes)))
    belief = belief[voting.data].astype(np.float64)
    belief /= np.repeat(np.add.reduceat(belief, starts), counts)
    points = take(characters(vocabulary, found.words), voting.data)
    texts = Texts(*points, voting.offsets)
    utilities = chrf(expected_statistics(texts, texts, belief), recall_weight)
    everyones = np.repeat(np.minimum.reduceat(utilities, starts), sizes)
    everyones[voting.data] = utilities
    return everyones


def rescored(
    found: Candidates, values: np.ndarray, column: int, weight: float, count: int
) -> Candidates:
    """Each sentence's `count` best, once the feature in `column` has these `values`."""
    found.features[:, column] = values
    scores, firsts, sizes = (
        found.scores + weight * values,
        found.offsets[:-1],
        np.diff(found.offsets),
    )
    order = np.lexsort((-scores, np.repeat(firsts, sizes)))
    places = expand(firsts, firsts + np.minimum(sizes, count))
    rows = order[places.data]
    words, steps = take(found.words, rows), take(found.steps, rows)
    return Candidates(
        places.offsets, words, found.features[rows], scores[rows], steps, found.weights
    )
