"""A step's map and reduce tasks, on the shuffle.

Map output goes to scratch files first. A mapper may print any amount, so a task leaves as many
runs as it needs; and a lost worker then never makes a finished task run again.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import Section, add_counts, shuffle
from mtcore.mapreduce.spill import Spill, spill
from mtcore.mapreduce.waiting import check_wanted
from mtcore.toolkit.jobs import partitioners
from mtcore.toolkit.jobs.parts import Destination, Written
from mtcore.toolkit.jobs.planning import Step
from mtcore.toolkit.jobs.python.watching import watched
from mtcore.toolkit.jobs.splits import Split
from mtcore.toolkit.jobs.streaming.step import StreamingStep
from mtcore.toolkit.jobs.task import Plan, Report, Task, attempt
from storage.columns import Ragged, Rows, byte_size, concatenate, row_count
from storage.fs import files
from storage.tables.keys import sort_rows

MOST_RUN_BYTES = 1 << 25
SAMPLES_PER_REDUCER = 32
LEAST_SAMPLES = 64

log = logging.getLogger("mtflows")


class Run(NamedTuple):
    file: Spill
    sample: list[tuple[bytes, float]]


def run_step(
    engine: Engine, plan: Plan, step: Step, splits: Sequence[Split], destination: Destination
) -> tuple[list[Written], Counter[str]]:
    counters: Counter[str] = Counter()
    if not step.reducers:
        mapping = engine.bag(splits).map(_map_only, plan, step, destination)
        return _collect(engine.gather(mapping, "Mapping"), counters), counters
    folder = engine.scratch()
    samples = max(SAMPLES_PER_REDUCER * step.reducers // len(splits), LEAST_SAMPLES)
    total_order = plan.settings.partitioner == partitioners.TOTAL_ORDER and step.reducers > 1
    mapping = engine.bag(splits).map(_map, plan, step, folder, samples * total_order)
    runs: list[Run] = _collect(engine.gather(mapping, "Mapping"), counters)
    shuffled = shuffle(
        engine,
        engine.bag([run.file for run in runs] or [None]).map(_read_run),
        combine=add_counts if isinstance(step, StreamingStep) else None,
        cuts=partitioners.cuts(step.reducers, [point for run in runs for point in run.sample]),
        label="Sorting",
    )
    reducing = shuffled.sections.map(_reduce, plan, step, destination)
    written = _collect(engine.gather(reducing, "Reducing"), counters)
    shuffled.release()
    files.remove(folder)
    return written, counters


def _collect(reports: Sequence[Report], counters: Counter[str]) -> list[Any]:
    for report in reports:
        counters.update(report.counters)
    if remarks := [report.remarks for report in reports if report.remarks]:
        log.info("%s", remarks[0])
    return [result for report in reports for result in report.results]


def _attempt(step: Step, work: Callable[[Task], list[Any]], first: Task, source: str) -> Report:
    """A command's timeout is kept by the loop that serves its pipes."""
    return attempt(
        work if isinstance(step, StreamingStep) else partial(watched, work), first, source
    )


def _map_only(split: Split, plan: Plan, step: Step, destination: Destination) -> Report:
    first = Task(plan, "map", split.index, split.file)
    return _attempt(step, lambda task: step.map_only(split, task, destination), first, str(split))


def _map(split: Split, plan: Plan, step: Step, folder: str, samples: int) -> Report:
    def work(task: Task) -> list[Run]:
        prefix = files.join(folder, task.folder.rpartition("/")[2])
        runs = _sorted_runs(step.map(split, task), min(plan.task_bytes // 8, MOST_RUN_BYTES))
        return [
            Run(spill(f"{prefix}-{split.index}-{number}", rows), _sample(rows, step, samples))
            for number, rows in enumerate(runs)
        ]

    return _attempt(step, work, Task(plan, "map", split.index, split.file), str(split))


def _reduce(section: Section, plan: Plan, step: Step, destination: Destination) -> Report:
    first = Task(plan, "reduce", section.index)
    source = f"partition {section.index} of the map output"
    return _attempt(
        step, lambda task: step.reduce(section.pieces, task, destination), first, source
    )


def _sorted_runs(batches: Iterable[Rows], size: int) -> Iterator[Rows]:
    held: list[Rows] = []
    for batch in batches:
        check_wanted()
        held.append(batch)
        if sum(map(byte_size, held)) >= size:
            rows, held = concatenate(held), []
            yield sort_rows(rows)
    if held:
        yield sort_rows(concatenate(held))


def _sample(rows: Rows, step: Step, wanted: int) -> list[tuple[bytes, float]]:
    """Keys at even steps through a run's records, each with the records that it stands for."""
    if not wanted or not row_count(rows):
        return []
    reached = np.cumsum(rows["count"])
    share = float(reached[-1]) / wanted
    chosen = np.searchsorted(reached, (np.arange(wanted) + 0.5) * share)
    return [
        (step.group_of(rows["key"].row(row).tobytes()), share * int(times))
        for row, times in zip(*np.unique(chosen, return_counts=True), strict=True)
    ]


def _read_run(file: Spill | None) -> Rows:
    if file is None:
        return {"key": Ragged.of_bytes([])}
    return {name: file.column(name) for name in file.places}
