"""The stages' signatures, from the commands' parameters. `make stubs` writes them for editors."""

import inspect
import re
import textwrap
import types
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from mtflows.inner import flows_module

STUB = Path(__file__).with_name("stages.pyi")
_HEAD = """\
# Made from the commands' parameters by `make stubs`.
# ruff: noqa
# fmt: off
import os
from collections.abc import Sequence
from typing import Literal, TypeAlias

from distributed import Client

from mtcore.mapreduce.engine import Engine
from mtflows.result import Result as Result

Url: TypeAlias = str | os.PathLike[str]
"""
_GENERAL = {
    "scheduler": ("str | Client | None", None, "A Dask client or address. Default: the caller's."),
    "engine": ("Engine | None", None, "An engine to run on."),
    "config": ("Url | None", None, "A TOML file of keywords. Those of the call override it."),
    "direct": ("bool", False, "Within a Prefect run, add no tasks to it."),
    "quiet": ("bool", False, "Log no progress."),
}


class _Source(str):
    """A type that is shown as it is written."""

    __repr__ = str.__str__


def signature(flow: str) -> inspect.Signature:
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter(name, keyword, default=default, annotation=_Source(kind))
        for name, (kind, default, _) in _keywords(flow).items()
    ]
    return inspect.Signature(parameters, return_annotation=_Source("Result"))


def docstring(flow: str) -> str:
    lines = [f"{name}: {text}" for name, (_, _, text) in _keywords(flow).items()]
    text = "\n".join([inspect.cleandoc(_model(flow).__doc__), "", *lines])
    return re.sub(r"--([\w-]+)", lambda flag: flag[1].replace("-", "_"), text)


def stub() -> str:
    """`config` may hold any keyword, so none is required."""

    def lines(flow: str) -> Iterator[str]:
        yield f"\ndef {flow.replace('-', '_')}("
        keywords = (f"{name}: {kind} = ..." for name, (kind, *_) in _keywords(flow).items())
        unbroken = ", ".join(each.replace(" ", "\0") for each in ["*", *keywords])
        for line in textwrap.wrap(unbroken, 96, break_long_words=False, break_on_hyphens=False):
            yield "    " + line.replace("\0", " ")
        yield f') -> Result:\n    """{flows[flow]}."""'

    flows = flows_module("catalog").FLOWS
    return _HEAD + "".join(f"{line}\n" for flow in flows for line in lines(flow))


def _model(flow: str) -> Any:
    return flows_module("catalog").load(flow).Parameters


def _keywords(flow: str) -> dict[str, tuple[str, Any, str]]:
    """Each one's type, default and description."""
    model, found = _model(flow), {}
    for name in flows_module("flags.order").in_order(model):
        field = model.model_fields[name]
        default = inspect.Parameter.empty if field.is_required() else field.default
        found[name] = _spelled(field.annotation, field.metadata), default, field.description
    return found | _GENERAL


def _spelled(kind: Any, notes: Any = ()) -> str:
    """As a caller may give it: a path for a URL, and one value for a list that allows that."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin is Annotated:
        return _spelled(inner[0], inner[1:])
    if origin in (typing.Union, types.UnionType):
        return " | ".join(map(_spelled, inner))
    if origin in (list, tuple):
        item = _spelled(inner[0])
        takes_one = any(isinstance(note, BeforeValidator) for note in notes)
        return f"{item} | " * takes_one + f"Sequence[{item}]"
    if origin is Literal:
        return f"Literal{list(inner)}"
    if kind is str and any(isinstance(note, AfterValidator) for note in notes):
        return "Url"
    return "None" if kind is types.NoneType else kind.__name__


if __name__ == "__main__":
    STUB.write_text(stub())
