"""Trains naive Bayes: a fold finds the labels, and a shuffle counts their words into a table."""

import logging
import math
import operator
from collections import Counter
from typing import Literal

import numpy as np

from mtcore.corpus.text import Text, TextBlock
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import reduce_to_table
from mtcore.toolkit.learners import bayes_model
from mtcore.toolkit.learners.documents import add_word_counts, count_words, read_documents
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Ragged, Rows
from storage.errors import InputError, UsageError
from storage.tables.keys import group_starts
from storage.tables.tablet import TabletInfo, open_tablet

MAX_LABELS = 100_000
_MAX_BLOCK_BYTES = 8 << 20
_BYTES_PER_BYTE = 40
# The key under which a tally holds its number of distinct words.
_WORDS = (-1, 0)


def train_naive_bayes(
    engine: Engine,
    text: Text,
    out: str,
    variant: Literal["multinomial", "bernoulli"] = "multinomial",
    alpha: float = 1.0,
) -> Artifact:
    """Train on lines of `label<TAB>text`. Smoothing adds `alpha` to every count."""
    if variant not in ("multinomial", "bernoulli") or not 0 < alpha < math.inf:
        raise UsageError("The variant must be multinomial or bernoulli, and alpha above 0.")

    def build(draft: Draft) -> None:
        blocks = engine.bag(
            text.blocks(min(_MAX_BLOCK_BYTES, engine.task_bytes // _BYTES_PER_BYTE))
        )
        documents = engine.fold(blocks.map(_labels), _add_labels, "Reading labels")
        labels = sorted(documents)
        _check_labels(text, documents)
        runs = blocks.map(_count, engine.share(labels), variant == "bernoulli")
        table = reduce_to_table(
            engine, runs, draft.data("counts"), combine=add_word_counts, label="Counting words"
        )
        if not table.rows:
            raise InputError(f"{text.locate(0)}: no line from here on has text after its label.")
        tallies = engine.bag(table.tablets()).map(_tally)
        tally = engine.fold_by_key(tallies, operator.add, "Adding up")
        words = tally.pop(_WORDS)
        sizes = np.array([documents[label] for label in labels])
        counts = np.array([(*pair, times) for pair, times in sorted(tally.items())]).T
        arrays = bayes_model.label_terms(variant, alpha, sizes, words, *counts)
        draft.write_arrays("labels", {"name": Ragged.of_strings(labels), **arrays})
        draft.statistics = {"documents": int(sizes.sum()), "labels": len(labels), "words": words}

    with engine.output(out):
        return engine.stage(
            "naive-bayes",
            out,
            kind=bayes_model.KIND,
            version=bayes_model.VERSION,
            parameters={"variant": variant, "alpha": alpha},
            inputs=[text.fingerprint],
            build=build,
            revision=2,
        )


def _labels(block: TextBlock) -> Counter[str]:
    found = read_documents(block.read(), block.locate).labels.value_counts()
    return Counter(dict(zip(*(column.to_pylist() for column in found.flatten()), strict=True)))


def _add_labels(first: Counter[str], second: Counter[str]) -> Counter[str]:
    """Past the limit the run is refused, so there is no need to hold more."""
    return first if len(first) > MAX_LABELS else first + second


def _check_labels(text: Text, documents: Counter[str]) -> None:
    if not documents:
        raise InputError(f"{text.locate(0)}: there are no documents, only blank lines.")
    if len(documents) > MAX_LABELS:
        raise InputError(
            f"{text.locate(0)}: the lines from here on have over {MAX_LABELS:,} labels, which is "
            "the limit. The first column must be the label, not an id or the text."
        )
    first = read_documents(text.read(0, 1), text.locate).labels.to_pylist()
    if first and [label for label, count in documents.items() if count == 1] == first:
        logging.getLogger("mtflows").warning(
            f"{text.locate(0)}: only this line has the label {first[0]!r}. "
            "If it is a header, remove it."
        )


def _count(block: TextBlock, labels: list[str], once: bool) -> Rows:
    return count_words(read_documents(block.read(), block.locate), labels, once)


def _tally(tablet: TabletInfo) -> Counter[tuple[int, int]]:
    """How many words have each label and count. As integers, these add up exactly."""
    rows = open_tablet(tablet).read()
    pairs, times = np.unique(rows["count"] * MAX_LABELS + rows["label"], return_counts=True)
    count, label = np.divmod(pairs, MAX_LABELS)
    tally = dict(zip(zip(label.tolist(), count.tolist(), strict=True), times.tolist(), strict=True))
    return Counter({**tally, _WORDS: len(group_starts(rows["key"]))})
