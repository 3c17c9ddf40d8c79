"""A run's stages as Prefect tasks, which take and return the URLs of artifacts.

Prefect would log an exception with its whole chain of causes, which may quote a URL's password.
So failures reach it only as states with a redacted message.
"""

import time
import traceback
from collections.abc import Callable
from typing import Any

from prefect import Task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.states import Cancelled, Failed

from mtcore.mapreduce import retrying
from mtcore.mapreduce.observer import Observer, Work
from storage.artifacts.artifact import Artifact
from storage.errors import MtflowsError, redact

_PROGRESS_SECONDS = 2


class Attempt:
    """Calls a function for Prefect, and keeps its result or its exception to itself."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self._function = function
        self._value: Any = None
        self.error: BaseException | None = MtflowsError("Prefect ended the run before it finished.")

    def make(self) -> bool:
        try:
            self._value, self.error = self._function(), None
        except BaseException as error:
            self.error = error
        return self.error is None

    def ending(self, reword: Callable[[str], str] = str) -> Any:
        """The state for an attempt that did not succeed."""
        if not isinstance(self.error, Exception):
            return Cancelled(message="Stopped before it finished.")
        if isinstance(self.error, MtflowsError | OSError):
            return Failed(message=reword(redact(str(self.error))))
        return Failed(message=redact("".join(traceback.format_exception(self.error))))

    def result(self) -> Any:
        if self.error:
            raise self.error
        return self._value


class Tasks(Observer):
    """Shows stages and progress in Prefect, and passes them on to the terminal."""

    def __init__(self, terminal: Observer) -> None:
        self._terminal = terminal
        self._bar: Any = create_progress_artifact(0.0, description="Starting")
        self._shown = time.monotonic()
        self._step: tuple[str, float] | None = None
        # A state that is passed to a task becomes its result, and an edge of the UI's graph.
        self._results: dict[str, Any] = {}

    def stage(self, name: str, work: Work) -> Artifact:
        attempt = Attempt(work)

        def build(out: str, inputs: list[str]) -> Any:
            return out if attempt.make() else attempt.ending()

        def may_retry(*_: Any) -> bool:
            error = attempt.error
            return isinstance(error, Exception) and work.pause_after(error) is not None

        task = Task(
            build,
            name=name,
            task_run_name=name,
            cache_policy=NO_CACHE,
            persist_result=False,
            # `work` gives up first, and marks the error so that no outer stage tries again.
            retries=len(retrying.PAUSES) + 1,
            retry_delay_seconds=list(retrying.PAUSES),
            retry_condition_fn=may_retry,
        )
        inputs = [self._results[url] for url in work.inputs]
        self._results[work.url] = task(redact(work.url), inputs, return_state=True)
        return attempt.result()

    def step(self, number: int, total: int, title: str) -> None:
        self._terminal.step(number, total, title)
        self._step = f"{title} (step {number} of {total})", (number - 1) / total
        self.show(*self._step)

    def started(self, name: str) -> None:
        self._terminal.started(name)

    def finished(self, name: str, seconds: float) -> None:
        self._terminal.finished(name, seconds)

    def progress(self, label: str, done: int, total: int) -> None:
        self._terminal.progress(label, done, total)
        if self._step is None and time.monotonic() - self._shown > _PROGRESS_SECONDS:
            self.show(label, done / max(total, 1))

    def show(self, label: str, share: float) -> None:
        update_progress_artifact(self._bar, 100 * share, description=label)
        self._shown = time.monotonic()
