"""Kernels that score counted pairs, sorted by source phrase and then by rank."""

import math
from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import Packing
from mtcore.models.phrases.counting import run_end
from mtcore.models.phrases.layout import (
    DISCONTINUOUS,
    MONOTONE,
    ORIENTATIONS,
    SOURCE_LEXICAL,
    SWAP,
    TARGET_COUNT,
    TARGET_LEXICAL,
    TARGET_TYPES,
    Layout,
)
from storage.jit import inline, leaf

ORIENTATION_PRIOR = 0.5


class Discounts(NamedTuple):
    """A pair seen c times loses `by_count[c]`, or the last of them.

    It regains that much times `backoff` times the numbers of distinct translations of its
    source phrase and of its target phrase (Foster, Kuhn and Johnson 2006).
    """

    by_count: np.ndarray
    backoff: float


class Scored(NamedTuple):
    """Room for every pair."""

    rows: np.ndarray  # where each kept pair came from
    scores: np.ndarray  # logs of p and lex(source | target), then of p and lex(target | source)
    reordering: np.ndarray  # not yet logs, which NumPy takes faster
    counts: np.ndarray  # target, source, pair


@inline
def pair_count(values: np.ndarray, row: int) -> float:
    return np.float64(values[row, MONOTONE]) + values[row, SWAP] + values[row, DISCONTINUOUS]


@leaf
def score_pairs(
    keys: np.ndarray,
    values: np.ndarray,
    layout: Layout,
    discounts: Discounts,
    limit: int,
    scored: Scored,
) -> int:
    """Score the first `limit` pairs of each source phrase, and return how many that makes."""
    start = kept = 0
    while start < len(keys):
        stop = run_end(keys, start, len(keys), 0, layout.source.width)
        total = 0.0
        for row in range(start, stop):
            total += pair_count(values, row)
        for row in range(start, min(stop, start + limit)):
            count = pair_count(values, row)
            lost = discounts.by_count[min(int(count), len(discounts.by_count) - 1)]
            regained = lost * discounts.backoff * (stop - start) * values[row, TARGET_TYPES]
            scored.rows[kept] = row
            smoothed = count - lost + regained
            scored.scores[kept, 0] = math.log(np.float32(smoothed / values[row, TARGET_COUNT]))
            scored.scores[kept, 1] = values[row, SOURCE_LEXICAL]
            scored.scores[kept, 2] = math.log(np.float32(smoothed / total))
            scored.scores[kept, 3] = values[row, TARGET_LEXICAL]
            share = 1 / (count + ORIENTATIONS * ORIENTATION_PRIOR)
            for column in range(2 * ORIENTATIONS):
                scored.reordering[kept, column] = (values[row, column] + ORIENTATION_PRIOR) * share
            scored.counts[kept, 0] = values[row, TARGET_COUNT]
            scored.counts[kept, 1] = total
            scored.counts[kept, 2] = count
            kept += 1
        start = stop
    return kept


@leaf
def unpack_words(
    keys: np.ndarray, rows: np.ndarray, packing: Packing, words: np.ndarray, offsets: np.ndarray
) -> None:
    """Read the phrase in the last columns of each chosen key."""
    size = offsets[0] = 0
    for n, row in enumerate(rows):
        for column in range(keys.shape[1] - packing.width, keys.shape[1]):
            packed = keys[row, column]
            while packed:
                words[size] = (packed >> 64 - packing.bits & (1 << packing.bits) - 1) - 1
                packed <<= packing.bits
                size += 1
        offsets[n + 1] = size


@leaf
def unpack_links(
    masks: np.ndarray, rows: np.ndarray, packing: Packing, links: np.ndarray, offsets: np.ndarray
) -> None:
    """List each chosen row's links as source, target, ..."""
    size = offsets[0] = 0
    for n, row in enumerate(rows):
        for column in range(packing.width):
            packed, target = masks[row, column], column * (64 // packing.bits)
            while packed:
                sources, source = packed >> 64 - packing.bits & (1 << packing.bits) - 1, 0
                while sources:
                    if sources & 1:
                        links[size], links[size + 1] = source, target
                        size += 2
                    sources, source = sources >> 1, source + 1
                packed, target = packed << packing.bits, target + 1
        offsets[n + 1] = size
