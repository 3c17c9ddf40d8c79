import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.mapreduce import shuffle
from tests.corpora import write_lines, zipfian
from tests.plain_lm import marked, ngram_counts

LINES = zipfian(800)
SENTENCES = [line.split() for line in LINES]


def listing(counts):
    rows = sorted(counts.items(), key=lambda row: [word.encode() for word in row[0]])
    return "".join(f"{' '.join(ngram)}\t{count}\n" for ngram, count in rows)


@pytest.fixture
def count(cli, tmp_path_factory):
    def run(lines, *flags):
        folder = tmp_path_factory.mktemp("count")
        text = ["--input", write_lines(folder / "text", lines)] if lines else []
        result = cli("count", *text, *flags, "--out", folder / "out")
        assert result.status == 0, result.err
        return cli("export", folder / "out").out

    return run


@settings(max_examples=12)
@given(
    st.lists(st.lists(st.sampled_from(["a", "ab", "B", "é", "|||", "1\u00a02"]), max_size=14)),
    st.integers(1, 12),
)
def test_counts_equal_a_plain_count(count, sentences, order):
    sentences = [*sentences, ["a"]]
    found = count(list(map(" ".join, sentences)), "--order", order)
    assert found == listing(ngram_counts(sentences, order))


def test_many_ranges_give_the_same_counts(count, monkeypatch):
    monkeypatch.setattr(shuffle, "MOST_RANGE_BYTES", 4000)
    monkeypatch.setattr(shuffle, "LEAST_RANGE_BYTES", 1000)
    found = count(LINES, "--order", 3, "--sentence-markers")
    assert found == listing(ngram_counts(marked(LINES), 3))


def test_rare_ngrams_are_left_out(count):
    frequent = {ngram: n for ngram, n in ngram_counts(SENTENCES, 3).items() if n >= 3}
    assert count(LINES, "--order", 3, "--min-count", 3) == listing(frequent)


def test_listed_phrases_are_counted_even_where_they_overlap(count, tmp_path):
    phrases = write_lines(tmp_path / "phrases", ["a a", "b", "a c"])
    assert count(["a a a b", "a", "c b"], "--phrases", phrases) == "a a\t2\na c\t0\nb\t2\n"


def test_exported_counts_merge_past_32_bits(count, tmp_path):
    (tmp_path / "old").write_text(f"a\t{2**40}\nb\t1\na b\t{2**33}\n")
    expected = f"a\t{2**40 + 1}\na b\t{2**33 + 1}\nb\t2\n"
    assert count(["a b"], "--counts", tmp_path / "old", "--order", 2) == expected


def test_the_most_frequent_are_shown(cli, tmp_path):
    text = write_lines(tmp_path / "text", ["b a b", "c b a"])
    shown = cli("count", "--input", text, "--top", 2, "--out", tmp_path / "out")
    assert shown.out == "b\t3\na\t2\n"


def test_a_bad_line_of_counts_is_named(cli, tmp_path):
    (tmp_path / "old").write_text("a\t1\nb\tmany\n")
    result = cli("count", "--counts", tmp_path / "old", "--out", tmp_path / "out")
    assert result.status == 1 and "old, line 2" in result.err
