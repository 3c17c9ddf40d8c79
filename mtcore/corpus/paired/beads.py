"""Sentence alignment within a band around the diagonal, by forward and backward sums (Moore 2002).

A bead is some sentences with their translation. Its score is the log of how much likelier its two
sides are as translations than as unrelated text, by their lengths, their words and their blocks.
Cell (i, j) stands for the first i source and the first j target sentences.
"""

import math
from typing import NamedTuple

import numpy as np

from mtcore.corpus.paired.lexicon import Lexicon
from mtcore.corpus.paired.words import WORDS, Worded
from storage.jit import fast_kernel, inline, leaf

# The source and target sentences of each kind of bead, and its prior.
_SHAPES = np.array([(1, 0), (0, 1), (1, 1), (2, 1), (1, 2), (2, 2), (3, 1), (1, 3)])
_PRIORS = np.log([0.04, 0.04, 0.82, 0.04, 0.04, 0.004, 0.002, 0.002])
_LONGEST = 3
# The share of a translation's words that its source does not explain, if the lexicon has them.
_UNEXPLAINED, _UNEXPLAINED_IF_UNKNOWN = 0.3, 0.8
_COPIED, _COPIED_IF_UNKNOWN = 0.05, 1.0
# A word's frequency is that in its document, as if so many words of the lexicon's text were added.
_PRIOR_WORDS = 2000
_VARIANCE = 2.5  # of a translation's length, for each character of its source
_OTHER_START, _SAME_BLOCK = -1.0, 3.0
_NEVER = -1e30
# What the smaller of two logs adds to their sum, by their difference in so many steps a unit.
_STEPS = 64
_GAINS = np.append(np.log1p(np.exp(-(np.arange(8 * _STEPS) + 0.5) / _STEPS)), 0)


class Model(NamedTuple):
    forward: Lexicon
    backward: Lexicon
    ratio: float  # of a target's length to its source's. With 0, each document gives its own.


class Band(NamedTuple):
    """Row i has the cells from column `firsts[i]` to before `stops[i]`, from `offsets[i]` on."""

    firsts: np.ndarray
    stops: np.ndarray
    offsets: np.ndarray


class Beads(NamedTuple):
    """Those that have both sides, and are likelier than not."""

    spans: np.ndarray  # int64 (beads, 4): the source's start and stop, and the target's
    posteriors: np.ndarray


def beads_in_band(
    source: Worded, target: Worded, model: Model, reach: int, same_blocks: bool
) -> tuple[Beads, bool]:
    """And whether they come near the band's edge, which is `reach` sentences off the diagonal."""
    rows, columns = len(source.lengths), len(target.lengths)
    middle = np.arange(-1, rows + 2) * columns // rows
    firsts, stops = (middle[:-2] - reach).clip(0), (middle[2:] + reach).clip(0, columns) + 1
    band = Band(firsts, stops, np.concatenate([[0], np.cumsum(stops - firsts)]))
    ends = np.arange(columns + 1)
    turned = np.searchsorted(stops, ends, "right"), np.searchsorted(firsts, ends, "right")
    across = Band(*turned, np.concatenate([[0], np.cumsum(turned[1] - turned[0])]))
    ratio = model.ratio or (target.lengths.mean() + 1) / (source.lengths.mean() + 1)
    # Lengths count in the characters of the wordier language.
    lengths = source.lengths * max(ratio, 1.0) + 1, target.lengths / min(ratio, 1.0) + 1
    sides = (
        _side(source, lengths[0], across, _explained(target, source, model.backward, across)),
        _side(target, lengths[1], band, _explained(source, target, model.forward, band)),
    )
    scores = np.full((band.offsets[-1], len(_SHAPES)), _NEVER, np.float32)
    _score(*sides, same_blocks, scores)
    found = _likely(scores, band)
    row, column = found.spans[:, 1], found.spans[:, 3]
    is_low = (firsts[row] > 0) & (column < firsts[row] + _LONGEST)
    is_high = (stops[row] <= columns) & (column >= stops[row] - _LONGEST)
    return found, bool(np.any(is_low | is_high))


class _Scored(NamedTuple):
    """One document's sentences. `explained` is what `_explained` gives for them in `band`."""

    ends: np.ndarray  # (sentences + 1,): the length of all before each
    chance: np.ndarray  # (sentences,): the log density of each one's length in unrelated text
    blocks: np.ndarray
    band: Band
    explained: np.ndarray


