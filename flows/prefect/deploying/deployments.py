"""Deploys every flow and preset."""

import contextlib
import inspect
import logging
import socket
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.filters import DeploymentFilter
from prefect.client.schemas.objects import ConcurrencyLimitStrategy, ConcurrencyOptions
from prefect.client.schemas.responses import DeploymentResponse

from flows import catalog
from flows.prefect.deploying import recovery
from flows.prefect.deploying.presets import Preset
from flows.prefect.deploying.schedules import bring_up_to_date, schedule_of
from flows.prefect.forms import entrypoint, flow_of, form_schema
from storage.errors import redact
from storage.fs import files

TAG = "mtflows"
# The UI lists deployments by name, ten to a page. These are second names that put them first.
MAIN_JOBS = {
    "train": "Train a translation system",
    "decode": "Translate a text",
    "documents": "Translate documents",
    "evaluate": "Score translations",
    "clean": "Clean a corpus",
}

log = logging.getLogger("mtflows")


class Plan(NamedTuple):
    """A deployment as it should be. `schedule` is that of its `preset`."""

    flow: str
    name: str
    preset: Preset | None = None
    schedule: Any = None


def plan(presets: Sequence[Preset]) -> list[Plan]:
    """A blank form for each flow, under the flow's name, and a filled one for each preset."""
    main = enumerate(((flow, job) for flow, job in MAIN_JOBS.items() if flow in catalog.FLOWS), 1)
    plans = [Plan(flow, f"{number} {job}") for number, (flow, job) in main]
    plans += [Plan(flow, flow) for flow in catalog.FLOWS]
    plans += [Plan(each.flow, each.name, each, schedule_of(each)) for each in presets]
    return list({each[:2]: each for each in plans}.values())


@contextlib.contextmanager
def deployed(plans: Sequence[Plan], folder: str) -> Iterator[list[DeploymentResponse]]:
    """On leaving, the deployments are paused, so that a server that goes on schedules no runs.

    A deployment's job variables note its host, its TOML file, and whether we paused it.
    """
    with get_client(sync_client=True) as client:
        stored = {(flow_of(each.entrypoint), each.name): each for each in _ours(client)}
        recovery.end_abandoned_runs(client, {each.id for each in stored.values()})
        current = [_deploy(client, each, stored.pop(each[:2], None)) for each in plans]
        for left in stored.values():
            if _is_stale(left, folder):
                client.delete_deployment(left.id)
                log.info("%s is removed, since no TOML file asks for it now.", left.name)
        identities = {each.id for each in current}
        recovery.skip_missed_runs(client, identities)
        try:
            yield current
        finally:
            # A server that has gone schedules nothing either.
            with contextlib.suppress(httpx.HTTPError):
                recovery.cancel_own_runs(client)
                _pause(client, identities)


def _pause(client: SyncPrefectClient, identities: set[UUID]) -> None:
    for each in _ours(client):
        if each.id in identities and not each.paused:
            notes = (each.job_variables or {}) | {"paused_by_serve": True}
            client.update_deployment(each.id, DeploymentUpdate(paused=True, job_variables=notes))


def _ours(client: SyncPrefectClient) -> list[DeploymentResponse]:
    of_tag: Any = {"all_": [TAG]}
    tagged, found = DeploymentFilter(tags=of_tag), list[DeploymentResponse]()
    while page := client.read_deployments(deployment_filter=tagged, offset=len(found)):
        found += page
    return [each for each in found if flow_of(each.entrypoint)]


def _deploy(
    client: SyncPrefectClient, plan: Plan, stored: DeploymentResponse | None
) -> DeploymentResponse:
    model, preset = catalog.load(plan.flow).Parameters, plan.preset
    notes = (stored and stored.job_variables) or {}
    fields: dict[str, Any] = {
        "entrypoint": entrypoint(plan.flow),
        "description": inspect.cleandoc(model.__doc__ or ""),
        "tags": [TAG],
        "parameter_openapi_schema": form_schema(model),
        "enforce_parameter_schema": True,
        "parameters": preset.parameters if preset else {},
        "paused": bool(stored and stored.paused and not notes.get("paused_by_serve", True)),
        "job_variables": {
            "host": socket.gethostname(),
            "config": preset and redact(preset.url),
            "paused_by_serve": False,
        },
        # All runs of a preset write one folder. One that finds another under way gives up its turn.
        "concurrency_limit": 1 if preset else None,
        "concurrency_options": preset
        and ConcurrencyOptions(collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
    }
    if stored:
        client.update_deployment(identity := stored.id, DeploymentUpdate(**fields))
    else:
        flow = client.create_flow_from_name(plan.flow)
        identity = client.create_deployment(flow, plan.name, **fields)
    deployment = client.read_deployment(identity)
    if preset or notes.get("config"):
        bring_up_to_date(
            client, deployment, plan.schedule, unnamed=bool(plan.schedule) and not notes
        )
        deployment = client.read_deployment(identity)
    return deployment


def _is_stale(deployment: DeploymentResponse, folder: str) -> bool:
    """One from another host, or from a file in another folder, may be another `serve`'s.

    A copy that was made in the UI has its original's notes, but not its name.
    """
    notes = deployment.job_variables or {}
    if not notes:
        return True
    config = notes.get("config")
    if notes.get("host") != socket.gethostname():
        return False
    if not config:
        return deployment.name.partition(" ")[2] in MAIN_JOBS.values()
    if not config.endswith(f"/{deployment.name}.toml"):
        return False
    is_gone = files.is_local(config) and not files.exists(config)
    return is_gone or config.rpartition("/")[0] == redact(folder)


def standing(deployment: DeploymentResponse) -> str:
    """When it runs, in words."""
    if not deployment.schedules:
        return "on request"
    active = sum(each.active and not deployment.paused for each in deployment.schedules)
    if active == len(deployment.schedules):
        return "on its schedule"
    when = "its other schedules" if active else "request"
    return f"on {when}. Its schedule stays paused until you resume it in the UI"
