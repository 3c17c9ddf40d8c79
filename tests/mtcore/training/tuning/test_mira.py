"""An epoch of MIRA, against the update as Cherry and Foster (2012) write it."""

import numpy as np
import pytest

from mtcore.training.tuning.bleu import bleu
from mtcore.training.tuning.mira import epoch, optimize
from mtcore.training.tuning.pool import Pool

SENTENCES, CANDIDATES, FEATURES = 30, 8, 4


def random_pool(random):
    """The first feature tells how many n-grams match, and the others are noise."""
    count = SENTENCES * CANDIDATES
    totals = random.integers(8, 13, count) - np.arange(4)[:, None]
    quality = random.random(count)
    statistics = np.vstack([np.floor(totals * quality), totals, np.full(count, 10)])
    features = np.vstack([quality, random.normal(size=(FEATURES - 1, count))])
    starts = np.arange(SENTENCES + 1) * CANDIDATES
    return Pool(features.astype(np.float32), statistics.astype(np.float32), starts)


def plain_gain(own, rest):
    """Corpus BLEU times its length, linear in the precisions but not in the brevity penalty."""
    precisions = np.mean(own[:4] / rest[:4] - own[4:8] / rest[4:8])
    brevity = min(0, (rest + own)[4] - (rest + own)[8]) / rest[4]
    return bleu(rest) * rest[8] * (precisions + brevity)


def plain_epoch(pool, order, weights, rates, most, chosen):
    features, statistics, visited = pool.features.T, pool.statistics.T.astype(float), []
    for sentence in order:
        rest = statistics[np.delete(chosen, sentence)].sum(axis=0)
        own = range(pool.starts[sentence], pool.starts[sentence + 1])
        gain = {k: plain_gain(statistics[k], rest) for k in own}
        hope = chosen[sentence] = max(own, key=lambda k: features[k] @ weights + gain[k])
        fear = max(own, key=lambda k: features[k] @ weights - gain[k])
        change = features[hope] - features[fear]
        loss = gain[hope] - gain[fear] - change @ weights
        if loss > 0:
            weights = weights + min(most, loss / (change @ (rates * change))) * rates * change
        visited.append(weights)
    return np.sum(visited, axis=0)


@pytest.mark.parametrize("most", [0.01, 10.0])
@pytest.mark.parametrize("seed", range(3))
def test_an_epoch_moves_the_weights_from_fear_toward_hope(seed, most):
    random = np.random.default_rng(seed)
    pool, order = random_pool(random), random.permutation(SENTENCES)
    weights, rates, chosen = random.normal(size=FEATURES), random.random(FEATURES), pool.starts[:-1]
    expected = plain_epoch(pool, order, weights, rates, most, chosen.copy())
    total, found = pool.statistics[:, chosen].sum(axis=1, dtype=float), np.zeros(FEATURES)
    epoch(pool, order, weights, rates, most, chosen.copy(), total, found)
    assert found == pytest.approx(expected, rel=1e-3)


def test_tuning_finds_the_feature_that_matters_and_leaves_a_fixed_weight():
    random = np.random.default_rng(0)
    start, tuned = np.array([0.0, 1.0, -1.0, 0.01]), np.array([True, True, True, False])
    weights = optimize(random_pool(random), start, tuned, random)
    assert weights[0] > 5 * np.abs(weights[1:]).max() and weights[3] == pytest.approx(0.01)
