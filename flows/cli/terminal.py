"""Log lines on standard error."""

import contextlib
import logging
import sys
from collections.abc import Iterator

from storage.errors import redact

log = logging.getLogger("mtflows")


class _Lines(logging.Handler):
    """Looks standard error up for each line, since progress bars replace it while they show."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + redact(record.getMessage()), file=sys.stderr, flush=True)


@contextlib.contextmanager
def logging_to_terminal(quiet: bool) -> Iterator[None]:
    handler = _Lines(logging.WARNING if quiet else logging.INFO)
    before = log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(before[0])
        log.propagate = before[1]
