"""A run's progress: bars on a terminal, plain lines in a log."""

import contextlib
import logging
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from mtcore.mapreduce.observer import Observer

LINE_SECONDS = 10

log = logging.getLogger("mtflows")


class Lines(Observer):
    """Names each stage as it starts and ends, and says now and then how far a long step is."""

    def __init__(self) -> None:
        self._said = time.monotonic()
        # Stages side by side each have a thread, and a label that started at some time.
        self._started: dict[int, tuple[str, float]] = {}

    def step(self, number: int, total: int, title: str) -> None:
        log.info("%s (step %d of %d)", title, number, total)

    def started(self, name: str) -> None:
        log.info("%s ...", name)

    def finished(self, name: str, seconds: float) -> None:
        log.info("%s: done in %.1f s", name, seconds)

    def progress(self, label: str, done: int, total: int) -> None:
        now, thread = time.monotonic(), threading.get_ident()
        if self._started.get(thread, ("",))[0] != label:
            self._started[thread], self._said = (label, now), now
        rate = done / max(now - self._started[thread][1], 1e-3)
        left = f", {timedelta(seconds=round((total - done) / rate))} left" if rate else ""
        self._show(label, done, total, f"{done:,} of {total:,} blocks, {rate:.2g}/s{left}")
        if done == total:
            del self._started[thread]

    def _show(self, label: str, done: int, total: int, pace: str) -> None:
        if time.monotonic() - self._said >= LINE_SECONDS:
            self._said = time.monotonic()
            log.info("  %s: %s", label, pace)


class Bar(Lines):
    def __init__(self, display: Any) -> None:
        super().__init__()
        self._display = display
        self._bars: dict[int, Any] = defaultdict(lambda: display.add_task("", pace=""))

    def _show(self, label: str, done: int, total: int, pace: str) -> None:
        self._display.update(
            self._bars[threading.get_ident()],
            description=label,
            completed=done,
            total=total,
            pace=pace,
            visible=done < total,
        )


@contextlib.contextmanager
def showing_progress(quiet: bool) -> Iterator[Observer]:
    if quiet or not sys.stderr.isatty():
        yield Lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = TextColumn("  {task.description}", markup=False), BarColumn(), "{task.fields[pace]}"
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:
        yield Bar(display)
