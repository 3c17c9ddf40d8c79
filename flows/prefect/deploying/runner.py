"""Runs what the UI and the schedules ask for, each in a process of its own."""

import asyncio
import contextlib
import io
import sys
from collections.abc import Mapping
from typing import Any
from uuid import UUID

import httpx
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner

from flows.prefect.deploying.deployments import TAG, Served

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


def run_deployments(served: Served) -> None:
    """Until interrupted."""

    async def add(runner: Runner, names: Mapping[UUID, str]) -> None:
        for identity, name in names.items():
            await runner.aadd_deployment(_Deployed(name=name, flow_name=None, identity=identity))

    async def add_copies(runner: Runner) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            # The runner says so itself if the server stays away.
            with contextlib.suppress(httpx.HTTPError):
                await add(runner, await asyncio.to_thread(served.new_copies))

    async def serve() -> None:
        runner = Runner(TAG, _POLL_SECONDS, _POLL_SECONDS, pause_on_shutdown=False)
        await add(runner, served.names)
        watching = asyncio.create_task(add_copies(runner))
        try:
            with quiet_once_interrupted():
                await runner.start()
        finally:
            watching.cancel()

    asyncio.run(serve())
