"""The `export` tool."""

import re
from collections.abc import Collection, Iterable
from itertools import chain
from typing import Annotated, Any

from pydantic import Field

from flows.flags.base import POSITIONAL, ToolParameters, Url
from storage.errors import MtflowsError, UsageError


class Parameters(ToolParameters):
    """Print an artifact as text. `inspect` lists the formats that it has."""

    url: Annotated[Url, POSITIONAL] = Field(description="The folder that a flow's --out named.")
    format: str | None = Field(
        None, description="Such as lexicon, shortlist, reordering, moses or spreadsheet."
    )
    to: Url | None = Field(
        None, description="Write here, in the format that the name says. A .gz compresses."
    )
    part: str | None = Field(None, description="Export this part, such as a system's alignment.")
    overwrite: bool = Field(False, description="Let --to replace a file.")
    top: int | None = Field(
        None, ge=1, description="Only this many: the most frequent, or the best for each word."
    )
    reverse: bool = Field(False, description="For an alignment: the other direction.")
    min_probability: float | None = Field(
        None, ge=0, le=1, description="For a lexicon: leave out pairs that are less likely."
    )
    symmetrize: str | None = Field(None, description="For links: join the directions this way.")
    scores: bool = Field(False, description="For cleaned records: add each one's score.")
    dropped: bool = Field(
        False, description="For cleaned records: the dropped ones, with scores and reasons."
    )


EXAMPLE = "mtflows export runs/lm --to lm.arpa.gz"
_GENERAL = {"url", "format", "to", "part", "overwrite"}
# The format that a file's name promises. Any other name, such as corpus.de, promises none.
_NAMED = {"csv": "spreadsheet", "ndjson": "jsonl", "klm": "kenlm", "xlf": "xliff", "pq": "parquet"}
_STRUCTURED = "parquet jsonl json tmx arpa kenlm spreadsheet xliff tbx po xlsx ods arrow feather"
_NAMED |= {name: name for name in [*_STRUCTURED.split(), "tsv"]}
# Lines that came from the user may be of any format, which the first of them then has to show.
_JSON = rb"\s*[{[]"
_STARTS = {"jsonl": _JSON, "json": _JSON, "spreadsheet": rb"[^\t]*$", "tsv": rb'(?!\s*\{")'}


def run(parameters: Parameters) -> None:
    import inspect
    import sys

    from flows import kinds
    from flows.cli.arguments import flag
    from mtcore.inputs.inputs import suffix_of

    artifact = kinds.open_any(parameters.url)
    if parameters.part not in artifact.parts:
        artifact = kinds.current(artifact)
    artifact = kinds.part_of(artifact, parameters.part)
    formats = kinds.exports(artifact)
    module = kinds.module_of(artifact.kind)
    folders = getattr(module, "FOLDER_EXPORTS", {})
    named = _NAMED.get(suffix_of(parameters.to or ""))
    default = getattr(module, "default_format", lambda _: next(iter(formats | folders), None))
    implied = "jsonl" if parameters.scores or parameters.dropped else None
    name = parameters.format or _offered(named, formats) or implied or default(artifact)
    function = (formats | folders).get(name)
    if function is None:
        raise UsageError(
            f"{artifact.url} holds an artifact of kind '{artifact.kind}', whose formats are: "
            f"{', '.join(formats | folders) or 'none'}."
        )
    options = parameters.model_dump(exclude_defaults=True, exclude=_GENERAL)
    for option in options.keys() - inspect.signature(function).parameters.keys():
        raise UsageError(f"{flag(option)} does not apply to the format '{name}'. Leave it out.")
    if name in folders:
        if not parameters.to:
            raise UsageError(f"--format {name} writes a folder. Name it with --to.")
        function(artifact, parameters.to, **options)
    elif parameters.to:
        pieces = iter(function(artifact, **options))
        first = next(filter(len, pieces), b"")
        if named and not _is_of(named, str(name), bytes(memoryview(first)[:1000])):
            raise UsageError(
                f"The name {parameters.to} promises the format {named}, but this would be "
                f"'{name}'. Choose another name. The formats of {artifact.url} are: "
                f"{', '.join(formats)}."
            )
        _save(chain([first], pieces), parameters.to, parameters.overwrite)
    else:
        for piece in function(artifact, **options):
            sys.stdout.buffer.write(piece)


def _offered(named: str | None, formats: Collection[str]) -> str | None:
    """A format of plain lines has its fields between tabs."""
    plain = [name for name in formats if named == "tsv" and name not in _STRUCTURED.split()]
    return named if named in formats else next(iter(plain), None)


def _is_of(named: str, name: str, start: bytes) -> bool:
    if name == "text" and named in _STARTS:
        return not start or bool(re.match(_STARTS[named], start.partition(b"\n")[0]))
    return name == named or bool(_offered(named, [name]))


def _save(pieces: Iterable[Any], url: str, overwrite: bool) -> None:
    from storage.fs import files

    if not overwrite and files.exists(url):
        raise MtflowsError(f"{url} exists. Choose another --to, or give --overwrite.")
    files.write_pieces(url, pieces)
