"""The `configs` tool."""

from flows.flags.base import ToolParameters


class Parameters(ToolParameters):
    """Print the paths of the example configs that were installed with mtflows."""


EXAMPLE = 'mtflows train --config "$(mtflows configs | grep multi30k)"'


def run(parameters: Parameters) -> None:
    from importlib.metadata import files
    from pathlib import Path

    for file in sorted(files("mtflows") or []):
        if file.suffix == ".toml":
            print(Path(str(file.locate())).resolve())
