"""The stage that stores a corpus's segments. It writes the table that `stored` describes."""

from collections import Counter
from collections.abc import Sequence
from operator import add

import numpy as np

from mtcore.corpus.encoded import Block, blocks
from mtcore.corpus.oneline import from_line
from mtcore.corpus.text import Text, text_of_stream
from mtcore.inputs.inputs import suffix_of
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import reduce_to_table
from mtcore.text.steps.chain import CUTTING
from mtcore.translator.memory.stored import KIND, TABLE, VERSION
from mtcore.translator.memory.templates import hashes, normal, outline_hashes
from mtcore.translator.quantities import Quantities
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Ragged, Rows, take
from storage.tables.keys import group_starts, sort_rows

_BLOCK_TOKENS = 200_000
_GETTEXT = ("po", "mo", "gmo")


def store_segments(
    engine: Engine,
    sides: Sequence[Text],
    tokens: Artifact,
    languages: tuple[str | None, str | None],
    out: str,
) -> Artifact:
    """`sides` are the source, the target and any uses. `tokens` is the source after CUTTING."""
    # A gettext catalogue does not name the language of its message ids, which is English.
    if not languages[0] and all(suffix_of(split.name) in _GETTEXT for split in sides[0].splits):
        languages = "en", languages[1]

    def build(draft: Draft) -> None:
        texts = [*sides[:2], text_of_stream(tokens.text), *sides[2:]]
        runs = blocks(engine, texts, _BLOCK_TOKENS).map(_segments)
        table = reduce_to_table(
            engine, runs, draft.data(TABLE), combine=_latest, label="Storing segments"
        )
        draft.statistics["segments"] = table.rows
        habits = blocks(engine, sides[:2], _BLOCK_TOKENS).map(_number_habits, languages)
        draft.statistics["numbers"] = dict(sorted(engine.fold(habits, add, "Numbers").items()))

    return engine.stage(
        "memory",
        out,
        kind=KIND,
        version=VERSION,
        parameters={"steps": CUTTING, "languages": languages},
        inputs=[*(side.fingerprint for side in sides), tokens.fingerprint],
        build=build,
    )


def _segments(block: Block) -> Rows:
    sources, targets = (list(map(from_line, side.to_strings())) for side in block.sides[:2])
    outlines = outline_hashes(block.sides[2].to_strings())
    uses = block.sides[3].to_strings() if block.sides[3:] else [""] * len(sources)
    rows = {
        "key": np.column_stack([outlines, hashes(map(normal, sources)), hashes(uses)]),
        "line": block.first_line + np.arange(len(sources)),
        "source": Ragged.of_strings(sources),
        "target": Ragged.of_strings(targets),
        "use": Ragged.of_strings(uses),
    }
    filled = [bool(a.strip() and b.strip()) for a, b in zip(sources, targets, strict=True)]
    return _latest(sort_rows(take(rows, np.array(filled, bool))))


def _number_habits(block: Block, languages: tuple[str | None, str | None]) -> Counter[str]:
    pairs = zip(*(side.to_strings() for side in block.sides), strict=True)
    return Quantities(languages).count_habits(pairs)


def _latest(rows: Rows) -> Rows:
    starts = group_starts(rows["key"])
    if len(starts) == len(rows["line"]):
        return rows
    latest = np.maximum.reduceat(rows["line"], starts)
    return take(rows, rows["line"] == np.repeat(latest, np.diff(starts, append=len(rows["line"]))))
