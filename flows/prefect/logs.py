"""A run's log in Prefect: the flow's own lines, without Prefect's tracebacks and repetitions."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from typing import Any

from prefect import get_run_logger
from prefect.exceptions import CancelledRun, FailedRun, MissingContextError

from storage.errors import redact

# The flow says each of these once, in its own words.
_SAID_ALREADY = ("Finished in state", "Task run failed with", "Crash detected")

log = logging.getLogger("mtflows")


class _RunLog(logging.Handler):
    """A user's program may have several runs at once. Each line goes to one of them."""

    def __init__(self) -> None:
        super().__init__()
        self.runs: list[Any] = []
        self.before = logging.NOTSET, True  # the log's level, and whether it propagated

    def emit(self, record: logging.LogRecord) -> None:
        try:
            loggers = [get_run_logger()]
        except MissingContextError:  # a worker's thread
            loggers = self.runs[-1:]
        for logger in loggers:
            logger.log(record.levelno, "%s", redact(record.getMessage()))


_HANDLER = _RunLog()
_JOINING = threading.Lock()


@contextlib.contextmanager
def logging_to_prefect() -> Iterator[None]:
    run = get_run_logger()
    with _JOINING:
        if not _HANDLER.runs:
            _HANDLER.before = log.level, log.propagate
            log.addHandler(_HANDLER)
            log.setLevel(logging.INFO)
            log.propagate = False  # Prefect prints the run's log itself.
        _HANDLER.runs.append(run)
    try:
        yield
    finally:
        with _JOINING:
            _HANDLER.runs.remove(run)
            if not _HANDLER.runs:
                log.removeHandler(_HANDLER)
                level, log.propagate = _HANDLER.before
                log.setLevel(level)


def hide_repetitions() -> None:
    logging.getLogger("prefect.task_runs").addFilter(_is_news)
    logging.getLogger("prefect.flow_runs").addFilter(_is_no_reported_failure)


def _is_news(record: logging.LogRecord) -> bool:
    return not record.getMessage().startswith(_SAID_ALREADY)


def _is_no_reported_failure(record: logging.LogRecord) -> bool:
    """A deployed run that ends as failed or cancelled is raised again, with a traceback."""
    raised = record.exc_info and record.exc_info[1]
    repeated = record.getMessage().startswith("Finished in state Failed")
    return not (repeated or isinstance(raised, FailedRun | CancelledRun))
