"""Deploys every flow and preset, and runs what the UI and the schedules ask for."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron, Interval
from prefect.types.entrypoint import EntrypointType
from prefect.utilities.callables import ParameterSchema

from flows import commands
from flows.orchestration import entry
from flows.orchestration.flow import deployed_flow
from flows.orchestration.forms import form_schema
from flows.orchestration.presets import Preset
from storage.errors import UsageError

_POLL_SECONDS = 2


def deployments(presets: Sequence[Preset]) -> list[RunnerDeployment]:
    """A blank form for each flow, under the flow's name, and a filled one for each preset."""
    blank = {(name, name): _deployment(name, name) for name in commands.FLOWS}
    filled = {(preset.flow, preset.name): _of_preset(preset) for preset in presets}
    return list((blank | filled).values())


def _of_preset(preset: Preset) -> RunnerDeployment:
    # All its runs write one folder. One that finds another under way gives up its turn.
    alone = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    options: dict[str, Any] = {"parameters": preset.parameters, "concurrency_limit": alone}
    try:
        if (when := preset.schedule) and when.interval:
            options["schedule"] = Interval(when.interval, timezone=when.timezone)
        elif when and when.cron is not None:
            options["schedule"] = Cron(when.cron, timezone=when.timezone)
        return _deployment(preset.flow, preset.name, **options)
    except ValueError as error:
        raise UsageError(f"{preset.url} cannot be deployed: {error}") from None


def _deployment(flow: str, name: str, **options: Any) -> RunnerDeployment:
    deployment = RunnerDeployment.from_flow(
        deployed_flow(flow),
        name,
        paused=False,
        tags=["mtflows"],
        entrypoint_type=EntrypointType.MODULE_PATH,
        **options,
    )
    deployment.entrypoint = f"{entry.__name__}.{flow.replace('-', '_')}"
    # Prefect would derive a form from the signature, which has no titles, help or limits.
    schema = form_schema(commands.interface(flow).Parameters)
    deployment._parameter_openapi_schema = ParameterSchema(**schema)
    return deployment


def run_deployments(deployed: Sequence[RunnerDeployment], ready: Callable[[], None]) -> None:
    """Until interrupted. Schedules then pause, so that missed runs do not pile up."""

    async def serve() -> None:
        runner = Runner("mtflows", query_seconds=_POLL_SECONDS, prefetch_seconds=_POLL_SECONDS)
        for deployment in deployed:
            await runner.aadd_deployment(deployment)
        ready()
        await runner.start()

    asyncio.run(serve())
