"""What a run tells the outside about its stages."""

from collections.abc import Callable
from typing import NamedTuple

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


class Observer:
    """Says nothing. The terminal and Prefect each extend it."""

    def stage(self, name: str, run: Callable[[], Artifact]) -> Artifact:
        return run()

    def started(self, name: str) -> None:
        """A stage was not done already, and is being built."""

    def finished(self, name: str, seconds: float) -> None:
        pass

    def progress(self, label: str, done: int, total: int) -> None:
        pass
