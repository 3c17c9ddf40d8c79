"""The OpenAPI description of LibreTranslate's routes, made from their parameters' models."""

from typing import Any

from flows.service import calls

Schema = dict[str, Any]

_TEXT, _NUMBER, _BOOLEAN = ({"type": name} for name in ("string", "number", "boolean"))


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties}


_GUESS = _object(language=_TEXT, confidence=_NUMBER)
_TERMS = _list(_object(source=_TEXT, old=_TEXT, new=_TEXT))
_COUNTS = {"type": "object", "additionalProperties": {"type": "integer"}}
_TRANSLATED: dict[str, Schema] = {
    "translatedText": _TEXT,
    "origin": {"enum": ["memory", "lesson", "model", None]},
    "confidence": {"type": ["number", "null"]},
    "flags": _list(_TEXT),
    "alternatives": _list(_TEXT),
    "detectedLanguage": _GUESS,
}
_ROUTES: dict[str, tuple[str, type[calls.Call] | None, Schema]] = {
    "/translate": (
        "Translate a text. If q is a list, so is each field of the answer.",
        calls.Translate,
        _object(**{name: {"anyOf": [own, _list(own)]} for name, own in _TRANSLATED.items()}),
    ),
    "/translate_file": (
        "Translate a document or a file of messages.",
        calls.TranslateFile,
        _object(translatedFileUrl=_TEXT, origins=_COUNTS, flags=_COUNTS, left=_COUNTS),
    ),
    "/detect": ("Tell the language of a text.", calls.Texts, _list(_GUESS)),
    "/suggest": (
        "Teach that s translates q.",
        calls.Suggest,
        _object(
            success=_BOOLEAN,
            lesson=_NUMBER,
            isNew=_BOOLEAN,
            terms=_TERMS,
            waiting=_TERMS,
            faults=_list(_object(source=_TEXT, target=_TEXT, flags=_list(_TEXT))),
        ),
    ),
    "/languages": (
        "List the languages.",
        None,
        _list(_object(code=_TEXT, name=_TEXT, targets=_list(_TEXT))),
    ),
    "/health": ("Tell that the service runs.", None, _object(status=_TEXT)),
    "/frontend/settings": (
        "Tell the limits and the file formats.",
        None,
        _object(charLimit=_NUMBER, keyRequired=_BOOLEAN, supportedFilesFormat=_list(_TEXT)),
    ),
}


def specification() -> Schema:
    return {
        "openapi": "3.1.0",
        # Dialect accepts a server only by this title.
        "info": {
            "title": "LibreTranslate",
            "version": "1",
            "description": "LibreTranslate's protocol, as mtflows serves it.",
        },
        "paths": {path: _operation(*route) for path, route in _ROUTES.items()},
    }


def _operation(summary: str, call: type[calls.Call] | None, answer: Schema) -> Schema:
    answers = {"200": ("The answer", answer), "default": ("A refusal", _object(error=_TEXT))}
    responses = {
        status: {"description": text, "content": {"application/json": {"schema": schema}}}
        for status, (text, schema) in answers.items()
    }
    operation: Schema = {"summary": summary, "responses": responses}
    if not call:
        return {"get": operation}
    schema = call.model_json_schema()
    schema["properties"]["api_key"] = _TEXT
    kinds = ["multipart/form-data"]
    if not issubclass(call, calls.Upload):
        kinds = ["application/json", "application/x-www-form-urlencoded", *kinds]
    content = {kind: {"schema": schema} for kind in kinds}
    return {"post": operation | {"requestBody": {"required": True, "content": content}}}
