"""A TOML file's schedule on the server, beside those that were added in the UI."""

import asyncio
from typing import Any

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import DeploymentSchedule
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

from flows.prefect.deploying.presets import Preset
from storage.errors import UsageError

_SLUG = "from-toml"


def schedule_of(preset: Preset) -> CronSchedule | IntervalSchedule | None:
    if (when := preset.schedule) is None:
        return None
    if when.interval:
        return IntervalSchedule(interval=when.interval, timezone=when.timezone)
    place = f"{preset.url}, [schedule] cron: {when.cron!r}"
    try:
        schedule = CronSchedule(cron=str(when.cron), timezone=when.timezone)
    except ValueError:
        raise UsageError(
            f'{place} is not valid. Give minute, hour, day, month and weekday, as in "0 2 * * *".'
        ) from None
    if not _fires(schedule):
        raise UsageError(
            f"{place} never fires, since no such date exists. Check its day and month."
        )
    return schedule


def _fires(schedule: CronSchedule) -> bool:
    from prefect.server.schemas import schedules

    try:
        return bool(asyncio.run(schedules.CronSchedule(**schedule.model_dump()).get_dates(n=1)))
    except ValueError:
        return False


def bring_up_to_date(
    client: SyncPrefectClient,
    deployment: DeploymentResponse,
    wanted: Any,
    active: bool = True,
    unnamed: bool = False,
) -> None:
    """An unchanged schedule is left alone, which keeps its next run. A paused one stays paused.

    `active` is for a new one. Version 0.1.0 left its schedule `unnamed`, and it is then the oldest.
    """
    stored = _of_file(deployment, unnamed and bool(wanted))
    if stored is None:
        if wanted:
            client.create_deployment_schedules(deployment.id, [(wanted, active)], slug=_SLUG)
    elif wanted is None:
        client.delete_deployment_schedule(deployment.id, stored.id)
    elif (changed := _terms(stored.schedule) != _terms(wanted)) or stored.slug != _SLUG:
        schedule = wanted if changed else stored.schedule
        client.update_deployment_schedule(
            deployment.id, stored.id, stored.active, schedule, slug=_SLUG
        )


def differs(deployment: DeploymentResponse, wanted: Any) -> bool:
    stored = _of_file(deployment)
    return _terms(stored and stored.schedule) != _terms(wanted)


def _of_file(deployment: DeploymentResponse, unnamed: bool = False) -> DeploymentSchedule | None:
    by_age = sorted(deployment.schedules, key=lambda each: str(each.created))
    return next(
        (each for each in by_age if each.slug == _SLUG or (unnamed and not each.slug)), None
    )


def _terms(schedule: Any) -> list[Any]:
    return [getattr(schedule, name, None) for name in ("cron", "interval", "timezone")]
