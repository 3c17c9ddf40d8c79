"""`evaluate` against sacreBLEU's own command."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from sacrebleu import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from tests.corpora import parallel, write_lines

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


def test_translations_of_another_length_are_refused(cli, texts, tmp_path):
    (tmp_path / "input").write_text("one line\n")
    files = "--input", tmp_path / "input", "--reference", texts / "reference"
    result = cli("evaluate", *files, "--out", tmp_path / "out")
    assert result.status == 1 and "has 60 lines but" in result.err


def test_a_very_long_line_counts_in_bleu_and_chrf_but_not_in_ter(evaluate, tmp_path):
    words = [f"w{number % 97}" for number in range(6000)]
    ours = ["a b c d e", " ".join(random.Random(0).sample(words, len(words)))]
    theirs = ["a b c d f", " ".join(words)]
    paths = [write_lines(tmp_path / name, lines) for name, lines in (("a", ours), ("b", theirs))]
    printed, results = evaluate("--input {} --reference {} --baseline {}".format(*paths, paths[1]))
    assert results["BLEU"]["score"] == pytest.approx(BLEU().corpus_score(ours, [theirs]).score)
    assert results["chrF"]["score"] == pytest.approx(CHRF().corpus_score(ours, [theirs]).score)
    assert results["TER"]["score"] == pytest.approx(20) and "without 1 of 2 lines" in printed


@pytest.mark.parametrize(
    ("line", "tokenizer"),
    [
        ("ファイル%sを開くことができませんでした。", "char"),
        ("无法打开文件，请重试。", "zh"),
        ("ไม่สามารถเปิดแฟ้มได้", "char"),
        ("나는 오늘 학교에 간다.", "13a"),
        ("The sign says 出口 in red.", "13a"),
    ],
)
def test_the_tokenizer_suits_the_script_of_the_references(evaluate, tmp_path, line, tokenizer):
    path = write_lines(tmp_path / "lines", [line])
    _, results = evaluate(f"--input {path} --reference {path}")
    assert results["BLEU"]["score"] == pytest.approx(100)
    assert f"|tok:{tokenizer}|" in results["BLEU"]["signature"]
