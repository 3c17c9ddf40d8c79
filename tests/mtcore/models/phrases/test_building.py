"""Phrase tables against a plain Python version of the same definitions."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.corpus.encoded import encode
from mtcore.corpus.text import text_of
from mtcore.mapreduce import shuffle
from mtcore.models.phrases import building
from mtcore.models.phrases.exporting import export_phrases, export_reordering
from mtcore.models.phrases.settings import LONGEST_SENTENCE, PhraseSettings
from mtcore.models.phrases.table import PhraseTable
from storage.columns import Ragged
from storage.errors import InputError, UsageError
from tests.plain_phrases import numbers, parse_table, phrase_table


def random_corpus(seed, pairs, words, longest=9):
    """Links lie near the diagonal, with gaps, crossings and words that have several."""
    draw = random.Random(seed)
    corpus = [(["s0"], ["t0"], {(0, 0)})]
    for _ in range(pairs):
        source, target = (
            [f"{side}{int(words ** draw.random()) - 1}" for _ in range(draw.randint(0, longest))]
            for side in "st"
        )
        noise = draw.choice([0, 0, 1, 3])
        links = {
            (i, (i * len(target) // len(source) + draw.randint(-noise, noise)) % len(target))
            for i in range(len(source) if target else 0)
            for _ in range(draw.choice([0, 1, 1, 1, 2]))
        }
        corpus.append((source, target, links))
    return corpus


def build(engine, corpus, out, **chosen):
    source, target = (text_of(engine, [" ".join(pair[at]) for pair in corpus]) for at in (0, 1))
    links = text_of(engine, [" ".join(f"{i}-{j}" for i, j in pair[2]) for pair in corpus])
    sides = encode(engine, source), encode(engine, target)
    return building.build_phrase_table(engine, *sides, links, str(out), PhraseSettings(**chosen))


def exported(artifact, export=export_phrases):
    return b"".join(map(bytes, export(artifact))).decode()


def assert_as_defined(artifact, expected):
    table = parse_table(exported(artifact))
    reordering = parse_table(exported(artifact, export_reordering))
    assert table.keys() == reordering.keys() == expected.keys()
    for pair, (scores, turns, links, counts) in expected.items():
        assert numbers(table[pair][0]) == pytest.approx(scores, rel=2e-4, abs=0), pair
        assert numbers(reordering[pair][0]) == pytest.approx(turns, rel=1e-4), pair
        assert {tuple(map(int, link.split("-"))) for link in table[pair][1].split()} == links, pair
        assert numbers(table[pair][2]) == counts, pair


@settings(max_examples=10)
@given(
    seed=st.integers(0, 1 << 16),
    words=st.sampled_from([3, 8, 200]),
    max_length=st.sampled_from([1, 3, 7, 9, 20]),
    reordering=st.sampled_from(["word", "hierarchical"]),
)
def test_table_follows_the_definitions(engine, tmp_path, seed, words, max_length, reordering):
    corpus = random_corpus(seed, 25, words)
    chosen = {"max_length": max_length, "reordering": reordering, "smoothing": "none"}
    artifact = build(engine, corpus, tmp_path / "table", **chosen)
    assert_as_defined(artifact, phrase_table(corpus, max_length, reordering == "hierarchical"))


def test_phrases_that_fill_several_columns_of_a_key(engine, tmp_path):
    words = [f"w{number}" for number in range(22)]
    corpus = [(words, words[::-1], {(i, i) for i in range(22)})]
    corpus += [([f"a{n}" for n in range(300)], [f"b{n}" for n in range(300)], set())]
    artifact = build(engine, corpus, tmp_path / "table", max_length=20, smoothing="none")
    assert_as_defined(artifact, phrase_table(corpus[:1], 20))


def test_result_does_not_depend_on_blocks_or_ranges(engine, tmp_path, monkeypatch):
    corpus = random_corpus(1, 400, 12)
    whole = build(engine, corpus, tmp_path / "whole", smoothing="kneser-ney", limit=3)
    monkeypatch.setattr(building, "BLOCK_OCCURRENCES", 600)
    monkeypatch.setattr(shuffle, "MOST_RANGE_BYTES", 60_000)
    monkeypatch.setattr(shuffle, "LEAST_RANGE_BYTES", 1000)
    pieces = build(engine, corpus, tmp_path / "pieces", smoothing="kneser-ney", limit=3)
    assert len(PhraseTable.open(pieces).table.tablets()) > 2
    for export in export_phrases, export_reordering:
        assert exported(pieces, export) == exported(whole, export)


@pytest.fixture(scope="module")
def corpus():
    return random_corpus(2, 700, 6, longest=5)


@pytest.fixture(scope="module")
def unsmoothed(corpus):
    return phrase_table(corpus, 7)


def test_good_turing_lowers_rare_counts(engine, tmp_path, corpus, unsmoothed):
    seen = Counter(entry[3][2] for entry in unsmoothed.values())
    kept = {0: 0.01}
    for count in range(1, 9):
        estimate = (count + 1) / count * (seen[count + 1] + 0.1) / (seen[count] + 0.1)
        kept[count] = max(min(estimate, 1), kept[count - 1])
    assert kept[1] < 0.5
    table = parse_table(exported(build(engine, corpus, tmp_path / "table")))
    for pair, (scores, _, _, counts) in unsmoothed.items():
        share = kept.get(counts[2], 1)
        expected = np.multiply(scores, [share, 1, share, 1])
        assert numbers(table[pair][0]) == pytest.approx(expected, rel=2e-4)


def test_kneser_ney_backs_off_to_numbers_of_translations(engine, tmp_path, corpus, unsmoothed):
    seen = Counter(entry[3][2] for entry in unsmoothed.values())
    scale = seen[1] / (seen[1] + 2 * seen[2])
    lost = {c: min(c - (c + 1) * scale * seen[c + 1] / seen[c], c - 0.1) for c in (1, 2, 3)}
    sources, targets = (Counter(pair[side] for pair in unsmoothed) for side in (0, 1))
    table = parse_table(exported(build(engine, corpus, tmp_path / "table", smoothing="kneser-ney")))
    for (source, target), (_, _, _, (of_target, of_source, count)) in unsmoothed.items():
        backoff = sources[source] * targets[target] / len(unsmoothed)
        smoothed = count - lost[min(count, 3)] * (1 - backoff)
        expected = [smoothed / of_target, smoothed / of_source]
        assert numbers(table[source, target][0])[::2] == pytest.approx(expected, rel=2e-4)


def test_kneser_ney_on_one_pair_warns_and_uses_fixed_discounts(engine, tmp_path, caplog):
    artifact = build(engine, random_corpus(0, 0, 1), tmp_path / "table", smoothing="kneser-ney")
    assert exported(artifact) == "s0 ||| t0 ||| 1 1 1 1 ||| 0-0 ||| 1 1 1 ||| |||\n"
    assert "too few phrase pairs" in caplog.text


def test_limit_keeps_the_most_frequent_with_their_scores(engine, tmp_path, corpus, unsmoothed):
    artifact = build(engine, corpus, tmp_path / "table", smoothing="none", limit=2)
    table = parse_table(exported(artifact))
    assert_as_defined(artifact, {pair: unsmoothed[pair] for pair in table})
    every, kept = {}, {}
    for pair, entry in unsmoothed.items():
        every.setdefault(pair[0], []).append(entry[3][2])
    for pair in table:
        kept.setdefault(pair[0], []).append(unsmoothed[pair][3][2])
    assert kept == {source: sorted(counts)[::-1][:2] for source, counts in every.items()}


def test_count_bins_mark_one_bin_of_each_rare_pair(engine, tmp_path, corpus):
    table = parse_table(exported(build(engine, corpus, tmp_path / "table", count_bins=True)))
    for scores, _, counts in table.values():
        count = numbers(counts)[2]
        expected = [count == 1, count == 2, count in (3, 4)]
        assert np.log(numbers(scores)[4:]) == pytest.approx(np.float64(expected), abs=1e-5)


def test_fetch_finds_every_span_and_no_other(engine, tmp_path, corpus, unsmoothed):
    table = PhraseTable.open(build(engine, corpus, tmp_path / "table", smoothing="none"))
    sentences = ["s0 s1 unseen s0 s0 s2", "", "s0", "s1 s0 s0 s0 s0 s0 s0 s3"]
    entries = table.fetch(table.source.encode(Ragged.of_strings(sentences)))
    targets = table.target.decode(entries.targets).to_strings()
    rests = [line.split()[at:] for line in sentences for at in range(len(line.split()))]
    for rest, spans in zip(rests, entries.spans, strict=True):
        for length, phrase in enumerate(spans, 1):
            source = " ".join(rest[:length]) if length <= len(rest) else None
            rows = range(*entries.starts[phrase : phrase + 2]) if phrase >= 0 else []
            assert {targets[row] for row in rows} == {t for s, t in unsmoothed if s == source}
            for row in rows:
                expected = unsmoothed[source, targets[row]][0]
                assert np.exp(entries.scores[row]) == pytest.approx(expected, rel=2e-4)

    best = table.translations("s0")[0]
    scores, turns, links, counts = unsmoothed["s0", best.target]
    assert best.scores + best.reordering == pytest.approx(scores + turns, rel=2e-4)
    assert (set(best.links), best.counts) == (links, counts)
    assert table.translations("unseen") == table.translations("") == []
    assert table.translations("s0 " * 8) == []


def test_empty_and_very_long_pairs_are_left_out_and_counted(engine, tmp_path):
    long = ["x"] * (LONGEST_SENTENCE + 1)
    corpus = [(["a"], ["b"], {(0, 0)}), ([], ["b"], set()), (long, ["b"], {(len(long) - 1, 0)})]
    artifact = build(engine, corpus, tmp_path / "table", smoothing="none")
    assert exported(artifact) == "a ||| b ||| 1 1 1 1 ||| 0-0 ||| 1 1 1 ||| |||\n"
    assert (artifact.statistics["empty_pairs"], artifact.statistics["long_pairs"]) == (1, 1)


def test_no_links_at_all_is_refused(engine, tmp_path):
    with pytest.raises(InputError, match="give no phrase pair"):
        build(engine, [(["a"], ["b"], set())], tmp_path / "table")


@pytest.mark.parametrize("wrong", [{"max_length": 21}, {"limit": -1}, {"smoothing": "laplace"}])
def test_settings_out_of_range_are_refused(wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        PhraseSettings(**wrong)
