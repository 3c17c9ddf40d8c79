"""Describe all that programs may rely on: python -m tests.released.surface > surface.json

Run it at each release. `test_surface.py` then holds every later commit to that file.
"""

import dataclasses
import inspect
import json
import pkgutil

import mtflows
from flows import catalog
from mtflows import kenlm

# The members and parameters that the manual does not show, and that are free to change.
_CELLS = "batches cuts last_commit select writer"
UNDOCUMENTED = {
    "CellTable": _CELLS,
    "PhraseCells": _CELLS,
    "Engine": "bag fold fold_by_key gather in_process new_run observer of output persist records "
    "root run share sharing_scratch side_by_side slots stage task_bytes traffic use_processes "
    "used_memory",
    "Translator": "distinct draft locate memory prepare prepared remembers search tokenize",
}


def parameter_models():
    for name in catalog.FLOWS | catalog.TOOLS:
        module = catalog.load(name)
        for word, subcommand in getattr(module, "SUBCOMMANDS", {}).items():
            yield f"{name} {word}", subcommand.parameters
        if hasattr(module, "Parameters"):
            yield name, module.Parameters


def describe_command(model):
    """Each field is a flag or an argument, and for a flow also a TOML key and a form's field."""
    schema = model.model_json_schema()
    described = {}
    for name, field in schema["properties"].items():
        choices = [each for kind in field.get("anyOf", [field]) for each in kind.get("enum", [])]
        facts = {
            "required": name in schema.get("required", []),
            "positional": "positional" in model.model_fields[name].metadata,
            "choices": choices,
        }
        described[name] = {key: value for key, value in facts.items() if value}
    return described


def describe_signature(function):
    """As Python spells the parameters, with `=` after one that has a default."""
    stars = {"VAR_POSITIONAL": "*", "KEYWORD_ONLY": "*, ", "VAR_KEYWORD": "**"}
    return [
        stars.get(each.kind.name, "") + each.name + "=" * (each.default is not each.empty)
        for each in inspect.signature(function).parameters.values()
    ]


def describe_name(value):
    if not inspect.isclass(value):
        return {"()": describe_signature(value)}
    if issubclass(value, Exception):
        return {}
    # A class that is opened by a method of its own offers no constructor.
    described = {} if hasattr(value, "open") else {"()": describe_signature(value)}
    for name, member in inspect.getmembers(value):
        ours = str(getattr(member, "__module__", "")).startswith(("mt", "storage"))
        if inspect.isroutine(member) and not ours:
            continue
        if not name.startswith("_") or name in PROTOCOLS:
            described[name] = describe_signature(member) if inspect.isroutine(member) else None
    if dataclasses.is_dataclass(value):
        described |= dict.fromkeys(each.name for each in dataclasses.fields(value))
    if issubclass(value, tuple):
        described["unpacks as"] = list(value._fields)
    return described


PROTOCOLS = ("__enter__", "__contains__", "__iter__", "__len__", "__getitem__")


def public(name):
    return pkgutil.resolve_name(f"mtflows.{name}")


def documented(name):
    hidden = UNDOCUMENTED.get(name, "").split()
    return {
        member: each and shown_parameters(each, hidden)
        for member, each in describe_name(public(name)).items()
        if member not in hidden and (name, member) != ("Engine", "scratch")
    }


def shown_parameters(parameters, hidden):
    """After one that is left out, the manual can have shown the others only as keywords."""
    kept, prefix = [], ""
    for each in parameters:
        if each.strip("*, =") in hidden:
            prefix = "*, "
        else:
            kept.append(each if each.startswith("*") else prefix + each)
    return kept


if __name__ == "__main__":
    names = [*mtflows.__all__, *(f"kenlm.{name}" for name in kenlm.__all__)]
    surface = {
        "commands": {name: describe_command(model) for name, model in parameter_models()},
        "python": {name: documented(name) for name in names},
    }
    sections = [
        f' "{section}": {{\n'
        + ",\n".join(f'  "{name}": {json.dumps(each)}' for name, each in entries.items())
        + "\n }"
        for section, entries in surface.items()
    ]
    print("{\n" + ",\n".join(sections) + "\n}")
