"""What a run tells the outside about its stages."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from mtcore.mapreduce import retrying
from storage.artifacts.artifact import Artifact


class StageRecord(NamedTuple):
    """A skipped stage has the time and memory of the run that built it.

    The memory is the sampled peak of the driver and its workers together.
    """

    name: str
    depth: int
    seconds: float
    peak_bytes: int
    skipped: bool


@dataclass
class Work:
    """Call it for the artifact at `url`. `inputs` are the URLs of the stages that it reads."""

    name: str
    url: str
    inputs: list[str]
    _attempt: Callable[[], Artifact]
    _failures: int = 0

    def __call__(self) -> Artifact:
        return self._attempt()

    def pause_after(self, error: Exception) -> float | None:
        """The seconds to wait before another try, or None if the error stands."""
        if not retrying.may_pass(error) or hasattr(error, "retried"):
            return None
        if self._failures == len(retrying.PAUSES):
            # The stages around this one must not try it all over again.
            error.retried = True  # type: ignore[attr-defined]
            return None
        pause, self._failures = retrying.PAUSES[self._failures], self._failures + 1
        logging.getLogger("mtflows").warning(
            "%s: %s. Trying again in %g s.", self.name, str(error).rstrip("."), pause
        )
        return pause


class Observer:
    """Says nothing. The terminal and Prefect each extend it."""

    def stage(self, name: str, work: Work) -> Artifact:
        """Do the work, and try again after a passing fault of storage."""
        while True:
            try:
                return work()
            except Exception as error:
                if (pause := work.pause_after(error)) is None:
                    raise
            time.sleep(pause)

    def step(self, number: int, total: int, title: str) -> None:
        """A step of the run begins. It may have several stages."""

    def started(self, name: str) -> None:
        """A stage was not done already, and is being built."""

    def finished(self, name: str, seconds: float) -> None:
        pass

    def progress(self, label: str, done: int, total: int) -> None:
        pass
