"""What `export` and `inspect --key` show of a system."""

from collections.abc import Iterator

from mtcore.system.artifact import VERSION, System
from storage.artifacts.artifact import Artifact

__all__ = ["EXPORTS", "FOLDER_EXPORTS", "VERSION", "entries"]


def _weights(artifact: Artifact) -> Iterator[bytes]:
    """As the [weight] section of a moses.ini has them."""
    for name, values in System(artifact).design.weights.items():
        yield " ".join([f"{name}=", *map(repr, values)]).encode() + b"\n"


def _moses(artifact: Artifact, to: str) -> None:
    from mtcore.system.moses.exporting import export_moses

    export_moses(artifact, to)


def entries(artifact: Artifact, key: str) -> list[str]:
    """The translations of a source phrase."""
    from mtcore.phrases import exporting

    return exporting.entries(artifact.part("phrases"), key)


EXPORTS = {"weights": _weights}
FOLDER_EXPORTS = {"moses": _moses}
