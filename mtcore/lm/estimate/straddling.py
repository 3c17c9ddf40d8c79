"""The counts of contexts whose longer contexts lie on both sides of a range boundary.

These are the ancestors of each boundary's context: the root, and at most `order - 2` others.
Each range reports its part of their counts, and gets back the whole counts of those that it meets.
Their rows have the columns "key", "count" (adjusted) and "raw".
"""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import NO_WORD, Packing
from mtcore.lm.estimate.tally import HISTOGRAM_BINS, Tally, add_rows, count_counts, empty_tally
from mtcore.lm.store.keys import ancestor_keys, rows_of_contexts
from mtcore.mapreduce.shuffle import add_counts
from storage.columns import Rows, concatenate, row_count, slice_rows
from storage.tables.keys import search, sort_rows


class Survey(NamedTuple):
    """What ranges know that others need."""

    histogram: np.ndarray  # int64 (order, HISTOGRAM_BINS): counts of adjusted counts
    unigrams: np.ndarray  # int64 (words,): adjusted counts
    rows: Rows  # sorted: the n-grams of straddling contexts


class Edges(NamedTuple):
    """The keys of the straddling contexts of one range, shortest first and without the root."""

    left: np.ndarray  # those that start in an earlier range
    right: np.ndarray  # those that start in this one

    @staticmethod
    def of(packing: Packing, boundaries: np.ndarray, index: int) -> "Edges":
        left = ancestor_keys(packing, boundaries[max(index - 1, 0) : index])[1:]
        right = ancestor_keys(packing, boundaries[index : index + 1])[1:]
        return Edges(left, right[~(right[:, None] == left).all(axis=2).any(axis=1)])


def no_rows(packing: Packing) -> Rows:
    counts = np.zeros(0, np.int64)
    return {"key": np.zeros((0, packing.width), np.uint64), "count": counts, "raw": counts}


def survey_range(rows: Rows, edges: Edges, packing: Packing, words: int, raw: bool) -> Survey:
    """A straddling n-gram's count leaves out what other straddling n-grams add to it."""
    tally = empty_tally(packing.order, words, row_count(rows), raw)
    add_rows(tally, packing, rows["key"], rows["count"], rows["count"])
    pieces = [no_rows(packing)]
    contexts = list(packing.unpack(np.concatenate(edges))) if row_count(rows) else []
    for context in reversed(contexts):
        depth = int(np.count_nonzero(context != NO_WORD))
        arcs = _arcs_at_an_end(tally, context[:depth], packing.unpack(rows["key"][[0, -1]]))
        fields = np.tile(context, (len(arcs), 1))
        fields[:, -1] = arcs["word"]
        counts = {name: arcs[name].copy() for name in ("count", "raw")}
        pieces.append({"key": packing.pack(fields), **counts})
        arcs["count"] = 0
        if depth > 1:
            tally.arcs["count"][depth - 1, arcs["lower"]] -= 1
    histogram = np.zeros((packing.order, HISTOGRAM_BINS), np.int64)
    unigrams = np.zeros(words, np.int64)
    count_counts(tally, histogram, unigrams)
    return Survey(histogram, unigrams, sort_rows(concatenate(pieces)))


def _arcs_at_an_end(tally: Tally, context: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A view of the arcs of a context that only the range's first or last row can have opened."""
    depth = len(context)
    arcs, level = tally.arcs[depth], tally.levels[depth]
    if (ends[0, :depth] == context).all():
        return arcs[: tally.fanouts[depth]]
    if (ends[1, :depth] == context).all():
        return arcs[level["first"] : level["size"]]
    return arcs[:0]


def add_surveys(a: Survey, b: Survey) -> Survey:
    rows = add_counts(sort_rows(concatenate([a.rows, b.rows])))
    return Survey(a.histogram + b.histogram, a.unigrams + b.unigrams, rows)


def complete(survey: Survey, packing: Packing) -> Survey:
    """Given the sum of all ranges' surveys, let each straddling n-gram count for its suffix."""
    keys, counts = survey.rows["key"], survey.rows["count"].copy()
    fields = packing.unpack(keys)
    depths = np.count_nonzero(fields[:, :-1] != NO_WORD, axis=1)
    fields[np.arange(len(fields)), depths - 1] = NO_WORD
    np.add.at(counts, search(keys, packing.pack(fields[depths > 1])), 1)
    unigrams = np.bincount(fields[depths == 1, -1], minlength=len(survey.unigrams))
    histogram = survey.histogram.copy()
    np.add.at(histogram, (depths, np.minimum(counts, HISTOGRAM_BINS - 1)), 1)
    return Survey(histogram, survey.unigrams + unigrams, {**survey.rows, "count": counts})


def tally_range(
    rows: Rows, whole: Rows, edges: Edges, packing: Packing, words: int, raw: bool
) -> Tally:
    """Count a range again, with the `whole` counts of its straddling contexts in their places."""
    contexts = np.concatenate(edges)
    given = [rows_of_contexts(whole, context[None], packing) for context in contexts]
    tally = empty_tally(packing.order, words, row_count(rows) + sum(map(row_count, given)), raw)
    cuts = [0, *search(rows["key"], contexts).tolist(), row_count(rows)]
    for start, stop, before in zip(cuts, cuts[1:], [no_rows(packing), *given], strict=False):
        add_rows(tally, packing, before["key"], before["count"], before["raw"])
        own = slice_rows(rows, start, stop)
        add_rows(tally, packing, own["key"], own["count"], own["count"])
    return tally
