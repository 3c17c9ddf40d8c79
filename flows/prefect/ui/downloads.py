"""Serves the links on a run's page: its own report, and its result as one file."""

import asyncio
import base64
import contextlib
import hmac
import re
import socket
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from typing import Any

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.responses import FileResponse, PlainTextResponse, Response, StreamingResponse

from flows.listening import is_loopback, listen
from flows.prefect import results
from flows.prefect.environment import prefect_home
from flows.prefect.ui.guards import OwnSiteOnly
from storage.errors import MtflowsError

_LINK = re.compile(rf"{results.ROUTE}/([0-9a-f]+)/([\w.-]+)")
_PIECE_BYTES = 1 << 18
# What is served holds users' text, and comes from the same site as the API.
_INERT = {"Content-Security-Policy": "sandbox", "X-Content-Type-Options": "nosniff"}


class Downloads:
    """Passes all other requests on to `app`. The browser asks for the password, if there is one."""

    def __init__(self, app: Any, password: SecretStr | None) -> None:
        self._app = app
        self._wanted = password and b"Basic " + base64.b64encode(
            password.get_secret_value().encode()
        )

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        match = scope.get("method") == "GET" and _LINK.fullmatch(scope["path"])
        if not match:
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("authorization", "").encode("latin-1")
        if self._wanted and not hmac.compare_digest(given, self._wanted):
            challenge = {"WWW-Authenticate": 'Basic realm="mtflows", charset="UTF-8"'}
            response: Response = PlainTextResponse("This needs the password.\n", 401, challenge)
        else:
            response = await _download(match[1], match[2])
        response.headers.update(_INERT)
        await response(scope, receive, send)


async def _download(identity: str, name: str) -> Response:
    try:
        found = await asyncio.to_thread(results.find, identity, name)
    except MtflowsError as error:
        return PlainTextResponse(f"{error}\n", 410)
    if found is None:
        return PlainTextResponse("There is no such result.\n", 404)
    if not isinstance(found, list):
        return FileResponse(found, media_type="text/html")
    # A process of its own keeps a large export's time and memory out of the server.
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, *found, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
    )
    assert process.stdout and process.stderr
    complaints = asyncio.create_task(process.stderr.read())
    first = await process.stdout.read(_PIECE_BYTES)
    if not first and await process.wait():
        return PlainTextResponse(await complaints, 500)
    saved = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(_pieces(first, process), 200, saved, "application/octet-stream")


async def _pieces(piece: bytes, process: Any) -> AsyncIterator[bytes]:
    """A failure breaks the connection, so that no browser takes half a file for the whole."""
    try:
        while piece:
            yield piece
            piece = await process.stdout.read(_PIECE_BYTES)
        if await process.wait():
            raise MtflowsError("An export failed while it was being downloaded.")
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()


@contextlib.contextmanager
def serving_downloads(host: str, password: SecretStr | None) -> Iterator[str]:
    """Beside a Prefect server that is not ours. Gives the address."""
    import uvicorn

    listener, url = _listen_as_before(host)
    downloads = Downloads(PlainTextResponse("There is no such result.\n", 404), password)
    app = OwnSiteOnly(downloads, is_loopback(listener.getsockname()[0]))
    options: Any = {"lifespan": "off", "ws": "none", "timeout_graceful_shutdown": 1}
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, **options))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        everywhere = host in ("0.0.0.0", "::")
        yield f"http://{socket.getfqdn()}:{listener.getsockname()[1]}" if everywhere else url
    finally:
        server.should_exit = True
        thread.join()


def _listen_as_before(host: str) -> tuple[socket.socket, str]:
    """Links on the pages of earlier runs name the port."""
    note = prefect_home() / "mtflows-results.port"
    with contextlib.suppress(OSError, ValueError, MtflowsError):
        return listen(host, int(note.read_text()))
    listener, url = listen(host, 0)
    note.write_text(str(listener.getsockname()[1]))
    return listener, url
