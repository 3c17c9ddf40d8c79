"""The `sort` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, Inputs

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(FlowParameters):
    """Sort lines by their bytes, as `LC_ALL=C sort` does, in bounded memory."""

    input: Inputs = Field(title="Text", description="The lines to sort.")
    key_field: int | None = Field(
        None, ge=1, title="Key field", description="Sort by this field, counting from 1."
    )
    separator: str = Field("\\t", title="Separator", description="What stands between fields.")
    numeric: bool = Field(
        False, title="Numeric", description="Compare the number that starts the line or field."
    )
    reverse: bool = Field(False, title="Reverse", description="Put the highest first.")
    unique: bool = Field(False, title="Unique", description="Keep the first line of each key.")


EXAMPLE = "mtflows sort --input counts.tsv --key-field 2 --numeric --reverse --out runs/sorted"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.corpus.text import scan
    from mtcore.toolkit.sort.order import LineOrder
    from mtcore.toolkit.sort.sorting import sort_text

    order = LineOrder(**parameters.model_dump(include=set[str](LineOrder.__match_args__)))
    text = scan(engine, parameters.input, parameters.encoding, raw=True)
    artifact = sort_text(engine, text, parameters.out, order)
    facts = {"Lines": f"{artifact.statistics['lines']:,}"}
    if order.unique:
        facts["Left out as repeats"] = f"{text.lines - artifact.statistics['lines']:,}"
    return Summary(artifact, facts=facts, next_command=["mtflows", "export", parameters.out])
