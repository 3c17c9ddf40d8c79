"""The `export` tool."""

from collections.abc import Iterable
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
        None, description="Write here, not to standard output. A name such as .gz compresses."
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


EXAMPLE = "mtflows export runs/lm --to lm.arpa.gz"
_GENERAL = {"url", "format", "to", "part", "overwrite"}


def run(parameters: Parameters) -> None:
    import inspect
    import sys

    from flows import kinds
    from flows.cli.arguments import flag

    artifact = kinds.open_any(parameters.url)
    if parameters.part not in artifact.parts:
        artifact = kinds.current(artifact)
    artifact = kinds.part_of(artifact, parameters.part)
    formats = kinds.exports(artifact)
    folders = getattr(kinds.module_of(artifact.kind), "FOLDER_EXPORTS", {})
    suffix = (parameters.to or "").rpartition(".")[2]
    name = parameters.format or (
        suffix if suffix in formats else next(iter(formats | folders), None)
    )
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
        _save(function(artifact, **options), parameters.to, parameters.overwrite)
    else:
        for piece in function(artifact, **options):
            sys.stdout.buffer.write(piece)


def _save(pieces: Iterable[Any], url: str, overwrite: bool) -> None:
    from storage.fs import files

    if not overwrite and files.exists(url):
        raise MtflowsError(f"{url} exists. Choose another --to, or give --overwrite.")
    files.write_pieces(url, pieces)
