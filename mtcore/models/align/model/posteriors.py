"""The E-step's kernels: from the weights of a block's points to their posteriors.

Both directions run on each pair, and a point's expected count is the product of its two posteriors
(Liang, Taskar and Klein 2006). "Forward" emits the target's words from the source's.

Emissions are ratios to the emitted word's unigram probability, and so are the likelihoods:

    p(t | s) / p(t) = point * given[s] * emitted[t]
"""

from typing import NamedTuple

import numpy as np
from numba import int32

from mtcore.models.align.model.hmm import Jumps, Trellis, backward, count_jumps, forward, padded
from mtcore.models.align.model.lanes import (
    LANES,
    load,
    load_within,
    spread,
    store,
    store_within,
    total,
    transpose,
    zero_below,
)
from mtcore.models.align.model.marks import FORWARD_BEST, LIKELY, REVERSE_BEST
from storage.jit import inline, leaf

COUNT_UNIT = 1 << 20  # Expected counts are integers, so that their sums do not depend on order.
_LEAST_COUNT = COUNT_UNIT >> 13  # Less than this in one point is not worth shuffling.
GIVEN, EMITTED, NULL, CLASS = range(4)  # The columns of `PairSide.factors`
CLASSES = 64  # The sentence's edge, the most frequent words one by one, and all other words


class PairSide(NamedTuple):
    """One language's sentences in a block, and the parameters for emitting its words."""

    words: np.ndarray  # int32, each token's row of `factors`
    offsets: np.ndarray
    factors: np.ndarray  # float32 (words, 4)
    jumps: Jumps
    trellis: Trellis
    null_counts: np.ndarray  # Out: int64, for each word
    jump_counts: np.ndarray  # Out


class Tokens(NamedTuple):
    """How well the other side explains one side's tokens. All are float32."""

    linked: np.ndarray  # Each token's expected links on which both directions agree
    ratios: np.ndarray  # Its probability after the tokens before it, over its unigram probability
    endings: np.ndarray  # For each pair, the probability of the last jump, to the other's end


@inline
def _bounds(side: PairSide, pair: int) -> np.ndarray:
    return side.words[side.offsets[pair] : side.offsets[pair + 1]]


@inline
def _fixed(posterior: np.float32) -> np.int32:
    return np.int32(posterior * np.float32(COUNT_UNIT))


@leaf
def _transpose(source: np.ndarray, words: int, positions: int, target: np.ndarray) -> None:
    for row in range(0, words, LANES):
        for column in range(0, positions, LANES):
            transpose(source, row, column, target)


@leaf
def _fill(
    trellis: Trellis,
    words: np.ndarray,
    factors: np.ndarray,
    positions: np.ndarray,
    given_factors: np.ndarray,
) -> None:
    """Set a trellis's inputs. Its `emission` holds the weights of the pair's points."""
    emission, given = trellis.emission, trellis.after
    width = padded(len(positions))
    for start in range(0, width, LANES):
        store(given, 0, start, spread(0))
    for position in range(len(positions)):
        given[0, position + 1] = given_factors[np.uint32(positions[position]), GIVEN]
    previous = 0
    for step in range(len(words)):
        word = np.uint32(words[step])
        current = int32(factors[word, CLASS])
        trellis.context[step], previous = current * CLASSES + previous, current
        trellis.null[step] = factors[word, NULL]
        emitted = spread(factors[word, EMITTED])
        for start in range(0, width, LANES):
            weights = load(emission, step, start)
            store(emission, step, start, weights * load(given, 0, start) * emitted)
    trellis.context[len(words)] = previous


@leaf
def _model1(trellis: Trellis, words: int, positions: int) -> float:
    """IBM Model 1 (Brown et al. 1993): fill `posterior`, and return the log-likelihood."""
    emission, width = trellis.emission, padded(positions)
    log_likelihood, likelihood = 0.0, 1.0
    for step in range(words):
        mass = spread(0)
        for start in range(0, width, LANES):
            mass = mass + load(emission, step, start)
        evidence = total(mass) + trellis.null[step] * np.float32(positions)
        scale = spread(np.float32(1) / evidence)
        for start in range(0, width, LANES):
            store(trellis.posterior, step, start, load(emission, step, start) * scale)
        likelihood *= evidence / np.float32(positions)
        if not 1e-200 < likelihood < 1e200:
            log_likelihood, likelihood = log_likelihood + np.log(likelihood), 1.0
    return log_likelihood + np.log(likelihood)


@inline
def _null_posterior(trellis: Trellis, step: int, positions: int) -> np.float32:
    linked = spread(0)
    for start in range(0, padded(positions), LANES):
        linked = linked + load(trellis.posterior, step, start)
    return max(np.float32(1) - total(linked), np.float32(0))


@inline
def _run(trellis: Trellis, jumps: Jumps, words: int, positions: int, hmm: bool) -> float:
    if not hmm:
        return _model1(trellis, words, positions)
    log_likelihood = forward(trellis, jumps, words, positions)
    backward(trellis, jumps, words, positions)
    return log_likelihood


