"""The lexicon table: one row for each source unit, with its target units in order.

key      uint64           the source unit
targets  Ragged uint32    units of the same view
weights  Ragged float32   what the E-step multiplies a point by; see `parameters`
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.align.model.grid import LexiconRows
from mtcore.align.model.parameters import LEAST_COUNT, entry_weights, pseudocounts
from mtcore.align.model.posteriors import COUNT_UNIT
from mtcore.align.model.spelling import likeness
from mtcore.align.model.units import Units
from storage.columns import Ragged, Rows, offsets_of
from storage.tables.table import Table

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


class Marginals(NamedTuple):
    """Sums over some rows of the lexicon. Ranges of rows add up field by field."""

    by_source: np.ndarray  # n(s), in COUNT_UNITs
    by_target: np.ndarray  # n(t)
    sizes: np.ndarray  # Each source unit's number of entries


def lexicon_rows(counted: Rows, source: Units, target: Units) -> tuple[Rows, Marginals]:
    """Table rows from summed counts, sorted by `source unit << 32 | target unit`."""
    keys = counted["key"]
    prior = likeness(keys, source.spellings, target.spellings)
    counts = counted["count"] + (prior * np.float32(COUNT_UNIT)).astype(np.int64)
    kept = np.flatnonzero(counts >= int(LEAST_COUNT * COUNT_UNIT))
    keys, counts = keys.take(kept), counts.take(kept)
    sources, targets = (keys >> np.uint64(32)).view(np.int64), keys.astype(np.uint32)
    sizes = np.bincount(sources, minlength=source.size)
    marginals = Marginals(np.zeros(source.size, np.int64), np.zeros(target.size, np.int64), sizes)
    np.add.at(marginals.by_source, sources, counts)
    np.add.at(marginals.by_target, targets, counts)

    pseudocount = source.by_unit(pseudocounts(source, target)).take(sources)
    weights = entry_weights(counts / COUNT_UNIT, pseudocount, len(source.of_word))
    units = np.flatnonzero(sizes)
    offsets = offsets_of(sizes[units])
    rows = {
        "key": units.astype(np.uint64),
        "targets": Ragged(targets, offsets),
        "weights": Ragged(weights, offsets),
    }
    return rows, marginals
