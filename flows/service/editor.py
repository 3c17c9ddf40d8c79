"""The page's files, and the routes that only the page calls."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response

from flows.service import calls, documents
from flows.service.calls import read_call
from flows.service.downloads import attachment
from flows.service.protocol import Protocol
from flows.service.queues import Queues
from flows.service.settings import Settings
from flows.service.systems import UNDETERMINED, Systems
from mtcore.syntaxes.checking import faults
from mtcore.text.languages import is_right_to_left, name_of
from mtcore.text.message import Answer
from mtcore.translator.translator import Translator
from storage.errors import UsageError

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
_LESSONS = 200  # the latest are listed


class Editor:
    def __init__(
        self, protocol: Protocol, systems: Systems, queues: Queues, settings: Settings
    ) -> None:
        self._systems = systems
        self._protocol, self._queues, self._settings = protocol, queues, settings
        self._files = {
            "/" if path.name == "index.html" else f"/{path.name}": (path.read_bytes(), kind)
            for suffix, kind in _TYPES.items()
            for path in _FOLDER.glob(f"*{suffix}")
        }

    def add_to(self, app: FastAPI) -> None:
        for path in self._files:
            app.add_route(path, self.file)
        app.add_route("/pairs", self.pairs)
        for route in (
            *(self.answers, self.complete, self.draft, self.matches, self.check),
            *(self.review, self.reviewed_file, self.lessons, self.undo),
        ):
            app.add_route(f"/{route.__name__}", route, ["POST"])

    async def file(self, request: Request) -> Response:
        content, kind = self._files[request.scope["path"]]
        return Response(content, headers=_HEADERS, media_type=kind)

    async def pairs(self, request: Request) -> Response:
        await self._queues.run(0, self._systems.refresh)
        return JSONResponse([list(map(_language, each.codes)) for each in self._systems.all])

    async def _answer(
        self, call: calls.Direction, size: int, work: Callable[[Translator], Any]
    ) -> Response:
        served = await self._protocol.system_for(call)
        return JSONResponse(await self._queues.run(size, served.use, work))

    async def answers(self, request: Request) -> Response:
        call = await read_call(request, calls.Segments, self._settings)

        def work(translator: Translator) -> list[dict[str, Any]]:
            found = translator.best([segment.message for segment in call.segments])
            return [documents.answer_fields(x.answer) | {"terms": x.terms} for x in found]

        return await self._answer(call, sum(map(len, call.texts)), work)

    async def complete(self, request: Request) -> Response:
        call = await read_call(request, calls.Searched, self._settings)
        return await self._answer(call, len(call.q + call.s), lambda x: x.complete(call.q, call.s))

    async def draft(self, request: Request) -> Response:
        call = await read_call(request, calls.Searched, self._settings)
        return await self._answer(
            call, len(call.q + call.s), lambda own: own.draft(call.q, call.s)._asdict()
        )

    async def matches(self, request: Request) -> Response:
        call = await read_call(request, calls.Segment, self._settings)

        def work(translator: Translator) -> list[dict[str, Any]]:
            return [each._asdict() for each in translator.nearest(call.q, _MATCHES, _LEAST_PERCENT)]

        return await self._answer(call, len(call.q), work)

    async def check(self, request: Request) -> Response:
        call = await read_call(request, calls.Typed, self._settings)

        def work(translator: Translator) -> dict[str, Any]:
            flags = translator.check(call.message, call.s)
            return {"faults": faults(call.message, call.s), "flags": flags}

        return await self._answer(call, len(call.q + call.s), work)

    async def review(self, request: Request) -> Response:
        """The page keeps the file and its rows, so a restart of the service loses nothing."""
        call = await read_call(request, calls.Upload, self._settings)
        file, served = await call.read(), await self._protocol.system_for(call)

        def work(translator: Translator) -> dict[str, Any]:
            document = documents.opened(file, served.languages)
            rows = list(documents.rows_of(document, translator))
            return {"marksReview": document.marks_review, "rows": rows}

        return await self._answer(call, documents.size_of(file), work)

    async def reviewed_file(self, request: Request) -> Response:
        call = await read_call(request, calls.Reviewed, self._settings)
        file, served = await call.read(), await self._protocol.system_for(call)
        answers = {at: Answer(*fields) for at, fields in call.answers.items()}
        data, left_out = await self._queues.run(
            documents.size_of(file),
            lambda: documents.reviewed(documents.opened(file, served.languages), answers),
        )
        response = attachment(file.name, data)
        response.headers["Left-Out"] = str(left_out)
        return response

    async def lessons(self, request: Request) -> Response:
        self._settings.require_learning()
        call = await read_call(request, calls.Direction, self._settings)

        def work(translator: Translator) -> list[dict[str, Any]]:
            return [
                {"number": each.number, "time": each.time.isoformat(), "pairs": len(each.pairs)}
                | {"source": each.pairs[0].source, "target": each.pairs[0].target}
                | {"carryOver": each.carry_over}
                for each in translator.lessons()[: -_LESSONS - 1 : -1]
            ]

        return await self._answer(call, 0, work)

    async def undo(self, request: Request) -> Response:
        self._settings.require_learning()
        call = await read_call(request, calls.Undo, self._settings)

        def work(translator: Translator) -> dict[str, object]:
            if call.lesson not in (each.number for each in translator.lessons()):
                raise UsageError(f"There is no lesson {call.lesson}. It may be undone already.")
            return translator.undo(call.lesson).as_json()

        return await self._answer(call, 0, work)


def _language(code: str) -> dict[str, str]:
    direction = "auto" if code == UNDETERMINED else "rtl" if is_right_to_left(code) else "ltr"
    return {"code": code, "name": name_of(code), "direction": direction}
