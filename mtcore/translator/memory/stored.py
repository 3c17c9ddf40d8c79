"""The "memory" artifact: a table of the training corpus's segments, as they were given.

key      uint64 (2)   hashes of the source's outline and of the source itself
line     int64        its last place in the corpus
source   Ragged       UTF-8
target   Ragged       the translation at that place
"""

import functools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mtcore.text.message import Origin
from mtcore.translator.memory.pairs import MOST_TEMPLATES, ApprovedPair
from mtcore.translator.memory.templates import Templates, hashes, normal
from storage.artifacts.artifact import Artifact
from storage.columns import Rows

KIND = "memory"
VERSION = 1
TABLE = "segments"

_MOST_HELD_BYTES = 64 << 20


class StoredSegments:
    origin: Origin = "memory"

    def __init__(self, artifact: Artifact) -> None:
        self.templates = Templates(artifact.parameters["steps"])
        self.number_habits = artifact.statistics.get("numbers")
        self._table = artifact.table(TABLE)

    def like(self, segments: Sequence[str]) -> list[list[ApprovedPair]]:
        """For each, the stored pair with that very source. Failing that, those of its outline."""
        outlines, own = self.templates.outlines(segments), hashes(map(normal, segments))
        low, high = (np.column_stack([outlines, np.full_like(own, end)]) for end in (0, 2**64 - 1))
        distinct, range_of = np.unique(outlines, return_index=True, return_inverse=True)[1:]
        rows, starts, stops = self._table.between(low[distinct], high[distinct], ["key", "line"])
        chosen: list[list[int]] = []
        for wanted, start, stop in zip(own, starts[range_of], stops[range_of], strict=True):
            if start == stop:
                chosen.append([])
            elif len(same := np.flatnonzero(rows["key"][start:stop, 1] == wanted)):
                chosen.append(list(start + same))
            else:
                chosen.append(list(start + np.argsort(-rows["line"][start:stop])[:MOST_TEMPLATES]))
        keys = rows["key"][[row for some in chosen for row in some]]
        pairs = _pairs(self._table.lookup(keys, ("source", "target")).in_order().rows)
        return [[next(pairs) for _ in some] for some in chosen]

    def batches(self) -> Iterable[tuple[list[str], list[str]]]:
        """All the sources and their targets, some at a time."""
        return self._held if self._table.memory_bytes <= _MOST_HELD_BYTES else self._read()

    @functools.cached_property
    def _held(self) -> list[tuple[list[str], list[str]]]:
        return list(self._read())

    def _read(self) -> Iterator[tuple[list[str], list[str]]]:
        for rows in self._table.scan(("source", "target"), 1 << 16):
            yield rows["source"].to_strings(), rows["target"].to_strings()


def _pairs(rows: Rows) -> Iterator[ApprovedPair]:
    return map(ApprovedPair, rows["source"].to_strings(), rows["target"].to_strings())
