"""From a pair's counts to its scores, when it is looked up."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mtcore.models.phrases import coding
from mtcore.models.phrases.layout import (
    ORIENTATIONS,
    SOURCE_COUNT,
    SOURCE_LEXICAL,
    SOURCE_TYPES,
    TARGET_COUNT,
    TARGET_LEXICAL,
    TARGET_TYPES,
    Layout,
    pair_counts,
)
from storage.columns import Ragged, Rows

ORIENTATION_PRIOR = 0.5
# A pair's count falls in the first bin that is at least as high. Commoner pairs are in none.
COUNT_BINS = (1, 2, 4)
COLUMNS = ("key", "target", "scores", "reordering", "links", "counts")


class Discounts(NamedTuple):
    """A pair seen c times loses `by_count[c]`, or the last of them.

    It regains that much times `backoff` times the numbers of distinct translations of its
    source phrase and of its target phrase (Foster, Kuhn and Johnson 2006).
    """

    by_count: list[float]
    backoff: float


class Scoring(NamedTuple):
    layout: Layout
    discounts: Discounts
    count_bins: bool

    def rows(self, pairs: Rows, columns: Sequence[str] | None) -> Rows:
        """Those of COLUMNS that are asked for, from counted pairs."""
        return {name: getattr(self, f"_{name}")(pairs) for name in columns or COLUMNS}

    def _key(self, pairs: Rows) -> Any:
        return pairs["key"]

    def _target(self, pairs: Rows) -> Ragged:
        keys, packing = pairs["target"], self.layout.target
        words = np.empty(len(keys) * packing.order, np.int32)
        offsets = np.empty(len(keys) + 1, np.int64)
        coding.unpack_words(keys, packing, words, offsets)
        return Ragged(words[: offsets[-1]].copy(), offsets)

    def _scores(self, pairs: Rows) -> np.ndarray:
        """The logs of p and lex(source | target), then of p and lex(target | source)."""
        values, totals, (by_count, backoff) = pairs["values"], pairs["totals"], self.discounts
        count = pair_counts(pairs)
        lost = np.take(by_count, count.astype(np.int64), mode="clip")
        regained = lost * backoff * totals[:, SOURCE_TYPES] * values[:, TARGET_TYPES]
        smoothed = count - lost + regained
        columns = [
            np.log(smoothed / values[:, TARGET_COUNT]),
            values[:, SOURCE_LEXICAL],
            np.log(smoothed / totals[:, SOURCE_COUNT]),
            values[:, TARGET_LEXICAL],
        ]
        if self.count_bins:
            bins = np.searchsorted(COUNT_BINS, count)
            columns += [bins == each for each in range(len(COUNT_BINS))]
        return np.stack(columns, axis=1, dtype=np.float32)

    def _reordering(self, pairs: Rows) -> np.ndarray:
        shares = pairs["values"][:, : 2 * ORIENTATIONS] + np.float32(ORIENTATION_PRIOR)
        shares /= pair_counts(pairs)[:, None] + np.float32(ORIENTATIONS * ORIENTATION_PRIOR)
        return np.log(shares, out=shares)

    def _links(self, pairs: Rows) -> Ragged:
        masks = pairs["links"]
        links = np.empty(2 * int(np.bitwise_count(masks).sum()), np.uint8)
        offsets = np.empty(len(masks) + 1, np.int64)
        coding.unpack_links(masks, self.layout.links, links, offsets)
        return Ragged(links, offsets)

    def _counts(self, pairs: Rows) -> np.ndarray:
        totals = pairs["values"][:, TARGET_COUNT], pairs["totals"][:, SOURCE_COUNT]
        return np.column_stack([*totals, pair_counts(pairs)])
