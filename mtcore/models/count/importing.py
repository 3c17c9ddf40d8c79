"""Exported counts, read back into an artifact."""

from typing import NamedTuple

import numpy as np

from mtcore.corpus.text import Text, TextBlock
from mtcore.corpus.vocabulary import Vocabulary, merge_vocabularies, split_tokens
from mtcore.kernels.packing import Packing
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import add_counts
from mtcore.models.count.counts import MARKERS, Counts
from mtcore.models.count.markers import marker_ids
from mtcore.models.count.storing import Description, counts_stage, store_counts
from mtcore.models.count.text_format import MAX_COUNT, MAX_ORDER, parse_counts
from storage.artifacts.draft import Draft
from storage.columns import Ragged, Rows
from storage.errors import InputError
from storage.tables.keys import sort_rows

MOST_BLOCK_BYTES = 1 << 23


class Survey(NamedTuple):
    """For each order, the sum of the counts, and that of the n-grams that end in </s>."""

    vocabulary: Vocabulary
    order: int
    totals: np.ndarray
    endings: np.ndarray


def import_counts(engine: Engine, text: Text, out: str) -> Counts:
    """Lines may come in any order, and the counts of a repeated n-gram add up."""

    def build(draft: Draft) -> None:
        blocks = engine.bag(text.blocks(min(engine.task_bytes // 32, MOST_BLOCK_BYTES)))
        survey = engine.fold(blocks.map(_survey), _add_surveys, "Reading counts")
        description = _describe(survey, text)
        packing = description.packing
        size = min(engine.task_bytes // (4 * packing.order + 32), MOST_BLOCK_BYTES)
        vocabulary = engine.share(description.vocabulary)
        runs = engine.bag(text.blocks(size)).map(_sorted_rows, vocabulary, packing)
        store_counts(engine, draft, runs, description)

    return counts_stage(engine, "read-counts", out, {"imported": True}, [text.fingerprint], build)


def _survey(block: TextBlock) -> Survey:
    ngrams, counts = parse_counts(block.read(), block.locate)
    words, offsets = split_tokens(ngrams)
    lengths = np.diff(offsets)
    unigram_counts = np.repeat(np.where(lengths == 1, counts, 0), lengths)
    vocabulary = Vocabulary.of_words(words, unigram_counts)
    ending = vocabulary.ids(words)[offsets[1:] - 1] == marker_ids(vocabulary)[1]
    totals = _exact_sums(lengths - 1, counts)
    endings = _exact_sums(lengths[ending] - 1, counts[ending])
    return Survey(vocabulary, int(lengths.max(initial=0)), totals, endings)


def _exact_sums(bins: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """As Python integers, which can't overflow."""
    high, low = np.zeros((2, MAX_ORDER), np.int64)
    np.add.at(high, bins, counts >> 32)
    np.add.at(low, bins, counts & 0xFFFFFFFF)
    return high.astype(object) * (1 << 32) + low.astype(object)


def _add_surveys(a: Survey, b: Survey) -> Survey:
    vocabulary = merge_vocabularies(a.vocabulary, b.vocabulary)
    return Survey(vocabulary, max(a.order, b.order), a.totals + b.totals, a.endings + b.endings)


def _describe(survey: Survey, text: Text) -> Description:
    """Text has no manifest, so markers and pruning are told from the counts themselves."""
    vocabulary, order, totals, endings = survey
    if not order or totals.max() > MAX_COUNT:
        fault = "add up to 2^63 or more" if order else "are all blank lines"
        raise InputError(f"The counts that start at {text.locate(0)} {fault}.")
    begins, ends = (int(vocabulary.counts[i]) if i >= 0 else 0 for i in marker_ids(vocabulary))
    marked = begins == ends > 0
    # Between markers, each n-gram that doesn't end its sentence starts one of the next order.
    pruned = marked and bool((totals[1:order] != (totals - endings)[: order - 1]).any())
    words = totals[0] - len(MARKERS) * begins * marked
    return Description(vocabulary, order, marked, pruned, words)


def _sorted_rows(block: TextBlock, vocabulary: Vocabulary, packing: Packing) -> Rows:
    ngrams, counts = parse_counts(block.read(), block.locate)
    ids: Ragged = vocabulary.encode(ngrams)
    keys = packing.pack_rows(ids)
    return add_counts(sort_rows({"key": keys, "count": counts}))
