"""The pass before EM: which pairs can be trained on, and the words that they hold."""

import operator
from typing import NamedTuple

import numpy as np

from mtcore.align.model.block import usable
from mtcore.align.settings import MAX_TRAINING_LENGTH
from mtcore.corpus.encoded import Block, Corpus, blocks
from mtcore.mapreduce.engine import Engine
from storage.columns import take
from storage.errors import InputError

_BYTES_PER_TOKEN = 64


class Census(NamedTuple):
    """Blocks add up field by field."""

    source_counts: np.ndarray  # For each word, its tokens in the pairs that are trained on
    target_counts: np.ndarray
    points: int
    empty_pairs: int
    long_pairs: int

    @property
    def tokens(self) -> int:
        return int(self.source_counts.sum() + self.target_counts.sum())


def take_census(engine: Engine, source: Corpus, target: Corpus) -> Census:
    if source.lines != target.lines:
        raise InputError(
            f"The source has {source.lines:,} lines but the target has {target.lines:,}. "
            "The two sides must match line for line."
        )
    if not source.lines:
        raise InputError("The corpus holds no sentence pairs.")
    sizes = len(source.vocabulary), len(target.vocabulary)
    pairs = blocks(engine, [source, target], engine.task_bytes // _BYTES_PER_TOKEN)
    census: Census = engine.fold(pairs.map(_count, *sizes), _add, "Measuring the pairs")
    if not census.points:
        raise InputError(
            f"No pair can be trained on, from {source.text.locate(0)} on: "
            f"{census.empty_pairs:,} have an empty side and {census.long_pairs:,} have more than "
            f"{MAX_TRAINING_LENGTH} words on a side. Put one sentence on each line."
        )
    return census


def _count(block: Block, source_words: int, target_words: int) -> Census:
    source, target = block.sides
    kept = usable(source.lengths, target.lengths, MAX_TRAINING_LENGTH)
    empty = int(np.count_nonzero(np.minimum(source.lengths, target.lengths) == 0))
    if not kept.all():
        source, target = take(source, kept), take(target, kept)
    return Census(
        np.bincount(source.data, minlength=source_words),
        np.bincount(target.data, minlength=target_words),
        int(source.lengths @ target.lengths),
        empty,
        len(kept) - source.rows - empty,
    )


def _add(first: Census, second: Census) -> Census:
    return Census._make(map(operator.add, first, second))
