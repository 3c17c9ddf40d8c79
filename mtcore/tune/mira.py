"""Kernels for k-best batch MIRA (Cherry and Foster 2012)."""

import numpy as np

from mtcore.tune.bleu import LENGTH, ORDER, REFERENCE_LENGTH, STATISTICS, bleu
from mtcore.tune.pool import Pool
from storage.jit import fast_kernel, leaf

EPOCHS = 20
STEP = 0.01


def optimize(
    pool: Pool, weights: np.ndarray, tuned: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The average weights of the epoch whose choices from `pool` have the highest BLEU."""
    sentences = len(pool.starts) - 1
    scores, chosen = np.empty(pool.starts[-1], np.float32), np.empty(sentences, np.int64)
    choose(pool, weights, scores, chosen)
    # One made-up match of each order keeps the gains finite when nothing matches.
    total = pool.statistics[:, chosen].sum(axis=1, dtype=np.float64) + 1
    rates = _rates(pool, chosen) * tuned
    best, highest = weights, -1.0
    weights, weight_sum, picks = weights.copy(), np.zeros_like(weights), chosen.copy()
    for done in range(1, EPOCHS + 1):
        order = random.permutation(sentences)
        epoch(pool, order, weights, rates, STEP, chosen, total, weight_sum)
        average = weight_sum / (done * sentences)
        choose(pool, average, scores, picks)
        score = bleu(pool.statistics[:, picks].sum(axis=1, dtype=np.float64))
        if score > highest:
            best, highest = average, score
    return best


def _rates(pool: Pool, chosen: np.ndarray) -> np.ndarray:
    """A feature moves in inverse proportion to its variance within sentences."""
    sample = np.arange(0, pool.starts[-1], 1 + pool.starts[-1] // 20_000)
    owners = np.searchsorted(pool.starts, sample, "right") - 1
    variances = np.square(pool.features[:, sample] - pool.features[:, chosen[owners]]).mean(axis=1)
    return 1 / (variances.astype(np.float64) + 0.1)


@leaf
def combine(rows: np.ndarray, start: int, weights: np.ndarray, sums: np.ndarray) -> None:
    """Weighted sums of the columns from `start`."""
    for k in range(len(sums)):
        sums[k] = 0
    for row in range(len(weights)):
        weight, values = np.float32(weights[row]), rows[row, start:]
        for k in range(len(sums)):
            sums[k] += weight * values[k]


@leaf
def first_highest(values: np.ndarray) -> int:
    best, highest = 0, values[0]
    for k in range(1, len(values)):
        if values[k] > highest:
            best, highest = k, values[k]
    return best


@leaf
def choose(pool: Pool, weights: np.ndarray, scores: np.ndarray, chosen: np.ndarray) -> None:
    """Score every candidate, and find each sentence's best."""
    for sentence in range(len(chosen)):
        start, stop = pool.starts[sentence], pool.starts[sentence + 1]
        combine(pool.features, start, weights, scores[start:stop])
        chosen[sentence] = start + first_highest(scores[start:stop])


@leaf
def fill_gains(
    pool: Pool, start: int, rest: np.ndarray, slopes: np.ndarray, gains: np.ndarray
) -> None:
    """Corpus BLEU times its length, up to a constant, if each candidate joined the `rest`.

    One sentence moves the precisions so little that they are linear in its statistics.
    The brevity penalty is not, since tuning ends near its kink.
    """
    scale = bleu(rest) * rest[REFERENCE_LENGTH]
    for n in range(ORDER):
        slopes[n] = scale / (ORDER * rest[n])
        slopes[ORDER + n] = -scale / (ORDER * rest[ORDER + n])
    combine(pool.statistics, start, slopes, gains)
    lengths, wanted = pool.statistics[LENGTH, start:], pool.statistics[REFERENCE_LENGTH, start:]
    surplus = np.float32(rest[LENGTH] - rest[REFERENCE_LENGTH])
    per_word = np.float32(scale / rest[LENGTH])
    for k in range(len(gains)):
        gains[k] += per_word * min(np.float32(0), surplus + lengths[k] - wanted[k])


@fast_kernel
def epoch(
    pool: Pool,
    order: np.ndarray,
    weights: np.ndarray,
    rates: np.ndarray,
    max_step: float,
    chosen: np.ndarray,
    total: np.ndarray,
    weight_sum: np.ndarray,
) -> None:
    """One pass: move the weights from each sentence's fear toward its hope, and sum them."""
    room = 0
    for sentence in order:
        room = max(room, pool.starts[sentence + 1] - pool.starts[sentence])
    all_scores, all_gains = np.empty(room, np.float32), np.empty(room, np.float32)
    slopes = np.empty(2 * ORDER)
    for sentence in order:
        start, size = pool.starts[sentence], pool.starts[sentence + 1] - pool.starts[sentence]
        scores, gains = all_scores[:size], all_gains[:size]
        for n in range(STATISTICS):
            total[n] -= pool.statistics[n, chosen[sentence]]
        combine(pool.features, start, weights, scores)
        fill_gains(pool, start, total, slopes, gains)
        hope = fear = 0
        highest = lowest = -np.inf
        for k in range(size):
            if scores[k] + gains[k] > highest:
                hope, highest = k, scores[k] + gains[k]
            if scores[k] - gains[k] > lowest:
                fear, lowest = k, scores[k] - gains[k]
        chosen[sentence] = start + hope
        for n in range(STATISTICS):
            total[n] += pool.statistics[n, chosen[sentence]]
        loss = (gains[hope] - gains[fear]) - (scores[hope] - scores[fear])
        norm = 0.0
        for f in range(len(weights)):
            norm += (
                rates[f] * (pool.features[f, start + hope] - pool.features[f, start + fear]) ** 2
            )
        if loss > 0 and norm > 0:
            step = min(max_step, loss / norm)
            for f in range(len(weights)):
                weights[f] += (
                    step
                    * rates[f]
                    * (pool.features[f, start + hope] - pool.features[f, start + fear])
                )
        for f in range(len(weights)):
            weight_sum[f] += weights[f]
