"""Counting the n-grams of a text."""

import numpy as np

from mtcore.corpus import encoded
from mtcore.corpus.encoded import Block, Corpus
from mtcore.count.counts import Counts
from mtcore.count.markers import mark, marker_ids, with_markers
from mtcore.count.storing import Description, counts_stage, store_counts
from mtcore.count.text_format import MAX_ORDER
from mtcore.count.windows import count_prefixes, sorted_windows
from mtcore.kernels.packing import Packing
from mtcore.mapreduce.engine import Engine
from storage.artifacts.artifact import Draft
from storage.columns import Ragged, Rows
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
        vocabulary, words, marking = corpus.vocabulary, corpus.tokens, None
        if sentence_markers:
            vocabulary = with_markers(vocabulary, corpus.lines)
            words = int(vocabulary.counts.sum()) - 2 * corpus.lines
            marking = engine.share(
                (vocabulary.ids(corpus.vocabulary.words), marker_ids(vocabulary))
            )
        description = Description(vocabulary, order, sentence_markers, False, words)
        packing = description.packing
        # A token gives a window, which is sorted, and at most one row of each order.
        tokens = engine.task_bytes // (
            8 * (packing.width + 1) * (order + 3) * (1 + sentence_markers)
        )
        blocks = encoded.blocks(engine, [corpus], min(tokens, MOST_BLOCK_TOKENS))
        runs = blocks.map(_count_block, packing, marking)
        store_counts(engine, draft, runs, description, min_count)

    parameters = {"order": order, "min_count": min_count, "sentence_markers": sentence_markers}
    inputs = [corpus.fingerprint]
    return counts_stage(engine, "count", out, parameters, inputs, build)


def _count_block(
    block: Block, packing: Packing, marking: tuple[np.ndarray, np.ndarray] | None
) -> Rows:
    (sentences,) = block.sides
    if marking:
        new_ids, markers = marking
        sentences = mark(Ragged(new_ids[sentences.data], sentences.offsets), markers)
    return count_prefixes(sorted_windows(sentences, packing), packing)
