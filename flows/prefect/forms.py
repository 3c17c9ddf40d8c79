"""A flow's form in the Prefect UI, which the server also checks each new run against."""

import re
from collections.abc import Mapping
from typing import Any

from flows import catalog
from flows.flags.base import FlowParameters

_URL = {"minLength": 1, "type": "string"}
_ENTRY = "flows.prefect.entry."
# The fields in which a space or a tab may be the very value.
_VERBATIM = ("separator", "delimiter")


def entrypoint(flow: str) -> str:
    return _ENTRY + flow.replace("-", "_")


def flow_of(entrypoint: str | None) -> str | None:
    """The flow that a deployment runs, if it is one of ours."""
    name = (entrypoint or "").removeprefix(_ENTRY).replace("_", "-")
    return name if name in catalog.FLOWS and name != entrypoint else None


def read_form(flow: str, values: Mapping[str, Any]) -> Any:
    """The flow's parameters, or a UsageError that names the form's fields."""
    model = catalog.load(flow).Parameters
    typed = {name: _trimmed(name, value) for name, value in values.items()}
    given = {name: value for name, value in typed.items() if value not in (None, "", [])}
    return model.checked(given, lambda name: _title(model, name))


def in_form_words(flow: str, message: str) -> str:
    """A message that names flags, with the titles of their fields instead."""
    model = catalog.load(flow).Parameters

    def titled(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return _title(model, name) if name in model.model_fields else flag[0]

    # What stands in backticks is a command to type.
    pieces = message.split("`")
    pieces[::2] = [re.sub(r"(?<![\w/-])--([\w-]+)", titled, piece) for piece in pieces[::2]]
    return "`".join(pieces)


def fields_named(flow: str, message: str) -> list[str]:
    model = catalog.load(flow).Parameters
    return [name for name in model.model_fields if _title(model, name) in message]


def _title(model: type[FlowParameters], name: str) -> str:
    return f"“{model.model_fields[name].title or name}”"


def _trimmed(name: str, value: Any) -> Any:
    """In the form's boxes, spaces at the ends cannot be seen, and Enter adds a line break."""
    if isinstance(value, list):
        return [item for item in (_trimmed(name, each) for each in value) if item not in (None, "")]
    if isinstance(value, str):
        return value.strip("\r\n" if name.endswith(_VERBATIM) else None)
    return value


def form_schema(model: type[FlowParameters]) -> dict[str, Any]:
    """The output comes first, then the flow's own fields, then those that every flow has."""
    schema = model.model_json_schema()
    shared = FlowParameters.model_fields.keys() - {"out"}
    names = sorted(schema["properties"], key=lambda name: name in shared)
    fields = {
        name: _plain(schema["properties"][name]) | {"position": position}
        for position, name in enumerate(names)
    }
    return {
        "title": "Parameters",
        "type": "object",
        "properties": fields,
        "required": schema.get("required", []),
    }


def _plain(field: dict[str, Any]) -> dict[str, Any]:
    """A field that may be left empty is one box, not a choice between a value and null."""
    kinds = [kind for kind in field.get("anyOf", []) if kind.get("type") != "null"]
    if len(kinds) == 1:
        field = kinds[0] | {key: value for key, value in field.items() if key != "anyOf"}
    if field.get("default") in (None, []):
        # An optional list that is given must hold something, but a form may send an empty one.
        dropped = {"default", "minItems"} if "default" in field else set()
        field = {key: value for key, value in field.items() if key not in dropped}
    return _one_or_several(field) if field.get("items") == _URL else field


def _one_or_several(field: dict[str, Any]) -> dict[str, Any]:
    """A list of inputs is a plain box, until the user asks for several."""
    labels = {key: field.pop(key) for key in ("title", "description") if key in field}
    return labels | {"anyOf": [_URL | {"title": "One"}, field | {"title": "Several"}]}
