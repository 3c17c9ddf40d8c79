"""The n-grams of a trie. Those of a probing file cannot be listed, as it has only their hashes."""

import numpy as np

from mtcore.models.lm.binary.lookups import as_float, first_child, record, record_word
from mtcore.models.lm.binary.model import BinaryModel
from storage.errors import InputError
from storage.jit import leaf


def check_listable(model: BinaryModel) -> None:
    if not model.layout.is_trie:
        raise InputError(
            f"{model.name} is in KenLM's probing format, which holds only hashes of its n-grams. "
            "It can score text, but cannot be written as ARPA, interpolated or used to translate. "
            "For those, give the ARPA file that it was built from, or a trie."
        )
    _ = model.words


def list_ngrams(
    model: BinaryModel, length: int, start: int, stop: int
) -> tuple[np.ndarray, np.ndarray]:
    """Some rows of one level: their ids (rows, length), and their two weights (rows, 2)."""
    rows = min(stop, model.levels[length]["rows"]) - start
    ids, weights = np.empty((rows, length), np.int64), np.empty((rows, 2), np.float32)
    _list(model.data, model.levels, start, np.zeros(length, np.int64), ids, weights)
    if (ids >= model.layout.words).any() or not (weights < np.inf).all():
        raise InputError(f"{model.name} is damaged: it has impossible n-grams. Get a new copy.")
    return ids, weights


@leaf
def _list(
    data: np.ndarray,
    levels: np.ndarray,
    start: int,
    parents: np.ndarray,
    ids: np.ndarray,
    weights: np.ndarray,
) -> None:
    """`parents[n]` is the row of the last n-gram's suffix of n words, and only moves on."""
    length = ids.shape[1]
    for index in range(len(ids)):
        row = start + index
        entry = record(data, levels, length, row)
        weights[index, 0], weights[index, 1] = as_float(entry.probability), as_float(entry.backoff)
        for shorter in range(length - 1, 0, -1):
            ids[index, length - shorter - 1] = record_word(data, levels[shorter + 1], row)
            row = parents[shorter] = _parent(data, levels, shorter, parents[shorter], row)
        ids[index, length - 1] = row


@leaf
def _parent(data: np.ndarray, levels: np.ndarray, length: int, row: int, child: int) -> int:
    """The last row from `row` on whose children start no later than `child`, by galloping."""
    level, step = levels[length], 1
    while step:
        if row + step < level.rows and first_child(data, level, row + step) <= child:
            row, step = row + step, step * 2
        else:
            step //= 2
    return row
