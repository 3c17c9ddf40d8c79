"""The lexicon table: one row for each source unit, with its target units in order.

key      uint64           the source unit
targets  Ragged uint32    units of the same view
weights  Ragged float32   what the E-step multiplies a point by; see `parameters`
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.kernels.subsets import subset_of
from mtcore.models.align.model.grid import LexiconRows
from mtcore.models.align.model.parameters import (
    LEAST_COUNT,
    entry_counts,
    entry_weights,
    pseudocounts,
)
from mtcore.models.align.model.posteriors import COUNT_UNIT
from mtcore.models.align.model.spelling import likeness
from mtcore.models.align.model.units import Units
from storage.columns import Ragged, Rows, expand, offsets_of
from storage.tables.paged import Paged
from storage.tables.table import Table

_ENTRIES_PER_LOOKUP = 1 << 20


class Discount(NamedTuple):
    """Takes one from every count, so that a pair of the corpus is no evidence for itself."""

    source: Units
    target: Units

    def apply(self, rows: LexiconRows) -> LexiconRows:
        entries = expand(rows.starts, rows.stops)
        by_unit = pseudocounts(*self)[self.source.view_of(rows.units)]
        pseudocount, views = np.repeat(by_unit, entries.lengths), self.source.views
        counts = entry_counts(rows.weights[entries.data], pseudocount, views)
        weights = np.ones_like(rows.weights)
        weights[entries.data] = entry_weights(np.maximum(counts - 1, 0), pseudocount, views)
        return rows._replace(weights=weights)


class Lexicon(NamedTuple):
    table: Table
    sizes: Paged  # The number of entries of each source unit
    discount: Discount | None = None
    held: LexiconRows | None = None  # The rows of all units

    def holding(self, most_bytes: int) -> "Lexicon":
        """With the table in memory if it is small enough, so that a fetch copies nothing."""
        if self.table.memory_bytes > most_bytes:
            return self
        offsets = offsets_of(self.sizes.whole())
        targets, weights = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1], np.float32)
        for rows in self.table.scan():
            entries = slice(offsets[rows["key"][0]], offsets[rows["key"][-1] + 1])
            targets[entries], weights[entries] = rows["targets"].data, rows["weights"].data
        units = np.arange(len(self.sizes))
        return self._replace(held=LexiconRows(units, offsets[:-1], offsets[1:], targets, weights))

    def fetch(self, units: np.ndarray) -> Iterator[LexiconRows]:
        """The rows of these ascending units, in batches of bounded size."""
        rows = self._rows(units)
        return map(self.discount.apply, rows) if self.discount else rows

    def _rows(self, units: np.ndarray) -> Iterator[LexiconRows]:
        if held := self.held:
            yield held._replace(units=units, starts=held.starts[units], stops=held.stops[units])
            return
        batches = np.cumsum(self.sizes.take(units)) // _ENTRIES_PER_LOOKUP
        for batch in np.split(units, np.flatnonzero(np.diff(batches)) + 1):
            found, starts, stops = self.table.lookup(
                batch.astype(np.uint64), ["targets", "weights"]
            )
            (targets, offsets), weights = found["targets"], found["weights"].data
            yield LexiconRows(batch, offsets[starts], offsets[stops], targets, weights)


class Marginals(NamedTuple):
    """Sums over some rows of the lexicon, for the units that occur there."""

    sources: np.ndarray
    by_source: np.ndarray  # n(s), in COUNT_UNITs
    sizes: np.ndarray  # Each source unit's number of entries
    targets: np.ndarray
    by_target: np.ndarray  # n(t)


def lexicon_rows(counted: Rows, source: Units, target: Units) -> tuple[Rows, Marginals]:
    """Table rows from summed counts, sorted by `source unit << 32 | target unit`."""
    keys = counted["key"]
    (units, *_), sources = subset_of(keys >> np.uint64(32), source.size)
    (others, *_), targets = subset_of(keys.astype(np.uint32), target.size)
    prior = likeness(sources, targets, source.spellings.take(units), target.spellings.take(others))
    counts = counted["count"] + (prior * np.float32(COUNT_UNIT)).astype(np.int64)
    kept = np.flatnonzero(counts >= int(LEAST_COUNT * COUNT_UNIT))
    counts, targets = counts.take(kept), targets.take(kept)
    sizes = np.bincount(sources.take(kept), minlength=len(units))
    units, sizes = units[sizes > 0], sizes[sizes > 0]
    offsets, by_target = offsets_of(sizes), np.zeros(len(others), np.int64)
    np.add.at(by_target, targets, counts)

    pseudocount = np.repeat(pseudocounts(source, target)[source.view_of(units)], sizes)
    weights = entry_weights(counts / COUNT_UNIT, pseudocount, source.views)
    rows = {
        "key": units.astype(np.uint64),
        "targets": Ragged(others.astype(np.uint32).take(targets), offsets),
        "weights": Ragged(weights, offsets),
    }
    return rows, Marginals(units, np.add.reduceat(counts, offsets[:-1]), sizes, others, by_target)
