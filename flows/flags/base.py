"""The models from which come a command's flags, its TOML keys and its form in the Prefect UI.

Those that the Python API shares are defined in `mtcore`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from mtcore.corpus.parameters import PairParameters
from mtcore.mapreduce.parameters import SIZE_PATTERN, Inputs, OptionalInputs, Url, listed
from mtcore.mapreduce.parameters import CheckedParameters as ToolParameters
from mtcore.mapreduce.parameters import RunParameters as FlowParameters

__all__ = [
    "POSITIONAL",
    "SIZE_PATTERN",
    "FlowParameters",
    "Inputs",
    "OptionalInputs",
    "PairParameters",
    "Subcommand",
    "ToolParameters",
    "Url",
    "listed",
]

# In a field's annotation, this makes it an argument with no flag.
POSITIONAL = "positional"


class Subcommand(NamedTuple):
    parameters: type[ToolParameters]
    run: Callable[[Any], int | None]
    example: str
