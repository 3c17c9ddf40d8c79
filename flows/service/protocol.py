"""LibreTranslate's routes."""

import re
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response

from flows.service import calls, documents
from flows.service.calls import read_call
from flows.service.downloads import Downloads
from flows.service.queues import Queues
from flows.service.settings import Settings
from flows.service.spec import specification
from flows.service.systems import AUTO, Choice, Served, Systems
from flows.service.texts import Translated, translate_html
from mtcore.formats.table import SUFFIXES
from mtcore.text.languages import name_of
from storage.errors import UsageError

_TAG = re.compile(r"<[^<>]*>")
_SAMPLE = 10_000  # characters tell a text's language
_DETECTION = 10  # characters are translated in about the time that one text's language is told
_TYPING_MILLISECONDS = 300
# Weblate saves its settings only if this is answered, whatever languages it will then ask for.
_WEBLATE_PROBE = "en", "de", ["test"]


class Protocol:
    def __init__(self, systems: Systems, queues: Queues, settings: Settings) -> None:
        self._systems, self._queues, self._settings = systems, queues, settings
        self._downloads = Downloads(settings.file_bytes)

    def add_to(self, app: FastAPI) -> None:
        for route in self.translate, self.translate_file, self.detect, self.suggest:
            app.add_route(f"/{route.__name__}", route, ["POST"])
        app.add_route("/languages", self.languages, ["GET", "POST"])
        app.add_route("/health", self.health)
        app.add_route("/spec", self.spec)
        app.add_route("/frontend/settings", self.frontend_settings)
        app.add_route("/download_file/{key}", self.download_file)

    async def _choose(self, call: calls.Direction, texts: list[str]) -> list[Choice]:
        """For each text."""
        systems = self._systems

        def detected() -> list[Choice]:
            systems.refresh()
            return [systems.for_text(_sample(text), call.target) for text in texts]

        if call.source.lower() == AUTO:
            return await self._queues.run(_DETECTION * len(texts), detected)
        try:
            return [Choice(systems.between(call.source, call.target))] * len(texts)
        except UsageError:  # A new version may be of other languages.
            await self._queues.run(0, systems.refresh)
            return [Choice(systems.between(call.source, call.target))] * len(texts)

    async def system_for(self, call: calls.Direction, text: str = "") -> Served:
        [(served, detected)] = await self._choose(call, [text])
        if not served:
            language = name_of(detected.language if detected else call.source)
            raise UsageError(f"The source and the target are both {language}.")
        return served

    async def translate(self, request: Request) -> Response:
        call = await read_call(request, calls.Translate, self._settings)
        texts, found = call.texts, [Translated(text) for text in call.texts]
        try:
            choices = await self._choose(call, texts)
        except UsageError:
            if (call.source, call.target, texts) != _WEBLATE_PROBE:
                raise
            choices, found = [Choice(None)], [Translated(texts[0], flags=["untranslated"])]
        for served in dict.fromkeys(choice.served for choice in choices if choice.served):
            rows = [at for at, choice in enumerate(choices) if choice.served is served]
            own = await self._translated(call, served, [texts[at] for at in rows])
            for at, each in zip(rows, own, strict=True):
                found[at] = each
        fields: dict[str, list[Any]] = {"translatedText": [each.text for each in found]}
        for name in "origin", "confidence", "flags", *["alternatives"] * (call.alternatives > 0):
            fields[name] = [getattr(each, name) for each in found]
        if guesses := [choice.detected._asdict() for choice in choices if choice.detected]:
            fields["detectedLanguage"] = guesses
        is_list = isinstance(call.q, list)
        return JSONResponse({name: own if is_list else own[0] for name, own in fields.items()})

    async def _translated(
        self, call: calls.Translate, served: Served, texts: list[str]
    ) -> list[Translated]:
        if call.format == "text":
            return await self._queues.translate(served, texts, 1 + max(call.alternatives, 0))
        return await self._queues.run(
            sum(map(len, texts)),
            served.use,
            lambda translator: [translate_html(translator, served.languages, x) for x in texts],
        )

    async def translate_file(self, request: Request) -> Response:
        call = await read_call(request, calls.TranslateFile, self._settings)
        file, is_auto = await call.read(), call.source.lower() == AUTO
        size = documents.size_of(file)
        text = await self._queues.run(size, documents.text_of, file) if is_auto else ""
        served = await self.system_for(call, text)
        data, filled = await self._queues.run(
            size,
            served.use,
            lambda translator: documents.translated(
                documents.opened(file, served.languages), translator, call.min_confidence
            ),
        )
        url = f"{request.base_url}download_file/{self._downloads.add(file.name, data)}"
        counts = {"origins": filled.origins, "flags": filled.flags, "left": filled.reasons}
        return JSONResponse({"translatedFileUrl": url, **counts})

    async def download_file(self, request: Request) -> Response:
        return self._downloads.response(request.path_params["key"])

    async def detect(self, request: Request) -> Response:
        call = await read_call(request, calls.Texts, self._settings)
        await self._queues.run(0, self._systems.refresh)
        sample = _sample("\n".join(call.texts))
        best, *others = await self._queues.run(0, self._systems.detect, sample)
        likely = [best, *(guess for guess in others if guess.confidence)]
        return JSONResponse([guess._asdict() for guess in likely])

    async def suggest(self, request: Request) -> Response:
        self._settings.require_learning()
        call = await read_call(request, calls.Suggest, self._settings)
        served, pairs = (
            await self.system_for(call, call.q),
            [call.message._replace(translation=call.s)],
        )
        lesson = await self._queues.run(
            len(call.q), served.use, lambda own: own.learn(pairs, call.carry_over, call.dry_run)
        )
        return JSONResponse({"success": True, **lesson.as_json()})

    async def languages(self, request: Request) -> Response:
        await self._queues.run(0, self._systems.refresh)
        return JSONResponse(self._systems.languages())

    async def health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def spec(self, request: Request) -> Response:
        return JSONResponse(specification())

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


def _sample(text: str) -> str:
    return _TAG.sub(" ", text[: 4 * _SAMPLE])[:_SAMPLE]
