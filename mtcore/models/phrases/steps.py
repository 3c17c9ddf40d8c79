"""The mapper and the two reducers of a phrase table, on rows in memory."""

import numpy as np

from mtcore.models.phrases import counting, extraction
from mtcore.models.phrases.layout import (
    COST_SCALE,
    COUNTS_OF_COUNTS,
    SOURCE_LEXICAL,
    TARGET_LEXICAL,
    VALUES,
    Layout,
    pair_counts,
)
from storage.columns import Rows, slice_rows, take
from storage.tables.keys import group_starts, sort_order, sort_rows

_MOST_RANKED_COUNT = (1 << 31) - 1


def count_occurrences(block: extraction.Block, layout: Layout) -> int:
    counts = np.empty(len(block.link_offsets) - 1, np.int64)
    costs = np.empty(0, np.int64), np.empty(0, np.int64)
    no_keys = np.empty((0, layout.occurrence_width), np.int64)
    extraction.extract(block, costs, extraction.workspace(block), layout, False, no_keys, counts)
    return int(counts.sum())


def extract_occurrences(
    block: extraction.Block, costs: tuple[np.ndarray, np.ndarray], layout: Layout, reordering: str
) -> Rows:
    """The block's distinct occurrences with their counts, sorted by target phrase."""
    keys = np.zeros((count_occurrences(block, layout), layout.occurrence_width), np.uint64)
    counts = np.empty(len(block.link_offsets) - 1, np.int64)
    sentence, hierarchical = extraction.workspace(block), reordering == "hierarchical"
    extraction.extract(block, costs, sentence, layout, hierarchical, keys.view(np.int64), counts)
    order = sort_order(keys)
    counts = np.empty(len(keys), np.int64)
    distinct = np.empty_like(keys)
    size = counting.collapse(keys.view(np.int64), order, distinct.view(np.int64), counts)
    # A slice would keep all of each array alive.
    distinct.resize((size, layout.occurrence_width), refcheck=False)
    counts.resize(size, refcheck=False)
    return {"key": distinct, "count": counts}


def count_pairs(occurrences: Rows, layout: Layout) -> tuple[Rows, np.ndarray]:
    """The pairs of whole target phrases, sorted by source phrase, and their counts of counts."""
    size = len(occurrences["count"])
    rows: Rows = {
        "key": np.empty((size, layout.source.width + layout.target.width), np.uint64),
        "links": np.empty((size, layout.links.width), np.uint64),
        "values": np.zeros((size, VALUES), np.float32),
    }
    seen = np.zeros(COUNTS_OF_COUNTS + 1, np.int64)
    links = rows["links"].view(np.int64)
    pairs = counting.Pairs(rows["key"].view(np.int64), links, rows["values"], seen)
    keys = occurrences["key"].view(np.int64)
    size = counting.count_pairs(keys, occurrences["count"], layout, pairs)
    return sort_rows(slice_rows(rows, 0, size)), seen


def target_counts(occurrences: Rows, layout: Layout, least: int) -> Rows:
    """Each target phrase that has `least` occurrences or more, with their number and its pairs'."""
    keys, width = occurrences["key"], layout.target.width
    firsts = group_starts(keys[:, : width + layout.source.width])
    targets = keys[firsts, :width]
    starts = group_starts(targets)
    counts = np.add.reduceat(occurrences["count"], firsts[starts])
    totals = np.stack([counts, np.diff(starts, append=len(targets))], axis=1, dtype=np.float32)
    return take({"key": take(targets, starts), "totals": totals}, counts >= least)


def with_totals(pairs: Rows, layout: Layout) -> Rows:
    """The pairs of whole source phrases as counted pairs, which are not yet ranked."""
    sources, targets = map(np.ascontiguousarray, np.hsplit(pairs["key"], [layout.source.width]))
    starts = group_starts(sources)
    types = np.diff(starts, append=len(sources))
    counts = np.add.reduceat(pair_counts(pairs), starts, dtype=np.float64)
    totals = np.repeat(np.stack([counts, types], axis=1, dtype=np.float32), types, axis=0)
    return pairs | {"key": sources, "target": targets, "totals": totals}


def ranked(pairs: Rows, limit: int) -> Rows:
    """The first `limit` translations of each source phrase, or all for 0, the most frequent first.

    Among equals the lexical weights decide, and then the order in which they came.
    """
    starts, values = group_starts(pairs["key"]), pairs["values"]
    firsts = np.repeat(starts, np.diff(starts, append=len(values)))
    rarity = np.maximum(_MOST_RANKED_COUNT - pair_counts(pairs).astype(np.int64), 0)
    costs = (values[:, SOURCE_LEXICAL] + values[:, TARGET_LEXICAL]) * -COST_SCALE
    order = sort_order(
        np.column_stack([firsts, rarity << 32 | costs.astype(np.int64)]).view(np.uint64)
    )
    return take(pairs, order[np.arange(len(order)) - firsts < limit] if limit else order)
