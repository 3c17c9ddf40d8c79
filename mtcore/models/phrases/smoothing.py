"""Discounts for rare phrase pairs, from the numbers of pairs seen once, twice and so on."""

import logging

import numpy as np

from mtcore.models.phrases.scoring import Discounts

# The bounds and priors are Moses's, so that the same links give the same table.
GOOD_TURING_COUNTS = 8
GOOD_TURING_FLOOR = 0.01
GOOD_TURING_PRIOR = 0.1
KNESER_NEY_CAPS = (0.9, 1.9, 2.9)
FIXED_DISCOUNTS = (0.5, 1.0, 1.5)


def discounts(smoothing: str, counts_of_counts: np.ndarray) -> Discounts:
    """`counts_of_counts[c]` pairs were seen c times, and `counts_of_counts[0]` in all."""
    if smoothing == "good-turing":
        return Discounts(_good_turing(counts_of_counts).tolist(), 0.0)
    if smoothing == "kneser-ney":
        pairs = max(int(counts_of_counts[0]), 1)
        return Discounts(_kneser_ney(counts_of_counts).tolist(), 1 / pairs)
    return Discounts([0.0], 0.0)


def _good_turing(seen: np.ndarray) -> np.ndarray:
    counts = np.arange(1, GOOD_TURING_COUNTS + 1)
    ratios = (seen[counts + 1] + GOOD_TURING_PRIOR) / (seen[counts] + GOOD_TURING_PRIOR)
    kept = np.maximum.accumulate(np.clip((counts + 1) / counts * ratios, GOOD_TURING_FLOOR, 1))
    return np.concatenate([[0], counts * (1 - kept), [0]])


def _kneser_ney(seen: np.ndarray) -> np.ndarray:
    counts = np.arange(1, len(KNESER_NEY_CAPS) + 1)
    if seen[counts].all():
        scale = seen[1] / (seen[1] + 2 * seen[2])
        lost = counts - (counts + 1) * scale * seen[counts + 1] / seen[counts]
        if (lost > 0).all():
            return np.append(0, np.minimum(lost, KNESER_NEY_CAPS))
    logging.getLogger("mtflows").warning(
        "There are too few phrase pairs to estimate Kneser-Ney's discounts. Using fixed ones."
    )
    return np.append(0, FIXED_DISCOUNTS)