@leaf
def _infer(source: PairSide, target: PairSide, pair: int, points: np.ndarray, hmm: bool) -> float:
    """Fill the posteriors of both trellises, and return the sum of their log-likelihoods."""
    sources, targets = _bounds(source, pair), _bounds(target, pair)
    rows, columns = len(sources), len(targets)
    for i in range(rows):
        first = i * columns
        for start in range(0, padded(columns), LANES):
            weights = load_within(points, first + start - 1, first, first + columns)
            store(source.trellis.emission, i, start, weights)
    _transpose(source.trellis.emission, rows, columns, target.trellis.emission)
    _fill(target.trellis, targets, target.factors, sources, source.factors)
    _fill(source.trellis, sources, source.factors, targets, target.factors)
    log_likelihood = _run(target.trellis, target.jumps, columns, rows, hmm)
    return log_likelihood + _run(source.trellis, source.jumps, rows, columns, hmm)


@inline
def _count_side(side: PairSide, pair: int, positions: int, hmm: bool) -> None:
    words = _bounds(side, pair)
    for step in range(len(words)):
        unlinked = _fixed(_null_posterior(side.trellis, step, positions))
        side.null_counts[np.uint32(words[step])] += unlinked
    if hmm:
        count_jumps(side.trellis, side.jumps, len(words), positions, side.jump_counts)


@leaf
def count_points(
    source: PairSide, target: PairSide, points: np.ndarray, hmm: bool, log_likelihoods: np.ndarray
) -> None:
    """Replace each point's float32 weight with its int32 expected count."""
    counts, first = points.view(np.int32), 0
    reverse, turned = source.trellis.posterior, source.trellis.emission
    for pair in range(len(log_likelihoods)):
        rows, columns = len(_bounds(source, pair)), len(_bounds(target, pair))
        log_likelihoods[pair] = _infer(source, target, pair, points[first:], hmm)
        _transpose(target.trellis.posterior, columns, rows, turned)
        _count_side(source, pair, columns, hmm)
        _count_side(target, pair, rows, hmm)
        for i in range(rows):
            for start in range(0, columns + 1, LANES):
                agreed = load(turned, i, start) * load(reverse, i, start) * spread(COUNT_UNIT)
                kept = zero_below(agreed, spread(_LEAST_COUNT))
                store_within(counts, first + start - 1, first, first + columns, kept)
            first += columns


@leaf
def _find_best(trellis: Trellis, words: int, positions: int) -> None:
    """Set each step's `best` to the position from 0 that most likely emitted it, or -1 for NULL."""
    for step in range(words):
        best, highest = -1, _null_posterior(trellis, step, positions)
        for position in range(positions):
            if trellis.posterior[step, position + 1] > highest:
                best, highest = position, trellis.posterior[step, position + 1]
        trellis.best[step] = best


@leaf
def mark_points(
    source: PairSide,
    target: PairSide,
    points: np.ndarray,
    threshold: float,
    offsets: np.ndarray,
    log_likelihoods: np.ndarray,
) -> None:
    """Write each pair's candidate links, as in `marks`, over points that have been read."""
    candidates, found = points.view(np.uint32), 0
    for pair in range(len(log_likelihoods)):
        rows, columns = len(_bounds(source, pair)), len(_bounds(target, pair))
        log_likelihoods[pair] = _infer(source, target, pair, points, True)
        _find_best(source.trellis, rows, columns)
        _find_best(target.trellis, columns, rows)
        for i in range(rows):
            for j in range(columns):
                both = target.trellis.posterior[j, i + 1] + source.trellis.posterior[i, j + 1]
                marks = LIKELY * (both > 2 * threshold)
                marks |= FORWARD_BEST * (target.trellis.best[j] == i)
                marks |= REVERSE_BEST * (source.trellis.best[i] == j)
                candidates[np.uint64(found)] = marks | i << 16 | j
                found += marks != 0
        offsets[pair + 1] = found
        points = points[rows * columns :]


@leaf
def describe_points(
    source: PairSide,
    target: PairSide,
    points: np.ndarray,
    reverse: np.ndarray,
    tokens: tuple[Tokens, ...],
) -> None:
    """Replace each point's weight with its forward posterior, and fill `reverse` and `tokens`."""
    point = 0
    for pair in range(len(source.offsets) - 1):
        rows, columns = len(_bounds(source, pair)), len(_bounds(target, pair))
        _infer(source, target, pair, points[point:], np.bool_(True))
        first_source, first_target = source.offsets[pair], target.offsets[pair]
        _note_ratios(source.trellis.scale, rows, tokens[0], first_source, pair)
        _note_ratios(target.trellis.scale, columns, tokens[1], first_target, pair)
        for i in range(rows):
            for j in range(columns):
                points[point] = target.trellis.posterior[j, i + 1]
                reverse[point] = source.trellis.posterior[i, j + 1]
                tokens[0].linked[first_source + i] += points[point] * reverse[point]
                tokens[1].linked[first_target + j] += points[point] * reverse[point]
                point += 1


@inline
def _note_ratios(scale: np.ndarray, words: int, tokens: Tokens, first: int, pair: int) -> None:
    for step in range(words):
        tokens.ratios[first + step] = 1 / scale[step]
    tokens.endings[pair] = 1 / scale[words]
