"""The `decode` flow."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from flows.cli.summary import Summary
from flows.flags.approved import ApprovedParameters
from flows.flags.base import FlowParameters, Inputs, Url
from mtcore.formats.table import format_of
from storage.errors import UsageError

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine

_XML_DOCUMENT = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!DOCTYPE|resources|TS)\b")


class Parameters(ApprovedParameters, FlowParameters):
    """Translate a text with a system. The translations keep the order of the input."""

    model: Url = Field(title="System", description="A system from train, tune or import.")
    input: Inputs = Field(title="Text", description="Text to translate, one sentence a line.")
    nbest: int = Field(
        0,
        ge=0,
        le=10_000,
        title="N-best list",
        description="Write up to this many translations of each line, in Moses's n-best format.",
    )
    derivations: bool = Field(
        False,
        title="All derivations",
        description="Let an n-best list repeat a translation that other phrases also give.",
    )
    links: bool = Field(
        False, title="Word links", description="Add the links between source and target words."
    )
    details: bool = Field(
        False,
        title="Details",
        description="Write JSON for each line, with its text, origin, confidence and flags.",
    )
    unknown: Literal["copy", "split"] | None = Field(
        None,
        title="Unknown words",
        description="Copy them, or split them into known words unless they look like names. "
        "Default: as the system was trained.",
    )
    tables: Literal["auto", "local", "served"] = Field(
        "auto",
        title="Tables",
        description="Whether each worker reads the tables itself, or asks the worker that "
        "serves them. auto serves tables that are too large for one worker.",
    )

    @model_validator(mode="after")
    def _one_format(self) -> Self:
        if self.details and self.nbest:
            raise ValueError("Give either --details or --nbest")
        for url in self.input:
            _check_is_lines(url)
        return self


def _check_is_lines(url: str, start: bytes = b"") -> None:
    """To translate a document line by line would ruin it. `start` has its first bytes, if known."""
    found = format_of(url)
    if found is None or found.name == "plain text":
        return
    # These also end the names of corpora: two languages' codes, and lines with tags.
    if not {".ts", ".mo", ".xml"} & set(found.suffixes.split()) or _XML_DOCUMENT.match(start):
        raise UsageError(
            f"{url} is a document ({found.name}), not lines of text. Give it to the flow "
            "`documents`, which is “3 Translate documents” in the Prefect UI."
        )


EXAMPLE = "mtflows decode --model runs/de-en --input test.de --out runs/test"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.corpus.text import scan
    from mtcore.formats.filling import described
    from mtcore.inputs.inputs import expand_inputs
    from mtcore.translator.decoding import DecodeSettings, decode_text
    from mtcore.translator.system import System
    from storage.fs import files

    for url in filter(format_of, expand_inputs(parameters.input)):
        with files.reading(url) as file:
            _check_is_lines(url, file.read(100))
    system = System.open(parameters.model).artifact
    text = scan(engine, parameters.input, parameters.encoding)
    settings = DecodeSettings(
        parameters.nbest,
        not parameters.derivations,
        parameters.links,
        parameters.tables,
        parameters.unknown,
        parameters.details,
    )
    options = parameters.translator_options()
    artifact = decode_text(engine, system, text, parameters.out, settings, **options)
    facts = {"Lines": f"{text.lines:,}", "Tables": artifact.statistics["tables"]}
    if matches := artifact.statistics["memory_lines"]:
        facts["From the memory"] = f"{matches:,}"
    for title, name in ("Origins", "origins"), ("Flags", "flags"):
        facts[title] = described(artifact.statistics[name]) or "none"
    return Summary(artifact, facts=facts, next_command=["mtflows", "export", parameters.out])
