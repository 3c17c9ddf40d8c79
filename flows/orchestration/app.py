"""The server's process: Prefect's own application, closed to other sites.

It is handed a listening socket, and it ends when its standard input closes. So it never outlives
the command that started it, even one that is killed.
"""

import ipaddress
import socket
import sys
import threading
from typing import Any
from urllib.parse import urlsplit

_GRACE_SECONDS = 3


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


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


def main(descriptor: int, temporary: bool) -> None:
    import uvicorn
    from prefect.server.api.server import create_app

    listener = socket.socket(fileno=descriptor)
    app = create_app(ephemeral=temporary, final=True)
    guarded = OwnSiteOnly(app, is_loopback(listener.getsockname()[0]))
    config = uvicorn.Config(
        guarded, log_level="error", lifespan="on", timeout_graceful_shutdown=_GRACE_SECONDS
    )
    server = uvicorn.Server(config)

    def end_with_parent() -> None:
        sys.stdin.buffer.raw.read()  # type: ignore[union-attr]
        server.should_exit = True

    threading.Thread(target=end_with_parent, daemon=True).start()
    server.run([listener])


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "temporary")
