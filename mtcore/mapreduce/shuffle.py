"""The range shuffle: sample the keys, cut each sorted run at the boundaries, merge each range."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from dask import delayed

from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.runs import (
    Combine,
    CompressedRun,
    Run,
    Sample,
    add_counts,
    compress_run,
    merge_runs,
    sample_run,
    spill_run,
)
from storage.columns import Column, Rows, byte_size, concatenate, row_count, slice_rows, take
from storage.fs import files
from storage.tables.keys import group_starts, search, sort_order
from storage.tables.table import Table, tablet_url, write_table
from storage.tables.tablet import TabletInfo, write_tablet

__all__ = ["Range", "Section", "Shuffled", "add_counts", "reduce_to_table", "shuffle"]

Group = Callable[[Any], Any]
Store = Callable[[Rows, str], Run]  # writes a run into a folder

MOST_RANGE_BYTES = 64 << 20
LEAST_RANGE_BYTES = 1 << 20
# With more runs and more ranges than this, the runs are first merged into narrower ones.
FAN_OUT = 128
WAVES = 5
_LOCAL_FAN_OUT = 8  # times as many on a local disk, where a small read costs little


class Range(NamedTuple):
    index: int  # type: ignore[assignment]
    rows: Rows


class _Span(NamedTuple):
    """The keys from `low` up to `high`, each one row or None for no limit, in some of the runs."""

    number: int
    low: Column | None
    high: Column | None
    runs: slice


class Waves(NamedTuple):
    """Bags of `total` elements in all. What one reads may be removed once the next is taken."""

    total: int
    bags: Iterable[Bag]

    def map(self, function: Callable[..., Any], *arguments: Any) -> "Waves":
        return Waves(self.total, (bag.map(function, *arguments) for bag in self.bags))


@dataclass
class Section:
    index: int
    _spans: Sequence[_Span]
    _runs: Sequence[Run]
    _combine: Combine | None

    @property
    def pieces(self) -> Iterator[Rows]:
        return (_read_range(span, self._runs, self._combine).rows for span in self._spans)


@dataclass
class Shuffled:
    """`boundaries` has the lowest key of each range but the first."""

    boundaries: Any
    _engine: Engine
    _spans: list[_Span]
    _cuts: list[int]
    _runs: Any
    _combine: Combine | None
    _folder: str
    _stored: Sequence[Run | None]

    @property
    def ranges(self) -> Bag:
        return self._engine.bag(self._spans).map(_read_range, self._runs, self._combine)

    @property
    def waves(self) -> Waves:
        """The ranges, once, for a further shuffle. Compressed runs give up their room meanwhile."""
        engine, runs = self._engine, [run for run in self._stored if isinstance(run, CompressedRun)]
        size = math.ceil(len(self._spans) / (WAVES if runs else 1) / engine.slots) * engine.slots

        def bags() -> Iterator[Bag]:
            for start in range(0, len(self._spans), size):
                spans = self._spans[start : start + size]
                if (low := spans[0].low) is not None:
                    spent = engine.bag(url for run in runs for url in run.files_before(low))
                    engine.gather(spent.map(files.remove), "Freeing scratch space")
                yield engine.bag(spans).map(_read_range, self._runs, self._combine)

        return Waves(len(self._spans), bags())

    @property
    def sections(self) -> Bag:
        """The ranges between each two cuts, to be read one after another."""
        edges = pairwise([0, *self._cuts, len(self._spans)])
        sections = enumerate(self._spans[start:stop] for start, stop in edges)
        return self._engine.bag(sections).map(_open_section, self._runs, self._combine)

    def release(self) -> None:
        self._runs = None
        files.remove(self._folder)


def shuffle(
    engine: Engine,
    runs: Bag | Waves,
    *,
    combine: Combine | None = None,
    group: Group | None = None,
    cuts: Column | None = None,
    expansion: float = 3.0,
    task_bytes: int | None = None,
    compress: bool = False,
    label: str = "Mapping",
) -> Shuffled:
    """Sort a bag of runs, each sorted by "key", into ranges.

    `combine` folds sorted rows, and may be applied many times. `group` lowers each key to the
    first of its group, which then stays in one range. `cuts` are sorted keys that must be
    boundaries. `expansion` is the reducer's peak memory over the bytes of its rows.
    `task_bytes` lets a job use less memory than the engine allows. With `compress`, runs take
    less scratch space and more time.
    """
    store: Store = compress_run if compress else spill_run
    folder, task_bytes, slots = engine.scratch(), task_bytes or engine.task_bytes, engine.slots
    range_bytes = min(int(task_bytes / max(expansion, 3.0)), MOST_RANGE_BYTES)
    held_bytes = slots * task_bytes if engine.in_process else task_bytes // 16
    if isinstance(runs, Bag):
        runs = Waves(runs.count, [runs])
    elif not engine.in_process:
        held_bytes = -1  # A run that is lost with its worker could not be made again.
    kept, described = [], []
    for wave in runs.map(_keep, store, folder, held_bytes // max(runs.total, 1), range_bytes).bags:
        kept.append(engine.persist(wave, label))
        described += engine.gather(kept[-1].map(_describe), label)
    samples, spilled = zip(*described, strict=True)
    if all(spilled):
        shared = engine.share(spilled)
    else:
        partitions = [part for bag in kept for part in bag.source.to_delayed(optimize_graph=False)]
        shared = engine.client.persist(delayed(_runs_of)(partitions))

    total = sum(sample.weight for sample in samples)
    count = math.ceil(total / range_bytes / slots) * slots
    boundaries = _boundaries(samples, min(count, total // LEAST_RANGE_BYTES + 1), group, cuts)
    keys = [
        None,
        *(slice_rows(boundaries, at, at + 1) for at in range(row_count(boundaries))),
        None,
    ]
    spans = [_Span(at, *limits, slice(None)) for at, limits in enumerate(pairwise(keys))]
    if min(len(spans), len(samples)) > FAN_OUT * (_LOCAL_FAN_OUT if files.is_local(folder) else 1):
        merges, spans = _plan_merges(spans, samples, range_bytes)
        wide_folder, folder = folder, engine.scratch()
        merged = engine.bag(merges).map(_merge_to_run, shared, combine, store, folder)
        spilled = tuple(engine.gather(merged, "Merging runs"))
        shared = engine.share(spilled)
        files.remove(wide_folder)
    places = [] if cuts is None else (search(boundaries, cuts) + 1).tolist()
    return Shuffled(boundaries, engine, spans, places, shared, combine, folder, spilled)


def reduce_to_table(
    engine: Engine,
    runs: Bag,
    url: str,
    *,
    combine: Combine | None = None,
    finish: Combine | None = None,
    group: Group | None = None,
    expansion: float = 3.0,
    label: str = "Reducing",
) -> Table:
    """Shuffle runs into a table. Reducer r writes tablet r, from the rows that `finish` gives."""
    shuffled = shuffle(engine, runs, combine=combine, group=group, expansion=expansion, label=label)
    tablets = engine.gather(shuffled.ranges.map(_write_range, url, finish), f"{label}: tablets")
    shuffled.release()
    return write_table(url, tablets)


def _keep(
    rows: Rows, store: Store, folder: str, largest_held: int, range_bytes: int
) -> tuple[Sample, Run]:
    run = rows if byte_size(rows) <= largest_held else store(rows, folder)
    return sample_run(rows, range_bytes), run


def _describe(kept: tuple[Sample, Run]) -> tuple[Sample, Run | None]:
    sample, run = kept
    return sample, None if isinstance(run, dict) else run


def _runs_of(partitions: list[list[tuple[Sample, Run]]]) -> list[Run]:
    return [run for partition in partitions for _, run in partition]


def _boundaries(
    samples: Sequence[Sample], count: int, group: Group | None, cuts: Column | None
) -> Any:
    """Up to `count - 1` distinct keys that cut the samples' weight evenly, and the `cuts`."""
    keys = concatenate([sample.keys for sample in samples])
    sizes = [row_count(sample.keys) for sample in samples]
    weights = np.repeat([sample.weight for sample in samples] / np.maximum(sizes, 1), sizes)
    order = sort_order(keys)
    marks = np.arange(1, count) * (weights.sum() / max(count, 1))
    chosen = take(keys, order[np.searchsorted(np.cumsum(weights[order]), marks)])
    if group and row_count(chosen):
        chosen = group(chosen)
    if cuts is not None:
        chosen = concatenate([chosen, cuts])
    chosen = take(chosen, sort_order(chosen))
    return take(chosen, group_starts(chosen))


