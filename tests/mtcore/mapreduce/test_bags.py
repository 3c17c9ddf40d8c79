import operator

import pytest

from mtcore.mapreduce import engine as engines


def bracket(first, second):
    return f"({first} {second})"


def add(number, *others):
    return number + sum(others)


@pytest.mark.parametrize("count", [1, 5, 17, 70])
def test_results_do_not_depend_on_how_many_blocks_a_task_has(engine, monkeypatch, count):
    def run():
        bag = engine.bag(range(count)).map(add, engine.share(100), 10).map(add, engine.share(1))
        return bag.source.npartitions, engine.gather(bag, "test"), engine.fold(bag, bracket, "test")

    tasks, *apart = run()
    assert tasks == count and apart[0] == list(range(111, 111 + count))
    monkeypatch.setattr(engines, "TASKS_PER_SLOT", 1)
    tasks, *together = run()
    assert tasks <= 4 and together == apart


@pytest.mark.parametrize("count", [1, 6, 70])
def test_a_fold_by_key_joins_each_keys_values_in_order(engine, monkeypatch, count):
    def run(combine):
        bag = engine.bag(range(count)).map(lambda at: {at % 3: f"{at},", ("all",): f"{at},"})
        return engine.fold_by_key(bag, combine, "test")

    expected = {key: range(key, count, 3) for key in range(min(count, 3))} | {
        ("all",): range(count)
    }
    assert run(operator.add) == {k: "".join(f"{n}," for n in v) for k, v in expected.items()}
    apart = run(bracket)
    monkeypatch.setattr(engines, "TASKS_PER_SLOT", 1)
    assert run(bracket) == apart


def test_tasks_do_not_grow_with_the_blocks(engine):
    bag = engine.bag(range(100_000)).map(add, engine.share(1))
    assert bag.source.npartitions <= 128
    assert engine.fold(bag, add, "test") == sum(range(1, 100_001))
