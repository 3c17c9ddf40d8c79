"""The `mapreduce` flow."""

from flows.cli.summary import Summary
from flows.parameters.mapreduce import Parameters
from mtcore.jobs.job import JobSettings, StreamingJob
from mtcore.jobs.running import run_job
from mtcore.mapreduce.engine import Engine


def run(parameters: Parameters, engine: Engine) -> Summary:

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
