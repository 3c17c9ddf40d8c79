"""Which pairs of a large table are worth their room.

A pair's worth is the log of how often translations can be expected to use it, up to a constant.
Its factors come from a logistic regression of the pairs that a dev set's translations used
against the whole table. Significance (Johnson et al. 2007) ranks them worse, since it drops the
rare translations of common phrases, which new text does meet.
"""

import math

import numpy as np

from mtcore.kernels.packing import Packing
from mtcore.models.phrases import coding
from mtcore.models.phrases.layout import (
    SOURCE_COUNT,
    SOURCE_LEXICAL,
    TARGET_LEXICAL,
    Layout,
    pair_counts,
)
from storage.columns import Rows
from storage.tables.keys import group_starts

# A corpus with no more occurrences of phrase pairs than this keeps them all. That is about
# 700,000 words a side.
MOST_UNPRUNED = 4_000_000
PRUNED_PRECISION = 3  # bits after the point in a lexical cost
LEAST_TARGET_COUNT = 3  # of a target phrase whose count is kept for updates
# The least worth there, and its rise with the log of the occurrences.
_FIRST_WORTH, _RISE = -5.8, 0.6
# Of the logs of the pair's count, of its source phrase's count and of its two lexical weights.
_FACTORS = np.array([1.4, -0.16, 0.04, 0.12], np.float32)
_WORD_COST = np.float32(0.37)  # for each source word


def usual_worth(occurrences: int) -> float | None:
    """The least that a pair must be worth, which rises with the corpus. None keeps all."""
    if occurrences <= MOST_UNPRUNED:
        return None
    return round(_FIRST_WORTH + _RISE * math.log(occurrences / MOST_UNPRUNED), 2)


def worths(keys: np.ndarray, packing: Packing, logs: list[np.ndarray]) -> np.ndarray:
    """Of ranked pairs, from the four `logs` above. A word's first translation must always stay."""
    lengths = np.empty(len(keys), np.float32)
    coding.measure(keys, packing, lengths)
    found = -_WORD_COST * lengths
    for factor, column in zip(_FACTORS, logs, strict=True):
        found += factor * column
    firsts = group_starts(keys)
    found[firsts[lengths[firsts] == 1]] = np.inf
    return found


def counted_worths(pairs: Rows, layout: Layout) -> np.ndarray:
    counts = np.log(pair_counts(pairs)), np.log(pairs["totals"][:, SOURCE_COUNT])
    lexical = pairs["values"][:, SOURCE_LEXICAL], pairs["values"][:, TARGET_LEXICAL]
    return worths(pairs["key"], layout.source, [*counts, *lexical])
