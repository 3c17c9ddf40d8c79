"""A model's words. The three markers have the first ids, and frequent words come next.

That keeps what is indexed by id in the cache, and makes stored ids compress.
"""

import functools
from dataclasses import dataclass

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.lm.store.tree import UNKNOWN
from storage.artifacts.artifact import Artifact, Draft
from storage.columns import Ragged, concatenate, take

MARKERS = Ragged.of_bytes([b"<unk>", b"<s>", b"</s>"])


@dataclass(frozen=True)
class Words:
    vocabulary: Vocabulary
    ids: np.ndarray  # int32: the id of each word of `vocabulary`, and last that of all other words

    @staticmethod
    def of(words: Ragged) -> "Words":
        """The markers, then `words` numbered in the order in which each first comes."""
        words = concatenate([MARKERS, words])
        vocabulary = Vocabulary.of_words(words)
        _, firsts = np.unique(vocabulary.ids(words), return_index=True)
        ids = np.full(len(vocabulary) + 1, UNKNOWN, np.int32)
        ids[np.argsort(firsts)] = np.arange(len(vocabulary))
        return Words(vocabulary, ids)

    @staticmethod
    def read(artifact: Artifact) -> "Words":
        arrays = artifact.arrays("words")
        return Words(Vocabulary.of_arrays(arrays), arrays["ids"])

    def write(self, draft: Draft) -> None:
        draft.write_arrays("words", {**self.vocabulary.arrays(), "ids": self.ids})

    @property
    def size(self) -> int:
        return len(self.vocabulary)

    def find(self, words: Ragged) -> np.ndarray:
        """The id of each row, which is one word."""
        return self.ids.take(self.vocabulary.ids(words))

    def encode(self, lines: Ragged) -> Ragged:
        encoded = self.vocabulary.encode(lines)
        return Ragged(self.ids.take(encoded.data), encoded.offsets)

    @functools.cached_property
    def by_id(self) -> Ragged:
        return take(self.vocabulary.words, np.argsort(self.ids[:-1]))
