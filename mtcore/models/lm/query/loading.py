"""Fills hash tables from a stored model: with all of it, or with what one batch of text needs."""

import contextlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from mtcore.kernels.packing import NO_WORD
from mtcore.models.lm.query import probing
from mtcore.models.lm.query.probing import BACKOFF, PROBABILITY, Hashed, Tables
from mtcore.models.lm.store.model import Batch, StoredModel, read_batch

_MOST_THREADS = 8
_BYTES_PER_NGRAM = 64
_BYTES_PER_TOKEN = 3


def whole_tables(model: StoredModel) -> Tables:
    tables = probing.empty_tables(model.ngrams)
    locks = [threading.Lock() for _ in model.ngrams]

    def load(batch: Batch) -> None:
        ngrams, contexts = probing.hash_tree(read_batch(batch), model.order)
        for depth, lock in enumerate(locks):
            with lock:
                probing.insert(tables, ngrams, depth, PROBABILITY)
                probing.insert(tables, contexts, depth, BACKOFF)

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, model.order, _MOST_THREADS))
    with contextlib.ExitStack() as stack:
        stack.callback(pool.shutdown, cancel_futures=True)
        list(pool.map(load, model.batches()))
    return tables


def tables_for(model: StoredModel, tokens: np.ndarray) -> Tables:
    """Just the n-grams that occur in `tokens`, so memory does not depend on the model's size."""
    asked = probing.hash_tokens(tokens, model.order)
    sizes = np.diff(asked.starts).tolist()
    wanted, tables = probing.empty_tables(sizes), probing.empty_tables(sizes)
    for depth in range(model.order):
        probing.insert(wanted, asked, depth, PROBABILITY)
    del asked
    for tree in model.read_pages(model.pages_of(_histories(tokens, model.order))):
        hashed = probing.hash_tree(tree, model.order)
        for place, weights in zip((PROBABILITY, BACKOFF), hashed, strict=True):
            chosen = _among(weights, wanted)
            for depth in range(model.order):
                probing.insert(tables, chosen, depth, place)
    return tables


def partial_block_bytes(memory: int, order: int) -> int:
    """How much text `tables_for` can take within `memory`."""
    return memory // (_BYTES_PER_NGRAM * order) * _BYTES_PER_TOKEN


def _histories(tokens: np.ndarray, order: int) -> np.ndarray:
    """The words before each token, newest first, as far back as its sentence goes."""
    histories = np.full((len(tokens), order - 1), NO_WORD, np.int32)
    for age in range(order - 1):
        histories[age + 1 :, age] = tokens[: -age - 1]
        if age:
            histories[histories[:, age - 1] == NO_WORD, age] = NO_WORD
    return histories[tokens != NO_WORD]


def _among(hashed: Hashed, wanted: Tables) -> Hashed:
    marks = hashed._replace(weights=np.empty_like(hashed.weights))
    for depth in range(len(hashed.starts) - 1):
        probing.fetch(wanted, marks, depth, PROBABILITY)
    rows = np.flatnonzero(marks.weights)
    return Hashed(hashed.hashes[rows], hashed.weights[rows], np.searchsorted(rows, hashed.starts))
