"""A workflow as a Prefect flow: its log, its tasks, and its result on the run's page."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from prefect import Flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.orchestration import get_client
from prefect.exceptions import TerminationSignal
from prefect.runtime import flow_run
from prefect.states import Completed

from flows import catalog
from flows.cli.summary import Summary
from flows.flags.base import FlowParameters
from flows.prefect import owner, results
from flows.prefect.forms import description
from flows.prefect.logs import hide_repetitions, logging_to_prefect
from flows.prefect.markdown import in_own_direction, summary_markdown
from flows.prefect.tasks import Attempt, Tasks
from flows.running import run_stages
from mtcore.mapreduce.observer import Observer
from storage.artifacts.manifest import redacted

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Page(NamedTuple):
    """What a run's page gets. Links need a `serve` to lead to, and a preview takes time to make."""

    links: bool
    preview: bool = True


def run_once(name: str, parameters: FlowParameters, terminal: Observer, page: Page) -> Summary:
    """A run from the command line. Prefect records its parameters without their passwords."""

    def work() -> Summary:
        belongs_to(owner.this_process())
        with logging_to_prefect():
            tasks = Tasks(terminal)
            summary = run_stages(name, parameters, tasks)
        # A run in which only some files failed still has a summary for the terminal.
        partial.extend([summary] if summary.failure else [])
        show_result(name, summary, tasks, page)
        return summary

    partial: list[Summary] = []
    attempt, recorded = Attempt(work), redacted(parameters.model_dump(mode="json"))
    as_flow(name, lambda **_: outcome(attempt))(**recorded, return_state=True)
    if isinstance(attempt.error, TerminationSignal):
        raise KeyboardInterrupt
    return partial[0] if partial else attempt.result()


def run_within(
    name: str, parameters: FlowParameters, observer: Observer, engine: "Engine | None"
) -> Summary:
    """As part of the user's own run, which gets the stages as tasks, their log and the summary."""
    with logging_to_prefect():
        tasks = Tasks(observer)
        summary = run_stages(name, parameters, tasks, engine)
    show_result(name, summary, tasks, Page(links=False, preview=False))
    return summary


def belongs_to(process: str) -> None:
    """Say whose end means that this run has crashed."""
    with get_client(sync_client=True) as client:
        client.update_flow_run_labels(flow_run.id, {owner.LABEL: process})


def outcome(attempt: Attempt, reword: Callable[[str], str] = str) -> Any:
    """Make the attempt, and give the run's last state. The reason for a failure is logged."""
    if attempt.make():
        return Completed()
    state = attempt.ending(reword)
    if state.is_failed():
        get_run_logger().error("%s", state.message)
    return state


def show_result(name: str, summary: Summary, tasks: Tasks, page: Page) -> None:
    told, first_lines = summary.output or summary.samples, ""
    if page.preview and summary.artifact and not told:
        first_lines = results.preview(summary.artifact)
    offered = results.publish(summary) if page.links else []
    markdown = summary_markdown(summary, first_lines, offered)
    create_markdown_artifact(markdown, f"{name}-summary", "The result, and links to download it")
    tasks.show("Done", 1.0)
    lines = summary.lines() or ["Done."]
    if shown := (told or first_lines).rstrip():
        lines += ["", in_own_direction(shown), ""]
    if offered:
        lines.append(f"To download the result, open Artifacts and then {name}-summary.")
    get_run_logger().info("%s", "\n".join(lines))
    summary.check()


def as_flow(name: str, body: Callable[..., Any]) -> Flow:
    """`body` takes the workflow's parameters by name, each as a field of its own."""
    hide_repetitions()
    model = catalog.load(name).Parameters
    body.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(
                key,
                inspect.Parameter.KEYWORD_ONLY,
                default=None if field.is_required() else field.default,
            )
            for key, field in model.model_fields.items()
        ]
    )
    return Flow(
        body, name, description=description(name), validate_parameters=False, persist_result=False
    )
