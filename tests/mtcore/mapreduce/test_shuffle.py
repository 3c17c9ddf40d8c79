from collections import Counter

import numpy as np
import pytest

from mtcore.mapreduce import shuffle as shuffling
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import add_counts, reduce_to_table, shuffle
from storage.columns import Ragged, concatenate
from storage.tables.keys import sort_rows


def numbers(seed):
    keys = np.random.default_rng(seed).integers(0, 500, 300 * (seed % 4)).astype(np.uint64)
    return sort_rows({"key": keys, "count": np.ones(len(keys), np.int64)})


def words(seed):
    keys = [b"%d" % key for key in numbers(seed)["key"]]
    return sort_rows({"key": Ragged.of_bytes(keys), "block": np.full(len(keys), seed)})


@pytest.fixture(params=["in memory", "spilled", "merged twice"])
def small_ranges(request, monkeypatch):
    monkeypatch.setattr(shuffling, "LEAST_RANGE_BYTES", 1)
    monkeypatch.setattr(shuffling, "MOST_RANGE_BYTES", 8000)
    if request.param != "in memory":
        monkeypatch.setattr(Engine, "task_bytes", 24000)
    if request.param == "merged twice":
        monkeypatch.setattr(shuffling, "FAN_OUT", 3)
        monkeypatch.setattr(shuffling, "_LOCAL_FAN_OUT", 1)


def test_a_reduced_table_has_each_keys_total(engine, small_ranges, tmp_path):
    runs = engine.bag(range(12)).map(numbers)
    table = reduce_to_table(engine, runs, str(tmp_path / "table"), combine=add_counts)
    rows = concatenate(list(table.scan()))
    expected = Counter(key for seed in range(12) for key in numbers(seed)["key"].tolist())
    assert list(zip(rows["key"].tolist(), rows["count"].tolist(), strict=True)) == sorted(
        expected.items()
    )
    assert len(table.tablets()) > 10


def test_equal_keys_keep_the_order_of_their_blocks(engine, small_ranges):
    shuffled = shuffle(engine, engine.bag(range(12)).map(words))
    ranges = engine.gather(shuffled.ranges, "test")
    rows = concatenate([each.rows for each in ranges])
    expected = sorted((key, seed) for seed in range(12) for key in words(seed)["key"].to_bytes())
    assert list(zip(rows["key"].to_bytes(), rows["block"].tolist(), strict=True)) == expected
    sizes = [len(each.rows["block"]) for each in ranges]
    assert max(sizes) < 2 * np.mean(sizes)


def test_groups_stay_whole_and_cuts_bound_sections(engine, small_ranges):
    cuts = np.array([100, 300], np.uint64)
    runs = engine.bag(range(12)).map(numbers)
    shuffled = shuffle(engine, runs, group=lambda keys: keys // 10 * 10, cuts=cuts)
    assert not (shuffled.boundaries % 10).any()
    read = shuffled.sections.map(lambda section: concatenate(list(section.pieces))["key"])
    spans = [(keys.min(), keys.max()) for keys in engine.gather(read, "test")]
    assert spans == [(0, 99), (100, 299), (300, 499)]


def test_runs_with_no_rows_give_an_empty_table(engine, small_ranges, tmp_path):
    runs = engine.bag([0, 4]).map(numbers)
    assert reduce_to_table(engine, runs, str(tmp_path / "table"), combine=add_counts).rows == 0
