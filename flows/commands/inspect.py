"""The `inspect` tool."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from flows.flags.base import POSITIONAL, ToolParameters, Url
from storage.errors import UsageError

if TYPE_CHECKING:
    from storage.artifacts.artifact import Artifact

_LONGEST_LIST = 12


class Parameters(ToolParameters):
    """Show what an artifact is and how it was made, or the entries of one key."""

    url: Annotated[Url, POSITIONAL] = Field(description="The folder that a flow's --out named.")
    # Pydantic has a method of this flag's name.
    json_: bool = Field(False, description="Print JSON.")
    key: str | None = Field(None, description="A word, phrase or n-gram to look up.")
    nearest: str | None = Field(
        None, description="Show the segments of a system's memory that are most like this one."
    )
    part: str | None = Field(None, description="Inspect this part, such as a system's alignment.")
    pair: str | None = Field(
        None,
        description="Draw the alignment of 'source ||| target', or of this line of a system's "
        "corpus.",
    )
    to: Url | None = Field(None, description="With --pair: draw in this .svg, .png or .pdf file.")


EXAMPLE = "mtflows inspect runs/de-en --key 'ein Hund'"


def run(parameters: Parameters) -> None:
    import json

    from flows import kinds

    artifact = kinds.open_any(parameters.url)
    if parameters.pair:
        return _draw(kinds.current(artifact), parameters.pair, parameters)
    if parameters.to:
        raise UsageError("--to goes with --pair. `export` writes other things to files.")
    if parameters.nearest is not None:
        return _show_nearest(parameters.nearest, parameters)
    if parameters.key is not None or parameters.part not in (None, *artifact.parts):
        artifact = kinds.current(artifact)
    artifact = kinds.part_of(artifact, parameters.part)
    found: Any
    if parameters.key is None:
        found = _description(artifact)
        lines = list(_outline(found))
    elif entries := getattr(kinds.module_of(artifact.kind), "entries", None):
        found = lines = list(entries(artifact, parameters.key))
    else:
        raise UsageError(f"An artifact of kind '{artifact.kind}' has no keys. Leave out --key.")
    if not (lines or parameters.json_) and artifact.kind == "system" and parameters.key:
        return _show_nearest(parameters.key, parameters)
    if parameters.json_:
        print(json.dumps(found, indent=1, ensure_ascii=False))
    elif lines:
        print("\n".join(lines))
    else:
        import logging

        logging.getLogger("mtflows").info("There is no entry for '%s'.", parameters.key)


def _show_nearest(segment: str, parameters: Parameters) -> None:
    import json
    import logging

    from mtcore.translator.translator import Translator

    matches = Translator(parameters.url).nearest(segment)
    if parameters.json_:
        print(json.dumps([match._asdict() for match in matches], indent=1, ensure_ascii=False))
        return
    for source, target, percent, learned in matches:
        texts = (" ".join(text.split()) for text in (source, target))
        print(f"{percent}%", *texts, "learned" if learned else "trained", sep="\t")
    if not matches:
        logging.getLogger("mtflows").info("There is no entry for '%s', or like it.", segment)


def _draw(artifact: "Artifact", choice: str, parameters: Parameters) -> None:
    import json

    from flows.report.pairs import chosen_pair, text_grid
    from storage.fs import files

    pair, to = chosen_pair(artifact, choice), parameters.to
    if to is None:
        print(json.dumps(pair._asdict()) if parameters.json_ else "\n".join(text_grid(pair)))
        return
    from flows.report.figures import grid_file

    file_format = to.rpartition(".")[2].lower()
    if file_format not in ("svg", "png", "pdf") or files.exists(to):
        raise UsageError("--to must name a new file that ends in .svg, .png or .pdf.")
    files.write_bytes(to, grid_file(pair, file_format))


def _description(artifact: "Artifact") -> dict[str, Any]:
    from flows import kinds

    shown = ("kind", "version", "created", "fingerprint", "cost", "parameters", "statistics")
    folders = getattr(kinds.module_of(artifact.kind), "FOLDER_EXPORTS", {})
    return {name: artifact.manifest[name] for name in shown} | {
        "parts": {name: part["path"] for name, part in artifact.manifest["parts"].items()},
        "formats": list(kinds.exports(artifact) | folders),
    }


def _outline(values: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, dict) and value:
            yield f"{indent}{name}:"
            yield from _outline(value, indent + "  ")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield f"{indent}{name}:"
            for item in value:
                yield f"{indent}  - " + ", ".join(f"{key} {_short(item[key])}" for key in item)
        elif value not in ({}, []):
            yield f"{indent}{name}: {_short(value)}"


def _short(value: Any) -> str:
    if isinstance(value, list):
        more = [f"... ({len(value):,} in all)"] if len(value) > _LONGEST_LIST else []
        return ", ".join([*map(_short, value[:_LONGEST_LIST]), *more])
    return f"{value:.6g}" if isinstance(value, float) else str(value)
