"""Joins Moses's phrase and reordering tables, in any order of lines, into a "phrases" artifact.

The lines of both are shuffled by [source phrase, hash of the target phrase, which table].
"""

import functools
from typing import NamedTuple

import numpy as np

from mtcore.corpus.text import Text, TextBlock
from mtcore.corpus.vocabulary import Vocabulary, merge_vocabularies
from mtcore.kernels.packing import Packing
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import reduce_to_table
from mtcore.models.phrases.layout import first_of_phrase
from mtcore.models.phrases.table import (
    KIND,
    REORDERING_SCORES,
    SCORED_VERSION,
    TABLE,
    Shape,
    describe,
)
from mtcore.training.moses.table_lines import SOURCE, TARGET, TableLines
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Ragged, Rows, take
from storage.errors import InputError
from storage.tables.keys import group_starts, sort_order, sort_rows

BLOCK_BYTES = 8 << 20
PARSING_EXPANSION = 25
# A reordering line sorts just before the pair that it scores.
_REORDERING_LINE, _PHRASE_LINE = 0, 1
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class _Words(NamedTuple):
    source: Vocabulary
    target: Vocabulary
    longest: int  # source phrase

    def plus(self, other: "_Words") -> "_Words":
        return _Words(
            merge_vocabularies(self.source, other.source),
            merge_vocabularies(self.target, other.target),
            max(self.longest, other.longest),
        )


def import_tables(engine: Engine, texts: list[Text], out: str, shape: Shape) -> Artifact:
    """`texts` are the phrase table, then the reordering table if there is one.

    Source phrases that are empty or longer than `shape.max_length` are left out, as in Moses.
    """
    phrases, *reordering = texts

    def build(draft: Draft) -> None:
        size = min(engine.task_bytes // PARSING_EXPANSION, BLOCK_BYTES)
        blocks = [(block, _PHRASE_LINE) for block in phrases.blocks(size)]
        words = engine.fold(engine.bag(blocks).map(_words), _Words.plus, "Reading phrases")
        if not words.longest:
            raise InputError(f"{phrases.locate(0)}: the phrase table has no entries.")
        blocks += [(block, _REORDERING_LINE) for text in reordering for block in text.blocks(size)]
        stored = shape._replace(max_length=min(shape.max_length, words.longest))
        width = Packing.of(stored.max_length, len(words.source)).width
        table = reduce_to_table(
            engine,
            engine.bag(blocks).map(_rows, engine.share(words), stored),
            draft.data(TABLE),
            finish=functools.partial(_join, with_reordering=bool(reordering)),
            group=functools.partial(first_of_phrase, width=width),
            label="Sorting phrases",
        )
        describe(draft, words.source, words.target, stored)
        draft.statistics["pairs"] = table.rows

    return engine.stage(
        "phrases",
        out,
        kind=KIND,
        version=SCORED_VERSION,
        parameters={"imported": shape._asdict()},
        inputs=[text.fingerprint for text in texts],
        build=build,
    )


def _words(task: tuple[TextBlock, int]) -> _Words:
    lines = TableLines(task[0].read(), task[0].locate)
    source, target = (Vocabulary.of_words(lines.words(side)) for side in (SOURCE, TARGET))
    return _Words(source, target, int(lines.lengths[:, SOURCE].max(initial=0)))


def _rows(task: tuple[TextBlock, int], words: _Words, shape: Shape) -> Rows:
    block, table = task
    lines = TableLines(block.read(), block.locate)
    size = len(lines.lengths)
    source, target = (
        Ragged.from_lengths(vocabulary.ids(lines.words(side)), lines.lengths[:, side])
        for side, vocabulary in ((SOURCE, words.source), (TARGET, words.target))
    )
    if table == _PHRASE_LINE:
        rows = {
            "target": target,
            "scores": lines.log_scores(shape.score_count),
            "reordering": np.zeros((size, REORDERING_SCORES), np.float32),
            "links": lines.links(),
            "counts": lines.counts(),
        }
    else:
        rows = {
            "target": target,
            "scores": np.zeros((size, shape.score_count), np.float32),
            "reordering": lines.log_scores(REORDERING_SCORES),
            "links": Ragged(np.zeros(0, np.uint8), np.zeros(size + 1, np.int64)),
            "counts": np.zeros((size, 3), np.float32),
        }
    usable = (source.lengths > 0) & (source.lengths <= shape.max_length)
    usable[np.repeat(np.arange(size), source.lengths)[source.data < 0]] = False
    rows = take(rows, usable)
    phrases = Packing.of(shape.max_length, len(words.source)).pack_rows(take(source, usable))
    which = np.full(len(phrases), table, np.uint64)
    return sort_rows(
        {"key": np.column_stack([phrases, _hashes(take(target, usable)), which])} | rows
    )


def _hashes(phrases: Ragged) -> np.ndarray:
    """64 bits each, which need only tell apart the translations of one source phrase."""
    lengths = phrases.lengths
    hashes = lengths.astype(np.uint64)
    for position in range(lengths.max(initial=0)):
        rows = np.flatnonzero(lengths > position)
        words = phrases.data[phrases.offsets[rows] + position].astype(np.uint64)
        mixed = (hashes[rows] * _MULTIPLIER + words) * _MULTIPLIER
        hashes[rows] = mixed ^ mixed >> np.uint64(32)
    return hashes


def _join(rows: Rows, with_reordering: bool) -> Rows:
    """A pair with no reordering line keeps zeros, which is how Moses scores it."""
    keys = rows["key"]
    firsts = group_starts(keys[:, :-1])
    first_of_pair = np.repeat(firsts, np.diff(firsts, append=len(keys)))
    pairs = np.flatnonzero(keys[:, -1] == _PHRASE_LINE)
    # The bits of floats that are not negative sort as the floats do.
    rarity = ~np.abs(rows["counts"][pairs, 2]).view(np.uint32)
    pairs = pairs[sort_order(np.column_stack([keys[pairs, :-2], rarity]))]
    joined = take({name: rows[name] for name in ("target", "scores", "links", "counts")}, pairs)
    if with_reordering:
        joined["reordering"] = rows["reordering"][first_of_pair[pairs]]
    return {"key": keys[pairs, :-2]} | joined
