"""Keeps other sites out of a server on this machine."""

from typing import Any
from urllib.parse import urlsplit

from flows.listening import is_loopback


class OwnSiteOnly:
    """Refuses two things that CORS and CSRF tokens let through.

    A page elsewhere may open a WebSocket here, which its Origin gives away. It may also point its
    own name at 127.0.0.1, which its Host gives away.
    """

    def __init__(self, app: Any, loopback: bool) -> None:
        self._app, self._loopback = app, loopback

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers = {name: value.decode("latin-1") for name, value in scope.get("headers", ())}
        if scope["type"] == "lifespan" or self._allows(headers):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await send({"type": "http.response.start", "status": 403, "headers": []})
            await send({"type": "http.response.body", "body": b"Open this server directly.\n"})

    def _allows(self, headers: dict[bytes, str]) -> bool:
        host = headers.get(b"host", "")
        try:
            named_well = is_loopback(urlsplit(f"//{host}").hostname) or not self._loopback
            return named_well and urlsplit(headers.get(b"origin", f"//{host}")).netloc == host
        except ValueError:
            return False
