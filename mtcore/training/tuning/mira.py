"""Kernels for k-best batch MIRA (Cherry and Foster 2012)."""

from collections.abc import Callable

import numpy as np

from mtcore.kernels.chrf import CHARACTER_ORDERS, ORDERS, RECALL_WEIGHT
from mtcore.training.tuning.bleu import LENGTH, ORDER, REFERENCE_LENGTH, STATISTICS, bleu
from mtcore.training.tuning.pool import Pool
from storage.jit import fast_kernel, leaf

EPOCHS = 20
STEP = 0.01


def optimize(
    pool: Pool,
    weights: np.ndarray,
    tuned: np.ndarray,
    random: np.random.Generator,
    score_of: Callable[[np.ndarray], float] = bleu,
) -> np.ndarray:
    """The average weights of the epoch whose choices from `pool` score highest."""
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
        score = score_of(pool.statistics[:, picks].sum(axis=1, dtype=np.float64))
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
def fill_bleu_gains(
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


@leaf
def fill_chrf_gains(
    pool: Pool, start: int, rest: np.ndarray, slopes: np.ndarray, gains: np.ndarray
) -> None:
    """Likewise for chrF++, which is smooth but for the penalty on too many characters."""
    matched, offered, wanted = rest[:ORDERS], rest[ORDERS : 2 * ORDERS], rest[2 * ORDERS :]
    precision = recall = 0.0
    for n in range(ORDERS):
        precision += matched[n] / offered[n] / ORDERS
        recall += matched[n] / wanted[n] / ORDERS
    scale = wanted[CHARACTER_ORDERS] * (1 + RECALL_WEIGHT) / ORDERS
    scale /= (RECALL_WEIGHT * precision + recall) ** 2
    by_precision, by_recall = scale * recall**2, scale * RECALL_WEIGHT * precision**2
    for n in range(ORDERS):
        slopes[n] = by_precision / offered[n] + by_recall / wanted[n]
        slopes[ORDERS + n] = -by_precision * matched[n] / offered[n] ** 2
        slopes[2 * ORDERS + n] = -by_recall * matched[n] / wanted[n] ** 2
    combine(pool.statistics, start, slopes, gains)
    total = wanted[CHARACTER_ORDERS] * (1 + RECALL_WEIGHT) * precision * recall
    per_character = np.float32(total / (RECALL_WEIGHT * precision + recall) / wanted[0])
    lengths, usual = pool.statistics[ORDERS, start:], pool.statistics[2 * ORDERS, start:]
    surplus = np.float32(offered[0] - wanted[0])
    for k in range(len(gains)):
        gains[k] -= per_character * max(np.float32(0), surplus + lengths[k] - usual[k])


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
    is_bleu = len(total) == STATISTICS
    slopes = np.empty(2 * ORDER if is_bleu else len(total))
    for sentence in order:
        start, size = pool.starts[sentence], pool.starts[sentence + 1] - pool.starts[sentence]
        scores, gains = all_scores[:size], all_gains[:size]
        for n in range(len(total)):
            total[n] -= pool.statistics[n, chosen[sentence]]
        combine(pool.features, start, weights, scores)
        if is_bleu:
            fill_bleu_gains(pool, start, total, slopes, gains)
        else:
            fill_chrf_gains(pool, start, total, slopes, gains)
        hope = fear = 0
        highest = lowest = -np.inf
        for k in range(size):
            if scores[k] + gains[k] > highest:
                hope, highest = k, scores[k] + gains[k]
            if scores[k] - gains[k] > lowest:
                fear, lowest = k, scores[k] - gains[k]
        chosen[sentence] = start + hope
        for n in range(len(total)):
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