def _plan_merges(
    spans: list[_Span], samples: Sequence[Sample], range_bytes: int
) -> tuple[list[_Span], list[_Span]]:
    """Merges that each turn a band of ranges in some runs into one run, and the ranges in those.

    With about sqrt(ranges) bands, pieces number (runs + ranges) * sqrt(ranges), not runs * ranges.
    """
    width = math.isqrt(len(spans)) + 1
    bands = [spans[start : start + width] for start in range(0, len(spans), width)]
    lows: Any = concatenate([band[0].low for band in bands[1:] if band[0].low is not None])
    weights = np.zeros((len(bands), len(samples)))
    for run, (keys, weight) in enumerate(samples):
        hits = np.bincount(search(lows, keys, "right"), minlength=len(bands))
        weights[:, run] = hits * weight / max(row_count(keys), 1)
    merges: list[_Span] = []
    narrowed = []
    for band, in_runs in zip(bands, weights, strict=True):
        first = len(merges)
        starts = np.flatnonzero(np.diff((np.cumsum(in_runs) - in_runs) // range_bytes, prepend=-1))
        for start, stop in pairwise([*starts.tolist(), len(samples)]):
            merges.append(_Span(len(merges), band[0].low, band[-1].high, slice(start, stop)))
        narrowed += [span._replace(runs=slice(first, len(merges))) for span in band]
    return merges, narrowed


def _read_range(span: _Span, runs: Sequence[Run], combine: Combine | None) -> Range:
    return Range(span.number, merge_runs(runs[span.runs], span.low, span.high, combine))


def _open_section(
    numbered: tuple[int, list[_Span]], runs: Sequence[Run], combine: Combine | None
) -> Section:
    return Section(*numbered, runs, combine)


def _merge_to_run(
    span: _Span, runs: Sequence[Run], combine: Combine | None, store: Store, folder: str
) -> Run:
    return store(_read_range(span, runs, combine).rows, folder)


def _write_range(merged: Range, url: str, finish: Combine | None) -> TabletInfo:
    rows = finish(merged.rows) if finish else merged.rows
    return write_tablet(tablet_url(url, merged.index), rows)
