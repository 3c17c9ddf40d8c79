"""The `check` tool."""

from typing import Annotated

from pydantic import Field

from flows.flags.base import POSITIONAL, ToolParameters, Url


class Parameters(ToolParameters):
    """Verify every stored byte of an artifact and its parts. Exits 1 unless all is whole."""

    url: Annotated[Url, POSITIONAL] = Field(description="The folder that a flow's --out named.")


EXAMPLE = "mtflows check runs/de-en"


def run(parameters: Parameters) -> int:
    from flows import kinds
    from storage.artifacts.checking import faults

    found = list(dict.fromkeys(faults(kinds.open_any(parameters.url), thorough=True)))
    verdict = f"has {len(found):,} fault{'s' * (len(found) != 1)}" if found else "is whole"
    print(*found, f"{parameters.url} {verdict}.", sep="\n")
    return 1 if found else 0
