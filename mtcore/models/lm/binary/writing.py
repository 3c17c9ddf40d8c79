"""A stored model as the bytes of a probing file, which KenLM also reads."""

import numpy as np

from mtcore.inputs.lines import join_lines
from mtcore.models.lm.binary.layout import probing_header, probing_levels
from mtcore.models.lm.binary.lookups import (
    KEY_BYTES,
    NO_EXTENSION,
    SIGN,
    as_float,
    find_bucket,
    hash_word,
    longer_key,
    read32,
)
from mtcore.models.lm.store.model import StoredModel, read_batch
from mtcore.models.lm.store.tree import Tree
from storage.columns import Ragged
from storage.jit import inline, leaf
from storage.unaligned import read64

_MULTIPLIER = 1.5  # buckets for each n-gram, as in KenLM
_MOST_LOAD = 0.9


def probing_file(model: StoredModel, least_order: int = 1) -> np.ndarray:
    """Orders that the model lacks, up to `least_order`, are there and empty."""
    ngrams = model.ngrams + [0] * (least_order - model.order)
    multiplier = _MULTIPLIER
    while (data := _filled(model, ngrams, multiplier)) is None:
        multiplier *= 2
    return data


def _filled(model: StoredModel, ngrams: list[int], multiplier: float) -> np.ndarray | None:
    """None if the suffixes that a pruned model lacks leave the tables too full."""
    levels, size = probing_levels(ngrams, multiplier)
    words = model.words.by_id
    header, spellings = probing_header(ngrams, multiplier), join_lines(words, 0)
    data = np.zeros(size + len(spellings), np.uint8)
    data[: len(header)], data[size:] = np.frombuffer(header, np.uint8), spellings
    _add_words(data, levels, words)
    history = np.zeros(len(ngrams), np.int64)
    for batch in model.batches():
        _add_weights(data, levels, read_batch(batch), history)
    spare = ((levels["rows"] - [0, *ngrams] - 1) * _MOST_LOAD).astype(np.int64)
    for batch in model.batches():
        if not _link_suffixes(data, levels, read_batch(batch), history, spare):
            return None
    return data


@leaf
def _write32(data: np.ndarray, at: int, value: int) -> None:
    for byte in range(4):
        data[at + byte] = value >> 8 * byte & 0xFF


@leaf
def _write_key(data: np.ndarray, at: int, key: np.uint64) -> None:
    for byte in range(KEY_BYTES):
        data[at + byte] = key >> np.uint64(8 * byte) & np.uint64(0xFF)


@inline
def _bits(weight: float) -> int:
    return np.int64(np.float32(weight).view(np.uint32))  # type: ignore[return-value]


@leaf
def _add_words(data: np.ndarray, levels: np.ndarray, words: Ragged) -> None:
    for word in range(len(words.offsets) - 1):
        _write32(data, levels[1].start + word * levels[1].width + 4, np.int64(NO_EXTENSION))
        if word:
            key = hash_word(words.data, words.offsets[word], words.offsets[word + 1])
            at = find_bucket(data, levels[0], key)
            _write_key(data, at, key)
            _write32(data, at + KEY_BYTES, word)


@leaf
def _find(
    data: np.ndarray, levels: np.ndarray, history: np.ndarray, newest: int, oldest: int
) -> tuple[int, np.uint64]:
    """Where the weights of an n-gram within `history` belong, and its key. Unused ones are 0."""
    level, key = levels[oldest - newest + 1], np.uint64(history[newest])
    if oldest == newest:
        return level.start + history[newest] * level.width, key
    for age in range(newest + 1, oldest + 1):
        key = longer_key(key, history[age])
    return find_bucket(data, level, key) + KEY_BYTES, key


@leaf
def _place(
    data: np.ndarray, levels: np.ndarray, history: np.ndarray, newest: int, oldest: int
) -> tuple[int, bool]:
    """As `_find`, but adds the n-gram if it is missing, and says whether it was."""
    at, key = _find(data, levels, history, newest, oldest)
    is_new = oldest > newest and read64(data, at - KEY_BYTES) != key
    if is_new:
        _write_key(data, at - KEY_BYTES, key)
        if oldest - newest + 2 < len(levels):
            _write32(data, at + 4, np.int64(NO_EXTENSION))
    return at, is_new


@leaf
def _add_weights(data: np.ndarray, levels: np.ndarray, tree: Tree, history: np.ndarray) -> None:
    """`history` holds the n-gram at hand, newest word first. Each context is an n-gram too."""
    ngram, word, context = 0, np.int64(0), np.int64(1)
    for node in range(len(tree.depths)):
        depth = np.int64(tree.depths[node])
        history[depth] = tree.words[node]
        if depth and (tree.fanouts[node] or tree.backoffs[node] != 0):
            at = _place(data, levels, history, context, depth)[0]
            _write32(data, at + 4, _bits(tree.backoffs[node]) if tree.backoffs[node] != 0 else 0)
        for _ in range(tree.fanouts[node]):
            history[0] = tree.successors[ngram]
            at = _place(data, levels, history, word, depth)[0]
            _write32(data, at, _bits(min(tree.probabilities[ngram], 0)) | SIGN)
            ngram += 1


@leaf
def _link_suffixes(
    data: np.ndarray, levels: np.ndarray, tree: Tree, history: np.ndarray, spare: np.ndarray
) -> bool:
    """Mark each n-gram's suffix as having children. Returns whether `spare` buckets sufficed.

    A suffix that was pruned is added, with the probability that backing off gives it.
    """
    ngram, word, context = 0, np.int64(0), np.int64(1)
    for node in range(len(tree.depths)):
        depth = np.int64(tree.depths[node])
        history[depth] = tree.words[node]
        for _ in range(tree.fanouts[node]):
            history[0] = tree.successors[ngram]
            ngram += 1
            if not depth:
                continue
            oldest = depth - 1
            at, is_new = _place(data, levels, history, word, oldest)
            while is_new:
                spare[oldest + 1] -= 1
                oldest -= 1
                at, is_new = _place(data, levels, history, word, oldest)
            probability = read32(data, at) | SIGN
            _write32(data, at, probability - SIGN)
            for added in range(oldest + 1, depth):
                if spare[added + 1] < 0:
                    return False
                at = _find(data, levels, history, context, added)[0]
                backoff = as_float(read32(data, at + 4))
                probability = _bits(min(as_float(probability) + backoff, 0)) | SIGN
                _write32(data, _place(data, levels, history, word, added)[0], probability - SIGN)
    return True
