"""The `rollback` tool."""

from typing import Annotated

from pydantic import Field

from flows.flags.base import POSITIONAL, ToolParameters, Url


class Parameters(ToolParameters):
    """Make an earlier version of a system the current one. `inspect` lists the versions."""

    url: Annotated[Url, POSITIONAL] = Field(description="The --out of train --keep-versions.")
    to: str | None = Field(
        None, description="A version, such as v0003. Default: the one promoted before the current."
    )


EXAMPLE = "mtflows rollback runs/nightly"


def run(parameters: Parameters) -> None:
    import logging

    from flows.report.training import report_versions
    from storage.artifacts.versions import roll_back

    versions = roll_back(parameters.url, parameters.to)
    report_versions(versions)
    logging.getLogger("mtflows").info("%s is now the current version.", versions.current)
