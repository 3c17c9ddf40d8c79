"""Kernels that find the phrase pairs consistent with a block's links (Koehn et al. 2003)."""

from typing import NamedTuple

import numpy as np

from mtcore.models.phrases.layout import (
    DISCONTINUOUS,
    MAX_COST,
    MONOTONE,
    ORIENTATION_BITS,
    SOURCE_COST_SHIFT,
    SWAP,
    TARGET_COST_SHIFT,
    Layout,
)
from storage.jit import inline, kernel, leaf

# Marks in a sentence pair's grid: a link, or a corner of a consistent pair of any size.
LINK, OPENS_LEFT, OPENS_RIGHT, CLOSES_LEFT, CLOSES_RIGHT = 1, 2, 4, 8, 16


class Block(NamedTuple):
    """Sentence pairs with valid links: (source, target) positions within the sentence."""

    source: np.ndarray
    source_offsets: np.ndarray
    target: np.ndarray
    target_offsets: np.ndarray
    links: np.ndarray
    link_offsets: np.ndarray


class Sentence(NamedTuple):
    """One pair's links, indexed. `*_links[i]` counts the links of the words before word i."""

    source_links: np.ndarray
    target_links: np.ndarray
    lowest: np.ndarray  # linked source position of each target word
    highest: np.ndarray
    masks: np.ndarray  # of linked source positions, from the lowest
    grid: np.ndarray  # [target + 1, source + 1]


class Side(NamedTuple):
    """One sentence's ids, and each word's share of a lexical cost."""

    words: np.ndarray
    costs: np.ndarray


def workspace(block: Block) -> Sentence:
    """Room for the block's longest sentences."""
    sources = int(np.diff(block.source_offsets).max(initial=0)) + 2
    targets = int(np.diff(block.target_offsets).max(initial=0)) + 2
    rows = (np.empty(size, np.int64) for size in (sources, targets, targets, targets, targets))
    return Sentence(*rows, np.empty((targets, sources), np.uint8))  # type: ignore[call-arg]


@leaf
def index_links(links: np.ndarray, sources: int, targets: int, sentence: Sentence) -> None:
    for i in range(sources + 1):
        sentence.source_links[i] = 0
    for j in range(targets + 2):
        sentence.target_links[j] = sentence.masks[j] = 0
        sentence.lowest[j], sentence.highest[j] = sources, -1
        for i in range(sources + 2):
            sentence.grid[j, i] = 0
    sentence.grid[0, 0] = sentence.grid[targets + 1, sources + 1] = LINK
    for k in range(len(links)):
        i, j = links[k, 0], links[k, 1]
        sentence.grid[j + 1, i + 1] = LINK
        sentence.source_links[i + 1] += 1
        sentence.target_links[j + 1] += 1
        sentence.lowest[j] = min(sentence.lowest[j], i)
        sentence.highest[j] = max(sentence.highest[j], i)
    for k in range(len(links)):
        i, j = links[k, 0], links[k, 1]
        # A word whose links lie this far apart is in no phrase, so its mask is never read.
        sentence.masks[j] |= 1 << min(i - sentence.lowest[j], 62)
    for i in range(sources):
        sentence.source_links[i + 1] += sentence.source_links[i]
    for j in range(targets):
        sentence.target_links[j + 1] += sentence.target_links[j]


@inline
def is_consistent(sentence: Sentence, first: int, last: int, low: int, high: int) -> bool:
    """Whether the source words `low..high` link only to the target words `first..last`."""
    inside = sentence.target_links[last + 1] - sentence.target_links[first]
    return high >= 0 and inside == sentence.source_links[high + 1] - sentence.source_links[low]


@inline
def widest(source_links: np.ndarray, low: int, high: int, sources: int) -> tuple[int, int]:
    """A source span, grown over the unlinked words on each side."""
    while low > 0 and source_links[low - 1] == source_links[low]:
        low -= 1
    while high + 1 < sources and source_links[high + 1] == source_links[high + 2]:
        high += 1
    return low, high


@leaf
def mark_corners(sources: int, targets: int, sentence: Sentence) -> None:
    """Mark the corners of consistent pairs of any length (Galley and Manning 2008)."""
    for first in range(targets):
        low, high = sources, -1
        for last in range(first, targets):
            low, high = min(low, sentence.lowest[last]), max(high, sentence.highest[last])
            if is_consistent(sentence, first, last, low, high):
                left, right = widest(sentence.source_links, low, high, sources)
                for i in range(left, low + 1):
                    sentence.grid[first + 1, i + 1] |= OPENS_LEFT
                    sentence.grid[last + 1, i + 1] |= CLOSES_LEFT
                for i in range(high, right + 1):
                    sentence.grid[first + 1, i + 1] |= OPENS_RIGHT
                    sentence.grid[last + 1, i + 1] |= CLOSES_RIGHT


