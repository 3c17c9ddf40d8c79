"""Counts as text."""

from collections.abc import Iterator

import numpy as np

from mtcore.models.count.counts import VERSION, Counts
from mtcore.models.count.text_format import format_counts
from storage.artifacts.artifact import Artifact

__all__ = ["EXPORTS", "VERSION", "entries"]


def export_counts(artifact: Artifact, top: int | None = None) -> Iterator[np.ndarray]:
    """All n-grams sorted word by word, or the `top` most frequent."""
    counts = Counts(artifact)
    for rows in counts.table.scan() if top is None else [counts.top_rows(top)]:
        yield format_counts(counts.vocabulary.decode(counts.ids(rows)), rows["count"])


def entries(artifact: Artifact, key: str) -> list[str]:
    count = Counts(artifact)[key]
    return [f"{key}\t{count}"] if count else []


EXPORTS = {"counts": export_counts}
