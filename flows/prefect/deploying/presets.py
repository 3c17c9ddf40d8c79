"""The TOML files that `serve` deploys: a flow, its parameters, and perhaps a schedule."""

import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple, Self
from zoneinfo import available_timezones

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from flows import catalog
from flows.cli.arguments import SWITCHES, known_keys, validate
from flows.cli.config import read_config
from mtcore.mapreduce.parameters import suggestion
from storage.errors import UsageError
from storage.fs import files

_UNITS = {
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86_400: "d day days",
    604_800: "w week weeks",
}
_SECONDS = {name: size for size, names in _UNITS.items() for name in names.split()}
_AMOUNT = re.compile(rf"(\d{{1,9}}(?:\.\d+)?)\s*({'|'.join(_SECONDS)})(?![a-z])[\s,]*")


class Schedule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cron: str | None = None
    interval: timedelta | None = Field(None, ge=timedelta(seconds=1))
    timezone: str = "UTC"

    @field_validator("interval", mode="wrap")
    @classmethod
    def _with_units(cls, value: Any, handler: Callable[[Any], Any]) -> Any:
        # A capital M might mean months.
        text = re.sub("[^M]", lambda letter: letter[0].lower(), str(value).strip())
        if text and not _AMOUNT.sub("", text):
            value = sum(float(count) * _SECONDS[unit] for count, unit in _AMOUNT.findall(text))
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(
                'Give a second or more, in s, m, h, d and w, such as "6h", "1h30m" or "1w"'
            ) from None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        if name not in available_timezones() | {"UTC"}:
            hint = suggestion(name, available_timezones()) or " Write it like Europe/Berlin"
            raise ValueError(f"{name} is not a time zone.{hint}")
        return name

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.cron is None) == (self.interval is None):
            raise ValueError('Give either cron, such as "0 2 * * *", or interval, such as "6h"')
        return self


class Preset(NamedTuple):
    url: str
    flow: str
    parameters: dict[str, Any]
    schedule: Schedule | None
    text: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2].removesuffix(".toml")


def read_presets(folder: str) -> list[Preset]:
    """Each file that names a flow. Any other is just for `--config`."""
    names = sorted(name for name in files.children(folder) if name.endswith(".toml"))
    tables = {url: read_config(url) for url in (files.join(folder, name) for name in names)}
    return [
        _preset(url, table) for url, table in tables.items() if table.keys() & {"flow", "schedule"}
    ]


def _preset(url: str, table: dict[str, Any]) -> Preset:
    flow, schedule = str(table.pop("flow", "")), table.pop("schedule", None)
    if flow not in catalog.FLOWS:
        hint = suggestion(flow, catalog.FLOWS)
        raise UsageError(f'{url} must name a flow, as in flow = "train".{hint}')
    model = catalog.load(flow).Parameters
    values = known_keys(table, [*model.model_fields, *SWITCHES], url)
    values = {name: value for name, value in values.items() if name not in SWITCHES}
    try:
        parameters = validate(model, values, {}).model_dump(mode="json", exclude_defaults=True)
    except UsageError as error:
        raise UsageError(f"{url}: {error}") from None
    when = None if schedule is None else _schedule(url, schedule)
    return Preset(url, flow, parameters, when, files.read_bytes(url).decode())


def _schedule(url: str, table: Any) -> Schedule:
    try:
        return Schedule.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").removesuffix(".")
        key = "".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            hint = suggestion(key, Schedule.model_fields)
            reason = f"it has no such key.{hint} The flow's own keys go above [schedule]"
        raise UsageError(f"{url}, [schedule] {key}: {reason}.".replace(" :", ":")) from None
