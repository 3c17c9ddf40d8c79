"""The mapper and the two reducers of a phrase table, on rows in memory."""

import numpy as np

from mtcore.models.phrases import counting, extraction, scoring
from mtcore.models.phrases.layout import (
    COUNTS_OF_COUNTS,
    ORIENTATIONS,
    VALUES,
    Layout,
)
from mtcore.models.phrases.settings import PhraseSettings
from mtcore.models.phrases.table import PROBABILITIES
from storage.columns import Ragged, Rows, slice_rows
from storage.tables.keys import sort_order, sort_rows

# A pair's count falls in the first bin that is at least as high. Commoner pairs are in none.
COUNT_BINS = (1, 2, 4)


def score_count(settings: PhraseSettings) -> int:
    return PROBABILITIES + len(COUNT_BINS) * settings.count_bins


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
        "key": np.empty((size, layout.source.width + 1 + layout.target.width), np.uint64),
        "links": np.empty((size, layout.links.width), np.int64),
        "values": np.zeros((size, VALUES), np.float32),
    }
    seen = np.zeros(COUNTS_OF_COUNTS + 1, np.int64)
    pairs = counting.Pairs(rows["key"].view(np.int64), rows["links"], rows["values"], seen)
    keys = occurrences["key"].view(np.int64)
    size = counting.count_pairs(keys, occurrences["count"], layout, pairs)
    return sort_rows(slice_rows(rows, 0, size)), seen


def score_pairs(
    pairs: Rows, layout: Layout, discounts: scoring.Discounts, settings: PhraseSettings
) -> Rows:
    """The table's rows for the pairs of whole source phrases."""
    keys, size = pairs["key"].view(np.int64), len(pairs["key"])
    widths = score_count(settings), 2 * ORIENTATIONS, 3
    room = scoring.Scored(
        np.empty(size, np.int64), *(np.empty((size, width), np.float32) for width in widths)
    )
    limit = min(settings.limit or size, size)
    size = scoring.score_pairs(keys, pairs["values"], layout, discounts, limit, room)
    kept, scores, reordering, counts = (array[:size] for array in room)
    for column, bound in enumerate(COUNT_BINS if settings.count_bins else ()):
        below = COUNT_BINS[column - 1] if column else 0
        scores[:, PROBABILITIES + column] = (below < counts[:, 2]) & (counts[:, 2] <= bound)
    return {
        "key": pairs["key"][kept, : layout.source.width],
        "target": _targets(keys, kept, layout),
        "scores": scores,
        "reordering": np.log(reordering, out=reordering),
        "links": _links(pairs["links"], kept, layout),
        "counts": counts,
    }


def _targets(keys: np.ndarray, kept: np.ndarray, layout: Layout) -> Ragged:
    words = np.empty(len(kept) * layout.target.order, np.int32)
    offsets = np.empty(len(kept) + 1, np.int64)
    scoring.unpack_words(keys, kept, layout.target, words, offsets)
    return Ragged(words[: offsets[-1]], offsets)


def _links(masks: np.ndarray, kept: np.ndarray, layout: Layout) -> Ragged:
    links = np.empty(2 * int(np.bitwise_count(masks.view(np.uint64)).sum()), np.uint8)
    offsets = np.empty(len(kept) + 1, np.int64)
    scoring.unpack_links(masks, kept, layout.links, links, offsets)
    return Ragged(links[: offsets[-1]], offsets)