@inline
def orientation(straight: int, crossed: int, straight_corner: int, crossed_corner: int) -> int:
    """From the marks of the two points that touch a phrase's corners on one target side."""
    if straight & straight_corner or (straight & LINK and not crossed & LINK):
        return MONOTONE
    if crossed & crossed_corner or (crossed & LINK and not straight & LINK):
        return SWAP
    return DISCONTINUOUS


@leaf
def write_occurrence(
    key: np.ndarray,
    span: tuple[int, int, int, int],
    source: Side,
    target: Side,
    sentence: Sentence,
    layout: Layout,
) -> None:
    """Fill a zeroed key for the target words `first..last` and source words `low..high`."""
    first, last, low, high = span
    source_cost = target_cost = 0
    column, shift = 0, 64
    link_column, link_shift = layout.target.width + layout.source.width, 64
    for j in range(first, last + 1):
        column, shift = next_slot(column, shift, layout.target.bits)
        key[column] |= (target.words[j] + 1) << shift
        link_column, link_shift = next_slot(link_column, link_shift, layout.links.bits)
        if sentence.highest[j] >= 0:
            key[link_column] |= sentence.masks[j] << (sentence.lowest[j] - low + link_shift)
        target_cost += target.costs[j]
    column, shift = layout.target.width, 64
    for i in range(low, high + 1):
        column, shift = next_slot(column, shift, layout.source.bits)
        key[column] |= (source.words[i] + 1) << shift
        source_cost += source.costs[i]
    grid = sentence.grid
    before = orientation(grid[first, low], grid[first, high + 2], CLOSES_RIGHT, CLOSES_LEFT)
    after = orientation(grid[last + 2, high + 2], grid[last + 2, low], OPENS_LEFT, OPENS_RIGHT)
    key[-1] = (
        min(source_cost, MAX_COST) << SOURCE_COST_SHIFT
        | min(target_cost, MAX_COST) << TARGET_COST_SHIFT
        | before << ORIENTATION_BITS
        | after
    )


@inline
def next_slot(column: int, shift: int, bits: int) -> tuple[int, int]:
    return (column, shift - bits) if shift >= bits else (column + 1, 64 - bits)


@leaf
def extract_sentence(
    source: Side, target: Side, sentence: Sentence, layout: Layout, keys: np.ndarray
) -> int:
    """Count a sentence's phrase pairs, and write their keys if `keys` has rows."""
    sources, targets, limit = len(source.words), len(target.words), layout.source.order
    found = 0
    for first in range(targets):
        low, high = sources, -1
        for last in range(first, min(first + limit, targets)):
            low, high = min(low, sentence.lowest[last]), max(high, sentence.highest[last])
            if high - low >= limit:
                break
            if not is_consistent(sentence, first, last, low, high):
                continue
            left, right = widest(sentence.source_links, low, high, sources)
            for start in range(max(left, high + 1 - limit), low + 1):
                for end in range(high, min(right + 1, start + limit)):
                    if len(keys):
                        span = first, last, start, end
                        write_occurrence(keys[found], span, source, target, sentence, layout)
                    found += 1
    return found


@kernel
def extract(
    block: Block,
    costs: tuple[np.ndarray, np.ndarray],
    sentence: Sentence,
    layout: Layout,
    hierarchical: bool,
    keys: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count each sentence's phrase pairs. If `keys` (int64, zeroed) has rows, fill them too."""
    found = 0
    for n in range(len(counts)):
        i, next_i = block.source_offsets[n], block.source_offsets[n + 1]
        j, next_j = block.target_offsets[n], block.target_offsets[n + 1]
        links = block.links[block.link_offsets[n] : block.link_offsets[n + 1]]
        index_links(links, next_i - i, next_j - j, sentence)
        if hierarchical:
            mark_corners(next_i - i, next_j - j, sentence)
        source = Side(block.source[i:next_i], costs[0][i:next_i])
        target = Side(block.target[j:next_j], costs[1][j:next_j])
        counts[n] = extract_sentence(source, target, sentence, layout, keys[found:])
        found += counts[n]
