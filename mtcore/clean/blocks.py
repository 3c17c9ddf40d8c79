"""A crawl in blocks. One pass reads its text, and the later ones read what that left in scratch."""

import uuid
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mtcore.clean.duplicates import Candidates, hashes_of
from mtcore.clean.faults import MOST_LETTERS, fault_of
from mtcore.clean.pairs import Pairs, tokenize
from mtcore.clean.verdicts import Verdict
from mtcore.corpus.text import Text, TextBlock
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.spill import Spill, spill
from storage.columns import Ragged, slice_rows
from storage.fs import files

MOST_BLOCK_BYTES = 1 << 20  # Of one side
_LEAST_BLOCK_BYTES = 100_000
_MEMORY_PER_BYTE = 300


class Block(NamedTuple):
    """The pairs from `start` up to `stop`. `sides` also hold the line before and the line after."""

    index: int  # type: ignore[assignment]
    start: int
    stop: int
    sides: list[TextBlock]
    read: Spill  # "source" and "target" are the tokens of `sides`, and "hashes" those of the pairs
    found: Spill  # "verdicts" and "scores" so far, and what a pass adds to them

    @property
    def lines(self) -> np.ndarray:
        return np.arange(self.start, self.stop)

    @property
    def own(self) -> slice:
        """Its own rows among those of `sides`."""
        return slice(self.start - self.sides[0].first_line, self.stop - self.sides[0].first_line)

    def texts(self) -> list[Ragged]:
        return [slice_rows(side.read(), self.own.start, self.own.stop) for side in self.sides]

    def tokens(self) -> list[Ragged]:
        return [self.read.column(side, self.own.start, self.own.stop) for side in _SIDES]

    def with_neighbours(self) -> Pairs:
        lines = self.sides[0].first_line + np.arange(self.sides[0].lines)
        return Pairs.of([self.read.column(side) for side in _SIDES], lines)

    def column(self, name: str) -> np.ndarray:
        return self.found.column(name).copy()

    def candidates(self) -> Candidates:
        """The pairs that nothing has dropped so far."""
        good = self.column("verdicts") == Verdict.OK
        return Candidates(self.lines[good], self.read.column("hashes")[good])

    def having(self, **columns: np.ndarray) -> "Block":
        """A task that is tried again writes a new file, and so starts from the same verdicts."""
        url = files.join(self.read.url.rpartition("/")[0], uuid.uuid4().hex)
        return self._replace(found=spill(url, self.found.rows() | columns))


_SIDES = ("source", "target")


def read_blocks(engine: Engine, source: Text, target: Text) -> list[Block]:
    """Tokenize and hash the pairs, and find the faults of their text."""
    longer = max(source, target, key=lambda side: side.size)
    most = min(engine.task_bytes // _MEMORY_PER_BYTE, MOST_BLOCK_BYTES)
    count = -(-longer.size // (most * engine.slots)) * engine.slots
    cuts = longer.cuts(max(-(-longer.size // count), min(_LEAST_BLOCK_BYTES, most))).tolist()
    plans = [
        (index, start, stop, [side.block(max(start - 1, 0), stop + 1) for side in (source, target)])
        for index, (start, stop) in enumerate(pairwise(cuts))
    ]
    return engine.gather(engine.bag(plans).map(_read, engine.scratch()), "Tokenizing")


def _read(plan: tuple[int, int, int, list[TextBlock]], scratch: str) -> Block:
    block = Block(*plan, Spill("", {}), Spill("", {}))
    texts = [side.read().to_strings() for side in block.sides]
    verdicts = np.fromiter(map(fault_of, *(side[block.own] for side in texts)), np.uint8)
    texts = [[line if len(line) <= MOST_LETTERS else "" for line in side] for side in texts]
    hashes = np.array(list(map(hashes_of, *(side[block.own] for side in texts))), np.uint64)
    columns = dict(zip(_SIDES, map(tokenize, texts), strict=True)) | {"hashes": hashes}
    block = block._replace(read=spill(files.join(scratch, str(block.index)), columns))
    return block.having(verdicts=verdicts)
