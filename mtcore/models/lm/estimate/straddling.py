"""The counts of contexts whose longer contexts lie on both sides of a range boundary.

These are the ancestors of each boundary's context: the root, and at most `order - 2` others.
Each range reports its part of their counts, and gets back the whole counts of those that it meets.
Their rows have the columns "key", "count" (adjusted) and "raw". They grow with the corpus, so a
shuffle adds them up, by their last word: an n-gram and its suffixes then meet in one range.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import NO_WORD, Packing
from mtcore.mapreduce.runs import SpilledRun, spill_run
from mtcore.mapreduce.shuffle import Range
from mtcore.models.lm.estimate.tally import (
    HISTOGRAM_BINS,
    Tally,
    add_rows,
    count_counts,
    empty_tally,
)
from mtcore.models.lm.store.keys import ancestor_keys
from storage.columns import Rows, concatenate, row_count, slice_rows
from storage.tables.keys import search, sort_rows


class Survey(NamedTuple):
    """What smoothing needs to know of all ranges."""

    histogram: np.ndarray  # int64 (order, HISTOGRAM_BINS): counts of adjusted counts
    unigrams: np.ndarray  # int32 (words,): adjusted counts

    @staticmethod
    def zero(order: int, words: int) -> "Survey":
        return Survey(np.zeros((order, HISTOGRAM_BINS), np.int64), np.zeros(words, np.int32))


class Completed(NamedTuple):
    """The straddling n-grams that end in a range of words, and what they add to the survey."""

    run: SpilledRun
    histogram: np.ndarray
    first_word: int
    unigrams: np.ndarray  # from `first_word` on


class Edges(NamedTuple):
    """The keys of the straddling contexts of one range, shortest first and without the root."""

    left: np.ndarray  # those that start in an earlier range
    right: np.ndarray  # those that start in this one

    @staticmethod
    def of(packing: Packing, boundaries: np.ndarray, index: int) -> "Edges":
        left = ancestor_keys(packing, boundaries[max(index - 1, 0) : index])[1:]
        right = ancestor_keys(packing, boundaries[index : index + 1])[1:]
        return Edges(left, right[~(right[:, None] == left).all(axis=2).any(axis=1)])


def survey_range(
    rows: Rows, edges: Edges, packing: Packing, words: int, raw: bool
) -> tuple[Survey, Rows]:
    """Also gives a run of its straddling n-grams, whose keys have the last word first.

    The count of such an n-gram leaves out what other straddling n-grams add to it.
    """
    tally = empty_tally(packing.order, words, row_count(rows), raw)
    add_rows(tally, packing, rows["key"], rows["count"], rows["count"])
    pieces = [slice_rows(rows | {"raw": rows["count"]}, 0, 0)]
    contexts = list(packing.unpack(np.concatenate(edges))) if row_count(rows) else []
    for context in reversed(contexts):
        depth = int(np.count_nonzero(context != NO_WORD))
        arcs = _arcs_at_an_end(tally, context[:depth], packing.unpack(rows["key"][[0, -1]]))
        fields = np.tile(np.roll(context, 1), (len(arcs), 1))
        fields[:, 0] = arcs["word"]
        counts = {name: arcs[name].copy() for name in ("count", "raw")}
        pieces.append({"key": packing.pack(fields), **counts})
        arcs["count"] = 0
        if depth > 1:
            tally.arcs["count"][depth - 1, arcs["lower"]] -= 1
    survey = Survey.zero(packing.order, words)
    count_counts(tally, *survey)
    return survey, sort_rows(concatenate(pieces))


def _arcs_at_an_end(tally: Tally, context: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A view of the arcs of a context that only the range's first or last row can have opened."""
    depth = len(context)
    arcs, level = tally.arcs[depth], tally.levels[depth]
    if (ends[0, :depth] == context).all():
        return arcs[: tally.fanouts[depth]]
    if (ends[1, :depth] == context).all():
        return arcs[level["first"] : level["size"]]
    return arcs[:0]


def first_of_word(packing: Packing, keys: np.ndarray) -> np.ndarray:
    return packing.pack(packing.unpack(keys)[:, :1])


def complete(part: Range, packing: Packing, folder: str) -> Completed:
    """Given the sums of the ranges' runs, let each straddling n-gram count for its suffix."""
    keys, counts = part.rows["key"], part.rows["count"].copy()
    fields = packing.unpack(keys)
    by_context = packing.pack(np.roll(fields, -1, axis=1))
    depths = np.count_nonzero(fields[:, 1:] != NO_WORD, axis=1)
    fields[np.arange(len(fields)), depths] = NO_WORD
    counts += np.bincount(search(keys, packing.pack(fields[depths > 1])), minlength=len(keys))
    bins = depths * HISTOGRAM_BINS + np.minimum(counts, HISTOGRAM_BINS - 1)
    histogram = np.bincount(bins, minlength=packing.order * HISTOGRAM_BINS)
    first_word = int(fields[0, 0]) if len(fields) else 0
    return Completed(
        spill_run(sort_rows(part.rows | {"key": by_context, "count": counts}), folder),
        histogram.reshape(packing.order, HISTOGRAM_BINS),
        first_word,
        np.bincount(fields[depths == 1, 0] - first_word).astype(np.int32),
    )


def tally_range(
    rows: Rows, whole: Sequence[SpilledRun], edges: Edges, packing: Packing, words: int, raw: bool
) -> Tally:
    """Count a range again, with the `whole` counts of its straddling contexts in their places."""
    contexts = np.concatenate(edges)
    limits = [_limits_of(context[None], packing) for context in contexts]
    more = sum(run.most_between(*each) for each in limits for run in whole)
    tally = empty_tally(packing.order, words, row_count(rows) + more, raw)
    cuts = [0, *search(rows["key"], contexts).tolist(), row_count(rows)]
    for start, stop, each in zip(cuts, cuts[1:], [None, *limits], strict=False):
        for piece in (run.between(*each) for run in whole) if each else ():
            add_rows(tally, packing, piece["key"], piece["count"], piece["raw"])
        own = slice_rows(rows, start, stop)
        add_rows(tally, packing, own["key"], own["count"], own["count"])
    return tally


def _limits_of(context: np.ndarray, packing: Packing) -> tuple[np.ndarray, np.ndarray]:
    """A context's n-grams end where those of its first possible child would start."""
    child = packing.unpack(context)
    child[0, np.argmax(child[0] == NO_WORD)] = 0
    return context, packing.pack(child)
