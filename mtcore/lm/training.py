"""The stages that train a model, from a text or from saved counts."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mtcore.corpus import encoded
from mtcore.corpus.encoded import Block, Corpus
from mtcore.corpus.text import Text
from mtcore.corpus.vocabulary import Vocabulary, merge_vocabularies, split_tokens
from mtcore.count.counts import Counts
from mtcore.count.layout import Layout
from mtcore.lm.estimation import estimate
from mtcore.lm.model import KIND, VERSION
from mtcore.lm.packing import Packing, packing_for
from mtcore.lm.settings import LmSettings
from mtcore.lm.tree import BEGIN, END
from mtcore.lm.windows import counted_windows, longest_ngrams
from mtcore.lm.words import Words
from mtcore.mapreduce.engine import Engine
from storage.artifact import Artifact, Draft
from storage.columns import Rows, take
from storage.errors import InputError
from storage.tablet import TabletInfo, open_tablet

# Larger blocks combine more before the shuffle, but sort outside the processor's caches.
MOST_BLOCK_ROWS = 1 << 22
DEFAULT_SETTINGS = LmSettings()


def train_lm(
    engine: Engine,
    corpus: Corpus,
    out: str,
    settings: LmSettings = DEFAULT_SETTINGS,
    vocabulary: Text | None = None,
) -> Artifact:
    """With a `vocabulary`, the model has exactly its words, and others count as <unk>."""

    def build(draft: Draft) -> None:
        words, counts = _choose_words(corpus.vocabulary, vocabulary)
        counts[END] = corpus.lines
        packing = packing_for(settings.order, words.size)
        ids = engine.share(words.find(corpus.vocabulary.words))
        blocks = encoded.blocks(engine, [corpus], _block_rows(engine, packing))
        estimate(engine, draft, blocks.map(_count_block, ids, packing), words, counts, settings)

    return _stage(engine, out, settings, [corpus.fingerprint], vocabulary, build)


def train_from_counts(
    engine: Engine,
    saved: Sequence[Counts],
    out: str,
    settings: LmSettings = DEFAULT_SETTINGS,
    vocabulary: Text | None = None,
) -> Artifact:
    """The model that the texts of all these counts would give together."""
    for each in saved:
        _check_counts(each, settings.order)

    def build(draft: Draft) -> None:
        seen = saved[0].vocabulary
        for each in saved[1:]:
            seen = merge_vocabularies(seen, each.vocabulary)
        words, counts = _choose_words(seen, vocabulary)
        packing = packing_for(settings.order, words.size)
        step = _block_rows(engine, packing) // max(each.order for each in saved)
        pieces = [
            (source, info, start, start + step)
            for source, each in enumerate(saved)
            for info in each.table.tablets()
            for start in range(0, info.rows, step)
        ]
        sources = engine.share([(each.layout, words.find(each.vocabulary.words)) for each in saved])
        runs = engine.bag(pieces).map(_read_counts, sources, packing)
        estimate(engine, draft, runs, words, counts, settings)

    inputs = [each.artifact.fingerprint for each in saved]
    return _stage(engine, out, settings, inputs, vocabulary, build)


def _stage(
    engine: Engine,
    out: str,
    settings: LmSettings,
    inputs: list[str],
    vocabulary: Text | None,
    build: Callable[[Draft], None],
) -> Artifact:
    parameters: dict[str, Any] = dataclasses.asdict(settings)
    parameters["fixed_vocabulary"] = vocabulary is not None
    inputs = [*inputs, vocabulary.fingerprint] if vocabulary else inputs
    return engine.stage(
        "lm", out, kind=KIND, version=VERSION, parameters=parameters, inputs=inputs, build=build
    )


def _check_counts(counts: Counts, order: int) -> None:
    url = counts.artifact.url
    if counts.pruned:
        raise InputError(
            f"{url} holds pruned counts, and smoothing needs the rare n-grams too. "
            "Count again without --min-count or --phrases, and give --prune to lm."
        )
    if not counts.sentence_markers:
        raise InputError(f"{url} has no <s> and </s>. Count again with --sentence-markers.")
    if counts.order < order:
        raise InputError(
            f"{url} has n-grams of up to {counts.order} words, but the model's order is {order}. "
            f"Give --order {counts.order}, or count again with --order {order}."
        )


def _choose_words(seen: Vocabulary, fixed: Text | None) -> tuple[Words, np.ndarray]:
    """The model's words, most frequent first, and how often each is predicted."""
    chosen = seen
    if fixed is not None:
        listed = split_tokens(fixed.read(0, fixed.lines)).words
        chosen = Vocabulary.of_words(listed, np.zeros(listed.rows, np.int64))
        chosen.counts = np.append(seen.counts, 0)[seen.ids(chosen.words)]
    words = Words.of(take(chosen.words, np.argsort(-chosen.counts, kind="stable")))
    counts = np.zeros(words.size, np.int64)
    np.add.at(counts, words.find(seen.words), seen.counts)
    counts[BEGIN] = 0
    return words, counts


def _block_rows(engine: Engine, packing: Packing) -> int:
    """A row's key is held three times while it is sorted, beside the sort's own buffers."""
    return min(engine.task_bytes // (24 * packing.width + 64), MOST_BLOCK_ROWS)


def _count_block(block: Block, ids: np.ndarray, packing: Packing) -> Rows:
    (sentences,) = block.sides
    return counted_windows(packing, ids.take(sentences.data), sentences.offsets)


def _read_counts(
    piece: tuple[int, TabletInfo, int, int],
    sources: list[tuple[Layout, np.ndarray]],
    packing: Packing,
) -> Rows:
    source, info, start, stop = piece
    layout, ids = sources[source]
    rows = open_tablet(info).read(None, start, stop)
    ngrams = np.append(ids, np.int32(-1))[layout.unpack(rows["key"])]
    return longest_ngrams(packing, ngrams, rows["count"])
