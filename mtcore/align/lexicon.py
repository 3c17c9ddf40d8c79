"""The lexicon table: one row for each source unit, with its target units in order.

    key      uint64           the source unit
    targets  Ragged uint32    units of the same view
    counts   Ragged float32   n(s, t), with the spelling prior
    weights  Ragged float32   what the E-step multiplies a cell by
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.align.cells import LexiconRows
from mtcore.align.parameters import LEAST_COUNT, entry_weights, pseudocounts
from mtcore.align.posteriors import COUNT_UNIT
from mtcore.align.spelling import likeness
from mtcore.align.units import Units
from storage.columns import Ragged, Rows
from storage.table import Table

_ENTRIES_PER_LOOKUP = 1 << 20


class Lexicon(NamedTuple):
    table: Table
    sizes: np.ndarray  # The number of entries of each source unit

    def fetch(self, units: np.ndarray) -> Iterator[LexiconRows]:
        """The rows of these ascending units, in batches of bounded size."""
        batches = np.cumsum(self.sizes[units]) // _ENTRIES_PER_LOOKUP
        for batch in np.split(units, np.flatnonzero(np.diff(batches)) + 1):
            rows, starts, stops = self.table.lookup(batch.astype(np.uint64), ["targets", "weights"])
            targets, offsets = rows["targets"]
            yield LexiconRows(batch, offsets[starts], offsets[stops], targets, rows["weights"].data)


def lexicon_rows(counted: Rows, source: Units, target: Units) -> Rows:
    """Table rows from summed counts, sorted by `source unit << 32 | target unit`."""
    keys = counted["key"]
    counts = counted["count"].astype(np.float32) / np.float32(COUNT_UNIT)
    counts += likeness(keys, source.spellings, target.spellings)
    kept = counts >= LEAST_COUNT
    keys, counts = keys[kept], counts[kept]
    units = keys >> np.uint64(32)
    offsets = np.flatnonzero(np.diff(units, prepend=units[:1] + 1, append=units[-1:] + 1))
    if not len(keys):
        offsets = np.zeros(1, np.int64)
    units = units[offsets[:-1]]
    pseudocount = source.by_unit(pseudocounts(source, target).astype(np.float32))[units]
    weights = entry_weights(counts, np.repeat(pseudocount, np.diff(offsets)), len(source.of_word))
    return {
        "key": units,
        "targets": Ragged(keys.astype(np.uint32), offsets),
        "counts": Ragged(counts, offsets),
        "weights": Ragged(weights, offsets),
    }


def marginals(rows: Rows, source: Units, target: Units) -> tuple[np.ndarray, ...]:
    """For these rows: n(s) and n(t) in COUNT_UNITs, and each source unit's number of entries."""
    counts, offsets = rows["counts"]
    fixed = (counts * np.float32(COUNT_UNIT)).astype(np.int64)
    by_source, sizes = np.zeros((2, source.size), np.int64)
    by_target = np.zeros(target.size, np.int64)
    by_source[rows["key"]] = np.add.reduceat(fixed, offsets[:-1])
    sizes[rows["key"]] = np.diff(offsets)
    np.add.at(by_target, rows["targets"].data, fixed)
    return by_source, by_target, sizes
