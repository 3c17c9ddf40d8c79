"""The `check` tool."""

from typing import Annotated

from pydantic import Field

from flows.flags.base import POSITIONAL, ToolParameters, Url


class Parameters(ToolParameters):
    """Verify every stored byte of an artifact, its parts and its lessons. Exits 1 on a fault."""

    url: Annotated[Url, POSITIONAL] = Field(description="The folder that a flow's --out named.")


EXAMPLE = "mtflows check runs/de-en"


def run(parameters: Parameters) -> int:
    from flows import kinds
    from mtcore.translator.lessons import book
    from mtcore.translator.lessons.folder import lessons_url
    from storage.artifacts.checking import faults

    artifact = kinds.open_any(parameters.url)
    found = list(dict.fromkeys(faults(artifact, thorough=True)))
    if artifact.kind in ("system", "versions"):
        found += book.faults(lessons_url(artifact))
    elif artifact.kind == book.KIND:
        found += book.faults(artifact.url)
    elif artifact.kind == "cells":
        from storage.cells.catalog import log_faults

        found += log_faults(artifact.url)
    verdict = f"has {len(found):,} fault{'s' * (len(found) != 1)}" if found else "is whole"
    print(*found, f"{parameters.url} {verdict}.", sep="\n")
    return 1 if found else 0
