"""Average each key's numbers. An input line is a key, a tab and a number.

mtflows mapreduce --job examples/mean.py:job --input-format key-value \
    --input readings --out runs/means

A combiner sees any part of a key's values. If one block has 1, 2 and 3 and another has 10, the
mean is 4, but the mean of the blocks' means is 6. So the combiner carries a sum and a count, and
only the reducer divides. `wrong` shows the mistake.
"""

from collections.abc import Iterator

from mtflows import Job

SumAndCount = tuple[float, int]


def reading(key: str, number: str) -> Iterator[tuple[str, SumAndCount]]:
    yield key, (float(number), 1)


def add(key: str, parts: Iterator[SumAndCount]) -> Iterator[tuple[str, SumAndCount]]:
    total, count = 0.0, 0
    for part_total, part_count in parts:
        total, count = total + part_total, count + part_count
    yield key, (total, count)


def mean(key: str, parts: Iterator[SumAndCount]) -> Iterator[tuple[str, float]]:
    [(_, (total, count))] = add(key, parts)
    yield key, total / count


def early_mean(key: str, parts: Iterator[SumAndCount]) -> Iterator[tuple[str, SumAndCount]]:
    [(_, average)] = mean(key, parts)
    yield key, (average, 1)


job = Job(map=reading, combine=add, reduce=mean)
wrong = Job(map=reading, combine=early_mean, reduce=mean)
