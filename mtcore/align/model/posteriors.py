"""The E-step's kernels: from the weights of a block's points to their posteriors.

Both directions run on each pair, and a point's expected count is the product of its two posteriors
(Liang, Taskar and Klein 2006). "Forward" emits the target's words from the source's.

Emissions are ratios to the emitted word's unigram probability, and so are the likelihoods:

    p(t | s) / p(t) = point * given[s] * emitted[t]
"""

from typing import NamedTuple

import numpy as np
from numba import int32

from mtcore.align.model.hmm import Jumps, Trellis, backward, count_jumps, forward, padded
from mtcore.align.model.lanes import LANES, load, spread, store, total
from mtcore.align.model.marks import FORWARD_BEST, LIKELY, REVERSE_BEST
from storage.jit import inline, leaf

COUNT_UNIT = 1 << 20  # Expected counts are integers, so that their sums do not depend on order.
_LEAST_COUNT = COUNT_UNIT >> 13  # Less than this in one point is not worth shuffling.
GIVEN, EMITTED, NULL, CLASS = range(4)  # The columns of `Side.factors`
CLASSES = 64  # The sentence's edge, the most frequent words one by one, and all other words


class Side(NamedTuple):
    """One language's sentences in a block, and the parameters for emitting its words."""

    words: np.ndarray  # int32, each token's row of `factors`
    offsets: np.ndarray
    factors: np.ndarray  # float32 (words, 4)
    jumps: Jumps
    trellis: Trellis
    null_counts: np.ndarray  # Out: int64, for each word
    jump_counts: np.ndarray  # Out


@inline
def _bounds(side: Side, pair: int) -> np.ndarray:
    return side.words[side.offsets[pair] : side.offsets[pair + 1]]


@inline
def _fixed(posterior: np.float32) -> np.int32:
    return np.int32(posterior * np.float32(COUNT_UNIT))


@leaf
def _fill(
    side: Side, other: Side, pair: int, points: np.ndarray, word_stride: int, position_stride: int
) -> None:
    """Set the inputs of `side`'s trellis from the pair's points."""
    words, positions = _bounds(side, pair), _bounds(other, pair)
    emission, given = side.trellis.emission, side.trellis.after
    width = padded(len(positions))
    for start in range(0, width, LANES):
        store(given, 0, start, spread(0))
    for position in range(len(positions)):
        given[0, position + 1] = other.factors[positions[position], GIVEN]
    previous = 0
    for step in range(len(words)):
        for position in range(len(positions)):
            point = np.uint64(step * word_stride + position * position_stride)
            emission[step, position + 1] = points[point]
        current = int32(side.factors[words[step], CLASS])
        side.trellis.context[step], previous = current * CLASSES + previous, current
        side.trellis.null[step] = side.factors[words[step], NULL]
    side.trellis.context[len(words)] = previous
    for step in range(len(words)):
        emitted = spread(side.factors[words[step], EMITTED])
        for start in range(0, width, LANES):
            store(
                emission, step, start, load(emission, step, start) * load(given, 0, start) * emitted
            )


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


@leaf
def _infer(source: Side, target: Side, pair: int, points: np.ndarray, hmm: bool) -> float:
    """Fill the posteriors of both trellises, and return the sum of their log-likelihoods."""
    rows, columns = len(_bounds(source, pair)), len(_bounds(target, pair))
    log_likelihood = 0.0
    for side, other, words, positions, word_stride, position_stride in (
        (target, source, columns, rows, 1, columns),
        (source, target, rows, columns, columns, 1),
    ):
        _fill(side, other, pair, points, word_stride, position_stride)
        if hmm:
            log_likelihood += forward(side.trellis, side.jumps, words, positions)
            backward(side.trellis, side.jumps, words, positions)
        else:
            log_likelihood += _model1(side.trellis, words, positions)
    return log_likelihood


@leaf
def _count_side(side: Side, pair: int, positions: int, hmm: bool) -> None:
    words = _bounds(side, pair)
    for step in range(len(words)):
        side.null_counts[words[step]] += _fixed(_null_posterior(side.trellis, step, positions))
    if hmm:
        count_jumps(side.trellis, side.jumps, len(words), positions, side.jump_counts)


@leaf
def count_points(
    source: Side, target: Side, points: np.ndarray, hmm: bool, log_likelihoods: np.ndarray
) -> None:
    """Replace each point's float32 weight with its int32 expected count."""
    for pair in range(len(log_likelihoods)):
        rows, columns = len(_bounds(source, pair)), len(_bounds(target, pair))
        log_likelihoods[pair] = _infer(source, target, pair, points, hmm)
        _count_side(source, pair, columns, hmm)
        _count_side(target, pair, rows, hmm)
        counts = points.view(np.int32)
        for i in range(rows):
            for j in range(columns):
                agreed = target.trellis.posterior[j, i + 1] * source.trellis.posterior[i, j + 1]
                count = _fixed(agreed)
                counts[np.uint64(i * columns + j)] = count if count >= _LEAST_COUNT else 0
        points = points[rows * columns :]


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
    source: Side,
    target: Side,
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
