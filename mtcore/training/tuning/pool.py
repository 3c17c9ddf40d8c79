"""The candidates of every iteration so far, merged."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from storage.columns import Rows, concatenate, offsets_of, take
from storage.tables.keys import group_starts, sort_order


class Pool(NamedTuple):
    """Candidates by sentence. A column is a candidate, so that loops over them vectorize."""

    features: np.ndarray  # float32 (features, candidates)
    statistics: np.ndarray  # float32 (the metric's statistics, candidates)
    starts: np.ndarray  # (sentences + 1)


def candidate_rows(sentences: np.ndarray, features: np.ndarray, statistics: np.ndarray) -> Rows:
    """A key is the sentence, then a hash of all that an optimizer sees of the candidate."""
    rows = {"features": features.astype(np.float32), "statistics": statistics.astype(np.float32)}
    values = np.hstack(list(rows.values())).view(np.uint32)
    multipliers = np.random.default_rng(0).integers(1 << 63, size=values.shape[1], dtype=np.uint64)
    hashes = values.astype(np.uint64) @ multipliers
    return {"key": sentences.astype(np.uint64) << np.uint64(44) | hashes >> np.uint64(20), **rows}


def merge(lists: Sequence[Rows]) -> Rows:
    """Each distinct candidate once, in key order."""
    rows = concatenate(lists)
    order = sort_order(rows["key"])
    return take(rows, order[group_starts(rows["key"][order])])


def pool_of(merged: Rows) -> Pool:
    sentences = (merged["key"] >> np.uint64(44)).astype(np.int64)
    return Pool(
        np.ascontiguousarray(merged["features"].T),
        np.ascontiguousarray(merged["statistics"].T),
        offsets_of(np.bincount(sentences)),
    )
