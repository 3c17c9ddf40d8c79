"""Sentences between <s> and </s>."""

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary, merge_vocabularies
from mtcore.count.counts import MARKERS
from storage.columns import Ragged, offsets_of


def marker_ids(vocabulary: Vocabulary) -> np.ndarray:
    return vocabulary.ids(Ragged.of_strings(MARKERS))


def with_markers(vocabulary: Vocabulary, sentences: int) -> Vocabulary:
    """The vocabulary, with each marker counted once for each sentence."""
    marked = merge_vocabularies(vocabulary, Vocabulary.of_words(Ragged.of_strings(MARKERS)))
    counts = marked.counts.copy()
    counts[marker_ids(marked)] = sentences
    return Vocabulary(marked.words, counts)


def mark(sentences: Ragged, markers: np.ndarray) -> Ragged:
    """Drop the markers that the text has, so that none is doubled, and put one at each end."""
    begin, end = markers
    own = (sentences.data == begin) | (sentences.data == end)
    kept = sentences.offsets - np.searchsorted(np.flatnonzero(own), sentences.offsets)
    offsets = offsets_of(np.diff(kept) + 2)
    data = np.empty(offsets[-1], np.int32)
    inside = np.ones(len(data), np.bool_)
    inside[offsets[:-1]] = inside[offsets[1:] - 1] = False
    data[offsets[:-1]], data[offsets[1:] - 1], data[inside] = begin, end, sentences.data[~own]
    return Ragged(data, offsets)
