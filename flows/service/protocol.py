"""LibreTranslate's routes."""

import re
from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from flows.service import calls
from flows.service.calls import read_call
from flows.service.downloads import Downloads, plain_name
from flows.service.queues import Queues
from flows.service.settings import Settings
from flows.service.systems import AUTO, Choice, Served, Systems
from mtcore.formats.document import File
from mtcore.formats.table import SUFFIXES
from mtcore.formats.translating import open_document, translate_document
from mtcore.text.languages import name_of
from mtcore.text.message import Answer, Message
from storage.errors import InputError, UsageError

_TAG = re.compile(r"<[^<>]*>")
_SAMPLE = 10_000  # characters tell a text's language
_TYPING_MILLISECONDS = 300
# Unlike "utf-8", the default, this spelling overrules the charset that a page declares.
_DECODED = "utf_8"


class Protocol:
    def __init__(self, systems: Systems, queues: Queues, settings: Settings) -> None:
        self._systems, self._queues, self._settings = systems, queues, settings
        self._downloads = Downloads(settings.file_bytes)

    def add_to(self, app: FastAPI) -> None:
        for route in self.translate, self.translate_file, self.detect, self.suggest:
            app.add_route(f"/{route.__name__}", route, ["POST"])
        app.add_route("/languages", self.languages, ["GET", "POST"])
        app.add_route("/health", self.health)
        app.add_route("/frontend/settings", self.frontend_settings)
        app.add_route("/download_file/{key}", self.download_file)

    async def choose(self, call: calls.Direction, texts: list[str]) -> Choice:
        if call.source.lower() == AUTO:
            return await self._queues.run(0, self._systems.for_text, _sample(texts), call.target)
        try:
            return Choice(self._systems.between(call.source, call.target))
        except UsageError:  # A new version may be of other languages.
            await self._queues.run(0, self._systems.refresh)
            return Choice(self._systems.between(call.source, call.target))

    async def system_for(self, call: calls.Direction, text: str) -> Served:
        served, detected = await self.choose(call, [text])
        if not served:
            language = name_of(detected.language if detected else call.source)
            raise UsageError(f"The source and the target are both {language}.")
        return served

    async def translate(self, request: Request) -> Response:
        call = await read_call(request, calls.Translate, self._settings)
        texts, count = call.texts, 1 + max(call.alternatives, 0)
        served, detected = await self.choose(call, texts)
        if not served:
            found = [[text] for text in texts]
        elif call.format == "html":
            found = await self._queues.run(sum(map(len, texts)), self._fragments, served, texts)
        else:
            found = await self._queues.translate(served, texts, count)
        fields: dict[str, list[Any]] = {"translatedText": [own[0] for own in found]}
        if detected:
            fields["detectedLanguage"] = [detected._asdict()] * len(texts)
        if count > 1:
            fields["alternatives"] = [own[1:] for own in found]
        is_list = isinstance(call.q, list)
        return JSONResponse({name: own if is_list else own[0] for name, own in fields.items()})

    def _fragments(self, served: Served, texts: list[str]) -> list[list[str]]:
        pages = (self._document(served, text.encode(), "q.html", _DECODED) for text in texts)
        return [[page.decode()] for page in pages]

    def _document(self, served: Served, data: bytes, name: str, encoding: str) -> bytes:
        translator = served.current()

        def translate(messages: Sequence[Message]) -> list[Answer]:
            lines = [message.text for message in messages]
            return [Answer(best.text) for [best] in self._queues.nbest(translator, lines, 1)]

        return translate_document(File(name, data, encoding), translate, served.languages)[0]

    async def translate_file(self, request: Request) -> Response:
        call = await read_call(request, calls.TranslateFile, self._settings)
        name, data = plain_name(call.file.filename), await call.file.read()
        document, is_auto = (data, name, call.encoding), call.source.lower() == AUTO
        try:
            text = await self._queues.run(len(data), _text_of, *document) if is_auto else ""
            served = await self.system_for(call, text)
            translated = await self._queues.run(len(data), self._document, served, *document)
        except InputError as error:
            raise InputError(str(error).replace("--encoding", "the parameter encoding")) from None
        url = f"{request.base_url}download_file/{self._downloads.add(name, translated)}"
        return JSONResponse({"translatedFileUrl": url})

    async def download_file(self, request: Request) -> Response:
        return self._downloads.response(request.path_params["key"])

    async def detect(self, request: Request) -> Response:
        call = await read_call(request, calls.Texts, self._settings)
        best, *others = await self._queues.run(0, self._systems.detect, _sample(call.texts))
        likely = [best, *(guess for guess in others if guess.confidence)]
        return JSONResponse([guess._asdict() for guess in likely])

    async def suggest(self, request: Request) -> Response:
        if not self._settings.learn:
            raise HTTPException(403, "Suggestions are disabled. Start the service with --learn.")
        call = await read_call(request, calls.Suggest, self._settings)
        served, pair = await self.system_for(call, call.q), (call.q, call.s)
        lesson = await self._queues.run(
            len(call.q), lambda: served.current().learn([pair], call.carry_over, call.dry_run)
        )
        return JSONResponse({"success": True, **lesson.as_json()})

    async def languages(self, request: Request) -> Response:
        await self._queues.run(0, self._systems.refresh)
        return JSONResponse(self._systems.languages())

    async def health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def frontend_settings(self, request: Request) -> Response:
        settings, codes = self._settings, self._systems.all[0].codes
        source, target = ({"code": code, "name": name_of(code)} for code in codes)
        return JSONResponse(
            {
                "charLimit": settings.characters,
                "frontendTimeout": _TYPING_MILLISECONDS,
                "apiKeys": bool(settings.keys),
                "keyRequired": bool(settings.keys),
                "suggestions": settings.learn,
                "filesTranslation": True,
                "supportedFilesFormat": list(SUFFIXES),
                "language": {"source": source, "target": target},
            }
        )


def _text_of(data: bytes, name: str, encoding: str) -> str:
    """All that is to be translated, without the keys and keywords that would pass for English."""
    return "\n".join(each.text for each in open_document(File(name, data, encoding)).messages)


def _sample(texts: list[str]) -> str:
    return _TAG.sub(" ", "\n".join(texts)[: 4 * _SAMPLE])[:_SAMPLE]
