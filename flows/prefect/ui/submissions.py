"""What happens to a request for a run before Prefect gets it."""

import asyncio
import contextlib
import json
import random
import re
import time
import uuid
from typing import Any

from prefect.server.database import provide_database_interface
from prefect.server.models.deployments import read_deployment
from starlette.requests import Request
from starlette.responses import JSONResponse

from flows.prefect.forms import fields_named, flow_of, read_form
from storage.errors import UsageError

_CREATE = re.compile(r".*/deployments/([0-9a-f-]{36})/create_flow_run")
_DOUBLE_CLICK_SECONDS = 3
_TRIES = 10


class _RefusedError(Exception):
    """Holds the answer: the reason for the form, and the parameters at fault for a program."""


class CheckedForms:
    """Refuses what the run would refuse, in the form's words. A double click makes one run."""

    def __init__(self, app: Any) -> None:
        self._app = app
        self._last: tuple[Any, float, str] = None, 0.0, ""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        match = scope.get("method") == "POST" and _CREATE.fullmatch(scope["path"])
        if not match:
            return await self._app(scope, receive, send)
        body = await Request(scope, receive).body()
        try:
            # Prefect has its own answer to a request of the wrong shape.
            with contextlib.suppress(ValueError, TypeError, AttributeError):
                asked = json.loads(body)
                await _check(uuid.UUID(match[1]), asked.get("parameters") or {})
                if asked.get("name") and not asked.get("idempotency_key"):
                    key = self._key_of((match[1], body))
                    body = json.dumps(asked | {"idempotency_key": key}).encode()
        except _RefusedError as error:
            return await JSONResponse(error.args[0], 409)(scope, receive, send)
        await self._app(scope, _replaying(body, receive), send)

    def _key_of(self, request: Any) -> str:
        """The form names each run at random, so the same request again is the same form."""
        last, seen, key = self._last
        if request != last or time.monotonic() - seen > _DOUBLE_CLICK_SECONDS:
            key = uuid.uuid4().hex
        self._last = request, time.monotonic(), key
        return key


async def _check(identity: uuid.UUID, given: dict[str, Any]) -> None:
    async with provide_database_interface().session_context() as session:
        reading: Any = read_deployment(session=session, deployment_id=identity)
        deployment = await reading
    if deployment and (flow := flow_of(deployment.entrypoint)):
        values = deployment.parameters | given
        # A variable or a template has no value yet. The run checks those.
        if "__prefect_kind" not in json.dumps(values):
            try:
                await asyncio.to_thread(read_form, flow, values)
            except UsageError as error:
                fields = fields_named(flow, str(error))
                raise _RefusedError({"detail": str(error), "parameters": fields}) from None


class RetryWhenBusy:
    """SQLite fails a transaction that another writer overtakes, and Prefect then answers 503.

    Its Python client tries again, but its UI does not.
    """

    def __init__(self, app: Any) -> None:
        self._app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            return await self._app(scope, receive, send)
        body = await Request(scope, receive).body()
        for attempt in range(1, _TRIES):
            if await self._answered(dict(scope), _replaying(body, receive), send):
                return
            await asyncio.sleep(random.uniform(0, 0.05 * attempt))
        await self._app(scope, _replaying(body, receive), send)

    async def _answered(self, scope: Any, receive: Any, send: Any) -> bool:
        busy = False

        async def unless_busy(message: Any) -> None:
            nonlocal busy
            busy = busy or message.get("status") == 503
            if not busy:
                await send(message)

        try:
            await self._app(scope, receive, unless_busy)
        except Exception:
            if not busy:
                raise
        return not busy


def _replaying(body: bytes, receive: Any) -> Any:
    """A `receive` for a request whose body has been read."""
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Any:
        return unread.pop() if unread else await receive()

    return replay
