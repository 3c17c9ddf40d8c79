"""The "memory" artifact: a table of the training corpus's segments, as they were given.

key      uint64 (3)   hashes of the source's outline, of the source itself and of `use`
line     int64        its last place in the corpus
source   Ragged       UTF-8
target   Ragged       the translation at that place
use      Ragged       its context, key and plural category, as `mtcore.text.use` writes them

Version 1 has no `use`, and only the first two hashes.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mtcore.text.message import Origin
from mtcore.text.use import read_use
from mtcore.translator.memory.pairs import MOST_TEMPLATES, ApprovedPair
from mtcore.translator.memory.templates import Templates, hashes, normal
from mtcore.translator.quantities import Quantities
from storage.artifacts.artifact import Artifact

KIND = "memory"
VERSION = 2
TABLE = "segments"

_MOST_HELD_BYTES = 64 << 20


class StoredSegments:
    origin: Origin = "memory"

    def __init__(self, artifact: Artifact) -> None:
        self.templates = Templates(artifact.parameters["steps"])
        # Version 1 did not count how its translators write numbers, and so converts none.
        languages = artifact.parameters.get("languages", (None, None))
        self.quantities = Quantities(languages, artifact.statistics.get("numbers"))
        self._has_uses = artifact.version > 1
        self._table = artifact.table(TABLE)

    def like(self, sources: Sequence[str]) -> list[list[ApprovedPair]]:
        outlines, own = self.templates.outlines(sources), hashes(map(normal, sources))
        distinct, range_of = np.unique(outlines, return_inverse=True)
        low, high = (
            np.column_stack([distinct, *[np.full_like(distinct, end)] * (1 + self._has_uses)])
            for end in (0, 2**64 - 1)
        )
        rows, starts, stops = self._table.between(low, high, ["key", "line"])
        chosen: list[list[int]] = []
        for wanted, start, stop in zip(own, starts[range_of], stops[range_of], strict=True):
            if start == stop:
                chosen.append([])
                continue
            latest = start + np.argsort(-rows["line"][start:stop])
            same = latest[rows["key"][latest, 1] == wanted]
            chosen.append(list(same if len(same) else latest[:MOST_TEMPLATES]))
        keys = rows["key"][[row for some in chosen for row in some]]
        columns = ["source", "target", *["use"] * self._has_uses]
        found = self._table.lookup(keys, columns).in_order().rows
        texts = zip(*(found[name].to_strings() for name in columns), strict=True)
        pairs = (ApprovedPair(a, b, *read_use("".join(use))) for a, b, *use in texts)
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
