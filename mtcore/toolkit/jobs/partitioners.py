"""Which reducer gets a key.

A sort key starts with its reducer's number, so that the shuffle's cuts part the reducers. In a
total order every key has the number 0, and the cuts are keys from a sample.
"""

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mtcore.toolkit.jobs.line_kernels import prefix_rows
from storage.columns import Ragged
from storage.errors import UsageError

HASH, KEY_FIELDS, TOTAL_ORDER = "hash", "key-fields", "total-order"
BUILT_IN = (HASH, KEY_FIELDS, TOTAL_ORDER)


def prefix_bytes(reducers: int) -> int:
    return 2 if reducers > 1 else 0


def with_reducers(keys: Ragged, chosen: np.ndarray) -> Ragged:
    """Each key after the number of the reducer chosen for it."""
    return Ragged(*prefix_rows(keys, chosen.astype(np.int64, copy=False)))


def ask(partition: Callable[[Any, int], int], key: Any, reducers: int) -> int:
    chosen = partition(key, reducers)
    if not isinstance(chosen, numbers.Integral) or not 0 <= chosen < reducers:
        raise UsageError(
            f"The partitioner gave {chosen!r:.100} for the key {key!r:.100}. "
            f"It must give a whole number from 0 to {reducers - 1}."
        )
    return int(chosen)


def cuts(reducers: int, sample: Sequence[tuple[bytes, float]]) -> Ragged:
    """The lowest key of reducers 1, 2, ..., which share the sample's weight if there is one."""
    chosen: list[bytes] = []
    left, held, previous = sum(weight for _, weight in sample), 0.0, None
    for key, weight in sorted(sample):
        # A heavy key takes more than its share, and the other reducers share what is left.
        waiting = reducers - len(chosen)
        if key != previous and waiting > 1 and held and held + weight / 2 > left / waiting:
            chosen.append(key)
            left, held = left - held, 0.0
        held, previous = held + weight, key
    numbered = (number.to_bytes(2) for number in range(len(chosen) + 1, reducers))
    return Ragged.of_bytes([*chosen, *numbered])
