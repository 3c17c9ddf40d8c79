"""Runs what the UI and the schedules ask for, each in a process of its own."""

import asyncio
import contextlib
import io
import sys
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner

from flows.prefect.deploying.deployments import TAG

_POLL_SECONDS = 2


def quiet_once_interrupted() -> contextlib.AbstractContextManager[Any]:
    """Standard error, where the runner repeats what runs print, ends with this task's cancellation.

    Ctrl-C also reaches a run that is still importing Prefect, which answers with a traceback.
    """
    terminal, task = sys.stderr, asyncio.current_task()

    class Relay(io.StringIO):
        def write(self, text: str) -> int:
            if not (task and task.cancelling()):
                print(text, end="", file=terminal, flush=True)
            return len(text)

    return contextlib.redirect_stderr(Relay())


class _Deployed(RunnerDeployment):
    """Gives the runner a deployment as it stands. Applying it anew would replace its schedules."""

    identity: UUID

    async def aapply(self, *_: Any, **__: Any) -> UUID:
        return self.identity


def run_deployments(deployments: Sequence[DeploymentResponse]) -> None:
    """Until interrupted."""

    async def serve() -> None:
        runner = Runner(TAG, _POLL_SECONDS, _POLL_SECONDS, pause_on_shutdown=False)
        for each in deployments:
            await runner.aadd_deployment(
                _Deployed(name=each.name, flow_name=None, identity=each.id)
            )
        with quiet_once_interrupted():
            await runner.start()

    asyncio.run(serve())
