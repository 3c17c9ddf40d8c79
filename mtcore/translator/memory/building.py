"""The stage that stores a corpus's segments. It writes the table that `stored` describes."""

import numpy as np

from mtcore.corpus.encoded import Block, blocks
from mtcore.corpus.oneline import from_line
from mtcore.corpus.text import Text, text_of_stream
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import reduce_to_table
from mtcore.text.steps.chain import CUTTING
from mtcore.translator.memory.stored import KIND, TABLE, VERSION
from mtcore.translator.memory.templates import hashes, normal, outline_hashes
from storage.artifacts.artifact import Artifact, Draft
from storage.columns import Ragged, Rows, take
from storage.tables.keys import group_starts, sort_rows

_BLOCK_TOKENS = 200_000


def store_segments(
    engine: Engine, source: Text, target: Text, tokens: Artifact, out: str
) -> Artifact:
    """`tokens` is the source as the steps of CUTTING leave it."""

    def build(draft: Draft) -> None:
        texts = [source, target, text_of_stream(tokens.text)]
        runs = blocks(engine, texts, _BLOCK_TOKENS).map(_segments)
        table = reduce_to_table(
            engine, runs, draft.data(TABLE), combine=_latest, label="Storing segments"
        )
        draft.statistics["segments"] = table.rows

    return engine.stage(
        "memory",
        out,
        kind=KIND,
        version=VERSION,
        parameters={"steps": CUTTING},
        inputs=[source.fingerprint, target.fingerprint, tokens.fingerprint],
        build=build,
    )


def _segments(block: Block) -> Rows:
    sources, targets = (list(map(from_line, side.to_strings())) for side in block.sides[:2])
    outlines = outline_hashes(block.sides[2].to_strings())
    rows = {
        "key": np.column_stack([outlines, hashes(map(normal, sources))]),
        "line": block.first_line + np.arange(len(sources)),
        "source": Ragged.of_strings(sources),
        "target": Ragged.of_strings(targets),
    }
    filled = [bool(a.strip() and b.strip()) for a, b in zip(sources, targets, strict=True)]
    return _latest(sort_rows(take(rows, np.array(filled, bool))))


def _latest(rows: Rows) -> Rows:
    starts = group_starts(rows["key"])
    if len(starts) == len(rows["line"]):
        return rows
    latest = np.maximum.reduceat(rows["line"], starts)
    return take(rows, rows["line"] == np.repeat(latest, np.diff(starts, append=len(rows["line"]))))
