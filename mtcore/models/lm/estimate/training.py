"""The stages that train a model, from a text or from saved counts."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mtcore.corpus import encoded
from mtcore.corpus.encoded import Block, Corpus
from mtcore.corpus.text import Text
from mtcore.corpus.vocabulary import Vocabulary, split_tokens
from mtcore.kernels.packing import NO_WORD, Packing
from mtcore.mapreduce.engine import Engine
from mtcore.models.count.counts import Counts
from mtcore.models.count.merging import merge_counts, open_counts
from mtcore.models.lm.estimate.estimation import estimate
from mtcore.models.lm.estimate.numbering import SpreadWords
from mtcore.models.lm.estimate.windows import counted_windows, longest_ngrams
from mtcore.models.lm.settings import LmSettings
from mtcore.models.lm.store.model import KIND, PLAIN_VERSION, VERSION
from mtcore.models.lm.store.tree import BEGIN, END
from mtcore.models.lm.store.words import UPPER_UNKNOWN, Words
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Rows, take
from storage.errors import InputError
from storage.fs import files
from storage.tables.tablet import TabletInfo, open_tablet

# Larger blocks combine more before the shuffle, but sort outside the processor's caches.
MOST_BLOCK_ROWS = 1 << 22
_BYTES_PER_WORD = 300  # of all the copies that numbering the words in one process makes
DEFAULT_SETTINGS = LmSettings()


def train_lm(
    engine: Engine,
    corpus: Corpus,
    out: str,
    settings: LmSettings = DEFAULT_SETTINGS,
    vocabulary: Text | None = None,
) -> Artifact:
    """With a `vocabulary`, the model has exactly its words, and others count as <unk>."""
    if not corpus.lines:
        raise InputError("There are no sentences to train a language model on.")

    def build(draft: Draft) -> None:
        words: Words | SpreadWords
        if vocabulary is None and corpus.most_words * _BYTES_PER_WORD > engine.task_bytes:
            words = SpreadWords(engine, corpus)
            numbered, counts = corpus.numbered(words.ids), words.counts
        else:
            words, counts = _choose_words(corpus.vocabulary, vocabulary)
            numbered = corpus.numbered(functools.partial(encoded.ids_by, words.find))
        counts[BEGIN], counts[END] = 0, corpus.lines
        packing = Packing.of(settings.order, len(counts))
        blocks = encoded.blocks(engine, [numbered], _block_rows(engine, packing))
        estimate(engine, draft, blocks.map(_count_block, packing), words, counts, settings)

    return _stage(engine, out, settings, [corpus.fingerprint], vocabulary, build)


def train_from_counts(
    engine: Engine,
    saved: Counts,
    out: str,
    settings: LmSettings = DEFAULT_SETTINGS,
    vocabulary: Text | None = None,
) -> Artifact:
    """The model that the counted text itself would give."""
    _check_counts(saved, settings.order, saved.artifact.url)

    def build(draft: Draft) -> None:
        words, counts = _choose_words(saved.vocabulary, vocabulary)
        packing = Packing.of(settings.order, words.size)
        step = _block_rows(engine, packing) * 2 // (saved.order + 1)
        pieces = [
            (info, start, start + step)
            for info in saved.table.tablets()
            for start in range(0, info.rows, step)
        ]
        ids = engine.share(np.append(words.find(saved.vocabulary.words), np.int32(NO_WORD)))
        runs = engine.bag(pieces).map(_read_counts, saved.packing, ids, packing)
        estimate(engine, draft, runs, words, counts, settings)

    return _stage(engine, out, settings, [saved.artifact.fingerprint], vocabulary, build)


def open_counts_for(
    engine: Engine, urls: Sequence[str], out: str, order: int, encoding: str = "utf-8"
) -> Counts:
    """The sum of saved or exported counts, for a model of `order` that will be built at `out`."""
    folder = files.join(out, "counts")
    sources = open_counts(engine, urls, folder, encoding)
    for url, source in zip(urls, sources, strict=True):
        _check_counts(source, order, url)
    return sources[0] if len(sources) == 1 else merge_counts(engine, sources, folder, order)


def _stage(
    engine: Engine,
    out: str,
    settings: LmSettings,
    inputs: list[str],
    vocabulary: Text | None,
    build: Callable[[Draft], None],
) -> Artifact:
    parameters: dict[str, Any] = dataclasses.asdict(settings)
    del parameters["packed"]  # The version tells it.
    parameters["fixed_vocabulary"] = vocabulary is not None
    inputs = [*inputs, vocabulary.fingerprint] if vocabulary else inputs
    name = "class lm" if settings.of_classes else "lm"
    return engine.stage(
        name,
        out,
        kind=KIND,
        version=VERSION if settings.packed else PLAIN_VERSION,
        parameters=parameters,
        inputs=inputs,
        build=build,
        revision=2,
    )


def _check_counts(counts: Counts, order: int, url: str) -> None:
    """Refuse counts that cannot give a model of this order. The user knows them as `url`."""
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
    ranks = np.argsort(-chosen.counts, kind="stable")
    words = Words.of(take(chosen.words, ranks[ranks != chosen.ids(UPPER_UNKNOWN)]))
    counts = np.zeros(words.size, np.int64)
    np.add.at(counts, words.find(seen.words), seen.counts)
    counts[BEGIN] = 0
    return words, counts


def _block_rows(engine: Engine, packing: Packing) -> int:
    """A row's key is held three times while it is sorted, beside the sort's own buffers."""
    return min(engine.task_bytes // (24 * packing.width + 64), MOST_BLOCK_ROWS)


def _count_block(block: Block, packing: Packing) -> Rows:
    return counted_windows(packing, *block.sides[0])


def _read_counts(
    piece: tuple[TabletInfo, int, int], saved: Packing, ids: np.ndarray, packing: Packing
) -> Rows:
    info, start, stop = piece
    rows = open_tablet(info).read(None, start, stop)
    return longest_ngrams(packing, ids[saved.unpack(rows["key"])], rows["count"])
