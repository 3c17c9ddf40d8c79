"""The `mapreduce` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import Field, model_validator

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, Inputs
from mtcore.toolkit.jobs.hadoop.spellings import rewrite_arguments

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine

__all__ = ["EXAMPLE", "Parameters", "rewrite_arguments"]


class Parameters(FlowParameters):
    """Run your own mapper and reducer: commands, as Hadoop streaming does, or a Python job.

    Hadoop's spellings work too, such as -input, -output, -mapper, -files and -D.
    """

    claims_output: ClassVar[bool] = False

    input: Inputs = Field(title="Input", description="Files, folders or globs.")
    mapper: str | None = Field(None, title="Mapper", description="A command. It gets no shell.")
    reducer: str | None = Field(
        None, title="Reducer", description="A command, aggregate, or NONE for a map-only job."
    )
    combiner: str | None = Field(
        None, title="Combiner", description="A command that shrinks a mapper's sorted output."
    )
    job: str | None = Field(
        None, title="Python job", description="A mtflows.Job, as module:name or file.py:name."
    )
    reducers: int | None = Field(
        None,
        ge=0,
        title="Reducers",
        description="How many part files. 0 makes a map-only job. Default: 1.",
    )
    maps: int | None = Field(
        None, ge=1, title="Map tasks", description="About how many. A file has at least one."
    )
    partitioner: str = Field(
        "hash",
        title="Partitioner",
        description="hash, key-fields, total-order, or your function as module:name.",
    )
    input_format: str = Field(
        "text", title="Input format", description="text, key-value, sequence or cells."
    )
    output_format: str = Field(
        "text",
        title="Output format",
        description="text, sequence, or cells to add to the table at --out.",
    )
    input_separator: str = Field(
        "\t", title="Input separator", description="What ends the key in key-value input."
    )
    output_separator: str = Field(
        "\t", title="Output separator", description="What follows the key in text output."
    )
    compress: bool = Field(False, title="Compress", description="Write the parts with gzip.")
    pad_keys: bool = Field(
        False, title="Pad keys", description="Add a tab to a line that has none, as Hadoop does."
    )
    file: Inputs = Field(
        [], title="Files", description="Scripts and side files for each task. URL#name renames."
    )
    archive: Inputs = Field([], title="Archives", description="Zip or tar files to unpack there.")
    env: list[str] = Field([], title="Environment", description="NAME=VALUE for the commands.")
    property: list[str] = Field([], title="Properties", description="NAME=VALUE, as Hadoop's -D.")
    attempts: int = Field(4, ge=1, title="Attempts", description="How often a task is tried.")
    timeout: float = Field(
        600,
        ge=0,
        title="Timeout",
        description="Seconds that your code may read and write nothing. 0 is no limit.",
    )
    overwrite: bool = Field(False, title="Overwrite", description="Replace an earlier output.")

    @model_validator(mode="after")
    def _check_job(self) -> Self:
        commands = (self.mapper, self.reducer, self.combiner)
        if self.job is not None and (commands != (None,) * 3 or self.env or self.pad_keys):
            raise ValueError(
                "--job takes no --mapper, --reducer, --combiner, --env or --pad-keys, which are "
                "for commands."
            )
        for flag, given in (("--env", self.env), ("--property", self.property)):
            for assignment in given:
                if assignment.find("=") < 1:
                    raise ValueError(f"{flag} takes NAME=VALUE, not {assignment!r}.")
        return self


EXAMPLE = (
    "mtflows mapreduce --input train.en --mapper 'python3 mapper.py' "
    "--reducer 'python3 reducer.py' --out runs/words"
)


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.toolkit.jobs.job import JobSettings, StreamingJob
    from mtcore.toolkit.jobs.running import run_job

    job = parameters.job or StreamingJob(
        parameters.mapper,
        parameters.reducer,
        parameters.combiner,
        _by_name(parameters.env),
        parameters.pad_keys,
    )
    settings = JobSettings(
        **parameters.model_dump(include=set[str](JobSettings.__match_args__)),
        files=parameters.file,
        archives=parameters.archive,
        properties=_by_name(parameters.property),
    )
    result = run_job(job, parameters.input, parameters.out, settings, engine)
    facts = {
        "Map tasks": f"{result.map_tasks:,}",
        "Part files": f"{len(result.parts):,}",
        "Records": f"{result.records:,}",
        **{name: f"{amount:,}" for name, amount in result.counters.items()},
    }
    tool = "inspect" if result.artifact.text is None else "export"
    return Summary(result.artifact, facts=facts, next_command=["mtflows", tool, parameters.out])


def _by_name(assignments: list[str]) -> dict[str, str]:
    return dict(assignment.partition("=")[::2] for assignment in assignments)
