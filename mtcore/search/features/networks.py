"""What the two neural features share: a stored network, and its view of a batch's words."""

import functools

import numpy as np

from mtcore.models.bilingual.linked import WHOLE, spelling_hashes
from mtcore.models.bilingual.network import (
    MARKERS,
    SOURCE_SLOTS,
    WINDOW,
    Network,
    add_product,
    padded,
    rows_of,
    vectors_of,
)
from mtcore.search.features.base import Fetched, Model
from storage.artifacts.artifact import Artifact


class NetworkModel(Model):
    reads_links = reads_context = True

    def __init__(self, part: Artifact) -> None:
        self._part = part

    @functools.cached_property
    def network(self) -> Network:
        return Network.read(self._part)

    def source_shares(self, batch: Fetched, ends: bool = False) -> np.ndarray:
        """(source words, hidden): the bias, and what the window around each word adds to it.

        With `ends`, a row for the end of each sentence follows.
        """
        network, (words, offsets) = self.network, batch.sentences[:2]
        vectors = vectors_of(network.source, rows_of(network.source_words, spelling_hashes(words)))
        stream, centres = padded(MARKERS + np.arange(words.rows), offsets, WINDOW)
        if ends:
            centres = np.append(
                centres, offsets[1:] + SOURCE_SLOTS * np.arange(len(offsets) - 1) + WINDOW
            )
        shares = np.tile(network.bias, (len(centres), 1))
        for slot in range(SOURCE_SLOTS):
            add_product(vectors, stream[centres + slot - WINDOW], network.weights[slot], shares)
        return shares

    def target_words(self, batch: Fetched) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, output vector and prior of each marker, and then of each word of the batch."""
        network = self.network
        rows = rows_of(network.target_words, spelling_hashes(batch.vocabulary.words))
        return rows, vectors_of(network.outputs, rows), network.priors[rows[:, WHOLE]]
