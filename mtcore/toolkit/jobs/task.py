"""One task of a job on a worker: its folder, its counters and its attempts."""

import contextlib
import contextvars
import logging
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mtcore.toolkit.jobs.job import JobSettings
from mtcore.toolkit.jobs.shipping import Shipment
from storage.errors import MtflowsError, UsageError

log = logging.getLogger("mtflows")


class TaskError(MtflowsError):
    """One attempt at a task failed in the user's code. Another may succeed."""


class Plan(NamedTuple):
    """What all tasks of a job share. A task may hold `task_bytes` of memory."""

    settings: JobSettings
    shipment: Shipment
    task_bytes: int


@dataclass
class Task:
    """One attempt. Only the counters and remarks of an attempt that succeeds are kept."""

    plan: Plan
    phase: Literal["map", "reduce"]
    index: int
    input_file: str = ""
    attempt: int = 0
    folder: str = ""
    counters: Counter[str] = field(default_factory=Counter)
    remarks: str = ""
    signs_of_life: int = 0


class Report(NamedTuple):
    """A task's runs or output files."""

    results: list[Any]
    counters: Counter[str]
    remarks: str


_CURRENT: contextvars.ContextVar[Task] = contextvars.ContextVar("task")


def increment(group: str, name: str, amount: int = 1) -> None:
    """Add to one of the job's counters. Outside a job, as in a unit test, it does nothing."""
    if task := _CURRENT.get(None):
        task.counters[f"{group}.{name}"] += amount
        task.signs_of_life += 1


def input_file() -> str:
    """The path or URL of the file that this map task reads."""
    task = _CURRENT.get(None)
    return task.input_file if task else ""


def side_file(name: str) -> Path:
    """This worker's copy of a shipped file. Outside a job, the file in the working folder."""
    task = _CURRENT.get(None)
    path = Path(task.plan.shipment.folder() if task else "", name)
    if not path.exists():
        raise UsageError(f"The job asks for the side file {name}. Ship it with --file.")
    return path


@contextlib.contextmanager
def running(task: Task) -> Iterator[Task]:
    """Give the user's code its task, and turn what it raises into a TaskError."""
    token = _CURRENT.set(task)
    try:
        yield task
    except MtflowsError:
        raise
    except (Exception, SystemExit) as error:
        raise TaskError(describe(error)) from None
    finally:
        _CURRENT.reset(token)


def attempt(work: Callable[[Task], list[Any]], first: Task, source: str) -> Report:
    """Try `work` until it succeeds, each time in a new folder. `source` names its input."""
    number, attempts = 0, first.plan.settings.attempts
    name = f"{first.phase.title()} task {first.index}"
    while True:
        task = replace(first, attempt=number, counters=Counter())
        try:
            with tempfile.TemporaryDirectory(prefix="mtflows-task-") as task.folder, running(task):
                task.plan.shipment.link_into(task.folder)
                return Report(work(task), task.counters, task.remarks)
        except TaskError as error:
            number += 1
            if number == attempts:
                times = "once" if attempts == 1 else f"{attempts} times"
                raise MtflowsError(f"{name} failed {times} on {source}. {error}") from None
            log.info("%s failed, and is tried again.", name)


def describe(error: BaseException, call: str = "The job") -> str:
    """The error, and the lines of the user's code that led to it."""
    ours = str(Path(__file__).parent)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if ours not in f.filename]
    places = [
        f"\n  {frame.filename}, line {frame.lineno}, in {frame.name}: {frame.line}"
        for frame in frames
        if frame.filename != contextlib.__file__
    ]
    message = "".join(traceback.format_exception_only(error)).strip()
    return f"{call} raised {message[:2000]}{''.join(places[-5:])}"
