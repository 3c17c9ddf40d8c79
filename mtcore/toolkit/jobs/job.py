"""What a user describes: a job, in Python or as commands, and how to run it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeVar

from storage.errors import UsageError

MAX_REDUCERS = 1 << 16

InputKey = TypeVar("InputKey")
InputValue = TypeVar("InputValue")
Key = TypeVar("Key")
Value = TypeVar("Value")
AnyJob = TypeVar("AnyJob", bound="Job[Any, Any, Any, Any]")

InputFormat = Literal["text", "key-value", "sequence", "cells"]
OutputFormat = Literal["text", "sequence", "cells"]


@dataclass(frozen=True)
class Job(Generic[InputKey, InputValue, Key, Value]):
    """Python functions that yield pairs. A missing `map` or `reduce` passes its pairs on.

    `combine` may run any number of times on any part of a key's values. `partition` takes a key
    and the number of reducers, and returns a reducer. `reducers` overrides the run's setting.
    """

    map: Callable[[InputKey, InputValue], Iterable[tuple[Key, Value]]] | None = None
    reduce: Callable[[Key, Iterator[Value]], Iterable[tuple[Any, Any]]] | None = None
    combine: Callable[[Key, Iterator[Value]], Iterable[tuple[Key, Value]]] | None = None
    partition: Callable[[Key, int], int] | None = None
    reducers: int | None = None
    before: "tuple[Job[Any, Any, Any, Any], ...]" = field(default=(), repr=False)

    def __post_init__(self) -> None:
        _check_reducers(self.reducers)

    def then(self, following: AnyJob) -> AnyJob:
        """A job in which `following` maps the pairs that this one yields."""
        return replace(following, before=self.steps + following.before)

    @property
    def steps(self) -> "tuple[Job[Any, Any, Any, Any], ...]":
        return (*self.before, replace(self, before=()))


@dataclass(frozen=True)
class StreamingJob:
    """Commands that filter lines. A missing `mapper` or `reducer` passes its lines on.

    With `pad_keys`, a line that has no separator gets one, as in Hadoop.
    """

    mapper: str | None = None
    reducer: str | None = None
    combiner: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    pad_keys: bool = False


@dataclass(frozen=True)
class JobSettings:
    """The flags of `mtflows mapreduce`. Hadoop's `properties` fill in those left at default."""

    reducers: int | None = None
    input_format: InputFormat = "text"
    output_format: OutputFormat = "text"
    input_separator: str = "\t"
    output_separator: str = "\t"
    compress: bool = False
    partitioner: str = "hash"
    files: Sequence[str] = ()
    archives: Sequence[str] = ()
    maps: int | None = None
    attempts: int = 4
    timeout: float = 600
    overwrite: bool = False
    encoding: str = "utf-8"
    properties: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _check_reducers(self.reducers)
        if self.attempts < 1:
            raise UsageError("A task needs at least one attempt.")


def _check_reducers(reducers: int | None) -> None:
    if reducers is not None and not 0 <= reducers <= MAX_REDUCERS:
        raise UsageError(f"A job has from 0 to {MAX_REDUCERS:,} reducers, not {reducers:,}.")
