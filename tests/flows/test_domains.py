"""Background corpora, tuning for chrF, and the choice by consensus."""

import json
import random

import numpy as np
import pytest
from sacrebleu.metrics import CHRF

from mtcore.corpus.trimming import stream
from mtcore.search.consensus import SHARPNESS
from mtcore.training.moses.exporting import left_out
from mtflows import Translator
from tests.corpora import noisy_parallel, parallel, write_lines

ENDINGS = ["quietly", "outside", "quietly outside", ""]
LINES = [
    " ".join(["der hund hat den ball gefunden ."] * 3),
    "den ball hat der hund",
    "",
    "hund qwertz",
]


def calling_dogs(word, pairs):
    return [(source, target.replace("dog", word)) for source, target in pairs]


def write_pairs(path, pairs):
    return write_lines(path, map("\t".join, pairs))


@pytest.fixture(scope="module")
def with_background(cli, tmp_path_factory):
    """The own corpus says "hound" for what a larger background calls "dog"."""
    folder = tmp_path_factory.mktemp("background")
    own = write_pairs(folder / "own.tsv", calling_dogs("hound", parallel(2100, 1)))
    pairs = write_pairs(folder / "pairs.tsv", [*parallel(3000, 2), *[("zebra", "zebroid")] * 3])
    sides = zip(*parallel(3000, 3), *[("gnu", "wildebeest")] * 3, strict=True)
    source, target = map(write_lines, [folder / "more.de", folder / "more.en"], sides)
    flags = "--background", pairs, "--background-source", source, "--background-target", target
    result = cli("train", "--bitext", own, *flags, "--out", folder / "system")
    assert result.status == 0, result.err
    return folder / "system"


def test_the_own_corpus_wins_and_the_background_fills_its_gaps(with_background):
    translator = Translator(with_background, exact_matches=False)
    assert translator.translate(["der hund", "zebra", "gnu"]) == [
        "the hound",
        "zebroid",
        "wildebeest",
    ]
    report = json.loads((with_background / "report.json").read_text())
    assert report["corpus"]["background_pairs"] == 6006
    assert any("OwnLM0" in line for line in left_out(translator.system))


def test_the_dev_set_and_the_memory_come_from_the_own_corpus_alone(with_background):
    translator = Translator(with_background)
    held = stream(translator.system.artifact.part("corpus", None), "dev-target")
    words = " ".join(held.read(0, held.lines).to_strings()).split()
    assert held.lines == 105 and "hound" in words and "dog" not in words
    own, background = translator.best([parallel(1, 1)[0][0], "zebra"])
    assert own.from_memory and not background.from_memory


def test_a_background_may_be_pairs_in_memory_and_needs_no_tuning():
    own = calling_dogs("hound", parallel(200, 1))
    translator = Translator.train(bitext=own, background=parallel(600, 2), tokenized=True)
    assert translator.translate(["der hund"]) == ["the hound"]


def test_a_background_that_is_half_given_or_swapped_is_refused(cli, trained, tmp_path):
    source, target = noisy_parallel(tmp_path / "text", 300)
    flags = *trained.flags, "--out", tmp_path / "system", "--background-source"
    assert "--background-target" in cli("train", *flags, source).err
    assert "swapped" in cli("train", *flags, target, "--background-target", source).err


@pytest.fixture(scope="module")
def little(cli, tmp_path_factory):
    """Its references are terse, and its corpus is not, so that padding would raise chrF."""
    folder, draw = tmp_path_factory.mktemp("little"), random.Random(0)
    wordy = [(s, f"{t} {draw.choice(ENDINGS)}".strip()) for s, t in parallel(600)]
    terse = [
        (s, " ".join([*t.split()[1:], *draw.choices(ENDINGS[:2], k=draw.random() < 0.3)]))
        for s, t in parallel(80, 1)
    ]
    flags = ["--tokenized", "--metric", "chrf", "--bitext", write_pairs(folder / "own.tsv", wordy)]
    for side, lines in zip(("source", "target"), zip(*terse, strict=True), strict=True):
        flags += [f"--dev-{side}", write_lines(folder / side, lines)]
    result = cli("train", *flags, "--out", folder / "system")
    assert result.status == 0, result.err
    return Translator(folder / "system"), terse


def test_tuning_for_chrf_keeps_the_references_length(little):
    translator, pairs = little
    found = translator.translate(source for source, _ in pairs)
    assert 0.9 < sum(map(len, found)) / sum(len(target) for _, target in pairs) < 1.1


def test_the_consensus_is_the_chrf_against_the_lists_expected_ngrams(little):
    translator, peer = little[0], CHRF(word_order=2, beta=1)
    voters, weights = translator.decoder.search.consensus, translator.system.design.weights
    (found,) = translator.nbest(["den ball hat der hund"], voters)
    utilities = np.array([each.features["Consensus0"][0] for each in found])
    scores = np.array([each.score for each in found]) - weights["Consensus0"][0] * utilities
    belief = np.exp(SHARPNESS * (scores - scores.max()) / translator.decoder.scale)
    texts = [each.text for each in found]
    for text, utility in list(zip(texts, utilities, strict=True))[::20]:
        counts = peer._extract_corpus_statistics([text] * len(texts), [texts])
        expected = peer._compute_f_score(belief @ counts / belief.sum())
        assert 100 * utility == pytest.approx(expected, abs=0.1)


def test_every_list_starts_with_the_translation_whatever_its_length_or_batch(little):
    translator = little[0]
    weights, longest = translator.system.design.weights, translator.nbest(LINES, 500, links=True)
    assert len(longest[0]) > translator.decoder.search.consensus
    assert translator.nbest(LINES, 3, False, links=True) == [found[:3] for found in longest]
    assert [translator.best([line], links=True)[0] for line in LINES] == [f[0] for f in longest]
    for found in longest:
        sums = [sum(np.dot(weights[n], v) for n, v in each.features.items()) for each in found]
        scores = [each.score for each in found]
        assert scores == sorted(scores, reverse=True) == pytest.approx(sums, abs=0.01)
    forced = Translator(translator.system.artifact, glossary={"hund": "cur"}).nbest(LINES[:1], 20)
    assert all("cur" in each.text.split() for each in forced[0])
