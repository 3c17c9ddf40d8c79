import json
import random
from collections import Counter

import pytest

from benchmarks.cleaning import KINDS, plant
from mtcore.clean import stages
from mtcore.corpus.bitext import scan_pairs
from tests.corpora import parallel, write_lines

GOOD = list(dict.fromkeys(parallel(1300, tokenized=False)))[:1000]
# A third language, which translates the source as well as the target does
CIPHER = str.maketrans("aeiounrstlh", "ouaeitlknrp")
THIRD = [target.translate(CIPHER) for _, target in GOOD]
NOISY, PLANTED = plant(GOOD, THIRD, 0.04, 1, seed=3)
EXTRAS = {
    ("", "The dog runs."): "empty",
    ("<b></b>", "The dog runs."): "empty",
    ("Hund " * 2600, "dog " * 2600): "too-long",
    ("Der Hund sieht den Ball.", "der hund sieht den ball"): "copy",
    (f" {GOOD[0][0]}".replace(" ", "  "), NOISY[0][1]): "duplicate",
    ("Die Frau\tträgt  den Hut.", "The woman carries the hat. "): "ok",
}
PAIRS = [*NOISY, *EXTRAS]


def clean(cli, folder, pairs, *flags):
    source, target = (write_lines(folder / str(at), (pair[at] for pair in pairs)) for at in (0, 1))
    result = cli("clean", "--source", source, "--target", target, "--out", folder / "out", *flags)
    assert result.status == 0, result.err
    return folder / "out", result.err


def verdicts(cli, cleaned):
    return [
        line.split("\t") for line in cli("export", cleaned, "--format", "scores").out.splitlines()
    ]


@pytest.fixture(scope="module")
def run(cli, tmp_path_factory):
    return clean(cli, tmp_path_factory.mktemp("clean"), PAIRS, "--workers", 1)


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        *zip(KINDS, ["misaligned", "target-truncated", "target-language", "copy"], strict=True),
        ("clean", "ok"),
    ],
)
def test_each_kind_of_noise_is_dropped_for_its_own_reason(cli, run, kind, reason):
    rows = zip(PLANTED, verdicts(cli, run[0]), strict=False)
    reasons = Counter(row[1] for planted, row in rows if planted == kind)
    assert reasons.most_common(1)[0][0] == reason
    kept = reasons["ok"] / reasons.total()
    assert kept >= 0.97 if kind == "clean" else kept <= 0.05


def test_plain_faults_are_named(cli, run):
    assert [row[1] for row in verdicts(cli, run[0])[len(NOISY) :]] == list(EXTRAS.values())


def test_the_exports_agree(cli, run):
    rows = verdicts(cli, run[0])
    assert all(
        (float(score) >= 0.5) == (word == "keep") == (why == "ok") for word, why, score in rows
    )
    kept = [pair for pair, row in zip(PAIRS, rows, strict=True) if row[0] == "keep"]
    exported = {
        name: cli("export", run[0], "--format", name).out.splitlines()
        for name in ("source", "target", "dropped")
    }
    assert list(zip(exported["source"], exported["target"], strict=True)) == kept
    assert cli("export", run[0]).out.splitlines() == [
        "\t".join(side.replace("\t", " ") for side in pair) for pair in kept
    ]
    dropped = [[str(at), row[1]] for at, row in enumerate(rows, 1) if row[0] == "drop"]
    assert [line.split("\t")[:2] for line in exported["dropped"]] == dropped


def test_the_kept_pairs_are_a_bitext(cli, engine, run):
    bitext = scan_pairs(engine, bitext=[str(run[0])])
    targets = cli("export", run[0], "--format", "target").out.splitlines()
    assert bitext.target.read(0, bitext.target.lines).to_strings() == list(map(str.strip, targets))


def test_the_summary_counts_each_reason_with_examples(cli, run):
    first = PLANTED.index("copy")
    assert "Dropped: copy" in run[1] and " 41 (4.1%)" in run[1]
    assert f"pair {first + 1} " in run[1] and NOISY[first][0][:20] in run[1]


def test_blocks_and_workers_do_not_change_a_verdict(cli, run, tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "_MOST_BLOCK_TOKENS", 2500)
    cleaned, _ = clean(cli, tmp_path, PAIRS, "--workers", 2)
    assert len(list(cleaned.glob("data-*/scores/part-*"))) > 3
    assert verdicts(cli, cleaned) == verdicts(cli, run[0])


def test_a_corpus_with_no_noise_keeps_its_pairs(cli, tmp_path):
    pairs = GOOD[:500] + random.Random(0).sample(GOOD[:500], 50)
    cleaned, _ = clean(cli, tmp_path, pairs, "--keep-duplicates")
    assert sum(row[0] == "drop" for row in verdicts(cli, cleaned)) <= 5


@pytest.mark.parametrize(
    ("pairs", "reasons"),
    [
        ([("Hund", "dog"), ("Hund", "dog"), ("a", "a")], ["ok", "duplicate", "copy"]),
        ([(f"Seite {n}", f"page {n}") for n in range(120)], ["ok"] * 120),
        ([("\x1b[2J a", "\x1b[2J a")], ["copy"]),
    ],
)
def test_a_few_pairs_get_the_rules_and_a_warning(cli, tmp_path, pairs, reasons):
    cleaned, log = clean(cli, tmp_path, pairs)
    assert [row[1] for row in verdicts(cli, cleaned)] == reasons
    assert "at least 100" in log and "\x1b" not in log


def test_pairs_of_single_words_or_of_no_words_are_judged(cli, tmp_path):
    pairs = [(f"{n}", f"{n} %") for n in range(60)] + [("!" * n, "?" * n) for n in range(1, 120)]
    assert len(verdicts(cli, clean(cli, tmp_path, pairs)[0])) == len(pairs)


def test_train_learns_only_from_the_pairs_that_are_kept(cli, run, tmp_path):
    sides = "--source", run[0].parent / "0", "--target", run[0].parent / "1"
    result = cli("train", *sides, "--clean", "--no-tune", "--out", tmp_path)
    assert result.status == 0 and "Dropped by --clean: copy" in result.err, result.err
    corpus = json.loads(cli("inspect", tmp_path, "--json").out)["statistics"]["corpus"]
    assert corpus["pairs"] == len(cli("export", run[0]).out.splitlines())
    assert verdicts(cli, tmp_path / "cleaned") == verdicts(cli, run[0])
    projected = cli("project", "--model", tmp_path, stdin="Der <b>Hund</b> läuft.\tThe dog runs.")
    assert projected.out == "The <b>dog</b> runs.\n"
