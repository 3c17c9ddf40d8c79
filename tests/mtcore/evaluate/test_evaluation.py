"""`evaluate` against sacreBLEU's own command."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from sacrebleu import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from tests.corpora import parallel

NAMES = "BLEU", "chrF", "TER"


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("texts"), random.Random(0)
    sentences = [english.split() for _, english in parallel(60, 0, tokenized=False)]
    for name, noise in {"reference": 0, "second": 0.2, "system": 0.25, "baseline": 0.3}.items():
        lines = [
            " ".join(draw.choice(words).upper() if draw.random() < noise else w for w in words)
            for words in sentences
        ]
        if name == "system":
            lines[3] = lines[-1] = ""
        (folder / name).write_text("".join(f"{line}\n" for line in lines))
    return folder


@pytest.fixture
def evaluate(cli, texts, tmp_path, monkeypatch):
    monkeypatch.chdir(texts)

    def run(flags):
        result = cli("evaluate", *flags.split(), "--out", tmp_path / "out")
        assert result.status == 0, result.err
        return result.out, json.loads(cli("export", tmp_path / "out", "--format", "json").out)

    return run


def sacrebleu(flags):
    command = [sys.executable, "-m", "sacrebleu", *flags.split(), "-m", "bleu", "chrf", "ter"]
    return json.loads(subprocess.run([*command, "-w", "6"], capture_output=True, check=True).stdout)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("", ""),
        ("second --tokenize none --lowercase", "second -tok none -lc --chrf-lowercase"),
    ],
)
def test_scores_and_signatures_are_sacrebleus(evaluate, ours, theirs):
    printed, results = evaluate(f"--input system --reference reference {ours}")
    for name, expected in zip(NAMES, sacrebleu(f"reference {theirs} -i system"), strict=True):
        assert results[name]["score"] == pytest.approx(expected["score"], abs=1e-5)
        assert results[name]["signature"] == expected["signature"]
        assert f"{expected['score']:.2f}" in printed and expected["signature"] in printed


def test_paired_bootstrap_is_sacrebleus(evaluate):
    printed, results = evaluate("--input system --reference reference --baseline baseline")
    named = [(name, Path(name).read_text().splitlines()) for name in ("baseline", "system")]
    metrics = {"BLEU": BLEU(), "chrF2": CHRF(), "TER": TER()}
    references = [Path("reference").read_text().splitlines()]
    _, expected = PairedTest(named, metrics, references, "bs")()
    for name, theirs in zip(NAMES, metrics, strict=True):
        baseline, system = expected[theirs]
        assert results[name]["baseline"] == pytest.approx(baseline.score)
        assert results[name]["p_value"] == pytest.approx(system.p_value)
        assert results[name]["interval"] == pytest.approx(system.ci, rel=1e-4)
        assert f"p = {system.p_value:.4f}" in printed


def test_a_system_does_not_differ_from_itself(evaluate):
    _, results = evaluate("--input system --reference reference --baseline system")
    assert [results[name]["p_value"] for name in NAMES] == [1, 1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [("one line\n", "has 60 lines but"), ("a\n" * 59 + "a " * 5001, "line 60 has over 5,000")],
    ids=["short", "endless"],
)
def test_unusable_translations_are_refused(cli, texts, tmp_path, text, message):
    (tmp_path / "input").write_text(text)
    files = "--input", tmp_path / "input", "--reference", texts / "reference"
    result = cli("evaluate", *files, "--out", tmp_path / "out")
    assert result.status == 1 and message in result.err
