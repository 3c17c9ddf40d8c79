"""The pass before EM: which pairs can be trained on, and the words that they hold."""

import operator
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.corpus.encoded import Block, Corpus, blocks
from mtcore.corpus.vocabulary import Vocabulary
from mtcore.kernels.subsets import subset_of
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.runs import Run
from mtcore.mapreduce.sums import counts_at, handed_in, summed
from mtcore.models.align.model.block import usable
from mtcore.models.align.settings import MAX_TRAINING_LENGTH
from storage.columns import Rows, concatenate, take
from storage.errors import InputError

_BYTES_PER_TOKEN = 64


class Census(NamedTuple):
    """Blocks add up field by field."""

    counts: list[Run]  # An array for each side: each word's tokens in the pairs that are trained on
    tokens: int
    points: int
    empty_pairs: int
    long_pairs: int

    def words(self, side: int, vocabulary: Vocabulary) -> Iterator[Rows]:
        """The pages of a side's vocabulary, without the words that only other pairs have."""
        pages = zip(vocabulary.pages(), summed(self.counts, side, len(vocabulary)), strict=True)
        return (take(page | {"counts": counts}, counts > 0) for page, counts in pages)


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
    counted = pairs.map(_count, sizes, pairs.count, engine.scratch())
    census: Census = engine.fold(counted, _add, "Measuring the pairs")
    if not census.points:
        raise InputError(
            f"No pair can be trained on, from {source.text.locate(0)} on: "
            f"{census.empty_pairs:,} have an empty side and {census.long_pairs:,} have more than "
            f"{MAX_TRAINING_LENGTH} words on a side. Put one sentence on each line."
        )
    return census


def _count(block: Block, words: tuple[int, int], tasks: int, folder: str) -> Census:
    source, target = block.sides
    kept = usable(source.lengths, target.lengths, MAX_TRAINING_LENGTH)
    empty = int(np.count_nonzero(np.minimum(source.lengths, target.lengths) == 0))
    if not kept.all():
        source, target = take(source, kept), take(target, kept)
    counts = []
    for side, sentences in enumerate([source, target]):
        used, places = subset_of(sentences.data, words[side])
        counts.append(counts_at(side, np.bincount(places), used.members))
    return Census(
        [handed_in(concatenate(counts), tasks, folder)],
        len(source.data) + len(target.data),
        int(source.lengths @ target.lengths),
        empty,
        len(kept) - source.rows - empty,
    )


def _add(first: Census, second: Census) -> Census:
    return Census._make(map(operator.add, first, second))
