"""Running a job, from its inputs to `_SUCCESS`."""

import contextlib
import os
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mtcore.mapreduce.engine import Engine
from mtcore.toolkit.jobs import publishing
from mtcore.toolkit.jobs.cells import CellDestination
from mtcore.toolkit.jobs.job import JobSettings, StreamingJob
from mtcore.toolkit.jobs.parts import Destination
from mtcore.toolkit.jobs.phases import run_step
from mtcore.toolkit.jobs.planning import AnyJob, Step, plan_steps, resolve
from mtcore.toolkit.jobs.shipping import Shipment
from mtcore.toolkit.jobs.splits import Split, input_splits, step_splits
from mtcore.toolkit.jobs.task import Plan
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.output import SCRATCH
from storage.artifacts.stream import StreamPart
from storage.cells import catalog
from storage.cells.table import CellTable
from storage.fs import files

KIND = "job-output"
VERSION = 1

Url = str | os.PathLike[str]


@dataclass(frozen=True)
class JobResult:
    """`parts` are the URLs of the part files, and `counters` are named `group.name`."""

    artifact: Artifact
    parts: list[str]
    records: int
    counters: dict[str, int]
    map_tasks: int


def run_job(
    job: AnyJob,
    inputs: Url | Sequence[Url],
    out: Url,
    settings: JobSettings | None = None,
    engine: Engine | None = None,
) -> JobResult:
    """Run a Job, a StreamingJob or `module:name`. With no `engine`, start one for the run."""
    if engine is None:
        with Engine() as own:
            return run_job(job, inputs, out, settings, own)
    urls = [*map(files.absolute, [inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    root, settings = files.absolute(out), resolve(settings or JobSettings())
    if not isinstance(job, StreamingJob):
        engine.use_processes()
    if settings.output_format == "cells":
        return _run_into_table(engine, job, urls, root, settings)

    def build(draft: Draft) -> None:
        with _planned(engine, settings) as plan:
            steps = plan_steps(job, plan)
            splits = input_splits(engine, urls, settings)
            # Parts wait beside the output, so that a failed run leaves an earlier one whole.
            staging = files.join(root, SCRATCH, uuid.uuid4().hex)
            written, counters = _run_steps(engine, plan, steps, splits, Destination(staging, True))
        parts = publishing.publish(written, root)
        files.remove(staging)
        if settings.output_format == "text" and not settings.compress:
            draft.text = [StreamPart(*part) for part in parts]
        draft.statistics = {
            "map_tasks": len(splits),
            "parts": [part.url.rpartition("/")[2] for part in parts],
            "records": sum(part.records for part in parts),
            "counters": dict(sorted(counters.items())),
        }

    with engine.output(root):
        publishing.check_output(root, urls, settings.overwrite)
        # A user's code has no fingerprint, so every run counts as new.
        artifact = engine.stage(
            "mapreduce",
            root,
            kind=KIND,
            version=VERSION,
            parameters={"inputs": urls, **_described(job)},
            inputs=[uuid.uuid4().hex],
            build=build,
        )
        publishing.mark_success(root)
    facts = artifact.statistics
    parts = [files.join(root, name) for name in facts["parts"]]
    return JobResult(artifact, parts, facts["records"], facts["counters"], facts["map_tasks"])


def _run_into_table(
    engine: Engine, job: AnyJob, urls: Sequence[str], out: str, settings: JobSettings
) -> JobResult:
    """The table gains all of the job's cells in one commit, or none of them."""
    with (
        CellTable.open(out, write=True) as table,
        engine.sharing_scratch(files.join(out, SCRATCH)),
        _planned(engine, settings) as plan,
    ):
        writer, steps = table.writer, plan_steps(job, plan)
        size, now = writer.state.tablet_bytes, writer.next_timestamp()
        last = Destination(out, True, CellDestination(out, table.families, size, now))
        splits = input_splits(engine, urls, settings)
        written, counters = _run_steps(engine, plan, steps, splits, last)
        writer.adopt([(each.family, each.run) for each in written])
    records = sum(each.records for each in written)
    artifact = Artifact.open(out, catalog.KIND, catalog.VERSION)
    return JobResult(artifact, [], records, dict(sorted(counters.items())), len(splits))


@contextlib.contextmanager
def _planned(engine: Engine, settings: JobSettings) -> Iterator[Plan]:
    shipment = Shipment.prepare(settings.files, settings.archives, engine.scratch())
    try:
        yield Plan(settings, shipment, engine.task_bytes)
    finally:
        shipment.end()


def _run_steps(
    engine: Engine, plan: Plan, steps: Sequence[Step], splits: Sequence[Split], last: Destination
) -> tuple[list[Any], Counter[str]]:
    counters: Counter[str] = Counter()
    try:
        for number, step in enumerate(steps, 1):
            final = number == len(steps)
            destination = last if final else Destination(engine.scratch(), False)
            written, counted = run_step(engine, plan, step, splits, destination)
            counters.update(counted)
            splits = [] if final else step_splits(written, plan.settings.maps)
    finally:
        if engine.client.status == "running":
            with contextlib.suppress(OSError):
                engine.client.run(plan.shipment.end, on_error="ignore")
    return written, counters


def _described(job: AnyJob) -> dict[str, str | None]:
    """The environment is left out, since it may hold secrets."""
    if isinstance(job, StreamingJob):
        return {"mapper": job.mapper, "combiner": job.combiner, "reducer": job.reducer}
    return {"job": job if isinstance(job, str) else None}
