"""Counting listed phrases in a text."""

import numpy as np

from mtcore.corpus.text import Text, TextBlock
from mtcore.corpus.vocabulary import Vocabulary, split_tokens
from mtcore.kernels.packing import Packing
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import add_counts
from mtcore.models.count.counts import Counts
from mtcore.models.count.markers import mark, marker_ids, with_markers
from mtcore.models.count.storing import Description, counts_stage, store_counts
from mtcore.models.count.text_format import MAX_ORDER
from mtcore.models.count.windows import count_listed, sorted_windows
from storage.artifacts.draft import Draft
from storage.columns import concatenate, take
from storage.errors import InputError
from storage.tables.keys import sort_rows


def count_phrases(
    engine: Engine,
    text: Text,
    phrases: Text,
    out: str,
    min_count: int = 0,
    sentence_markers: bool = False,
) -> Counts:
    """Count each line of `phrases` in `text`. Occurrences may overlap."""

    def build(draft: Draft) -> None:
        vocabulary, listed = _read_phrases(phrases, sentence_markers)
        packing = Packing.of(listed.shape[1], len(vocabulary))
        blocks = engine.bag(
            text.blocks(min(engine.task_bytes // (32 * (packing.width + 1)), 1 << 23))
        )
        shared = engine.share((vocabulary, listed))
        found = blocks.map(_find_phrases, shared, packing, sentence_markers)
        totals = engine.fold(found, np.add, "Finding phrases")
        run = {"key": packing.pack(listed), "count": totals[:-1]}
        description = Description(
            vocabulary, packing.order, sentence_markers, True, int(totals[-1])
        )
        store_counts(engine, draft, engine.bag([run]), description, min_count)

    parameters = {"phrases": True, "min_count": min_count, "sentence_markers": sentence_markers}
    inputs = [text.fingerprint, phrases.fingerprint]
    return counts_stage(engine, "count", out, parameters, inputs, build)


def _read_phrases(phrases: Text, sentence_markers: bool) -> tuple[Vocabulary, np.ndarray]:
    """The phrases' words, and the distinct phrases in order, as padded ids."""
    lines = phrases.read(0, phrases.lines)
    vocabulary = Vocabulary.of_words(split_tokens(lines).words)
    if sentence_markers:
        vocabulary = Vocabulary.of_arrays(concatenate(list(with_markers(vocabulary, 0))))
    ids = vocabulary.encode(lines)
    longest = int(ids.lengths.argmax())
    if not 1 <= (order := int(ids.lengths[longest])) <= MAX_ORDER:
        raise InputError(
            f"{phrases.locate(longest)}: a phrase has from 1 to {MAX_ORDER} words, but this has "
            f"{order:,}. Give one phrase on each line."
        )
    ids = take(ids, ids.lengths > 0)
    packing = Packing.of(order, len(vocabulary))
    keys = packing.pack_rows(ids)
    return vocabulary, packing.unpack(add_counts(sort_rows({"key": keys}))["key"])


def _find_phrases(
    block: TextBlock,
    shared: tuple[Vocabulary, np.ndarray],
    packing: Packing,
    sentence_markers: bool,
) -> np.ndarray:
    """The count of each phrase, and then that of all words."""
    vocabulary, listed = shared
    sentences = vocabulary.encode(block.read())
    if sentence_markers:
        sentences = mark(sentences, marker_ids(vocabulary))
    counts = count_listed(sorted_windows(sentences, packing), packing, listed)
    return np.append(counts, len(sentences.data) - 2 * sentence_markers * sentences.rows)
