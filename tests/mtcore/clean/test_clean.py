import json
import random
from collections import Counter

import pytest

from benchmarks.noise import plant
from mtcore.clean import blocks
from mtcore.corpus.bitext import scan_pairs
from tests.corpora import parallel, write_lines

GOOD = list(dict.fromkeys(parallel(1300, tokenized=False)))[:1000]
# A third language, which translates the source as well as the target does
CIPHER = str.maketrans("aeiounrstlh", "ouaeitlknrp")
THIRD = [target.translate(CIPHER) for _, target in GOOD]
REASONS = {
    "neighbour": "misaligned",
    "misaligned": "misaligned",
    "truncated": "target-truncated",
    "language": "target-language",
    "copy": "copy",
    "near-copy": "near-copy",
    "boilerplate": "boilerplate",
}
NOISY, PLANTED = plant(GOOD, THIRD, 0.03, 1, seed=3, kinds=list(REASONS))
FIRST = NOISY[PLANTED.index("clean")]
EXTRAS = {
    ("", "The dog runs."): "empty",
    ("<b></b>", "The dog runs."): "empty",
    ("Hund " * 2600, "dog " * 2600): "too-long",
    ("Der Hund sieht den Ball.", "der hund sieht den ball"): "copy",
    (f" {FIRST[0]}".replace(" ", "  "), FIRST[1]): "duplicate",
    ("Hund" * 30_000, "dog"): "too-long",
    ("Der Hund lÃ¤uft.", "The dog runs."): "mojibake",
    ("Der Hund sieht 12 Kinder.", "The dog sees 13 children."): "numbers",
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


@pytest.mark.parametrize(("kind", "reason"), [*REASONS.items(), ("clean", "ok")])
def test_each_kind_of_noise_is_dropped_for_its_own_reason(cli, run, kind, reason):
    rows = zip(PLANTED, verdicts(cli, run[0]), strict=False)
    reasons = Counter(row[1] for planted, row in rows if planted == kind)
    assert reasons.most_common(1)[0][0] == reason
    kept = reasons["ok"] / reasons.total()
    assert kept >= 0.97 if kind == "clean" else kept <= 0.1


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
    assert bitext.target.read(0, bitext.target.lines).to_strings() == targets


def test_the_summary_counts_each_reason_with_examples(cli, run):
    first = PLANTED.index("copy")
    assert "Dropped: copy" in run[1] and f" 31 ({31 / len(PAIRS):.1%})" in run[1]
    assert f"pair {first + 1} " in run[1] and NOISY[first][0][:20] in run[1]


def test_blocks_and_workers_do_not_change_a_verdict(cli, run, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_BLOCK_BYTES", 5000)
    cleaned, _ = clean(cli, tmp_path, PAIRS, "--workers", 2)
    assert len(list(cleaned.glob("data-*/scores/part-*"))) > 3
    assert verdicts(cli, cleaned) == verdicts(cli, run[0])


def test_a_test_set_is_excluded_by_either_side_in_any_spelling(cli, tmp_path):
    pairs = GOOD[:20]
    test = write_lines(tmp_path / "test.tsv", [f"{pairs[3][0].upper()}!\tSomething else."])
    side = write_lines(tmp_path / "test.en", ["Well, well.", pairs[7][1].rstrip(".")])
    cleaned, _ = clean(cli, tmp_path, pairs, "--exclude", test, "--exclude", side)
    excluded = [at for at, row in enumerate(verdicts(cli, cleaned)) if row[1] == "excluded"]
    assert excluded == [3, 7]


def test_like_keeps_just_the_share_that_is_most_alike(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_BLOCK_BYTES", 1000)
    domain = [(de.translate(CIPHER), en.translate(CIPHER)) for de, en in GOOD]
    like = write_lines(tmp_path / "like", map(" ||| ".join, domain[100:130]))
    crawl = [*GOOD[:36], *domain[36:44], *GOOD[44:80]]
    cleaned, _ = clean(cli, tmp_path, crawl, "--like", like, "--keep", "10%")
    kept = [at for at, row in enumerate(verdicts(cli, cleaned)) if row[1] != "unlike"]
    assert kept == list(range(36, 44))


def test_a_slipped_side_is_found_where_neighbours_differ_in_a_word(cli, tmp_path):
    pairs = sorted(GOOD, key=lambda pair: pair[1])
    alike = [
        at
        for at in range(0, len(pairs) - 1, 5)
        if len({*pairs[at][1].split()} - {*pairs[at + 1][1].split()}) == 1
    ][:20]
    for at in alike:
        pairs[at] = pairs[at][0], pairs[at + 1][1]
    reasons = [row[1] for row in verdicts(cli, clean(cli, tmp_path, pairs)[0])]
    assert len(alike) == 20 and sum(reasons[at] != "ok" for at in alike) >= 15
    assert reasons.count("ok") >= len(pairs) - 30


def test_a_corpus_with_no_noise_keeps_its_pairs(cli, tmp_path):
    pairs = GOOD[:500] + random.Random(0).sample(GOOD[:500], 50)
    cleaned, _ = clean(cli, tmp_path, pairs, "--keep-duplicates")
    assert sum(row[0] == "drop" for row in verdicts(cli, cleaned)) <= 5


@pytest.mark.parametrize(
    ("pairs", "reasons"),
    [
        ([("Hund", "dog"), ("Hund", "dog"), ("a", "a")], ["ok", "duplicate", "copy"]),
        ([(f"Seite {n}", f"page {n}") for n in range(120)], ["ok"] * 3 + ["boilerplate"] * 117),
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
    assert result.status == 0 and "Dropped by cleaning: copy" in result.err, result.err
    corpus = json.loads(cli("inspect", tmp_path, "--json").out)["statistics"]["corpus"]
    assert corpus["pairs"] == len(cli("export", run[0]).out.splitlines())
    assert verdicts(cli, tmp_path / "cleaned") == verdicts(cli, run[0])
    projected = cli("project", "--model", tmp_path, stdin="Der <b>Hund</b> läuft.\tThe dog runs.")
    assert projected.out == "The <b>dog</b> runs.\n"
