"""An evaluation as text."""

import json
from collections.abc import Iterator

from storage.artifacts.artifact import Artifact

KIND = "evaluation"
VERSION = 1


def describe(artifact: Artifact) -> str:
    """Each metric's score, its comparison with the baseline, and its signature."""
    lines = []
    for result in artifact.statistics["metrics"].values():
        lines.append(result["details"])
        if "baseline" in result:
            lines.append(
                f"  ± {result['interval']:.2f} (95%), baseline {result['baseline']:.2f}, "
                f"difference {result['score'] - result['baseline']:+.2f}, "
                f"p = {result['p_value']:.4f}"
            )
        lines.append(f"  {result['signature']}")
    return "\n".join(lines)


def export_text(artifact: Artifact) -> Iterator[bytes]:
    yield f"{describe(artifact)}\n".encode()


def export_json(artifact: Artifact) -> Iterator[bytes]:
    yield f"{json.dumps(artifact.statistics['metrics'], indent=2)}\n".encode()


EXPORTS = {"text": export_text, "json": export_json}