def _side(text: Worded, lengths: np.ndarray, band: Band, explained: np.ndarray) -> _Scored:
    """Lengths follow a gamma distribution of shape 2, widened to a power law in its tail."""
    scale = (lengths.sum() + 300) / (len(lengths) + 3) * 2
    chance = np.log(30 * lengths / scale**2) - 7 * np.log1p(lengths / scale)
    return _Scored(np.concatenate([[0], np.cumsum(lengths)]), chance, text.blocks, band, explained)


@fast_kernel
def _explained(given: Worded, other: Worded, lexicon: Lexicon, band: Band) -> np.ndarray:
    """At (cell (i, j), k): the score of the words of sentence j - 1 of `other` as a translation of
    the k + 1 sentences of `given` before i. A cell outside the band has the score 0.
    """
    # The document's words are numbered anew, so that all that follows stays in the cache.
    numbers, words = np.zeros(WORDS, np.int32), np.empty(len(other.words), np.int32)
    counts, kinds = np.zeros(len(words) + 1), 0
    for at, word in enumerate(other.words):
        if not numbers[word]:
            kinds += 1
            numbers[word] = kinds
        words[at] = numbers[word]
        counts[numbers[word]] += 1
    floors, gains = np.ones(kinds + 1), np.zeros(kinds + 1)
    for word in other.words:
        own, prior = numbers[word], _PRIOR_WORDS * lexicon.frequencies[word]
        floors[own] = _UNEXPLAINED if lexicon.is_known[word] else _UNEXPLAINED_IF_UNKNOWN
        weight = _PRIOR_WORDS if len(lexicon.targets) else 0
        gains[own] = (1 - floors[own]) * (len(words) + weight) / (counts[own] + prior)
    # For each of the last three sentences, the sum of its words' probabilities for each word.
    sums = np.zeros((_LONGEST, kinds + 1))
    scores = np.zeros((band.offsets[-1], _LONGEST), np.float32)
    for row in range(1, len(given.starts)):
        if row > _LONGEST:
            _spread(given, row - 1 - _LONGEST, lexicon, numbers, sums[row % _LONGEST], -1.0)
        _spread(given, row - 1, lexicon, numbers, sums[row % _LONGEST], 1.0)
        last, second, third = sums[row % 3], sums[(row + 2) % 3], sums[(row + 1) % 3]
        stop = given.starts[row]
        one = 1 / max(stop - given.starts[row - 1], 1)
        two = 1 / max(stop - given.starts[max(row - 2, 0)], 1)
        three = 1 / max(stop - given.starts[max(row - 3, 0)], 1)
        for column in range(max(band.firsts[row], 1), band.stops[row]):
            cell, end = _cell(band, row, column), other.starts[column]
            # So many factors cannot overflow.
            for start in range(other.starts[column - 1], end, 40):
                a = b = c = 1.0
                for at in range(start, min(start + 40, end)):
                    own = np.uint32(words[at])
                    a *= floors[own] + gains[own] * one * last[own]
                    b *= floors[own] + gains[own] * two * (last[own] + second[own])
                    c *= floors[own] + gains[own] * three * (last[own] + second[own] + third[own])
                scores[cell, 0] += math.log(a)
                scores[cell, 1] += math.log(b)
                scores[cell, 2] += math.log(c)
    return scores


@inline
def _spread(
    text: Worded, at: int, lexicon: Lexicon, numbers: np.ndarray, sums: np.ndarray, sign: float
) -> None:
    for place in range(text.starts[at], text.starts[at + 1]):
        word = text.words[place]
        start, stop = lexicon.starts[word], lexicon.starts[word + 1]
        sums[numbers[word]] += sign * (_COPIED if stop > start else _COPIED_IF_UNKNOWN)
        for entry in range(start, stop):
            sums[numbers[lexicon.targets[entry]]] += sign * lexicon.probabilities[entry]


@inline
def _cell(band: Band, row: int, column: int) -> int:
    """-1 outside the band."""
    if row < 0 or row >= len(band.firsts) or not band.firsts[row] <= column < band.stops[row]:
        return -1
    return band.offsets[row] + column - band.firsts[row]


