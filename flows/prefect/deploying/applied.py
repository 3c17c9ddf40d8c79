"""What a TOML file said when `serve` last applied it.

Only what has changed in the file since then is applied again, so a change in the UI holds. The
record is a Prefect variable, which outlives a deployment that is deleted in the UI.
"""

import socket
from collections.abc import Mapping
from typing import Any, NamedTuple

from prefect.variables import Variable

from flows.prefect.deploying.presets import Preset
from storage.artifacts.manifest import fingerprint
from storage.errors import redact

VERSION = 1


class Applied(NamedTuple):
    """Digests of the whole file, of its schedule, and of each of its parameters."""

    file: str
    schedule: str
    parameters: Mapping[str, str]

    @staticmethod
    def of(preset: Preset) -> "Applied":
        schedule = preset.schedule and preset.schedule.model_dump(mode="json")
        parameters = {name: _digest(value) for name, value in preset.parameters.items()}
        return Applied(_digest(preset.text), _digest(schedule), parameters)

    @staticmethod
    def stored(url: str) -> "Applied | None":
        record: Any = Variable.get(_name(url))
        if not (isinstance(record, dict) and record.get("version") == VERSION):
            return None
        return Applied(*(record[name] for name in Applied._fields))

    def store(self, url: str) -> None:
        record = {"version": VERSION, "of": redact(url), **self._asdict()}
        Variable.set(_name(url), record, tags=["mtflows"], overwrite=True)

    def merged(self, preset: Preset, in_ui: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters `in_ui`, with those that the file has changed, added or removed."""
        now = Applied.of(preset).parameters
        changed = {
            key for key in {*now, *self.parameters} if now.get(key) != self.parameters.get(key)
        }
        kept = {key: value for key, value in in_ui.items() if key not in changed}
        return kept | {key: value for key, value in preset.parameters.items() if key in changed}


def forget(url: str) -> None:
    Variable.unset(_name(url))


def _name(url: str) -> str:
    return f"mtflows-file-{_digest([socket.gethostname(), redact(url)])}"


def _digest(value: Any) -> str:
    return fingerprint(value)[:16]
