"""A stored model as text: an ARPA file, or the entries of one context."""

from collections.abc import Iterator

import numpy as np

from mtcore.lm.formats.arpa_lines import Spellings, format_entries
from mtcore.lm.query import probing
from mtcore.lm.query.continuations import continuations
from mtcore.lm.query.probing import BACKOFF, Tables
from mtcore.lm.store.model import VERSION, StoredModel, read_batch
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, take

__all__ = ["EXPORTS", "VERSION", "arpa_text", "entries"]


def arpa_text(artifact: Artifact) -> Iterator[bytes]:
    """The same model gives the same bytes, however its pages were cut."""
    model = StoredModel.open(artifact)
    words = model.words.by_id
    spellings = Spellings(words.data, words.offsets[:-1], words.offsets[1:])
    counts = "".join(f"ngram {order}={count}\n" for order, count in enumerate(model.ngrams, 1))
    yield f"\\data\\\n{counts}".encode()
    for depth in range(model.order):
        yield f"\n\\{depth + 1}-grams:\n".encode()
        yield from _section(model, depth, spellings)
    yield b"\n\\end\\\n"


def entries(artifact: Artifact, key: str) -> Iterator[str]:
    """The n-grams that have `key` as their context, likeliest first."""
    model = StoredModel.open(artifact)
    context = model.words.vocabulary.encode(Ragged.of_strings([key])).data
    if len(context) >= model.order or (context < 0).any():
        return
    words, probabilities, _ = continuations(model, model.words.ids[context])[-1]
    ranks = np.lexsort((words, -probabilities))
    spellings = model.words.by_id
    start = take(spellings, model.words.ids[context]).to_strings()
    for word, rank in zip(take(spellings, words[ranks]).to_strings(), ranks, strict=True):
        yield f"{probabilities[rank]:.6f}\t{' '.join([*start, word])}"


def _section(model: StoredModel, depth: int, spellings: Spellings) -> Iterator[bytes]:
    tables = _backoffs(model, depth) if depth + 1 < model.order else None
    for tree in map(read_batch, model.batches()):
        backoffs = np.empty(0, np.float32)
        if tables is not None:
            ngrams = probing.hash_tree(tree, model.order)[0]
            probing.fetch(tables, ngrams, depth, BACKOFF)
            backoffs = ngrams.weights[ngrams.starts[depth] : ngrams.starts[depth + 1]]
        yield format_entries(tree, depth, backoffs, spellings)


def _backoffs(model: StoredModel, depth: int) -> Tables:
    """The backoffs of one order, which are stored with the contexts and not with the n-grams."""
    tables = probing.empty_tables([n * (each == depth) for each, n in enumerate(model.ngrams)])
    for tree in map(read_batch, model.batches()):
        probing.insert(tables, probing.hash_tree(tree, model.order)[1], depth, BACKOFF)
    return tables


EXPORTS = {"arpa": arpa_text}