@leaf
def _score(source: _Scored, target: _Scored, same_blocks: bool, scores: np.ndarray) -> None:
    """`scores` (cells, shapes) gets that of the bead of each shape that ends in each cell."""
    band = target.band
    for row in range(len(band.firsts)):
        for column in range(band.firsts[row], band.stops[row]):
            for shape in range(len(_SHAPES)):
                i, j = row - _SHAPES[shape, 0], column - _SHAPES[shape, 1]
                if _cell(band, i, j) < 0:
                    continue
                score = _PRIORS[shape]
                if i < row and j < column:
                    own = _half(source, i, row, j, column) + _half(target, j, column, i, row)
                    a, b = source.ends[row] - source.ends[i], target.ends[column] - target.ends[j]
                    score += own / 2 + _length_score(a, b, row - i, column - j)
                    score += _OTHER_START * (_opens(source.blocks, i) != _opens(target.blocks, j))
                    if same_blocks and source.blocks[i] == target.blocks[column - 1]:
                        score += _SAME_BLOCK * (source.blocks[row - 1] == target.blocks[j])
                scores[_cell(band, row, column), shape] = score


@inline
def _half(side: _Scored, start: int, stop: int, other_start: int, other_stop: int) -> float:
    score = 0.0
    for at in range(start, stop):
        score -= side.chance[at]
        cell = _cell(side.band, other_stop, at + 1)
        if cell >= 0:
            score += side.explained[cell, other_stop - other_start - 1]
    return score


@inline
def _length_score(source: float, target: float, sources: int, targets: int) -> float:
    """Gale and Church's (1993) difference, with Student's tails. All cuts are equally likely."""
    variance = _VARIANCE * (source + target) / 2
    tail = 1 + (source - target) ** 2 / (3 * variance)
    for _ in range(1, sources):
        variance *= source
    for _ in range(1, targets):
        variance *= target
    return -1 - math.log(variance * tail * tail * tail * tail) / 2


@inline
def _opens(blocks: np.ndarray, at: int) -> bool:
    return at == 0 or blocks[at] != blocks[at - 1]


@inline
def _added(first: float, second: float) -> float:
    """The log of the sum of two numbers that are given as logs."""
    step = min(abs(first - second) * _STEPS, len(_GAINS) - 1)
    return max(first, second) + _GAINS[int(step)]


def _likely(scores: np.ndarray, band: Band) -> Beads:
    sums, rows = np.full((2, len(scores)), _NEVER), len(band.firsts)
    beads = Beads(np.empty((rows, 4), np.int64), np.empty(rows))
    _sum_forward(scores, band, sums[0])
    first = _sum_backward(scores, band, sums[0], sums[1], beads)
    return Beads(beads.spans[first:], beads.posteriors[first:])


@leaf
def _sum_forward(scores: np.ndarray, band: Band, forward: np.ndarray) -> None:
    forward[0] = 0
    for row in range(len(band.firsts)):
        for column in range(band.firsts[row], band.stops[row]):
            cell = _cell(band, row, column)
            total = forward[cell]
            for shape in range(len(_SHAPES)):
                start = _cell(band, row - _SHAPES[shape, 0], column - _SHAPES[shape, 1])
                if start >= 0:
                    total = _added(total, forward[start] + scores[cell, shape])
            forward[cell] = total


@leaf
def _sum_backward(
    scores: np.ndarray, band: Band, forward: np.ndarray, backward: np.ndarray, beads: Beads
) -> int:
    """Fills `beads` from their end, and returns the place of the first."""
    spans, rows = beads.spans, len(band.firsts)
    backward[-1], first = 0, rows
    for row in range(rows - 1, -1, -1):
        for column in range(band.stops[row] - 1, band.firsts[row] - 1, -1):
            cell = _cell(band, row, column)
            if forward[cell] + backward[cell] < forward[-1] - 12:
                continue
            for shape in range(len(_SHAPES)):
                i, j = row - _SHAPES[shape, 0], column - _SHAPES[shape, 1]
                start = _cell(band, i, j)
                if start < 0:
                    continue
                rest = backward[cell] + scores[cell, shape]
                backward[start] = _added(backward[start], rest)
                posterior = math.exp(forward[start] + rest - forward[-1])
                is_free = first == rows or (row <= spans[first, 0] and column <= spans[first, 2])
                if posterior > 0.5 and i < row and j < column and is_free:
                    first -= 1
                    beads.posteriors[first] = posterior
                    spans[first, 0], spans[first, 1] = i, row
                    spans[first, 2], spans[first, 3] = j, column
    return first
