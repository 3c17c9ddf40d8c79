"""A run that a form or a schedule starts, in a process of its own.

A deployment finds its flow here: `flows.prefect.entry.naive_bayes`, and so on.
"""

import functools
import logging
import os
import signal
import threading
import time
from typing import Any

from prefect import Flow
from prefect.exceptions import TerminationSignal
from prefect.logging.handlers import APILogHandler

from flows import catalog
from flows.cli.progress import Lines
from flows.cli.summary import Summary
from flows.flags.base import FlowParameters
from flows.prefect import owner
from flows.prefect.flow import Page, as_flow, belongs_to, outcome, show_result
from flows.prefect.forms import in_form_words, read_form
from flows.prefect.logs import logging_to_prefect
from flows.prefect.results import ADDRESS_VARIABLE
from flows.prefect.tasks import Attempt, Tasks
from flows.running import run_stages
from storage.artifacts.lock import BusyError

# Prefect's own UI polls a run's state every five seconds, and its log only once it has seen it
# running. On a server that is not ours, a failure waits for both polls, or its reason goes unseen.
_TWO_POLLS_SECONDS = 11
_POLL_SECONDS = 1
_CLEANUP_SECONDS = 20


def __getattr__(name: str) -> Flow:
    flow = name.replace("_", "-")
    if flow not in catalog.FLOWS:
        raise AttributeError(name)
    return as_flow(flow, lambda **values: _run(flow, values))


def _run(name: str, values: dict[str, Any]) -> Any:
    serve = os.environ.get(owner.SERVE_VARIABLE)
    belongs_to(serve or owner.this_process())
    if serve:
        _end_with(serve)

    def work() -> None:
        parameters, tasks = read_form(name, values), Tasks(Lines())
        with logging_to_prefect():
            summary = _run_in_turn(name, parameters, tasks)
        show_result(name, summary, tasks, Page(links=bool(serve)))

    attempt = Attempt(work)
    state = outcome(attempt, functools.partial(in_form_words, name))
    if serve and not owner.is_alive(serve):
        # Nobody may be left to tell. The next `serve` marks the run as crashed.
        os._exit(1)
    if isinstance(attempt.error, TerminationSignal):
        # Prefect knows whether it was asked to cancel, and ends the run accordingly.
        raise attempt.error
    if threading.current_thread() is threading.main_thread():
        # The process now only sends its logs and exits, where Ctrl-C would be a traceback.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    APILogHandler().flush()
    if state.is_failed() and ADDRESS_VARIABLE in os.environ:
        time.sleep(_TWO_POLLS_SECONDS)
    return state


def _run_in_turn(name: str, parameters: FlowParameters, tasks: Tasks) -> Summary:
    """Waits while another run writes the same folder, as after a second click on Submit."""
    said = False
    while True:
        try:
            return run_stages(name, parameters, tasks)
        except BusyError:
            if not said:
                logging.getLogger("mtflows").info(
                    "Waiting for another run that writes %s.", parameters.out
                )
            said = True
            time.sleep(_POLL_SECONDS)


def _end_with(serve: str) -> None:
    """A run that outlived `serve` would hold its folder, with nobody to watch or cancel it."""

    def stop(*_: Any) -> None:
        raise KeyboardInterrupt

    def watch() -> None:
        while owner.is_alive(serve):
            time.sleep(_POLL_SECONDS)
        os.kill(os.getpid(), signal.SIGUSR1)
        time.sleep(_CLEANUP_SECONDS)
        os._exit(1)

    if threading.current_thread() is threading.main_thread():
        # A closed terminal ends `serve`, and the run then stops its tasks in good order.
        signal.signal(signal.SIGHUP, lambda *_: None)
        signal.signal(signal.SIGUSR1, stop)
        threading.Thread(target=watch, daemon=True).start()
