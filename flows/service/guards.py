"""ASGI middleware that turns a request away by its head, or as its body arrives."""

import asyncio
import contextlib
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flows.listening import is_loopback
from flows.service.settings import Settings, busy, refusal

BODY_SECONDS = 60
_LINGER_SECONDS = 10
_BODIES = 32  # of the largest size fit in the room that all requests share


class OwnSitesOnly:
    """CORS only hides an answer, and a form from another site would still teach the system.

    Such a request is known by its Origin. A site that points its own name at 127.0.0.1 is known by
    its Host. Where there is a key, which that site lacks, the service may go by any name.
    """

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            reason = self._objection(scope["method"], Headers(scope=scope))
        except ValueError:
            reason = "The request's Host or Origin is malformed."
        await (refusal(HTTPException(403, reason)) if reason else self._app)(scope, receive, send)

    def _objection(self, method: str, headers: Headers) -> str | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not (self._settings.keys or is_loopback(urlsplit(f"//{host}").hostname)):
            return "Call the service as localhost or 127.0.0.1. Any other name needs --api-key."
        if origin is None:
            site = headers.get("sec-fetch-site", "none")
            is_allowed = method == "GET" or site in ("same-origin", "none")
        else:
            is_allowed = origin in self._settings.origins or urlsplit(origin).netloc == host
        return None if is_allowed else "Another site may call the service only by --allow-origin."


@dataclass(eq=False)
class _Body:
    held: int = 0  # bytes
    wait: asyncio.Timeout | None = None  # for its next piece


class BoundedBodies:
    """Limits the size of each body, the time that it takes, and the size of all that are held.

    A key may come last in a body, so anyone can fill the room. Then those bodies that have been
    silent longest are given up, and not the one that is arriving.
    """

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._room = _BODIES * max(map(settings.body_bytes, ("/translate", "/translate_file")))
        self._silent: dict[_Body, None] = {}  # the longest first

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit, body = self._settings.body_bytes(scope["path"]), _Body()
        if int(Headers(scope=scope).get("content-length", 0)) > limit:
            return await refusal(_too_large(limit))(scope, receive, send)
        deadline = asyncio.get_running_loop().time() + BODY_SECONDS

        async def counted() -> Message:
            try:
                async with asyncio.timeout_at(deadline) as body.wait:
                    self._silent[body] = None
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The body came too slowly. Send it again.") from None
            finally:
                self._silent.pop(body, None)
            size = len(message.get("body", b""))
            body.held, self._room = body.held + size, self._room - size
            if body.held > limit:
                raise _too_large(limit)
            self._make_room()
            return message

        try:
            await self._app(scope, counted, send)
        finally:
            self._room += body.held

    def _make_room(self) -> None:
        while self._room < 0:
            if not (body := next((each for each in self._silent if each.held), None)):
                raise busy()
            del self._silent[body]
            self._room, body.held = self._room + body.held, 0
            if body.wait and not body.wait.expired():
                body.wait.reschedule(0)


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"The request is larger than the limit of {limit:,} bytes.")


class Lingering:
    """After an early answer, drops the rest of the body before the connection may close.

    Many clients send all of a body before they read, and would see a reset and no answer.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_sending = scope["method"] == "POST"

        async def watched() -> Message:
            nonlocal is_sending
            message = await receive()
            is_sending = message.get("more_body", False)
            return message

        async def held_open(message: Message) -> None:
            is_early = is_sending and message["type"] == "http.response.body"
            await send({**message, "more_body": True} if is_early else message)

        await self._app(scope, watched, held_open)
        if is_sending:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while is_sending:
                        await watched()
            await send({"type": "http.response.body"})


class WhileClientWaits:
    """Cancels the handling of a request whose client has gone."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        watchers: list[asyncio.Task[None]] = []

        async def watch() -> None:
            await receive()  # After the body, only the end of the connection can come.
            timeout.reschedule(0)

        async def watched() -> Message:
            message = await receive()
            if message["type"] == "http.request" and not message.get("more_body"):
                watchers.append(asyncio.create_task(watch()))
            return message

        async def unwatched(message: Message) -> None:
            for watcher in watchers:
                watcher.cancel()
            await send(message)

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None) as timeout:
                try:
                    await self._app(scope, watched, unwatched)
                finally:
                    for watcher in watchers:
                        watcher.cancel()


class SingleSlashes:
    """A client that was given the address with a final slash asks for //translate."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = re.sub("//+", "/", scope["path"]).removesuffix("/") or "/"
        await self._app({**scope, "path": path}, receive, send)
