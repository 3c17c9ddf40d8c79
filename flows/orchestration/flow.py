"""A workflow as a Prefect flow, whose tasks are its stages.

Prefect would log an exception with its whole chain of causes, which may quote a URL's password.
So failures reach it only as states with a redacted message.
"""

import contextlib
import inspect
import logging
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from prefect import Flow, Task, get_run_logger
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import MissingContextError
from prefect.states import Completed, Failed

from flows import commands
from flows.cli.arguments import validate
from flows.cli.progress import Lines
from flows.cli.summary import Summary
from flows.orchestration.markdown import summary_markdown
from flows.parameters.base import FlowParameters
from flows.running import run_stages
from mtcore.mapreduce.observer import Observer, Work
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import redacted
from storage.errors import MtflowsError, redact

_PROGRESS_SECONDS = 2

log = logging.getLogger("mtflows")


class _Attempt:
    """Calls a function for Prefect, and keeps its result or its exception to itself."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self._function = function
        self._value: Any = None
        self._error: Exception | None = MtflowsError("Prefect ended the run before it finished.")

    def state(self) -> Any:
        try:
            self._value, self._error = self._function(), None
        except Exception as error:
            self._error = error
            foreseen = isinstance(error, MtflowsError | OSError)
            return Failed(message=redact(str(error) if foreseen else traceback.format_exc()))
        return Completed()

    def result(self) -> Any:
        if self._error:
            raise self._error
        return self._value


class _Tasks(Observer):
    """Shows stages and progress in Prefect, and passes them on to the terminal."""

    def __init__(self, terminal: Observer) -> None:
        self._terminal = terminal
        self._bar: Any = create_progress_artifact(0.0, description="Starting")
        self._shown = time.monotonic()

    def stage(self, name: str, work: Work) -> Artifact:
        attempt = _Attempt(lambda: self._terminal.stage(name, work))
        options: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False, "retries": 0}
        Task(lambda: attempt.state(), name=name, task_run_name=name, **options)(return_state=True)
        return attempt.result()

    def step(self, number: int, total: int, title: str) -> None:
        self._terminal.step(number, total, title)

    def started(self, name: str) -> None:
        self._terminal.started(name)

    def finished(self, name: str, seconds: float) -> None:
        self._terminal.finished(name, seconds)

    def progress(self, label: str, done: int, total: int) -> None:
        self._terminal.progress(label, done, total)
        if time.monotonic() - self._shown > _PROGRESS_SECONDS:
            self.show(label, done / max(total, 1))

    def show(self, label: str, share: float) -> None:
        update_progress_artifact(self._bar, 100 * share, description=label)
        self._shown = time.monotonic()


class _RunLog(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._flow_log = get_run_logger()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            logger = get_run_logger()
        except MissingContextError:  # a worker's thread
            logger = self._flow_log
        logger.log(record.levelno, "%s", redact(record.getMessage()))


@contextlib.contextmanager
def _logging_to_prefect() -> Iterator[None]:
    handler, level = _RunLog(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _run(name: str, parameters: FlowParameters, terminal: Observer) -> Summary:
    with _logging_to_prefect():
        tasks = _Tasks(terminal)
        summary = run_stages(name, parameters, tasks)
    tasks.show("Done", 1.0)
    get_run_logger().info("%s", "\n".join(summary.lines()) or "Done.")
    create_markdown_artifact(summary_markdown(summary), f"{name}-summary", "Summary")
    return summary


def _flow(name: str, body: Callable[..., Any]) -> Flow:
    """`body` takes the workflow's parameters by name, each as a field of its own."""
    model = commands.interface(name).Parameters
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
    description = inspect.cleandoc(model.__doc__ or "")
    return Flow(
        body, name, description=description, validate_parameters=False, persist_result=False
    )


def run_once(name: str, parameters: FlowParameters, terminal: Observer) -> Summary:
    """Prefect records the parameters without their passwords."""
    attempt = _Attempt(lambda: _run(name, parameters, terminal))
    recorded = redacted(parameters.model_dump(mode="json"))
    _flow(name, lambda **_: attempt.state())(**recorded, return_state=True)
    return attempt.result()


def deployed_flow(name: str) -> Flow:
    """The flow that a form or a schedule starts."""

    def body(**values: Any) -> Any:
        # In the form's boxes, Enter adds a line break.
        typed = {k: v.strip("\r\n") if isinstance(v, str) else v for k, v in values.items()}
        given = {key: value for key, value in typed.items() if value not in (None, "", [])}
        model = commands.interface(name).Parameters
        state = _Attempt(lambda: _run(name, validate(model, given, {}), Lines())).state()
        # The run's process now only sends its logs and exits, where Ctrl-C would be a traceback.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        return state

    return _flow(name, body)
