"""Count words.

mtflows mapreduce --job examples/word_count.py:job --input train.en --out runs/words
"""

from collections.abc import Iterator

from mtflows import Job


def words(offset: int, line: str) -> Iterator[tuple[str, int]]:
    for word in line.split():
        yield word, 1


def total(word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
    yield word, sum(counts)


job = Job(map=words, combine=total, reduce=total)
