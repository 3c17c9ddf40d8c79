"""A flow's form in the Prefect UI, which the server also checks each new run against."""

from typing import Any

from flows.parameters.base import FlowParameters

_URL = {"minLength": 1, "type": "string"}


def form_schema(model: type[FlowParameters]) -> dict[str, Any]:
    """The output comes first, then the flow's own fields, then those that every flow has."""
    schema = model.model_json_schema()
    shared = FlowParameters.model_fields.keys() - {"out"}
    names = sorted(schema["properties"], key=lambda name: name in shared)
    fields = {
        name: _plain(schema["properties"][name]) | {"position": position}
        for position, name in enumerate(names)
    }
    return {"properties": fields, "required": schema.get("required", [])}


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
