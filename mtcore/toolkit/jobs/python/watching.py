"""The timeout of a Python job.

The task runs in a thread of its own, which the worker's thread watches and can leave behind. As
in Hadoop, a record that is read or written and a counter that changes are signs of life.
"""

import contextlib
import contextvars
import ctypes
import faulthandler
import multiprocessing
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from distributed.worker import thread_state

from mtcore.mapreduce.waiting import check_wanted
from mtcore.toolkit.jobs.task import Task, TaskError, running
from storage.errors import MtflowsError

TICK_SECONDS = 0.2
# Code that holds the interpreter's lock stops the watcher too. Its process ends this much later.
FROZEN_SECONDS = 10
# The functions that call the user's code. Time in our own, such as a sort, is not theirs.
_CALLERS = {"_mapped", "_combined", "_reduced", "ask"}
_OURS = str(Path(__file__).parents[1])
_ADVICE = "If it needs longer, raise --timeout, or have it call mtflows.increment as it goes."


def watched(work: Callable[[Task], list[Any]], task: Task) -> list[Any]:
    """The result of `work`, unless the user's code in it shows no sign of life for too long."""
    if not (timeout := task.plan.settings.timeout):
        return work(task)
    result: Future[list[Any]] = Future()
    dask_state = dict(vars(thread_state))

    def run() -> None:
        vars(thread_state).update(dask_state)
        try:
            with running(task):
                result.set_result(work(task))
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True)
    with _exit_when_frozen(task) as postpone:
        postpone()
        thread.start()
        try:
            signs, last_sign = -1, 0.0
            while not wait([result], TICK_SECONDS).done:
                postpone()
                check_wanted()
                place = _users_place(thread)
                if place is None or signs != task.signs_of_life:
                    signs, last_sign = task.signs_of_life, time.monotonic()
                elif time.monotonic() - last_sign > timeout:
                    raise TaskError(_timed_out(timeout, place))
        finally:
            if not result.done():
                # A loop ends at once, and a wait when it returns.
                stop = ctypes.py_object(SystemExit)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), stop)
    return result.result()


def _timed_out(timeout: float, place: str) -> str:
    return f"The job timed out: it read and wrote nothing for {timeout:g} s. {_ADVICE}{place}"


def _users_place(thread: threading.Thread) -> str | None:
    """The lines at which the thread stands in the user's code, or None if it is in ours."""
    innermost = sys._current_frames().get(thread.ident or 0)
    places: list[str] = []
    for frame, line in traceback.walk_stack(innermost) if innermost else ():
        code = frame.f_code
        if code.co_filename.startswith(_OURS):
            return "".join(places[::-1][:5]) if code.co_name in _CALLERS else None
        places.append(f"\n  {code.co_filename}, line {line}, in {code.co_name}")
    return None


@contextlib.contextmanager
def _exit_when_frozen(task: Task) -> Iterator[Callable[[], None]]:
    """End the worker's process unless the function given is called often enough.

    Dask then starts a new one, whose attempt finds the note that this one left.
    """
    if multiprocessing.parent_process() is None:
        yield lambda: None
        return
    timeout = task.plan.settings.timeout
    name = f"mtflows-frozen-{task.plan.shipment.job}-{task.phase}-{task.index}"
    note = Path(tempfile.gettempdir(), name)
    try:
        if note.exists() and note.stat().st_size:
            raise MtflowsError(
                f"{task.phase.title()} task {task.index} froze its worker in one call, such as to "
                f"a regular expression. {_timed_out(timeout, '')}"
            )
        with note.open("w") as file:
            try:
                yield lambda: faulthandler.dump_traceback_later(
                    timeout + FROZEN_SECONDS, file=file, exit=True
                )
            finally:
                faulthandler.cancel_dump_traceback_later()
    finally:
        note.unlink(missing_ok=True)
