"""chrF++'s statistics and MIRA's gains, against sacreBLEU."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sacrebleu.metrics import CHRF

from mtcore.corpus.vocabulary import Vocabulary, split_tokens
from mtcore.kernels.chrf import ORDERS, Texts, chrf, code_points, expected_statistics
from mtcore.search.results import Candidates
from mtcore.text.steps.chain import Steps
from mtcore.training.tuning.metrics import Chrf
from mtcore.training.tuning.mira import fill_chrf_gains
from mtcore.training.tuning.pool import Pool
from storage.columns import Ragged, offsets_of

PEER = CHRF(word_order=2)
LINE = st.text("aab é,(𐐀\u00a0", max_size=20)
LINES = st.lists(LINE, min_size=1, max_size=4)


def texts(sentences):
    points = code_points(line for own in sentences for line in own)
    return Texts(*points, offsets_of([len(own) for own in sentences]))


def peer_statistics(line, references):
    (counts,) = PEER._extract_corpus_statistics([line], [[each] for each in references])
    return np.reshape(counts, (-1, 3)).T[[2, 0, 1]]


def tuning_statistics(lines, references, steps):
    tokens = Ragged.of_strings(steps.tokens(lines))
    vocabulary, metric = Vocabulary.of_words(split_tokens(tokens).words), Chrf(steps.has_marks)
    found = Candidates(np.arange(len(lines) + 1), vocabulary.encode(tokens), *[None] * 4)
    wanted = metric.references([steps.tokens(side) for side in references], vocabulary)
    return metric.statistics(found, vocabulary, wanted)


@given(st.lists(st.tuples(LINES, LINE), min_size=1, max_size=3))
def test_statistics_and_scores_are_sacrebleus(sentences):
    candidates, references = zip(*sentences, strict=True)
    weights = np.ones(len(references))
    found = expected_statistics(texts(candidates), texts([[r] for r in references]), weights)
    pairs = [(line, [reference]) for own, reference in sentences for line in own]
    assert found.tolist() == [peer_statistics(*pair).tolist() for pair in pairs]
    assert 100 * chrf(found) == pytest.approx([PEER.sentence_score(*pair).score for pair in pairs])


@given(LINE, LINES)
@example("abc", ["a", "".join(map(chr, range(0x4E00, 0x4F00))), "abc"])
def test_expected_matches_are_the_weighted_mean_over_the_references(line, references):
    weights = np.arange(1.0, len(references) + 1)
    weights /= weights.sum()
    (found,) = expected_statistics(texts([[line]]), texts([references]), weights)
    expected = np.tensordot(weights, [peer_statistics(line, [r]) for r in references], 1)
    assert found[::2] == pytest.approx(expected[::2])


@pytest.mark.parametrize("steps", [Steps.of(), Steps.tokenized()], ids=["raw", "tokenized"])
def test_tuning_scores_the_text_that_the_tokens_came_from(steps):
    lines = ["¿mba'épa (ko) rejapo, che ra'y?", "これは pen です。", "ik+ k+pitsi—atsi", ""]
    references = [
        ["¿mba'e rejapo, che?", "それは penです。", "", "a"],
        ["ko (che)", "これ", "ik+ k+pitsi atsi.", "b"],
    ]
    found = tuning_statistics(lines, references, steps)
    expected = PEER.corpus_score(lines, references).score
    assert 100 * Chrf(True).score(found.sum(axis=0)) == pytest.approx(expected)


@pytest.mark.parametrize("padding", [0, 200])
def test_a_gain_is_what_the_candidate_adds_to_the_aim(padding):
    lines = ["the cat sat on a mat", "the cat", "a dog sat on the mat all day long", "on the mat"]
    own = tuning_statistics(lines, [["the cat sat on the mat"] * 4], Steps.tokenized())
    rest, gains = 1000 * own.sum(axis=0), np.empty(4, np.float32)
    if padding:
        rest[ORDERS] = rest[2 * ORDERS] + padding
    pool = Pool(np.zeros((1, 4), np.float32), own.T.astype(np.float32, "C"), np.array([0, 4]))
    fill_chrf_gains(pool, 0, rest, np.empty(len(rest)), gains)
    aim, words = Chrf(False).aim, 6 * 4000
    expected = np.array([words * (aim(rest + s) - aim(rest)) for s in own])
    assert gains - gains[0] == pytest.approx(expected - expected[0], abs=0.02)
