"""A stored model as an ARPA file or a KenLM binary file, or the entries of one context."""

import logging
from collections.abc import Iterator

import numpy as np

from mtcore.models.lm.binary.writing import probing_file
from mtcore.models.lm.formats.arpa_lines import Spellings, format_entries
from mtcore.models.lm.query import probing
from mtcore.models.lm.query.continuations import continuations
from mtcore.models.lm.query.probing import BACKOFF, Tables
from mtcore.models.lm.store.model import VERSION, StoredModel, read_batch
from mtcore.models.lm.store.tree import UNKNOWN
from mtcore.models.lm.store.words import UPPER_UNKNOWN
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, concatenate, slice_rows, take

__all__ = ["EXPORTS", "VERSION", "arpa_text", "entries"]

# KenLM refuses a model of unigrams, unless it has an empty list of bigrams.
_KENLM_LEAST_ORDER = 2


def arpa_text(artifact: Artifact) -> Iterator[bytes]:
    """The same model gives the same bytes, however its pages were cut."""
    model = StoredModel.open(artifact)
    words = _spelled_for_kenlm(model)
    spellings = Spellings(words.data, words.offsets[:-1], words.offsets[1:])
    ngrams = model.ngrams + [0] * (_KENLM_LEAST_ORDER - model.order)
    counts = "".join(f"ngram {order}={count}\n" for order, count in enumerate(ngrams, 1))
    yield f"\\data\\\n{counts}".encode()
    for depth in range(len(ngrams)):
        yield f"\n\\{depth + 1}-grams:\n".encode()
        if depth < model.order:
            yield from _section(model, depth, spellings)
    yield b"\n\\end\\\n"


def kenlm_file(artifact: Artifact) -> Iterator[np.ndarray]:
    yield probing_file(StoredModel.open(artifact), _KENLM_LEAST_ORDER)


def _spelled_for_kenlm(model: StoredModel) -> Ragged:
    """KenLM would read the word <UNK> as <unk>, and so misjudge every unknown word."""
    words = model.words.by_id
    (upper,) = model.words.find(UPPER_UNKNOWN).tolist()
    if upper == UNKNOWN:
        return words
    logging.getLogger("mtflows").warning(
        "%s has the word <UNK> beside <unk>, which other tools take for one. It is written as "
        "&lt;UNK&gt;. A model that `lm` trains now counts it as <unk>.",
        model.artifact.url,
    )
    escaped = Ragged.of_strings(["&lt;UNK&gt;"])
    parts = [slice_rows(words, 0, upper), escaped, slice_rows(words, upper + 1, words.rows)]
    return concatenate(parts)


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


EXPORTS = {"arpa": arpa_text, "kenlm": kenlm_file}
