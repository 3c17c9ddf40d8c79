"""Clears up after a `serve` or a command that was killed."""

import logging
import os
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.states import Cancelled, Crashed

from flows.prefect import owner

_UNDER_WAY: Any = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}

log = logging.getLogger("mtflows")


def end_abandoned_runs(client: SyncPrefectClient, deployments: Collection[UUID]) -> None:
    """Ending a run also frees its place under its deployment's concurrency limit."""
    for run in _all_runs(client, state=_UNDER_WAY):
        # A run of ours has no label until it has started.
        process = run.labels.get(owner.LABEL)
        if not (owner.is_alive(str(process)) if process else run.deployment_id not in deployments):
            _end(client, run, Cancelled if run.state and run.state.is_cancelling() else Crashed)


def cancel_own_runs(client: SyncPrefectClient) -> None:
    """When `serve` stops, its runs end with it, and may not have had the time to say so."""
    for run in _all_runs(client, state=_UNDER_WAY):
        if run.labels.get(owner.LABEL) == os.environ[owner.SERVE_VARIABLE]:
            _end(client, run, Cancelled)


def _end(client: SyncPrefectClient, run: FlowRun, ending: Any) -> None:
    reason = "mtflows was stopped while this ran. Run it again to resume."
    of_run: Any = {"any_": [run.id]}
    unfinished = TaskRunFilter(flow_run_id=of_run, state=_UNDER_WAY)
    for task in client.read_task_runs(task_run_filter=unfinished):
        client.set_task_run_state(task.id, ending(message=reason), force=True)
    client.set_flow_run_state(run.id, ending(message=reason), force=True)
    log.info(
        "The run %s was left unfinished, and is marked as %s.", run.name, ending().name.lower()
    )


def skip_missed_runs(client: SyncPrefectClient, deployments: Collection[UUID]) -> None:
    """What schedules asked for while nothing served them would otherwise all start at once."""
    overdue = _all_runs(
        client,
        deployment_id={"any_": list(deployments)},
        state={"type": {"any_": ["SCHEDULED"]}},
        expected_start_time={"before_": datetime.now(UTC)},
    )
    for run in overdue:
        if run.auto_scheduled:
            client.delete_flow_run(run.id)


def _all_runs(client: SyncPrefectClient, **conditions: Any) -> list[FlowRun]:
    wanted, found = FlowRunFilter(**conditions), list[FlowRun]()
    while page := client.read_flow_runs(flow_run_filter=wanted, offset=len(found)):
        found += page
    return found
