"""A run's log in Prefect: the flow's own lines, without Prefect's tracebacks and repetitions."""

import contextlib
import logging
from collections.abc import Iterator

from prefect import get_run_logger
from prefect.exceptions import CancelledRun, FailedRun, MissingContextError

from storage.errors import redact

# The flow says each of these once, in its own words.
_SAID_ALREADY = ("Finished in state", "Task run failed with", "Crash detected")

log = logging.getLogger("mtflows")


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
def logging_to_prefect() -> Iterator[None]:
    handler, level = _RunLog(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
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
