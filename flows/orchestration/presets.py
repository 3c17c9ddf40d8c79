"""The TOML files that `serve` deploys: a flow, its parameters, and perhaps a schedule."""

from datetime import timedelta
from typing import Any, NamedTuple, Self
from zoneinfo import available_timezones

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from flows import commands
from flows.cli.arguments import SWITCHES, known_keys, validate
from flows.cli.config import read_config
from mtcore.mapreduce.parameters import suggestion
from storage.errors import UsageError
from storage.fs import files

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Schedule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cron: str | None = None
    interval: timedelta | None = Field(None, ge=timedelta(seconds=1))
    timezone: str = "UTC"

    @field_validator("interval", mode="before")
    @classmethod
    def _with_unit(cls, value: Any) -> Any:
        if isinstance(value, str) and value[-1:] in _UNITS and value[:-1].strip().isdecimal():
            return int(value[:-1]) * _UNITS[value[-1]]
        return value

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
    if flow not in commands.FLOWS:
        hint = suggestion(flow, commands.FLOWS)
        raise UsageError(f'{url} must name a flow, as in flow = "train".{hint}')
    model = commands.interface(flow).Parameters
    values = known_keys(table, [*model.model_fields, *SWITCHES], url)
    values = {name: value for name, value in values.items() if name not in SWITCHES}
    try:
        parameters = validate(model, values, {}).model_dump(mode="json", exclude_defaults=True)
    except UsageError as error:
        raise UsageError(f"{url}: {error}") from None
    return Preset(url, flow, parameters, None if schedule is None else _schedule(url, schedule))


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
