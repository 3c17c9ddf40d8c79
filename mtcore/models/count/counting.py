"""Counting the n-grams of a text."""

import functools

import numpy as np

from mtcore.corpus import encoded
from mtcore.corpus.encoded import Block, Corpus
from mtcore.corpus.vocabulary import Vocabulary
from mtcore.kernels.packing import Packing
from mtcore.mapreduce.engine import Engine
from mtcore.models.count.counts import Counts
from mtcore.models.count.markers import mark, marker_ids, with_markers
from mtcore.models.count.storing import Description, counts_stage, store_counts
from mtcore.models.count.text_format import MAX_ORDER
from mtcore.models.count.windows import count_prefixes, sorted_windows
from storage.artifacts.draft import Draft
from storage.columns import Rows
from storage.errors import UsageError

# Larger blocks combine more before the shuffle, but sort outside the processor's caches.
MOST_BLOCK_TOKENS = 1 << 22


def count_ngrams(
    engine: Engine,
    corpus: Corpus,
    out: str,
    order: int = 1,
    min_count: int = 0,
    sentence_markers: bool = False,
) -> Counts:
    """Count the n-grams of every order up to `order` within each line."""
    if not 1 <= order <= MAX_ORDER:
        raise UsageError(f"The order must be from 1 to {MAX_ORDER}, not {order}.")

    def build(draft: Draft) -> None:
        vocabulary, words, numbered, markers = corpus.vocabulary, corpus.tokens, corpus, None
        if sentence_markers:
            vocabulary = Vocabulary.store(engine.scratch(), with_markers(vocabulary, corpus.lines))
            words, markers = vocabulary.tokens - 2 * corpus.lines, marker_ids(vocabulary)
            numbered = corpus.numbered(functools.partial(encoded.ids_by, vocabulary.ids))
        description = Description(vocabulary, order, sentence_markers, False, words)
        packing = description.packing
        # A token gives a window, which is sorted, and at most one row of each order.
        tokens = engine.task_bytes // (
            8 * (packing.width + 1) * (order + 3) * (1 + sentence_markers)
        )
        blocks = encoded.blocks(engine, [numbered], min(tokens, MOST_BLOCK_TOKENS))
        runs = blocks.map(_count_block, packing, markers)
        store_counts(engine, draft, runs, description, min_count)

    parameters = {"order": order, "min_count": min_count, "sentence_markers": sentence_markers}
    inputs = [corpus.fingerprint]
    return counts_stage(engine, "count", out, parameters, inputs, build)


def _count_block(block: Block, packing: Packing, markers: np.ndarray | None) -> Rows:
    sentences = block.sides[0] if markers is None else mark(block.sides[0], markers)
    return count_prefixes(sorted_windows(sentences, packing), packing)
