import json

import pytest

from flows.report.page import render
from tests.browser import browser, page_within
from tests.corpora import parallel, write_lines, write_parallel

__all__ = ["browser"]

WIDE = ["国際連合安全保障理事会", "ＷＷＷＷＷＷＷＷ", "WWWWMMMMWWWW", "😀😀😀😀😀", "مرحبا؟"]
CLIPPED = """[...document.querySelectorAll("svg text")].filter(text => {
    const [own, box] = [text, text.closest("svg")].map(each => each.getBoundingClientRect());
    return own.left < box.left - 1 || own.top < box.top - 1;
}).map(text => text.textContent)"""


def report_of(folder):
    return json.loads((folder / "report.json").read_text())


def test_the_report_fits_a_phone_and_clips_no_word(browser, trained):
    report = report_of(trained.system)
    report["alignments"] = [{"source": [w], "target": [w], "links": [[0, 0]]} for w in WIDE]
    report["system"] += "/" + "long" * 30
    report["stages"][0]["skipped"] = True
    page = page_within(browser, "about:", viewport={"width": 390, "height": 800})
    page.set_content(render(report))
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(CLIPPED) == []


@pytest.fixture
def train(cli, tmp_path):
    """Trains a version on what is in corpus.de and corpus.en, and gives what it said."""

    def run(*flags):
        sides = "--source", tmp_path / "corpus.de", "--target", tmp_path / "corpus.en"
        kept = "--tokenized", "--no-tune", "--keep-versions", 3, "--out", tmp_path / "out"
        result = cli("train", *sides, *kept, *flags)
        assert result.status == 0, result.err
        return result.err

    return run


def test_versions_are_told_as_they_stand(cli, train, tmp_path):
    out, page = tmp_path / "out", tmp_path / "out" / "report.html"
    source, target = write_parallel(tmp_path / "dev", 20, seed=9)
    dev = "--dev-source", source, "--dev-target", target
    _, corpus = write_parallel(tmp_path / "corpus", 100)
    train(*dev)
    write_lines(corpus, corpus.read_text().splitlines()[::-1])
    assert "beyond the margin of 0.5" in train(*dev)
    refused = report_of(out)
    assert refused["scores"] == {"Dev BLEU": refused["version"]["dev_bleu"]}
    assert refused["previous_scores"] == {"Dev BLEU": refused["version"]["previous_dev_bleu"]}
    assert "v0002, unchanged since it was not promoted: dev BLEU" in train(*dev)

    assert "v0002, promoted" in train(*dev, "--margin", 100)
    assert "The current version is v0002" in page.read_text()
    cli("rollback", out)
    assert "The current version is v0001" in page.read_text()
    assert "Current version v0001" in " ".join(train(*dev, "--margin", 99).split())

    write_parallel(tmp_path / "corpus", 100, seed=1)
    assert "v0003, not promoted: v0001 had a dev set, but this run has none" in train()
    assert report_of(out)["scores"] == report_of(out)["previous_scores"] == {}


def test_after_cleaning_the_report_has_the_users_files_and_counts_each_pair_once(
    cli, tmx, tmp_path
):
    pairs = list(dict.fromkeys(parallel(40, tokenized=False)))
    own = tmx(tmp_path / "own.tmx", [*pairs, pairs[0], ("Hund", "")])
    more = write_lines(tmp_path / "more.tsv", map("\t".join, [pairs[1], pairs[1]]))
    flags = "--bitext", own, "--background", more, "--clean", "--no-tune", "--keep-versions", 2
    said = cli("train", *flags, "--out", tmp_path / "out").err
    report, page = report_of(tmp_path / "out"), (tmp_path / "out" / "report.html").read_text()
    assert {name for each in report["inputs"] for name in each["files"]} == {str(own), str(more)}
    counts = report["pairs"]
    assert counts.pop("Pairs read") == len(pairs) + 4 == sum(counts.values())
    assert counts["Dropped by cleaning: duplicate"] == 2 and len(counts) == 3
    assert all(page.count(label) == said.count(label) == 1 for label in counts)
    assert said.index("Current version") < said.index("Pairs trained on")
