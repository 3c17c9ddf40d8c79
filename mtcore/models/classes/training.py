"""Clusters a corpus's words, and rewrites the corpus as the numbers of their classes."""

import numpy as np

from mtcore.corpus import encoded
from mtcore.corpus.encoded import Corpus
from mtcore.corpus.text import text_of_stream
from mtcore.corpus.vocabulary import Vocabulary
from mtcore.inputs.lines import join_lines
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import add_counts, reduce_to_table
from mtcore.models.classes.exchange import Bigrams, cluster
from mtcore.models.classes.model import KIND, VERSION
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.stream import StreamPart, part_url, write_part
from storage.columns import Ragged, Rows, concatenate, take
from storage.tables.table import Table

CLASSES = 200
PASSES = 6
# One task clusters, and every decoder holds a model of classes whole, since any batch can form
# nearly all its n-grams. So both see only evenly spaced lines with at most about this many tokens.
SAMPLE_TOKENS = 5_000_000
_BYTES_PER_TOKEN = 100


def train_classes(engine: Engine, corpus: Corpus, out: str, classes: int = CLASSES) -> Artifact:
    """The artifact's text is those lines, with a class number for each word.

    A word that they lack has the class of unknown words.
    """

    def build(draft: Draft) -> None:
        size = engine.task_bytes // _BYTES_PER_TOKEN
        sample = _sample(engine, corpus, size)
        words, blocks = len(sample.vocabulary), encoded.blocks(engine, [sample], size)
        bigrams = reduce_to_table(
            engine,
            blocks.map(_count_bigrams, words),
            engine.scratch(),
            combine=add_counts,
            label="Counting bigrams",
        )
        (class_of,) = engine.gather(
            engine.bag([bigrams]).map(_cluster, words, classes), "Clustering"
        )
        draft.write_arrays("words", sample.vocabulary.arrays() | {"classes": class_of})
        draft.statistics["unknown_class"] = int(np.bincount(class_of, minlength=1).argmax())
        written = blocks.map(_write_classes, engine.share(class_of), classes, draft.data("text"))
        draft.text = engine.gather(written, "Writing classes")

    with engine.output(out):
        return engine.stage(
            "classes",
            out,
            kind=KIND,
            version=VERSION,
            revision=2,
            parameters={"classes": classes},
            inputs=[corpus.fingerprint],
            build=build,
        )


def _sample(engine: Engine, corpus: Corpus, block_tokens: int) -> Corpus:
    """A corpus of its own, so that its vocabulary is bounded too."""
    step = corpus.tokens // SAMPLE_TOKENS + 1
    if step == 1:
        return corpus
    blocks = encoded.blocks(engine, [corpus.text], block_tokens)
    parts = engine.gather(blocks.map(_write_sample, step, engine.scratch()), "Sampling")
    return encoded.encode(engine, text_of_stream(parts))


def _write_sample(block: encoded.Block, step: int, url: str) -> StreamPart:
    (lines,) = block.sides
    sampled = take(lines, np.arange(-block.first_line % step, lines.rows, step))
    return write_part(part_url(url, block.index), join_lines(sampled))


def _count_bigrams(block: encoded.Block, boundary: int) -> Rows:
    (lines,) = block.sides
    words = np.insert(lines.data.astype(np.uint64), lines.offsets, boundary)
    keys, counts = np.unique(words[:-1] * np.uint64(boundary + 1) + words[1:], return_counts=True)
    return {"key": keys, "count": counts}


def _cluster(table: Table, words: int, classes: int) -> np.ndarray:
    """The task reads the bigrams itself, so that they never pass through the driver."""
    bigrams = concatenate(list(table.scan()))
    left, right = np.divmod(bigrams.pop("key").view(np.int64), words + 1)
    return cluster(Bigrams(left, right, bigrams["count"]), words, classes, PASSES)


def _write_classes(
    block: encoded.Block, class_of: np.ndarray, classes: int, url: str
) -> StreamPart:
    numbers = Vocabulary(Ragged.of_strings(map(str, range(classes))), np.zeros(classes, np.int64))
    ((ids, offsets),) = block.sides
    lines = numbers.decode(Ragged(class_of[ids], offsets))
    return write_part(part_url(url, block.index), join_lines(lines))
