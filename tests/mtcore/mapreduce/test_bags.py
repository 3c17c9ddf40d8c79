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


def test_tasks_do_not_grow_with_the_blocks(engine):
    bag = engine.bag(range(100_000)).map(add, engine.share(1))
    assert bag.source.npartitions <= 128
    assert engine.fold(bag, add, "test") == sum(range(1, 100_001))
