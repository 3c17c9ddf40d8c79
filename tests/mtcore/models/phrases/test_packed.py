"""Packed tables: what a lookup reads, what pruning keeps, and what an update adds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.corpus.encoded import encode
from mtcore.corpus.text import text_of
from mtcore.kernels import codes
from mtcore.mapreduce import runs, shuffle
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.runs import compress_run
from mtcore.models.phrases import packed, pruning, steps
from mtcore.models.phrases.cells import PhraseCells
from mtcore.models.phrases.exporting import export_reordering
from mtcore.models.phrases.table import PhraseTable
from mtcore.models.phrases.updating import add_to_phrase_table
from storage.columns import Ragged, concatenate
from storage.errors import CorruptionError
from storage.fs import files
from storage.tables import tablet
from storage.tables.held import HeldTablets
from storage.tables.keys import group_starts, sort_rows
from storage.tables.table import tablets_from
from tests.mtcore.models.phrases.test_building import build, exported, random_corpus
from tests.plain_phrases import numbers, parse_table


@given(st.lists(st.tuples(st.integers(0, 1 << 40), st.integers(0, 25)), max_size=30))
def test_numbers_come_back_from_their_bits(pairs):
    words, at = np.zeros(2 * len(pairs) + 2, np.uint64), 0
    for value, order in pairs:
        at = codes.put_number(words, at, value, order)
    end, at = at, 0
    for value, order in pairs:
        found, at = codes.get_number(words, at, order)
        assert found == value
    assert at == end


@given(st.integers(0, 5000), st.lists(st.none() | st.integers(0, 60), min_size=2, max_size=2))
def test_a_compressed_run_gives_the_rows_between_two_keys(tmp_path, count, bounds):
    random = np.random.default_rng(count)
    keys = random.integers(0, 60, (count, 2)).astype(np.uint64)
    rows = sort_rows({"key": keys, "value": random.random((count, 3), np.float32)})
    low, high = bounds if None in bounds else sorted(bounds)
    limits = (None if each is None else np.array([[each, 0]], np.uint64) for each in (low, high))
    found = compress_run(rows, str(tmp_path)).between(*limits)
    wanted = (rows["key"][:, 0] >= (low or 0)) & (
        rows["key"][:, 0] < (60 if high is None else high)
    )
    assert all(np.array_equal(found[name], rows[name][wanted]) for name in rows)


@pytest.fixture(scope="module")
def corpus():
    return random_corpus(3, 900, 60)


@pytest.fixture
def small_ranges(monkeypatch):
    monkeypatch.setattr(shuffle, "MOST_RANGE_BYTES", 200_000)
    monkeypatch.setattr(shuffle, "LEAST_RANGE_BYTES", 1000)


def test_a_lookup_reads_one_page_and_mostly_none_for_an_absent_phrase(
    engine, tmp_path, corpus, monkeypatch
):
    table = PhraseTable.open(build(engine, corpus, tmp_path / "table"))
    read, real = [], tablet.read_pages
    monkeypatch.setattr(tablet, "read_pages", lambda *a: read.extend(a[1]) or real(*a))
    assert table.table.tablets()[0].rows > 20
    assert table.translations("s0 s1") and len(read) == 1
    absent = [f"s{n} s{n} s{n + 1} s{n} s{n + 2}" for n in range(10, 50)]
    assert not any(map(table.translations, absent)) and len(read) < len(absent) / 4


def test_held_and_remote_tablets_give_the_same_entries(engine, tmp_path, corpus, small_ranges):
    stored = build(engine, corpus, tmp_path / "table")
    remote = f"memory://{tmp_path.name}"
    files.copy_folder(stored.url, remote)

    def entries(url):
        table = PhraseTable.open(url)
        found = table.fetch(table.source.encode(Ragged.of_strings(["s0 s3 s1 s0 s9 s40"])), True)
        return found.spans.tolist(), found.targets.to_lists(), found.scores.tolist()

    expected = entries(stored.url)
    assert len(expected[1]) > 50 and entries(remote) == expected
    with tablets_from(HeldTablets(np.inf)):
        assert entries(stored.url) == expected


@pytest.mark.parametrize("fault", ["fails its checksum", "is cut short", "is missing"])
def test_a_damaged_page_is_an_error(engine, tmp_path, corpus, cli, fault):
    stored = build(engine, corpus[:40], tmp_path / "table")
    (path,) = tmp_path.glob("table/data-*/table/tablet-*/pages")
    data = path.read_bytes()
    path.unlink()
    if fault != "is missing":
        path.write_bytes(data[:-1] if fault == "is cut short" else data[:9] + b"?!" + data[11:])
    with pytest.raises(CorruptionError, match=fault):
        exported(stored)
    assert cli("check", stored.url).status == 1


def test_only_a_large_corpus_is_pruned(engine, tmp_path, corpus, monkeypatch):
    whole = exported(build(engine, corpus, tmp_path / "whole"))
    assert exported(build(engine, corpus, tmp_path / "small", prune=True)) == whole
    monkeypatch.setattr(pruning, "MOST_UNPRUNED", 100)
    large = parse_table(exported(build(engine, corpus, tmp_path / "large", prune=True)))
    whole = parse_table(whole)
    assert len(whole) / 20 < len(large) < len(whole) * 0.8
    assert {s for s, _ in large if " " not in s} == {s for s, _ in whole if " " not in s}
    for pair, (scores, *rest) in large.items():
        assert numbers(scores)[::2] == numbers(whole[pair][0])[::2] and rest == list(
            whole[pair][1:]
        )
        assert numbers(scores) == pytest.approx(numbers(whole[pair][0]), rel=0.07, abs=0)


def test_spilled_runs_are_removed_as_they_are_used(corpus, tmp_path, small_ranges, monkeypatch):
    monkeypatch.setattr(runs, "_LEAST_CHUNK_ROWS", 16)
    left, count_pairs = [], steps.count_pairs

    def counting(*arguments):
        folders = (tmp_path / "scratch").glob("*/*/")
        left.append({each.name: len(list(each.iterdir())) for each in folders})
        return count_pairs(*arguments)

    with Engine(workers=1, scratch=str(tmp_path / "scratch")) as engine:
        expected = exported(build(engine, corpus, tmp_path / "held"))
        monkeypatch.setattr(Engine, "task_bytes", 1 << 18)
        monkeypatch.setattr(steps, "count_pairs", counting)
        assert exported(build(engine, corpus, tmp_path / "spilled")) == expected
    first = max(left[0], key=left[0].get)
    assert left[-1][first] < left[0][first] / 2


def add(engine, stored, pairs, out):
    sides = [encode(engine, text_of(engine, [" ".join(p[at]) for p in pairs])) for at in (0, 1)]
    links = text_of(engine, [" ".join(f"{i}-{j}" for i, j in pair[2]) for pair in pairs])
    return add_to_phrase_table(engine, stored, *sides, links, str(out))


def test_updates_count_as_a_whole_run_does(engine, tmp_path, corpus, small_ranges, monkeypatch):
    """The new words sort before, among and after the old ones, and widen the keys."""
    monkeypatch.setattr(packed, "PAGE_PAIRS", 8)
    unlinked, first = [(["s1"], ["t1"], set())], random_corpus(5, 60, 100)
    last = [*random_corpus(4, 150, 300), (["a", "s0", "z"], ["z", "t0", "a"], {(0, 0), (2, 2)})]
    chosen = {"smoothing": "none", "prune": True}
    with engine.output(tmp_path):
        whole = build(engine, corpus + unlinked + first + last, tmp_path / "whole", **chosen)
        alone = parse_table(exported(build(engine, last, tmp_path / "alone", **chosen)))
        updated = build(engine, corpus, tmp_path / "table", **chosen)
        for pairs in unlinked, first, last:
            before = parse_table(exported(updated))
            updated = add(engine, updated, pairs, tmp_path / "table")

    turns = [parse_table(exported(each, export_reordering)) for each in (updated, whole)]
    assert turns[0] == turns[1]
    found, expected = (parse_table(exported(each)) for each in (updated, whole))
    for pair, (_, _, counts) in expected.items():
        assert numbers(found[pair][2])[1:] == numbers(counts)[1:], pair
        if pair in alone:
            assert found[pair][2] == counts, pair
        if pair not in before:
            assert found[pair][:2] == expected[pair][:2], pair

    table = PhraseTable.open(updated)
    rows = concatenate(list(table.table.scan(["key", "counts"], rows=1000)))
    assert len(table.table.tablets()) > 2 and len(rows["key"]) == len(expected)
    distinct = rows["key"][group_starts(rows["key"])]
    assert np.array_equal(table.table.lookup(distinct).in_order().rows["counts"], rows["counts"])
    assert len(list(PhraseCells(updated.url).scan(families=["counts"]))) == len(expected)
