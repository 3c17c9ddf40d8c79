"""The "ledger" artifact: what a system was trained on, so that a later run can tell what is new.

Pairs are known by their hashes, so the new ones may stand anywhere in the input.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash

from mtcore.corpus.encoded import Block, blocks
from mtcore.corpus.text import Text, text_of, text_of_stream
from mtcore.inputs.lines import join_lines
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import Range, add_counts, reduce_to_table, shuffle
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.stream import StreamPart, part_url, write_part
from storage.columns import Rows, take
from storage.fs import files
from storage.tables.keys import group_starts, sort_rows
from storage.tables.table import Table

KIND = PART = "ledger"
VERSION = 1
_TABLE, _DEV = "pairs", "dev"
_BLOCK_TOKENS = 1_000_000


class Changes(NamedTuple):
    new_lines: np.ndarray  # ascending
    missing: int  # pairs of the ledger that the input lacks


def write_ledger(
    engine: Engine,
    sides: Sequence[Text],
    dev: Sequence[Text],
    recipe: Mapping[str, Any],
    out: str,
    whole_pairs: int | None = None,
) -> Artifact:
    """`recipe` is all else that the models rest on. `whole_pairs` are those of the last whole run.

    It keeps a dev set that was given, for `shrink` to tune on.
    """

    def build(draft: Draft) -> None:
        runs = _blocks(engine, sides).map(_hashed).map(_counted)
        reduce_to_table(engine, runs, draft.data(_TABLE), combine=add_counts, label="Noting pairs")
        draft.statistics = {"pairs": sides[0].lines, "dev_sides": len(dev)}
        if dev:
            lines = {str(at): text.read(0, text.lines) for at, text in enumerate(dev)}
            draft.write_arrays(_DEV, lines)

    return engine.stage(
        "ledger",
        out,
        kind=KIND,
        version=VERSION,
        parameters={"recipe": dict(recipe), "whole_pairs": whole_pairs or sides[0].lines},
        inputs=[text.fingerprint for text in (*sides, *dev)],
        build=build,
    )


def given_dev_set(engine: Engine, ledger: Artifact) -> list[Text]:
    sides = ledger.arrays(_DEV).values() if ledger.statistics["dev_sides"] else []
    return [text_of(engine, lines.to_strings(), "The stored dev set") for lines in sides]


def changes(engine: Engine, ledger: Artifact, sides: Sequence[Text]) -> Changes:
    """Of a pair that now comes more often than before, the last lines are the new ones."""
    shuffled = shuffle(engine, _blocks(engine, sides).map(_hashed), label="Finding the new pairs")
    found = engine.gather(shuffled.ranges.map(_unseen, ledger.table(_TABLE)), "Comparing pairs")
    shuffled.release()
    lines = np.sort(np.concatenate(found))
    return Changes(lines, ledger.statistics["pairs"] - (sides[0].lines - len(lines)))


def chosen_lines(engine: Engine, sides: Sequence[Text], lines: np.ndarray) -> list[Text]:
    written = _blocks(engine, sides).map(_write_chosen, engine.share(lines), engine.scratch())
    parts = engine.gather(written, "Collecting the new pairs")
    return [text_of_stream(side) for side in zip(*parts, strict=True)]


def _blocks(engine: Engine, sides: Sequence[Text]) -> Bag:
    return blocks(engine, sides, min(_BLOCK_TOKENS, engine.task_bytes // 100))


def _hashed(block: Block) -> Rows:
    pairs = map(b"\n".join, zip(*(side.to_bytes() for side in block.sides), strict=True))
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, pairs), np.uint64)
    return sort_rows({"key": hashes, "line": block.first_line + np.arange(len(hashes))})


def _counted(rows: Rows) -> Rows:
    return add_counts({"key": rows["key"], "count": np.ones(len(rows["key"]), np.int64)})


def _unseen(part: Range, known: Table) -> np.ndarray:
    keys = part.rows["key"]
    starts = group_starts(keys)
    found = known.lookup(keys[starts], ["count"])
    seen = np.append(found.rows["count"], 0)[np.where(found.stops > found.starts, found.starts, -1)]
    first_new = np.repeat(starts + seen, np.diff(starts, append=len(keys)))
    return part.rows["line"][np.arange(len(keys)) >= first_new]


def _write_chosen(block: Block, lines: np.ndarray, folder: str) -> list[StreamPart]:
    start, stop = np.searchsorted(lines, [block.first_line, block.first_line + block.sides[0].rows])
    rows = lines[start:stop] - block.first_line
    return [
        write_part(part_url(files.join(folder, str(at)), block.index), join_lines(take(side, rows)))
        for at, side in enumerate(block.sides)
    ]
