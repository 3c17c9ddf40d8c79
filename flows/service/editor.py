"""The page's files, and the routes that only the page calls."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response

from flows.service import calls
from flows.service.calls import read_call
from flows.service.protocol import Protocol
from flows.service.queues import Queues
from flows.service.settings import Settings

_FOLDER = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    # Nothing from another host, no inline script, and no frame in which to trick a user's clicks.
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_MATCHES, _LEAST_PERCENT = 3, 70


class Editor:
    def __init__(self, protocol: Protocol, queues: Queues, settings: Settings) -> None:
        self._protocol, self._queues, self._settings = protocol, queues, settings
        self._files = {
            "/" if path.name == "index.html" else f"/{path.name}": (path.read_bytes(), kind)
            for suffix, kind in _TYPES.items()
            for path in _FOLDER.glob(f"*{suffix}")
        }

    def add_to(self, app: FastAPI) -> None:
        for path in self._files:
            app.add_route(path, self.file)
        app.add_route("/draft", self.draft, ["POST"])
        app.add_route("/matches", self.matches, ["POST"])

    async def file(self, request: Request) -> Response:
        content, kind = self._files[request.scope["path"]]
        return Response(content, headers=_HEADERS, media_type=kind)

    async def draft(self, request: Request) -> Response:
        call = await read_call(request, calls.Complete, self._settings)
        served = await self._protocol.system_for(call, call.q)
        draft = await self._queues.run(
            len(call.q) + len(call.prefix),
            lambda: served.current().draft(call.q, call.prefix, call.complete),
        )
        phrases = [phrase._asdict() for phrase in draft.phrases]
        return JSONResponse(draft._asdict() | {"phrases": phrases})

    async def matches(self, request: Request) -> Response:
        call = await read_call(request, calls.Segment, self._settings)
        served = await self._protocol.system_for(call, call.q)
        found = await self._queues.run(
            len(call.q), lambda: served.current().nearest(call.q, _MATCHES, _LEAST_PERCENT)
        )
        return JSONResponse([match._asdict() for match in found])
