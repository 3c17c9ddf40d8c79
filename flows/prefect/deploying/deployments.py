"""Deploys every flow and preset, and takes on the copies that were made of them in the UI."""

import contextlib
import logging
import socket
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.filters import DeploymentFilter
from prefect.client.schemas.objects import ConcurrencyLimitStrategy, ConcurrencyOptions
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import PrefectException

from flows import catalog
from flows.prefect.deploying import applied, recovery
from flows.prefect.deploying.applied import Applied
from flows.prefect.deploying.presets import Preset
from flows.prefect.deploying.schedules import bring_up_to_date, differs, schedule_of
from flows.prefect.forms import blanks, description, differing, entrypoint, flow_of, form_schema
from storage.errors import redact
from storage.fs import files

TAG = "mtflows"
# The UI lists deployments by name, ten to a page. These are second names that put them first.
MAIN_JOBS = {
    "train": "1 Train a translation system",
    "decode": "2 Translate a text",
    "documents": "3 Translate documents",
    "evaluate": "4 Score translations",
    "clean": "5 Clean a corpus",
    "localize": "6 Translate a project",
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
    plans = [Plan(flow, job) for flow, job in MAIN_JOBS.items() if flow in catalog.FLOWS]
    plans += [Plan(flow, flow) for flow in catalog.FLOWS]
    plans += [Plan(each.flow, each.name, each, schedule_of(each)) for each in presets]
    return list({each[:2]: each for each in plans}.values())


class Served:
    """The deployments that this `serve` runs.

    A deployment's job variables note its host, its TOML file, and whether `serve` paused it.
    """

    def __init__(self, client: SyncPrefectClient) -> None:
        self._client = client
        self._seen: set[UUID] = set()
        self.names: dict[UUID, str] = {}

    def deploy(self, plans: Sequence[Plan], folder: str) -> None:
        client = self._client
        stored = {(flow_of(each.entrypoint), each.name): each for each in self._unseen()}
        recovery.end_abandoned_runs(client, {each.id for each in stored.values()})
        for each in plans:
            found = stored.pop(each[:2], None)
            if each.preset:
                self._deploy_preset(each, each.preset, found)
            else:
                self._deploy_blank(each, found)
        for left in stored.values():
            if _is_stale(left, folder):
                client.delete_deployment(left.id)
                applied.forget(_notes(left).get("config") or "")
                log.info("%s is removed, since no TOML file asks for it now.", left.name)
            elif _is_copy(left):
                self._deploy_copy(left)
        recovery.skip_missed_runs(client, self.names)

    def new_copies(self) -> dict[UUID, str]:
        """Those that were made since the last call. They are served from now on."""
        before = set(self.names)
        for each in filter(_is_copy, self._unseen()):
            try:
                self._deploy_copy(each)
            except (httpx.HTTPError, PrefectException) as error:
                log.warning("%s is not served until the next start: %s", each.name, error)
        return {key: name for key, name in self.names.items() if key not in before}

    def pause(self) -> None:
        for each in _read(self._client, any_=list(self.names)):
            if not each.paused:
                notes = _notes(each) | {"paused_by_serve": True}
                update = DeploymentUpdate(paused=True, job_variables=notes)
                self._client.update_deployment(each.id, update)

    def _unseen(self) -> list[DeploymentResponse]:
        found = _read(self._client, not_any_=list(self._seen) or None)
        self._seen |= {each.id for each in found}
        for each in found:
            # The UI leaves the entry point out of a copy.
            if not each.entrypoint and (TAG in each.tags or "paused_by_serve" in _notes(each)):
                each.entrypoint = entrypoint(self._client.read_flow(each.flow_id).name)
        return [each for each in found if flow_of(each.entrypoint)]

    def _deploy_copy(self, copy: DeploymentResponse) -> None:
        own: dict[str, Any] = {}
        limit = copy.global_concurrency_limit
        if limit and limit.name.startswith("deployment:") and str(copy.id) not in limit.name:
            # With its original's limit, a run of one would cancel a run of the other.
            # The client's own method lacks this field.
            place, unlinked = {"id": copy.id}, {"global_concurrency_limit_id": None}
            self._client.request("PATCH", "/deployments/{id}", path_params=place, json=unlinked)
            own["concurrency_limit"] = limit.limit
        plan = Plan(flow_of(copy.entrypoint) or "", copy.name)
        _announce(plan.flow, self._store(plan, copy, _notes(copy).get("config"), **own))

    def _deploy_blank(self, plan: Plan, stored: DeploymentResponse | None) -> None:
        # A file that was named like its flow had this deployment, and is gone.
        if stored and (config := _notes(stored).get("config")):
            bring_up_to_date(self._client, stored, None)
            applied.forget(config)
            deployment = self._store(plan, stored, parameters={}, concurrency_limit=None)
        else:
            deployment = self._store(plan, stored)
        _announce(plan.flow, deployment)

    def _deploy_preset(self, plan: Plan, preset: Preset, stored: DeploymentResponse | None) -> None:
        before, now = Applied.stored(preset.url), Applied.of(preset)
        if not stored and before and before.file == now.file:
            log.info("%s was deleted in the UI. It comes back when its file changes.", plan.name)
            return
        config = redact(preset.url)
        was_applied = bool(stored and _notes(stored).get("config") == config)
        known = before if was_applied else None
        deployment = self._store(
            plan,
            stored,
            config,
            parameters=known.merged(preset, stored.parameters)
            if known and stored
            else preset.parameters,
            # All runs write one folder. One that finds another under way gives up its turn.
            concurrency_limit=1,
            concurrency_options=ConcurrencyOptions(
                collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
            ),
        )
        if not known or known.schedule != now.schedule:
            # With no record of the file, a schedule that is missing may have been deleted.
            active, unnamed = bool(known or not was_applied), bool(stored and not _notes(stored))
            bring_up_to_date(self._client, deployment, plan.schedule, active, unnamed)
            deployment = self._client.read_deployment(deployment.id)
        if now != before:
            now.store(preset.url)
        log.info("%s runs %s %s.", plan.name, plan.flow, _standing(deployment))
        edited = ["its schedule"] * differs(deployment, plan.schedule)
        edited += differing(plan.flow, deployment.parameters, preset.parameters)
        if edited:
            log.info("  These stay as they were set in the UI: %s.", ", ".join(edited))

    def _store(
        self, plan: Plan, stored: DeploymentResponse | None, config: str | None = None, **more: Any
    ) -> DeploymentResponse:
        """Its form and its entry point are this release's. What `more` does not name is kept."""
        notes, client = _notes(stored), self._client
        parameters = more.get("parameters", stored.parameters if stored else {})
        fields: dict[str, Any] = more | {
            "entrypoint": entrypoint(plan.flow),
            "parameter_openapi_schema": form_schema(plan.flow),
            "parameters": blanks(plan.flow) | parameters,
            "enforce_parameter_schema": True,
            "paused": bool(stored and stored.paused and not notes.get("paused_by_serve", True)),
            "job_variables": notes
            | {"host": socket.gethostname(), "config": config, "paused_by_serve": False},
        }
        if not (stored and _is_copy(stored)):
            tags = sorted({TAG, *(stored.tags if stored else ())})
            fields |= {"description": description(plan.flow), "tags": tags}
        if stored:
            client.update_deployment(identity := stored.id, DeploymentUpdate(**fields))
        else:
            flow = client.create_flow_from_name(plan.flow)
            identity = client.create_deployment(flow, plan.name, **fields)
        self._seen.add(identity)
        self.names[identity] = plan.name
        return client.read_deployment(identity)


@contextlib.contextmanager
def deployed(plans: Sequence[Plan], folder: str) -> Iterator[Served]:
    """On leaving, the deployments are paused, so that a server that goes on schedules no runs."""
    with get_client(sync_client=True) as client:
        served = Served(client)
        served.deploy(plans, folder)
        try:
            yield served
        finally:
            # A server that has gone schedules nothing either.
            with contextlib.suppress(httpx.HTTPError):
                recovery.cancel_own_runs(client)
                served.pause()


def _read(client: SyncPrefectClient, **ids: Collection[UUID] | None) -> list[DeploymentResponse]:
    wanted, found = DeploymentFilter.model_validate({"id": ids}), list[DeploymentResponse]()
    while page := client.read_deployments(deployment_filter=wanted, offset=len(found)):
        found += page
    return found


def _notes(deployment: DeploymentResponse | None) -> dict[str, Any]:
    return (deployment and deployment.job_variables) or {}


def _has_own_file(deployment: DeploymentResponse) -> bool:
    return (_notes(deployment).get("config") or "").endswith(f"/{deployment.name}.toml")


def _is_copy(deployment: DeploymentResponse) -> bool:
    """A copy has its original's notes, but not its name. One in a work pool is that pool's."""
    is_here = _notes(deployment).get("host") in (None, socket.gethostname())
    is_blank = deployment.name in (*catalog.FLOWS, *MAIN_JOBS.values())
    return is_here and not (is_blank or _has_own_file(deployment) or deployment.work_pool_name)


def _is_stale(deployment: DeploymentResponse, folder: str) -> bool:
    """One from another host, or from a file in another folder, may be another `serve`'s."""
    if not (notes := _notes(deployment)):
        # Version 0.1.0 wrote no notes, and had another entry point.
        is_old = deployment.entrypoint != entrypoint(flow_of(deployment.entrypoint) or "")
        return is_old and TAG in deployment.tags
    if notes.get("host") != socket.gethostname() or not _has_own_file(deployment):
        return False
    config = notes["config"]
    is_gone = files.is_local(config) and not files.exists(config)
    return is_gone or config.rpartition("/")[0] == redact(folder)


def _announce(flow: str, deployment: DeploymentResponse) -> None:
    if deployment.schedules:
        log.info("%s runs %s %s.", deployment.name, flow, _standing(deployment))


def _standing(deployment: DeploymentResponse) -> str:
    """When it runs, in words."""
    if not deployment.schedules:
        return "on request"
    active = sum(each.active and not deployment.paused for each in deployment.schedules)
    if active == len(deployment.schedules):
        return "on its schedule"
    when = "its other schedules" if active else "request"
    return f"on {when}. Its schedule stays paused until you resume it in the UI"
