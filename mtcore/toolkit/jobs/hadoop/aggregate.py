"""Hadoop's `-reducer aggregate`, for map output of the form `LongValueSum:key<TAB>value`.

The shuffle has collapsed equal lines into one with a count, which does the work of a combiner.
"""

import itertools
import math
import operator
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from mtcore.toolkit.jobs.hadoop.writables import java_number
from storage.errors import InputError

AGGREGATE = "aggregate"

Values = Iterator[tuple[bytes, int]]


def _histogram(values: Values) -> str:
    """How many values differ, and the minimum, median, maximum, mean and spread of their counts."""
    totals: Counter[bytes] = Counter()
    for value, times in values:
        name, tab, amount = value.rpartition(b"\t")
        totals[name if tab else value] += times * (int(amount) if tab else 1)
    counts = sorted(totals.values())
    whole = [len(counts), counts[0], counts[len(counts) // 2], counts[-1]]
    real = [statistics.fmean(counts), statistics.pstdev(counts)]
    return "\t".join([*map(str, whole), *map(java_number, real)])


AGGREGATORS: dict[bytes, Callable[[Values], int | str | bytes]] = {
    b"LongValueSum": lambda values: sum(int(value) * times for value, times in values),
    b"LongValueMax": lambda values: max(int(value) for value, _ in values),
    b"LongValueMin": lambda values: min(int(value) for value, _ in values),
    b"DoubleValueSum": lambda values: java_number(math.fsum(float(v) * n for v, n in values)),
    b"StringValueMax": lambda values: max(value for value, _ in values),
    b"StringValueMin": lambda values: min(value for value, _ in values),
    # Values arrive sorted, so equal ones are neighbours.
    b"UniqValueCount": lambda values: sum(1 for _ in itertools.groupby(v for v, _ in values)),
    b"ValueHistogram": _histogram,
}


def aggregate(records: Iterable[tuple[bytes, bytes, int]]) -> Iterator[tuple[bytes, bytes]]:
    """A result for each key of sorted records, which are key, value and number of repeats."""
    for key, group in itertools.groupby(records, operator.itemgetter(0)):
        kind, colon, name = key.partition(b":")
        if not colon or kind not in AGGREGATORS:
            raise InputError(
                f"The mapper wrote the key {_shown(key)}, but for `aggregate` a key starts with "
                f"one of {b', '.join(AGGREGATORS).decode()}, and a colon."
            )
        try:
            result = AGGREGATORS[kind]((value, times) for _, value, times in group)
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"The mapper gave the key {_shown(key)} a value that is not a number of its "
                f"kind: {error}."
            ) from None
        yield name, result if isinstance(result, bytes) else str(result).encode()


def _shown(key: bytes) -> str:
    return repr(key[:100].decode(errors="replace"))
