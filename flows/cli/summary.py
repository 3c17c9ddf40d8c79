"""What a flow tells its user when it ends."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from storage.errors import InputError, redact

if TYPE_CHECKING:
    from storage.artifacts.artifact import Artifact


@dataclass
class Summary:
    """`output` is a result, for standard output.

    `samples` and `report`, a page of HTML, are for the run's page in Prefect alone. The rest goes
    to standard error. With a `failure`, the run fails once its result has been shown.
    """

    artifact: "Artifact | None"
    facts: Mapping[str, str] = field(default_factory=dict)
    next_command: Sequence[str] = ()
    output: str = ""
    samples: str = ""
    report: str = ""
    failure: str = ""

    def check(self) -> None:
        if self.failure:
            raise InputError(self.failure)

    def lines(self) -> list[str]:
        width = max(map(len, self.facts), default=0)
        lines = [f"  {label:<{width}}  {text}" for label, text in self.facts.items()]
        if self.artifact:
            lines.insert(0, f"Wrote {self.artifact.url}")
        if self.next_command:
            lines.append(f"Next: {shlex.join(self.next_command)}")
        return [redact(line) for line in lines]
