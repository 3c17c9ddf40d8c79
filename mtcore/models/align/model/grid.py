"""Move numbers between lexicon rows and the points of a block of sentence pairs.

A point is one source position with one target position: a place where a link might stand. A pair
of I source and J target words has I rows of J points, and a block's points are one flat array.

The block is walked source unit by source unit, not sentence by sentence. One lexicon row is then
spread over an array as long as the block's target units and serves all the unit's tokens. So no
point is hashed, rows can be fetched a few at a time, and counts come out in key order.
"""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.bits import trailing_zeros
from mtcore.kernels.subsets import Subset, place_in
from storage.jit import inline, kernel, leaf
from storage.prefetch import prefetch

_AHEAD = 12  # Tokens between a prefetch and its use
_FILLED_AT_ONCE = 16  # Elements that a fill sets in the time of one scattered store
_POINT, _TARGET, _LENGTH = range(3)


class Postings(NamedTuple):
    """A block's source tokens, grouped by their unit in one view. Units are the block's own."""

    starts: np.ndarray  # (source units + 1,) into `tokens`
    tokens: (
        np.ndarray
    )  # (tokens, 3): the first point of its row, its first target token, their count
    targets: np.ndarray  # uint32, the unit of each target token


@kernel
def group_tokens(
    units: np.ndarray, source_offsets: np.ndarray, target_offsets: np.ndarray, unit_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """`starts` and `tokens` of `Postings`, by a counting sort on each source token's unit."""
    starts = np.zeros(unit_count + 2, np.uint32)
    for unit in units:
        starts[unit + 2] += 1
    for unit in range(unit_count):
        starts[unit + 2] += starts[unit + 1]
    tokens = np.empty((len(units), 3), np.uint32)
    point = 0
    for pair in range(len(source_offsets) - 1):
        length = target_offsets[pair + 1] - target_offsets[pair]
        for token in range(source_offsets[pair], source_offsets[pair + 1]):
            place = starts[units[token] + 1]
            starts[units[token] + 1] = place + 1
            tokens[place, _POINT] = point
            tokens[place, _TARGET] = target_offsets[pair]
            tokens[place, _LENGTH] = length
            point += length
    return starts[:-1], tokens


@inline
def _token(
    tokens: np.ndarray, token: int, points: np.ndarray, targets: np.ndarray
) -> tuple[np.uint64, np.uint64, np.uint64]:
    """A row of `tokens`, unsigned so that indexing skips the test for negatives."""
    later = min(token + _AHEAD, len(tokens) - 1)
    point, target, last = tokens[later, _POINT], tokens[later, _TARGET], tokens[later, _LENGTH] - 1
    prefetch(points, point)
    prefetch(points, point + last)
    prefetch(targets, target)
    prefetch(targets, target + last)
    return (
        np.uint64(tokens[token, _POINT]),
        np.uint64(tokens[token, _TARGET]),
        np.uint64(tokens[token, _LENGTH]),
    )


class LexiconRows(NamedTuple):
    """The entries of some source units."""

    units: np.ndarray
    starts: np.ndarray  # For each unit, its range of the entries below
    stops: np.ndarray
    targets: np.ndarray  # uint32
    weights: np.ndarray


@leaf
def weigh_points(
    postings: Postings, rows: LexiconRows, units: Subset, dense: np.ndarray, points: np.ndarray
) -> None:
    """Multiply each point by its entry's weight.

    `dense` has a one for each of the target `units` and for all others, before and after.
    """
    starts, tokens, targets = postings
    for row in range(len(rows.units)):
        if starts[rows.units[row]] == starts[rows.units[row] + 1]:
            continue
        entries = range(np.uint64(rows.starts[row]), np.uint64(rows.stops[row]))
        for entry in entries:
            dense[place_in(units, rows.targets[entry])] = rows.weights[entry]
        for token in range(starts[rows.units[row]], starts[rows.units[row] + 1]):
            point, target, length = _token(tokens, token, points, targets)
            for j in range(length):
                points[point + j] *= dense[targets[target + j]]
        if (rows.stops[row] - rows.starts[row]) * _FILLED_AT_ONCE > len(dense):
            for place in range(len(dense)):
                dense[place] = 1
            continue
        for entry in entries:
            dense[place_in(units, rows.targets[entry])] = 1


class Tally(NamedTuple):
    """Counts by target unit, with two levels of bits that find the nonzero ones in order."""

    counts: np.ndarray  # int64
    touched: np.ndarray  # uint32, room for every unit and one more
    bits: np.ndarray  # uint64, a bit for each unit
    summary: np.ndarray  # uint64, a bit for each word of `bits`
    sources: np.ndarray  # The model's number for each of the block's units
    targets: np.ndarray


@leaf
def collect_counts(
    postings: Postings,
    points: np.ndarray,
    unit: int,
    tally: Tally,
    keys: np.ndarray,
    counts: np.ndarray,
) -> tuple[int, int]:
    """Sum the int32 points by pair of units, from source `unit` on, until `keys` may overflow.

    Returns the next unit and the number of entries written. `tally` is zero, before and after.
    """
    starts, tokens, targets = postings
    sums, touched = tally.counts, tally.touched
    written = 0
    while unit < len(starts) - 1 and written + len(sums) <= len(keys):
        found = np.uint64(0)
        for token in range(starts[unit], starts[unit + 1]):
            point, target, length = _token(tokens, token, points, targets)
            for j in range(length):
                other, count = targets[target + j], points[point + j]
                touched[found] = other
                found += np.uint64((sums[other] == 0) & (count != 0))
                sums[other] += count
        if found:
            written = _drain(tally, found, unit, keys, counts, written)
        unit += 1
    return unit, written


@leaf
def _drain(
    tally: Tally, found: np.uint64, unit: int, keys: np.ndarray, counts: np.ndarray, written: int
) -> int:
    sums, touched, bits, summary, sources, targets = tally
    one = np.uint64(1)
    for other in touched[:found]:
        bits[other >> 6] |= one << np.uint64(other & 63)
        summary[other >> 12] |= one << np.uint64(other >> 6 & 63)
    for page in range(len(summary)):
        while summary[page]:
            word = page * 64 + np.int64(trailing_zeros(summary[page]))
            summary[page] &= summary[page] - one
            while bits[word]:
                target = word * 64 + np.int64(trailing_zeros(bits[word]))
                bits[word] &= bits[word] - one
                keys[written], counts[written] = sources[unit] << 32 | targets[target], sums[target]
                sums[target] = 0
                written += 1
    return written
