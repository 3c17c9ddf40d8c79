"""A small lexicon from the sentence pairs that are sure, by IBM Model 1 (Brown et al. 1993)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.corpus.paired.words import WORDS
from storage.jit import kernel

_ITERATIONS = 4
_LEAST_PROBABILITY = 0.01
# A pair of words that one sentence alone has would only confirm the alignment that it came from.
_LEAST_COUNT = 1.0
_NULL_PROBABILITY = 0.2


class Lexicon(NamedTuple):
    """Word `w` translates as `targets[starts[w] : starts[w + 1]]`, with those `probabilities`."""

    starts: np.ndarray  # int32 (WORDS + 1,)
    targets: np.ndarray  # int32
    probabilities: np.ndarray  # float32
    frequencies: np.ndarray  # float32 (WORDS,): each target word's share of the text
    is_known: np.ndarray  # bool (WORDS,): whether any word translates as it


def learn_lexicon(sources: Sequence[np.ndarray], targets: Sequence[np.ndarray]) -> Lexicon:
    """From the words of each pair's two sentences. With no pairs, it knows no word."""
    nothing = [np.empty(0, np.int32)]
    words = np.concatenate([*nothing, *targets])
    frequencies = (np.bincount(words, minlength=WORDS) / max(len(words), 1)).astype(np.float32)
    sizes = [np.array([len(each) for each in side], np.int64) for side in (sources, targets)]
    keys, counts, shares = _model_1(
        np.concatenate([*nothing, *sources]), words, *sizes, frequencies
    )
    kept = np.flatnonzero((counts > _LEAST_COUNT) & (shares > _LEAST_PROBABILITY))
    kept = kept[np.argsort(keys[kept])]
    given, translated = np.divmod(keys[kept], WORDS)
    starts = np.searchsorted(given, np.arange(WORDS + 1)).astype(np.int32)
    is_known = np.bincount(translated, minlength=WORDS) > 0
    return Lexicon(starts, translated.astype(np.int32), shares[kept], frequencies, is_known)


@kernel
def _model_1(
    sources: np.ndarray,
    targets: np.ndarray,
    source_sizes: np.ndarray,
    target_sizes: np.ndarray,
    frequencies: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of words as source * WORDS + target, its expected count, and its probability."""
    cells, keys = _cells(sources, targets, source_sizes, target_sizes)
    shares, counts = np.ones(len(keys), np.float32), np.zeros(len(keys), np.float32)
    for _ in range(_ITERATIONS):
        counts[:] = 0
        cell = word = 0
        for pair, size in enumerate(source_sizes):
            for target in targets[word : word + target_sizes[pair]]:
                total = _NULL_PROBABILITY * size * frequencies[target] + 1e-12
                for at in range(cell, cell + size):
                    total += shares[cells[at]]
                for at in range(cell, cell + size):
                    counts[cells[at]] += shares[cells[at]] / total
                cell += size
            word += target_sizes[pair]
        # The extra count keeps a rare word from explaining all that stands beside it.
        totals = np.ones(WORDS, np.float32)
        for at, key in enumerate(keys):
            totals[key // WORDS] += counts[at]
        for at, key in enumerate(keys):
            shares[at] = counts[at] / totals[key // WORDS]
    return keys, counts, shares


@kernel
def _cells(
    sources: np.ndarray, targets: np.ndarray, source_sizes: np.ndarray, target_sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each target word and each source word beside it, the number of their key."""
    total, room = 0, 2
    for pair, size in enumerate(source_sizes):
        total += size * target_sizes[pair]
    while room <= total:
        room *= 2
    cells, keys = np.empty(total, np.int32), np.empty(total, np.int64)
    slots = np.zeros(room, np.int32)  # a key's number plus one
    cell = count = source = target = 0
    for pair, size in enumerate(source_sizes):
        for translated in targets[target : target + target_sizes[pair]]:
            for given in sources[source : source + size]:
                key = np.int64(given) * WORDS + translated
                slot = (np.int64(given) * 0x9E3779B1 + translated) & (room - 1)
                while slots[slot] and keys[slots[slot] - 1] != key:
                    slot = (slot + 1) & (room - 1)
                if not slots[slot]:
                    keys[count] = key
                    count += 1
                    slots[slot] = count
                cells[cell] = slots[slot] - 1
                cell += 1
        source, target = source + size, target + target_sizes[pair]
    return cells, keys[:count]
