"""From a command line and a TOML file to a command's checked parameters."""

import argparse
import shutil
import textwrap
import types
import typing
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, NoReturn

from pydantic.fields import FieldInfo

from flows.cli.config import read_config
from flows.flags.base import POSITIONAL, FlowParameters, ToolParameters
from mtcore.mapreduce.parameters import suggestion
from storage.errors import UsageError

SWITCHES = {
    "direct": "Run the same stages without Prefect's server and its start-up time.",
    "quiet": "Say nothing but warnings and errors.",
}


class Call(NamedTuple):
    parameters: Any
    direct: bool
    quiet: bool


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


def parse(command: str, model: type[ToolParameters], example: str, arguments: list[str]) -> Call:
    parser = _parser(command, model, example)
    given, unknown = parser.parse_known_args(arguments)
    if unknown:
        word = next((each.partition("=")[0] for each in unknown if each.startswith("-")), "")
        of_flows = ["direct", "config"] if issubclass(model, FlowParameters) else []
        known = map(flag, [*model.model_fields, "quiet", *of_flows])
        problem = f"has no flag {word}." if word else f"did not expect '{unknown[0]}'."
        raise UsageError(
            f"{command} {problem}{suggestion(word, known)} See `{parser.prog} --help`."
        )
    values = {name: value for name, value in vars(given).items() if value not in (None, [])}
    places = {}
    if config := values.pop("config", None):
        stored = read_keys(command, model, config)
        places = dict.fromkeys(stored.keys() - values.keys(), config)
        values = stored | values
    for name in SWITCHES:
        if not isinstance(values.get(name, False), bool):
            raise UsageError(f"{config}: {name} must be true or false.")
    direct, quiet = (values.pop(name, False) for name in SWITCHES)
    return Call(validate(model, values, places), direct, quiet)


def read_keys(command: str, model: type[ToolParameters], config: str) -> dict[str, Any]:
    """A file that `serve` deploys also runs once, now, as a `--config`."""
    table = read_config(config)
    table.pop("schedule", None)
    if (flow := table.pop("flow", command)) != command:
        raise UsageError(f"{config} is for {flow}, not for {command}.")
    return known_keys(table, [*model.model_fields, *SWITCHES], config)


def known_keys(table: Mapping[str, Any], names: list[str], place: str) -> dict[str, Any]:
    """A TOML table under the parameters' names. A key may have dashes or underscores."""
    values = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in names:
            hint = suggestion(key, (each.replace("_", "-") for each in names))
            raise UsageError(f"{place} has an unknown key, {key}.{hint}")
        if name in values:
            raise UsageError(f"{place} sets {key} twice. Remove one.")
        values[name] = value
    return values


def validate(model: type[ToolParameters], values: dict[str, Any], places: dict[str, str]) -> Any:
    """`places` names the file of each value that did not come from a flag."""

    def spell(name: str) -> str:
        if POSITIONAL in model.model_fields[name].metadata:
            return name.upper()
        return flag(name)

    keys = {name: f"{place}: {flag(name)[2:]} =" for name, place in places.items()}
    return model.checked(values, spell, keys)


def _parser(command: str, model: type[ToolParameters], example: str) -> _Parser:
    width = min(shutil.get_terminal_size().columns, 100) - 2
    paragraphs = textwrap.dedent("    " + (model.__doc__ or "")).split("\n\n")
    fields = model.model_fields
    is_flow = issubclass(model, FlowParameters)
    positional = [name for name, field in fields.items() if POSITIONAL in field.metadata]
    parser = _Parser(
        prog=f"mtflows {command}",
        usage=" ".join(["%(prog)s", *map(str.upper, positional), "[flags]"]),
        description="\n\n".join(textwrap.fill(each, width) for each in paragraphs),
        epilog=f"example:\n{textwrap.indent(example, '  ')}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    shared = parser.add_argument_group("options of every flow") if is_flow else parser
    for name in sorted(fields, key=lambda name: not fields[name].is_required()):
        is_shared = name in FlowParameters.model_fields and name != "out"
        _add_field(shared if is_shared else parser, name, fields[name])
    if is_flow:
        shared.add_argument(
            "--config", metavar="FILE", help="TOML with these flags as keys. Flags override it."
        )
    for name in SWITCHES if is_flow else ["quiet"]:
        shared.add_argument(flag(name), action="store_const", const=True, help=SWITCHES[name])
    return parser


def _add_field(parser: Any, name: str, field: FieldInfo) -> None:
    kind = _plain(field.annotation)
    is_list = typing.get_origin(kind) in (list, tuple)
    text = field.description or field.title or ""
    if field.is_required():
        text += "" if POSITIONAL in field.metadata else " Required."
    elif field.default_factory is None and field.default not in (None, False, [], (), ""):
        shown = "on" if field.default is True else str(field.default).replace("\t", "a tab")
        text += f" Default: {shown}."
    options: dict[str, Any] = {"help": text.replace("%", "%%")}
    if POSITIONAL in field.metadata:
        parser.add_argument(name, metavar=name.upper(), nargs="*" if is_list else "?", **options)
        return
    if kind is bool and name.startswith("no_"):
        options |= {"action": "store_const", "const": True}
    elif kind is bool:
        options["action"] = argparse.BooleanOptionalAction
    elif is_list:
        options |= {"action": "extend", "nargs": "+"}
        kind = _plain(typing.get_args(kind)[0])
    if typing.get_origin(kind) is Literal:
        options["metavar"] = "|".join(map(str, typing.get_args(kind)))
    elif kind in (int, float):
        options["metavar"] = "N"
    parser.add_argument(flag(name), dest=name, **options)


def _plain(annotation: Any) -> Any:
    """A type without its `| None` and its annotations."""
    if typing.get_origin(annotation) in (typing.Annotated, typing.Union, types.UnionType):
        return _plain(typing.get_args(annotation)[0])
    return annotation
