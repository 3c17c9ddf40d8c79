"""The `import` tool."""

from typing import Annotated, Literal

from pydantic import Field

from flows.flags.base import POSITIONAL, SIZE_PATTERN, ToolParameters, Url


class Parameters(ToolParameters):
    """Read a language model in ARPA or KenLM's binary format, or a moses.ini with its tables."""

    file: Annotated[Url, POSITIONAL] = Field(description="A language model or a moses.ini.")
    out: Url = Field(description="The folder to write the artifact to.")
    format: Literal["arpa", "moses"] | None = Field(
        None,
        description="Default: moses if the file's name has .ini in it, and else a language model.",
    )
    units: Literal["words", "characters"] = Field(
        "words", description="What a language model's tokens are."
    )
    workers: int | None = Field(None, ge=1, description="Default: this machine's cores.")
    memory: str | None = Field(None, pattern=SIZE_PATTERN, description="For each worker.")
    encoding: str = Field("utf-8", description="Of the file, and of any that it names.")


EXAMPLE = "mtflows import model/moses.ini --out runs/imported"


def run(parameters: Parameters) -> None:
    import logging

    from flows.cli.progress import Lines
    from flows.cli.summary import Summary
    from mtcore.mapreduce.engine import Engine

    file, out = parameters.file, parameters.out
    format = parameters.format or ("moses" if ".ini" in file.rpartition("/")[2].lower() else "arpa")
    engine = Engine(parameters.workers, parameters.memory, observer=Lines())
    with engine, engine.output(out):
        if format == "moses":
            from mtcore.training.moses.importing import import_moses

            artifact, tool = import_moses(engine, file, out, parameters.encoding), "translate"
        else:
            from mtcore.models.lm.formats.importing import import_file
            from mtcore.models.lm.opening import File

            model = File(file, file, parameters.units)
            artifact, tool = import_file(engine, model, out, parameters.encoding), "score"
    for line in Summary(artifact, next_command=["mtflows", tool, "--model", out]).lines():
        logging.getLogger("mtflows").info("%s", line)
