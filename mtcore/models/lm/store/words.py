"""A model's words. The three markers have the first ids, and frequent words come next.

That keeps what is indexed by id in the cache, and makes stored ids compress.
"""

import functools
from dataclasses import dataclass

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.lm.store.tree import UNKNOWN
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Ragged, concatenate, take
from storage.tables.table import Table, tablet_url, write_table
from storage.tables.tablet import write_tablet

MARKERS = Ragged.of_bytes([b"<unk>", b"<s>", b"</s>"])
# KenLM takes this for <unk>, so an export scores the same there only if training does too.
UPPER_UNKNOWN = Ragged.of_bytes([b"<UNK>"])
WORDS = "words"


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
        if artifact.version == 1:
            arrays = artifact.arrays(WORDS)
            return Words(Vocabulary.of_arrays(arrays), arrays["ids"])
        table = artifact.table(WORDS)
        rows = concatenate([table.read(tablet) for tablet in table.tablets()])
        vocabulary = Vocabulary(rows["key"], np.zeros(len(rows["id"]), np.int64))
        return Words(vocabulary, np.append(rows["id"], np.int32(UNKNOWN)))

    def write(self, draft: Draft, kept: int) -> None:
        """Store the words whose ids are below `kept`."""
        rows = take({"key": self.vocabulary.words, "id": self.ids[:-1]}, self.ids[:-1] < kept)
        write_table(draft.data(WORDS), [write_tablet(tablet_url(draft.data(WORDS), 0), rows)])

    @property
    def size(self) -> int:
        return len(self.vocabulary)

    def find(self, words: Ragged) -> np.ndarray:
        """The id of each row, which is one word."""
        return self.ids.take(self.vocabulary.ids(words))

    @functools.cached_property
    def by_id(self) -> Ragged:
        return take(self.vocabulary.words, np.argsort(self.ids[:-1]))


def look_up(table: Table, words: Ragged) -> np.ndarray:
    """As `Words.find`, from the blocks of the stored table that hold these words."""
    distinct = Vocabulary.of_words(words)
    rows, starts, stops = table.lookup(distinct.words, ["id"])
    ids = np.append(rows["id"], np.int32(UNKNOWN))[np.where(stops > starts, starts, -1)]
    return ids.take(distinct.ids(words))
