"""One iteration of EM, as a MapReduce.

The map is the E-step: a block looks up its own words' lexicon rows, and gives expected counts,
sorted by `source unit << 32 | target unit`. The reduce is the M-step: each range of source units
becomes one tablet of the next lexicon. The counts of NULLs and jumps ride in the same runs, under
a source unit past the last.
"""

from typing import Any, NamedTuple

import numpy as np

from mtcore.align.model.block import LIKELIHOOD_UNIT, Block, Expected, Model, batches
from mtcore.align.model.lexicon import Marginals, lexicon_rows
from mtcore.align.model.parameters import Totals
from mtcore.align.model.units import Units
from mtcore.align.settings import MAX_TRAINING_LENGTH, Method
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.runs import merge_runs
from mtcore.mapreduce.serving import Serving
from mtcore.mapreduce.shuffle import Range, add_counts, shuffle
from storage.artifacts.artifact import Draft
from storage.columns import Ragged, Rows, concatenate, slice_rows
from storage.tables.table import tablet_url, write_table
from storage.tables.tablet import TabletInfo, write_tablet

_UNIT_SHIFT = np.uint64(32)
_OTHER_COUNTS = np.uint64(0xFFFFFFFF) << _UNIT_SHIFT
_BYTES_PER_POINT = 32  # Its weight, and its share of the counts and of the lexicon's rows
_REDUCE_EXPANSION = 4.0
_SMALL_BLOCK_POINTS, _FEW_BLOCKS = 4 << 20, 16
_SHUFFLE_BYTES_PER_POINT = 12


class Training(NamedTuple):
    """What every iteration works on."""

    pairs: Bag  # Of (source ids, target ids)
    source: Units
    target: Units
    shared_units: Any  # Both, as an argument of `Bag.map`
    block_points: int


class _Reduced(NamedTuple):
    tablets: list[TabletInfo]
    marginals: Marginals
    other_counts: Rows


def points_per_task(engine: Engine, corpus_points: int) -> int:
    """Small blocks stay in the processor's cache, but each repeats the counts of common words."""
    wanted = max(corpus_points // _FEW_BLOCKS, _SMALL_BLOCK_POINTS)
    return min(wanted, engine.task_bytes // _BYTES_PER_POINT)


def iterate(
    engine: Engine, training: Training, model: Model, method: Method, serving: Serving, draft: Draft
) -> None:
    """Fill `draft` with the counts that `model` expects."""
    runs = training.pairs.map(
        serving.wrap(_expect), engine.share(model), method, training.block_points
    )
    shuffled = shuffle(
        engine,
        runs,
        combine=add_counts,
        group=_by_source,
        expansion=_REDUCE_EXPANSION,
        task_bytes=training.block_points * _SHUFFLE_BYTES_PER_POINT,
        label="E-step",
    )
    url = draft.data("lexicon")
    ranges = shuffled.ranges.map(_maximize, training.shared_units, url)
    tablets, marginals, other_counts = engine.fold(ranges, _add, "M-step")
    shuffled.release()
    write_table(url, sorted(tablets, key=lambda tablet: tablet.first_key))

    source, target = training.source, training.target
    expected = _unpack(other_counts, source, target)
    source_totals = Totals(marginals.by_source, expected.source_nulls, expected.source_jumps)
    target_totals = Totals(marginals.by_target, expected.target_nulls, expected.target_jumps)
    draft.write_arrays("source-totals", source_totals._asdict())
    draft.write_arrays("target-totals", target_totals._asdict())
    draft.write_arrays("rows", {"sizes": marginals.sizes})
    tokens = source.tokens + target.tokens
    against_unigrams = expected.log_likelihood / LIKELIHOOD_UNIT
    log_likelihood = against_unigrams + source.log_likelihood() + target.log_likelihood()
    draft.statistics = {
        "method": method,
        "blocks": training.pairs.count,
        "log_likelihood": round(log_likelihood / tokens, 6),
        "entries": int(marginals.sizes.sum()),
    }


def _expect(pairs: tuple[Ragged, Ragged], model: Model, method: Method, most_points: int) -> Rows:
    runs: list[Rows] = []
    for batch in batches(*pairs, MAX_TRAINING_LENGTH, most_points):
        pieces, expected = Block(model, *batch, MAX_TRAINING_LENGTH).expect(method)
        runs.append(concatenate([*pieces, _pack(expected)]))
        del pieces
        if len(runs) > 1:
            runs = [merge_runs(runs, None, None, add_counts)]
    return runs[0]


def _pack(expected: Expected) -> Rows:
    counts = np.concatenate([np.ravel(field) for field in expected])
    places = np.flatnonzero(counts)
    return {"key": places.astype(np.uint64) | _OTHER_COUNTS, "count": counts[places]}


def _unpack(rows: Rows, source: Units, target: Units) -> Expected:
    _, source_nulls, jumps = Totals.zero(source)
    sizes = [source.words, jumps.size, target.words, jumps.size, 1]
    counts = np.zeros(sum(sizes), np.int64)
    counts[rows["key"] - _OTHER_COUNTS] = rows["count"]
    source_nulls, source_jumps, target_nulls, target_jumps, last = np.split(
        counts, np.cumsum(sizes[:-1])
    )
    return Expected(
        source_nulls,
        source_jumps.reshape(jumps.shape),
        target_nulls,
        target_jumps.reshape(jumps.shape),
        int(last[0]),
    )


def _by_source(keys: np.ndarray) -> np.ndarray:
    return keys >> _UNIT_SHIFT << _UNIT_SHIFT


def _maximize(merged: Range, units: tuple[Units, Units], url: str) -> _Reduced:
    keys = merged.rows["key"]
    entries = int(np.searchsorted(keys, _OTHER_COUNTS))
    rows, marginals = lexicon_rows(slice_rows(merged.rows, 0, entries), *units)
    others = {name: column[entries:].copy() for name, column in merged.rows.items()}
    return _Reduced([write_tablet(tablet_url(url, merged.index), rows)], marginals, others)


def _add(first: _Reduced, second: _Reduced) -> _Reduced:
    sums = (a + b for a, b in zip(first.marginals, second.marginals, strict=True))
    others = concatenate([first.other_counts, second.other_counts])
    return _Reduced(first.tablets + second.tablets, Marginals._make(sums), others)
