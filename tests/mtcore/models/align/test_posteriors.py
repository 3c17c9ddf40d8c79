"""The vectorized E-step against the models' equations, written with dense matrices."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.models.align.model.block import Block, Model
from mtcore.models.align.model.hmm import CENTER, FAR, JUMP_UNIT, REACH
from mtcore.models.align.model.parameters import JUMPS_SHAPE, Language, Totals
from mtcore.models.align.model.posteriors import CLASS, CLASSES, COUNT_UNIT, EMITTED, GIVEN, NULL
from mtcore.models.align.model.units import Units
from storage.columns import Ragged
from storage.tables.paged import Paged

WORDS = 70
ALL = Ragged.of_lists([range(WORDS)])
COUNTS = Paged.of(np.append(np.arange(WORDS) + 1, 0))
NO_PREFIXES = Paged.of(np.empty((WORDS, 0), np.uint32))
UNITS = Units(np.empty(0), np.array([0, WORDS + 1]), NO_PREFIXES, None, COUNTS, COUNTS.sum())
SENTENCES = st.lists(st.integers(0, WORDS - 1), min_size=1, max_size=36)


def random_language(chance):
    pairs, nulls, jumps = (chance.integers(1, 9 << 20, n) for n in (WORDS + 1, WORDS, JUMPS_SHAPE))
    return Language.of(UNITS, UNITS, Totals(Paged.of(pairs), Paged.of(nulls), jumps))


MODEL = Model(*(random_language(np.random.default_rng(seed)) for seed in (1, 2)), None)
SOURCE, TARGET = (language.local(ALL)[1] for language in MODEL[:2])


def emissions(weights, language, words, other, positions):
    return weights * language.factors[words, EMITTED][:, None] * other.factors[positions, GIVEN]


def plain_model1(emission, language, words):
    evidence = emission.sum(1) + language.factors[words, NULL] * emission.shape[1]
    return emission / evidence[:, None]


def plain_hmm(emission, language, words):
    """The posteriors, the log-likelihood and the expected jumps. States run from 0 to the end."""
    size = emission.shape[1] + 2
    distance = np.arange(size) - np.arange(size)[:, None]
    near = np.abs(distance) <= REACH
    classes = [0, *language.factors[words, CLASS].astype(int), 0]
    steps = []
    for step, null in enumerate([*language.factors[words, NULL], 0]):
        context = classes[step + 1] * CLASSES + classes[step]
        emitted = np.r_[0, emission[step], 0] if step < len(words) else np.eye(size)[-1]
        ahead = language.jumps.ahead[context, CENTER + distance.clip(-REACH, REACH)] * near
        far = language.jumps.far[context] / (size - 1)
        steps.append((context, ahead * emitted, far * emitted, null * np.eye(size)))
    alphas, betas = [np.eye(size)[0]], [np.ones(size)]
    for (_, *parts), (_, *reversed_parts) in zip(steps, steps[::-1], strict=True):
        alphas.append(alphas[-1] @ sum(parts))
        betas.insert(0, sum(reversed_parts) @ betas[0])
    likelihood = alphas[-1].sum()
    posteriors, jumps = [], np.zeros((CLASSES * CLASSES, FAR + 1))
    for (context, ahead, far, _), alpha, beta in zip(steps, alphas, betas[1:], strict=False):
        outer = np.outer(alpha, beta) / likelihood
        posteriors.append((outer * (ahead + far)).sum(0)[1:-1])
        np.add.at(jumps[context], distance[near] + REACH, (outer * ahead)[near])
        jumps[context, FAR] += (outer * far).sum()
    return np.array(posteriors[:-1]), np.log(likelihood), jumps


def block_of(pairs):
    """With random weights for the points, and each pair's emissions forward and in reverse."""
    block = Block(MODEL, *(Ragged.of_lists(side) for side in zip(*pairs, strict=True)), 100)
    block.points[:] = np.random.default_rng(0).lognormal(0, 2, len(block.points))
    directions, start = [], 0
    for source, target in pairs:
        stop = start + len(source) * len(target)
        weights, start = block.points[start:stop].reshape(len(source), -1).astype(float), stop
        forward = emissions(weights.T, TARGET, target, SOURCE, source)
        reverse = emissions(weights, SOURCE, source, TARGET, target)
        directions.append([(forward, TARGET, target), (reverse, SOURCE, source)])
    return block, directions


PAIRS = st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=3)


@given(PAIRS)
def test_posteriors_and_likelihoods_are_those_of_the_hmm(pairs):
    block, directions = block_of(pairs)
    found = block.describe()
    for at, (forward, reverse) in enumerate(directions):
        assert found.forward.row(at) == pytest.approx(plain_hmm(*forward)[0].T.ravel(), abs=1e-4)
        assert found.reverse.row(at) == pytest.approx(plain_hmm(*reverse)[0].ravel(), abs=1e-4)
    ours = sum(np.log(side.ratios).sum() + np.log(side.endings).sum() for side in found[2:])
    plain = sum(plain_hmm(*direction)[1] for pair in directions for direction in pair)
    assert ours == pytest.approx(plain, rel=1e-4, abs=1e-3)


@pytest.mark.parametrize("method", ["ibm1", "hmm"])
@given(PAIRS)
def test_expected_counts_are_products_of_the_two_posteriors(method, pairs):
    block, directions = block_of(pairs)
    pieces, (_, expected), _ = block.expect(method)
    counts, nulls = np.zeros((2, WORDS, WORDS)), np.zeros(WORDS)
    for piece in pieces:
        counts[0, piece["key"] >> 32, piece["key"] & 0xFFFF] = piece["count"] / COUNT_UNIT
    for (source, target), pair in zip(pairs, directions, strict=True):
        forward, reverse = (plain_hmm(*d)[0] if method == "hmm" else plain_model1(*d) for d in pair)
        agreed = forward.T * reverse
        np.add.at(counts[1], np.ix_(source, target), agreed * (agreed >= 2**-13))
        np.add.at(nulls, target, 1 - forward.sum(1))
    assert np.abs(counts[0] - counts[1]).max() < 2e-3
    assert expected.nulls / COUNT_UNIT == pytest.approx(nulls[expected.words], abs=2e-3)
    jumps = sum(plain_hmm(*forward)[2] for forward, _ in directions) * (method == "hmm")
    assert np.abs(expected.jumps / JUMP_UNIT - jumps).max() < 2e-3
