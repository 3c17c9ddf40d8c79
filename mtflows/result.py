"""What a stage returns."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mtflows.inner import flows_module
from storage.errors import MtflowsError

if TYPE_CHECKING:
    import pyarrow as pa

    from storage.artifacts.artifact import Artifact


@dataclass(frozen=True)
class Result:
    """A stored result. It holds no data, so it is cheap to pass between tasks.

    Wherever a stage takes a path, it takes a result too. `facts` and `output` are what the command
    would have printed.
    """

    url: str
    kind: str
    fingerprint: str = field(repr=False)
    statistics: Mapping[str, Any] = field(repr=False)
    parts: tuple[str, ...] = field(repr=False)
    facts: Mapping[str, str] = field(repr=False)
    output: str = field(repr=False)

    @staticmethod
    def of(
        artifact: "Artifact | None", facts: Mapping[str, str] = {}, output: str = ""
    ) -> "Result":
        if artifact is None:
            return Result("", "", "", {}, (), dict(facts), output)
        stored = artifact.url, artifact.kind, artifact.fingerprint, artifact.statistics
        return Result(*stored, tuple(artifact.parts), dict(facts), output)

    @staticmethod
    def open(url: str | os.PathLike[str]) -> "Result":
        """That of an earlier run, by the folder that its `out` named."""
        kinds = flows_module("kinds")
        return Result.of(kinds.current(kinds.open_any(os.fspath(url))))

    def __fspath__(self) -> str:
        return self.url

    def part(self, name: str) -> "Result":
        """One of `parts`, such as a system's "phrases"."""
        return Result.of(flows_module("kinds").part_of(self._artifact(), name))

    def batches(self, format: str | None = None) -> "Iterator[pa.RecordBatch]":
        """The rows of a table or a stream, in order. The formats are those of `mtflows export`."""
        return flows_module("batches").batches(self._artifact(), format)

    def export(self, to: str | os.PathLike[str], format: str | None = None, **options: Any) -> None:
        """Write a file as `mtflows export` does, whose other flags are the `options`."""
        command, url = flows_module("commands.export"), self._artifact().url
        given = {"url": url, "to": os.fspath(to), "format": format, **options}
        command.run(command.Parameters.checked(given))

    def _artifact(self) -> "Artifact":
        from storage.artifacts.artifact import Artifact

        if not self.url:
            raise MtflowsError("This run stored nothing. Give it an `out`.")
        if found := Artifact.find(self.url, self.fingerprint):
            return found
        raise MtflowsError(f"The result in {self.url} has been replaced or removed since its run.")
