"""Sentences between <s> and </s>."""

from collections.abc import Iterator

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary, merge_vocabularies
from mtcore.models.count.counts import MARKERS
from storage.columns import Ragged, Rows, offsets_of, take


def marker_ids(vocabulary: Vocabulary) -> np.ndarray:
    return vocabulary.ids(Ragged.of_strings(MARKERS))


def with_markers(vocabulary: Vocabulary, sentences: int) -> Iterator[Rows]:
    """The vocabulary's pages, with each marker counted once for each sentence."""
    markers = Ragged.of_strings(MARKERS)
    places, start = vocabulary.places(markers).clip(max=max(len(vocabulary) - 1, 0)), 0
    for page in vocabulary.pages():
        stop = start + max(len(page["counts"]), 1)
        own, start = take(markers, (start <= places) & (places < stop)), stop
        marked = merge_vocabularies(Vocabulary.of_arrays(page), Vocabulary.of_words(own))
        marked.counts[marked.ids(own)] = sentences
        yield marked.arrays()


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
