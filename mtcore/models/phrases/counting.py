"""Kernels that turn occurrences, sorted by target phrase, into counted pairs."""

from typing import NamedTuple

import numpy as np

from mtcore.models.phrases.layout import (
    COST_MASK,
    COST_SCALE,
    COUNTS_OF_COUNTS,
    ORIENTATION_BITS,
    ORIENTATION_MASK,
    ORIENTATIONS,
    SOURCE_COST_SHIFT,
    SOURCE_LEXICAL,
    TARGET_COST_SHIFT,
    TARGET_COUNT,
    TARGET_LEXICAL,
    TARGET_TYPES,
    Layout,
)
from storage.jit import inline, leaf


class Pairs(NamedTuple):
    """Room for one row an occurrence. Keys and links are int64 views; values start at zero."""

    keys: np.ndarray
    links: np.ndarray
    values: np.ndarray
    counts_of_counts: np.ndarray  # [0] counts all pairs


@inline
def run_end(keys: np.ndarray, start: int, stop: int, first_column: int, end_column: int) -> int:
    """The first row after `start` that differs from it in the given columns."""
    for row in range(start + 1, stop):
        for column in range(first_column, end_column):
            if keys[row, column] != keys[start, column]:
                return row
    return stop


@leaf
def collapse(keys: np.ndarray, order: np.ndarray, distinct: np.ndarray, counts: np.ndarray) -> int:
    """Copy each distinct key once, in sorted `order`, with its count. Returns their number."""
    # The gather comes first and alone, so that its cache misses overlap.
    for place, row in enumerate(order):
        for column in range(keys.shape[1]):
            distinct[place, column] = keys[row, column]
    size = start = 0
    while start < len(order):
        stop = run_end(distinct, start, len(order), 0, keys.shape[1])
        for column in range(keys.shape[1]):
            distinct[size, column] = distinct[start, column]
        counts[size] = stop - start
        size, start = size + 1, stop
    return size


@leaf
def link_set(key: np.ndarray, word: int, of_source: bool, layout: Layout) -> int:
    """The bit mask of the positions that one word of an occurrence links to."""
    packing, found = layout.links, 0
    for j in range(packing.order):
        column = layout.target.width + layout.source.width + np.int64(packing.columns[j])
        sources = key[column] >> np.int64(packing.shifts[j]) & ((1 << packing.bits) - 1)
        if of_source:
            found |= (sources >> word & 1) << j
        elif j == word:
            return sources
    return found


@leaf
def wins_tie(key: np.ndarray, other: np.ndarray, of_source: bool, layout: Layout) -> bool:
    """Moses's choice between equally frequent links: the greater list of sorted lists."""
    for word in range(layout.links.order):
        ours = link_set(key, word, of_source, layout)
        theirs = link_set(other, word, of_source, layout)
        if ours != theirs:
            first_difference = (ours ^ theirs) & -(ours ^ theirs)
            return theirs < first_difference if ours & first_difference else ours > first_difference
    return False


@leaf
def commonest_links(
    keys: np.ndarray, counts: np.ndarray, rows: tuple[int, int], of_source: bool, layout: Layout
) -> int:
    """A row with the most frequent inner links among one pair's occurrences."""
    start, stop = rows
    best, best_count = start, 0
    while start < stop:
        first_column = layout.target.width + layout.source.width
        end = run_end(keys, start, stop, first_column, first_column + layout.links.width)
        count = 0
        for row in range(start, end):
            count += counts[row]
        if count > best_count or (
            count == best_count and wins_tie(keys[start], keys[best], of_source, layout)
        ):
            best, best_count = start, count
        start = end
    return best


@leaf
def write_pair(
    keys: np.ndarray,
    counts: np.ndarray,
    rows: tuple[int, int],
    layout: Layout,
    pairs: Pairs,
    pair: int,
) -> int:
    """Merge one pair's occurrences, and return their count."""
    start, stop = rows
    count = 0
    for row in range(start, stop):
        count += counts[row]
        pairs.values[pair, keys[row, -1] >> ORIENTATION_BITS & ORIENTATION_MASK] += counts[row]
        pairs.values[pair, ORIENTATIONS + (keys[row, -1] & ORIENTATION_MASK)] += counts[row]
    by_source = by_target = start
    if stop - start > 1:
        by_source = commonest_links(keys, counts, rows, True, layout)
        by_target = commonest_links(keys, counts, rows, False, layout)
    source_cost = keys[by_source, -1] >> SOURCE_COST_SHIFT & COST_MASK
    target_cost = keys[by_target, -1] >> TARGET_COST_SHIFT & COST_MASK
    pairs.values[pair, SOURCE_LEXICAL] = -source_cost / COST_SCALE
    pairs.values[pair, TARGET_LEXICAL] = -target_cost / COST_SCALE

    sources, targets = layout.source.width, layout.target.width
    for column in range(sources):
        pairs.keys[pair, column] = keys[start, targets + column]
    for column in range(targets):
        pairs.keys[pair, sources + column] = keys[start, column]
    for column in range(layout.links.width):
        pairs.links[pair, column] = keys[by_target, targets + sources + column]
    return count


@leaf
def count_pairs(keys: np.ndarray, counts: np.ndarray, layout: Layout, pairs: Pairs) -> int:
    """Write each distinct pair with its target phrase's totals, and return how many there are."""
    targets = layout.target.width
    row = pair = 0
    while row < len(keys):
        target_end = run_end(keys, row, len(keys), 0, targets)
        first_pair, total = pair, 0
        while row < target_end:
            end = run_end(keys, row, target_end, targets, targets + layout.source.width)
            count = write_pair(keys, counts, (row, end), layout, pairs, pair)
            if count <= COUNTS_OF_COUNTS:
                pairs.counts_of_counts[count] += 1
            total += count
            row, pair = end, pair + 1
        for each in range(first_pair, pair):
            pairs.values[each, TARGET_COUNT] = total
            pairs.values[each, TARGET_TYPES] = pair - first_pair
    pairs.counts_of_counts[0] = pair
    return pair
