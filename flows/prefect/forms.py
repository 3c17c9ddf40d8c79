"""A flow's form in the Prefect UI, which the server also checks each new run against."""

import inspect
import re
from collections.abc import Mapping
from typing import Any

from flows import catalog
from flows.flags.base import FlowParameters, listed
from flows.flags.order import MAIN_INPUT, in_order

_URL = {"minLength": 1, "type": "string"}
_ENTRY = "flows.prefect.entry."
# Deployments that were stored before version 0.3.0 name the other module.
_STORED_ENTRY = re.compile(r"flows\.(?:prefect|orchestration)\.entry\.(\w+)")
# The fields in which a space or a tab may be the very value.
_VERBATIM = ("separator", "delimiter")


def entrypoint(flow: str) -> str:
    return _ENTRY + flow.replace("-", "_")


def flow_of(entrypoint: str | None) -> str | None:
    """The flow that a deployment runs, if it is one of ours."""
    found = _STORED_ENTRY.fullmatch(entrypoint or "")
    name = found and found[1].replace("_", "-")
    return name if name in catalog.FLOWS else None


def read_form(flow: str, values: Mapping[str, Any]) -> Any:
    """The flow's parameters, or a UsageError that names the form's fields."""
    model = catalog.load(flow).Parameters
    return model.checked(_filled(values), lambda name: _title(model, name))


def differing(flow: str, first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """The titles of the fields in which two forms differ. An empty one has its default."""
    model, forms = catalog.load(flow).Parameters, [_filled(first), _filled(second)]
    return [
        _title(model, name)
        for name, field in model.model_fields.items()
        for one, other in [[listed(form.get(name, field.default)) for form in forms]]
        if one != other
    ]


def _filled(values: Mapping[str, Any]) -> dict[str, Any]:
    typed = {name: _trimmed(name, value) for name, value in values.items()}
    return {name: value for name, value in typed.items() if value not in (None, "", [])}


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


def description(flow: str) -> str:
    return _as_help(flow, inspect.cleandoc(catalog.load(flow).Parameters.__doc__ or ""))


def form_schema(flow: str) -> dict[str, Any]:
    model = catalog.load(flow).Parameters
    schema, fields = model.model_json_schema(), dict[str, Any]()
    for position, name in enumerate(in_order(model)):
        field = fields[name] = _plain(schema["properties"][name]) | {"position": position}
        if "description" in field:
            field["description"] = _as_help(flow, field["description"])
    for name in blanks(flow):
        fields[name]["anyOf"][0].pop("minLength")
    return {
        "title": "Parameters",
        "type": "object",
        "properties": fields,
        "required": [*schema.get("required", []), *blanks(flow)],
    }


def blanks(flow: str) -> dict[str, str]:
    """A deployment's first values. The UI marks a field as optional unless it is required, and so
    the main input is required, but may be left empty where another field stands in for it.
    """
    field = catalog.load(flow).Parameters.model_fields.get(MAIN_INPUT)
    return {MAIN_INPUT: ""} if field and not field.is_required() else {}


def _as_help(flow: str, text: str) -> str:
    """In the form's words, also where it speaks of another flow's flags."""

    def of_other(command: re.Match[str]) -> str:
        if command[1] not in catalog.FLOWS:
            return command[0]
        return f"{command[1]} with {in_form_words(command[1], command[2])}"

    return in_form_words(flow, re.sub(r"`([\w-]+) (--[^`]+)`", of_other, text))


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
