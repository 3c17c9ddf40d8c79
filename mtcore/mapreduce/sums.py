"""Arrays of counts that many tasks add to, and that no process holds whole.

A task's counts are one run, whose key is `array << 32 | row`.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from mtcore.mapreduce.runs import Run, merge_runs, spill_run
from storage.columns import Rows, byte_size
from storage.tables.paged import page_spans

_HELD_BYTES = 32 << 20  # Of all tasks' runs together


def counts_at(array: int, counts: np.ndarray, rows: np.ndarray | None = None) -> Rows:
    """`rows` ascend, and by default are the first ones."""
    used = np.flatnonzero(counts)
    keys = (used if rows is None else rows[used]).astype(np.uint64) | np.uint64(array << 32)
    return {"key": keys, "count": counts.ravel()[used]}


def handed_in(counts: Rows, tasks: int, folder: str) -> Run:
    return counts if byte_size(counts) * tasks <= _HELD_BYTES else spill_run(counts, folder)


def summed(runs: Sequence[Run], array: int, rows: int) -> Iterator[np.ndarray]:
    """One array, in pages."""
    for start, stop in page_spans(rows):
        low, high = (np.array([array << 32 | row], np.uint64) for row in (start, stop))
        page = np.zeros(stop - start, np.int64)
        for run in runs:
            part = merge_runs([run], low, high, None)
            page[(part["key"] - low).view(np.int64)] += part["count"]
        yield page
