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
    client: SyncPrefectClient, deployment: DeploymentResponse, wanted: Any, unnamed: bool
) -> None:
    """An unchanged schedule is left alone, which keeps its next run. A paused one stays paused.

    The first release left its schedule `unnamed`, and it is then the deployment's oldest.
    """
    by_age = sorted(deployment.schedules, key=lambda each: str(each.created))
    ours = [each for each in by_age if each.slug == _SLUG or (unnamed and each.slug is None)]
    if not ours:
        if wanted:
            client.create_deployment_schedules(deployment.id, [(wanted, True)], slug=_SLUG)
        return
    stored: DeploymentSchedule = ours[0]
    if wanted is None:
        client.delete_deployment_schedule(deployment.id, stored.id)
        return
    changed = _terms(stored.schedule) != _terms(wanted)
    if changed or stored.slug != _SLUG:
        schedule = wanted if changed else stored.schedule
        client.update_deployment_schedule(
            deployment.id, stored.id, stored.active, schedule, slug=_SLUG
        )


def _terms(schedule: Any) -> list[Any]:
    return [getattr(schedule, name, None) for name in ("cron", "interval", "timezone")]
