"""Clusters a corpus's words, and rewrites the corpus as the numbers of their classes."""

import numpy as np

from mtcore.classes.exchange import Bigrams, cluster
from mtcore.classes.model import KIND, VERSION
from mtcore.corpus import encoded
from mtcore.corpus.encoded import Corpus
from mtcore.corpus.lines import join_lines
from mtcore.corpus.vocabulary import Vocabulary
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import add_counts
from storage.artifacts.artifact import Artifact, Draft
from storage.artifacts.stream import StreamPart, part_url, write_part
from storage.columns import Ragged, Rows, concatenate, take
from storage.tables.keys import sort_rows

CLASSES = 200
PASSES = 6
# One task clusters, and every decoder holds a model of classes whole, since any batch can form
# nearly all its n-grams. So both see only evenly spaced lines with at most about this many tokens.
SAMPLE_TOKENS = 5_000_000
_BYTES_PER_TOKEN = 100


def train_classes(engine: Engine, corpus: Corpus, out: str, classes: int = CLASSES) -> Artifact:
    """The artifact's text is those lines, with a class number for each word."""

    def build(draft: Draft) -> None:
        words = len(corpus.vocabulary)
        blocks = encoded.blocks(engine, [corpus], engine.task_bytes // _BYTES_PER_TOKEN)
        step = corpus.tokens // SAMPLE_TOKENS + 1
        counted = blocks.map(_count_bigrams, words, step)
        bigrams = engine.fold(counted, _merge, "Counting bigrams")
        (class_of,) = engine.gather(
            engine.bag([bigrams]).map(_cluster, words, classes), "Clustering"
        )
        draft.write_arrays("words", corpus.vocabulary.arrays() | {"classes": class_of})
        draft.statistics["unknown_class"] = int(np.bincount(class_of, minlength=1).argmax())
        written = blocks.map(
            _write_classes, engine.share(class_of), classes, step, draft.data("text")
        )
        draft.text = engine.gather(written, "Writing classes")

    with engine.output(out):
        return engine.stage(
            "classes",
            out,
            kind=KIND,
            version=VERSION,
            parameters={"classes": classes},
            inputs=[corpus.fingerprint],
            build=build,
        )


def _sample(block: encoded.Block, step: int) -> Ragged:
    lines = block.sides[0]
    return take(lines, np.arange(-block.first_line % step, lines.rows, step))


def _count_bigrams(block: encoded.Block, boundary: int, step: int) -> Rows:
    lines = _sample(block, step)
    words = np.insert(lines.data.astype(np.uint64), lines.offsets, boundary)
    keys, counts = np.unique(words[:-1] * np.uint64(boundary + 1) + words[1:], return_counts=True)
    return {"key": keys, "count": counts}


def _merge(first: Rows, second: Rows) -> Rows:
    return add_counts(sort_rows(concatenate([first, second])))


def _cluster(bigrams: Rows, words: int, classes: int) -> np.ndarray:
    left, right = np.divmod(bigrams["key"].view(np.int64), words + 1)
    return cluster(Bigrams(left, right, bigrams["count"]), words, classes, PASSES)


def _write_classes(
    block: encoded.Block, class_of: np.ndarray, classes: int, step: int, url: str
) -> StreamPart:
    numbers = Vocabulary(Ragged.of_strings(map(str, range(classes))), np.zeros(classes, np.int64))
    ids, offsets = _sample(block, step)
    lines = numbers.decode(Ragged(class_of[ids], offsets))
    return write_part(part_url(url, block.index), join_lines(lines))
