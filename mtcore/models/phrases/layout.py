"""The rows that pass between extraction, counting and scoring.

An *occurrence* key is [target phrase, source phrase, inner links, tail]. The tail holds both
lexical costs and both orientations, so that equal occurrences combine by adding one count.
A *pair* key is [source phrase, target phrase], beside the pair's "links" and "values".
*Counted* pairs are a table's rows: the "key" is the source phrase alone, and the others are
"target", "links", "values" and "totals". A source phrase's most frequent translations come first.
"""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import Packing
from storage.columns import Rows

MONOTONE, SWAP, DISCONTINUOUS = 0, 1, 2
ORIENTATIONS = 3
ORIENTATION_BITS = 2
ORIENTATION_MASK = (1 << ORIENTATION_BITS) - 1

LOG_FLOOR = -100.0  # Moses's, for the log of any score

# A cost is a negative natural log in fixed point, so that its sums do not depend on their order.
COST_BITS = 30
COST_MASK = (1 << COST_BITS) - 1
COST_PRECISION = 23
COST_SCALE = float(1 << COST_PRECISION)
MAX_COST = int(-LOG_FLOOR * COST_SCALE)
TARGET_COST_SHIFT = 2 * ORIENTATION_BITS
SOURCE_COST_SHIFT = TARGET_COST_SHIFT + COST_BITS

# Columns of a pair's "values", after its six orientation counts.
SOURCE_LEXICAL, TARGET_LEXICAL, TARGET_COUNT, TARGET_TYPES = 6, 7, 8, 9
VALUES = 10
# Columns of "totals", which count the pairs that were pruned too.
SOURCE_COUNT, SOURCE_TYPES = 0, 1
TOTALS = 2

COUNTS_OF_COUNTS = 10


class Layout(NamedTuple):
    """Inner links pack like a phrase: each target word is a bit mask of source positions."""

    source: Packing
    target: Packing
    links: Packing

    @classmethod
    def of(cls, source_words: int, target_words: int, max_length: int) -> "Layout":
        sizes = source_words, target_words, (1 << max_length) - 1
        return cls(*(Packing.of(max_length, size) for size in sizes))

    @property
    def occurrence_width(self) -> int:
        return self.target.width + self.source.width + self.links.width + 1


def pair_counts(pairs: Rows) -> np.ndarray:
    values = pairs["values"]
    return values[:, MONOTONE] + values[:, SWAP] + values[:, DISCONTINUOUS]


def first_of_phrase(keys: np.ndarray, width: int) -> np.ndarray:
    """The lowest keys that begin with the same phrases, which fill `width` columns."""
    lowered = keys.copy()
    lowered[:, width:] = 0
    return lowered
