"""One iteration of EM, as a MapReduce.

The map is the E-step: a block looks up its own words' lexicon rows, and gives expected counts,
sorted by `source unit << 32 | target unit`. The reduce is the M-step: each range of source units
becomes one tablet of the next lexicon. The counts of NULLs and jumps ride in the same runs, under
source units past the last.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mtcore.corpus import encoded
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.runs import Run, merge_runs
from mtcore.mapreduce.served_tables import Serving
from mtcore.mapreduce.shuffle import Range, add_counts, shuffle
from mtcore.mapreduce.sums import counts_at, handed_in, summed
from mtcore.models.align.model.block import LIKELIHOOD_UNIT, Block, Model, batches
from mtcore.models.align.model.lexicon import lexicon_rows
from mtcore.models.align.model.parameters import JUMPS_SHAPE
from mtcore.models.align.model.stored import SIDES
from mtcore.models.align.model.units import Units
from mtcore.models.align.settings import MAX_TRAINING_LENGTH, Method
from storage.artifacts.draft import Draft
from storage.columns import Rows, concatenate, slice_rows
from storage.fs import files
from storage.tables.arrays import Arrays
from storage.tables.paged import Paged
from storage.tables.table import tablet_url, write_table
from storage.tables.tablet import TabletInfo, write_tablet

_UNIT_SHIFT = np.uint64(32)
# The arrays of totals. The target's is the one after the source's.
_SIZES, _PAIRS, _NULLS, _JUMPS, _LIKELIHOOD = range(0xFFFFFFF0, 0xFFFFFFFA, 2)
_OTHER_COUNTS = np.uint64(_NULLS) << _UNIT_SHIFT
_BYTES_PER_POINT = 32  # Its weight, and its share of the counts and of the lexicon's rows
_REDUCE_EXPANSION = 4.0
_SMALL_BLOCK_POINTS, _FEW_BLOCKS = 4 << 20, 16
_SHUFFLE_BYTES_PER_POINT = 12


class Training(NamedTuple):
    """What every iteration works on."""

    pairs: Bag  # Of blocks of the source and the target
    source: Units
    target: Units
    shared_units: Any  # Both, as an argument of `Bag.map`
    block_points: int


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
    ranges, scratch = shuffled.ranges, engine.scratch()
    reduced = ranges.map(_maximize, training.shared_units, url, ranges.count, scratch)
    tablets, totals = zip(*engine.gather(reduced, "M-step"), strict=True)
    shuffled.release()
    write_table(url, tablets)

    source, target = training.source, training.target
    for side, units in enumerate([source, target]):
        draft.write_pages(f"{SIDES[side]}-totals", _pages(totals, side, units))
    draft.write_pages("rows", ({"sizes": page} for page in summed(totals, _SIZES, source.size)))
    against_unigrams = int(next(summed(totals, _LIKELIHOOD, 1))[0]) / LIKELIHOOD_UNIT
    files.remove(scratch)
    tokens = source.tokens + target.tokens
    log_likelihood = against_unigrams + source.log_likelihood() + target.log_likelihood()
    draft.statistics = {
        "method": method,
        "blocks": training.pairs.count,
        "log_likelihood": round(log_likelihood / tokens, 6),
        "entries": Paged.open(Arrays(draft.data("rows")), "sizes").sum(),
    }


def _pages(totals: Sequence[Run], side: int, units: Units) -> Iterator[Rows]:
    """The columns of one language's `Totals`."""
    yield from ({"pairs": page} for page in summed(totals, _PAIRS + side, units.size))
    yield from ({"nulls": page} for page in summed(totals, _NULLS + side, units.words))
    jumps = np.concatenate(list(summed(totals, _JUMPS + side, math.prod(JUMPS_SHAPE))))
    yield {"jumps": jumps.reshape(JUMPS_SHAPE)}


def _expect(pairs: encoded.Block, model: Model, method: Method, most_points: int) -> Rows:
    runs: list[Rows] = []
    for batch in batches(pairs.sides[0], pairs.sides[1], MAX_TRAINING_LENGTH, most_points):
        pieces, sides, likelihood = Block(model, *batch, MAX_TRAINING_LENGTH).expect(method)
        pieces += [counts_at(_NULLS + at, side.nulls, side.words) for at, side in enumerate(sides)]
        pieces += [counts_at(_JUMPS + at, side.jumps) for at, side in enumerate(sides)]
        pieces.append(counts_at(_LIKELIHOOD, np.array([likelihood])))
        # A column at a time, so that the pieces of each are freed as it is joined.
        runs.append({name: concatenate([p.pop(name) for p in pieces]) for name in ("key", "count")})
        if len(runs) > 1:
            runs = [merge_runs(runs, None, None, add_counts)]
    return runs[0]


def _by_source(keys: np.ndarray) -> np.ndarray:
    return np.where(keys < _OTHER_COUNTS, keys >> _UNIT_SHIFT << _UNIT_SHIFT, keys)


def _maximize(
    merged: Range, units: tuple[Units, Units], url: str, tasks: int, scratch: str
) -> tuple[TabletInfo, Run]:
    keys = merged.rows["key"]
    entries = int(np.searchsorted(keys, _OTHER_COUNTS))
    rows, sums = lexicon_rows(slice_rows(merged.rows, 0, entries), *units)
    totals = [
        counts_at(_SIZES, sums.sizes, sums.sources),
        counts_at(_PAIRS, sums.by_source, sums.sources),
        counts_at(_PAIRS + 1, sums.by_target, sums.targets),
        slice_rows(merged.rows, entries, len(keys)),
    ]
    tablet = write_tablet(tablet_url(url, merged.index), rows)
    return tablet, handed_in(concatenate(totals), tasks, scratch)
