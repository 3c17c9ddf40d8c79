"""From what the user asked for to checked steps, before any task runs."""

import logging
import os
from dataclasses import replace
from typing import Any, cast

from mtcore.toolkit.jobs import partitioners
from mtcore.toolkit.jobs.hadoop import spellings as hadoop
from mtcore.toolkit.jobs.hadoop.aggregate import AGGREGATE
from mtcore.toolkit.jobs.hadoop.properties import Properties, as_environment
from mtcore.toolkit.jobs.job import InputFormat, Job, JobSettings, OutputFormat, StreamingJob
from mtcore.toolkit.jobs.loading import Code, Named, Pickled
from mtcore.toolkit.jobs.python.step import PythonStep
from mtcore.toolkit.jobs.separators import Splitter
from mtcore.toolkit.jobs.streaming.command import split_command
from mtcore.toolkit.jobs.streaming.step import StreamingStep
from mtcore.toolkit.jobs.task import Plan, Task, running
from mtcore.toolkit.sort.order import Fields, KeyField, separator_bytes
from storage.errors import UsageError

Step = PythonStep | StreamingStep
AnyJob = Job[Any, Any, Any, Any] | StreamingJob | str

_COMPARATOR = "mapreduce.job.output.key.comparator.class"
_COMPARATOR_OPTIONS = "mapreduce.partition.keycomparator.options"
_PARTITIONER_OPTIONS = "mapreduce.partition.keypartitioner.options"
_PARTITIONER_FIELDS = "num.key.fields.for.partition"
_FIELD_SEPARATOR = "mapreduce.map.output.key.field.separator"
# Text.hashCode starts from 1, and KeyFieldBasedPartitioner from 0.
_TEXT_SEED, _FIELD_SEED = 1, 0

log = logging.getLogger("mtflows")


def resolve(given: JobSettings) -> JobSettings:
    """The settings with the properties applied, and our names for Hadoop's classes."""
    settings = Properties(given.properties).fill_in(given)
    reading = hadoop.choose("--input-format", settings.input_format, hadoop.INPUT_FORMATS)
    writing = hadoop.choose("--output-format", settings.output_format, hadoop.OUTPUT_FORMATS)
    partitioner = settings.partitioner
    if ":" not in partitioner:
        partitioner = hadoop.choose("--partitioner", partitioner, hadoop.PARTITIONERS)
    if settings.compress and writing != "text":
        raise UsageError("Only text output can be compressed. Leave out the compression.")
    separator_bytes(settings.input_separator, "--input-separator")
    separator_bytes(settings.output_separator, "--output-separator")
    return replace(
        settings,
        input_format=cast(InputFormat, reading),
        output_format=cast(OutputFormat, writing),
        partitioner=partitioner,
    )


def plan_steps(job: AnyJob, plan: Plan) -> list[Step]:
    # Importing a job runs its code, which may already ask for side files.
    with running(Task(plan, "map", 0)):
        if isinstance(job, StreamingJob):
            return [_streaming_step(job, plan)]
        return list(_python_steps(job, plan))


def _own_partitioner(plan: Plan) -> Code | None:
    if plan.settings.partitioner in partitioners.BUILT_IN:
        return None
    code = Named.find("--partitioner", plan.settings.partitioner, plan.shipment.folder())
    if not callable(code.load(plan.shipment.folder())):
        raise UsageError("--partitioner must name a function of a key and the number of reducers.")
    return code


def _python_steps(given: Job[Any, Any, Any, Any] | str, plan: Plan) -> list[PythonStep]:
    settings, shipped = plan.settings, plan.shipment.folder()
    code = Named.find("--job", given, shipped) if isinstance(given, str) else Pickled.of(given)
    if not isinstance(job := code.load(shipped), Job):
        raise UsageError(
            f"{given} is a {type(job).__name__}, not a job. Make one with "
            "`job = mtflows.Job(map=..., reduce=...)`."
        )
    if settings.partitioner == partitioners.KEY_FIELDS:
        raise UsageError("Key fields are for commands. Give the Job a `partition` function.")
    for name in settings.properties:
        if name.startswith("stream.") or "comparator" in name or "partition" in name:
            raise UsageError(f"The property {name} is for commands, not for a Python job.")
    partitioner = _own_partitioner(plan) or settings.partitioner
    steps = []
    for number, step in enumerate(job.steps):
        reducers = settings.reducers if step.reducers is None else step.reducers
        if not reducers and step.reduce:
            raise UsageError("With no reducers, the job's `reduce` would never run. Give some.")
        steps.append(PythonStep(code, number, reducers or 0, partitioner))
    return steps


def _streaming_step(job: StreamingJob, plan: Plan) -> StreamingStep:
    properties = Properties(plan.settings.properties)
    commands = {
        role: hadoop.command_of(role, getattr(job, role))
        for role in ("mapper", "combiner", "reducer")
    }
    for role, command in commands.items():
        if command is not None:
            split_command(role, command)
    ignore_key = plan.settings.input_format == "text"
    if "stream.map.input.ignoreKey" in properties:
        ignore_key = properties.flag("stream.map.input.ignoreKey")
    map_output, reduce_output = (
        Splitter(
            properties.separator(f"stream.{phase}.output.field.separator"),
            properties.number(f"stream.num.{phase}.output.key.fields", minimum=1),
        )
        for phase in ("map", "reduce")
    )
    return StreamingStep(
        mapper=commands["mapper"],
        # Equal lines are combined anyway, which is most of what that combiner would do.
        combiner=None if commands["combiner"] == AGGREGATE else commands["combiner"],
        reducer=commands["reducer"],
        reducers=0 if job.reducer == "NONE" else plan.settings.reducers or 0,
        partitioner=_own_partitioner(plan) or _hashed_fields(plan.settings.partitioner, properties),
        order=_order(properties),
        map_input=None if ignore_key else properties.separator("stream.map.input.field.separator"),
        map_output=map_output,
        reduce_input=properties.separator("stream.reduce.input.field.separator"),
        reduce_output=reduce_output,
        pad_keys=job.pad_keys,
        check_status=properties.flag("stream.non.zero.exit.is.failure"),
        environment={**as_environment(plan.settings.properties), **job.environment},
        working_folder=os.getcwd(),
    )


def _hashed_fields(partitioner: str, properties: Properties) -> tuple[Fields, int] | None:
    if partitioner != partitioners.KEY_FIELDS:
        _note_unused(properties, _PARTITIONER_OPTIONS, "-partitioner KeyFieldBasedPartitioner")
        return (Fields((KeyField(),)), _TEXT_SEED) if partitioner == partitioners.HASH else None
    spans = properties.key_fields(_PARTITIONER_OPTIONS)
    if count := properties.number(_PARTITIONER_FIELDS):
        spans = (KeyField(last=count),)
    return Fields(spans, properties.separator(_FIELD_SEPARATOR)), _FIELD_SEED


def _order(properties: Properties) -> Fields:
    if not (comparator := properties.text(_COMPARATOR)):
        _note_unused(properties, _COMPARATOR_OPTIONS, f"-D {_COMPARATOR}=KeyFieldBasedComparator")
        return Fields()
    if hadoop.class_name(comparator) != "KeyFieldBasedComparator":
        raise UsageError(
            f"The comparator {comparator} is not supported. Use KeyFieldBasedComparator."
        )
    spans = properties.key_fields(_COMPARATOR_OPTIONS)
    return Fields(spans, properties.separator(_FIELD_SEPARATOR))


def _note_unused(properties: Properties, name: str, needed: str) -> None:
    if name in properties:
        log.warning("As in Hadoop, %s has no effect without %s.", name, needed)
