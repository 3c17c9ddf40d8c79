"""The operation sequence model: n-grams of translations and jumps. It is the part "osm0"."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mtcore.models.bilingual.linked import WHOLE, spelling_hashes
from mtcore.models.bilingual.operations import LONGEST_JUMP, clipped, operations_of, spelled
from mtcore.models.lm.store.automaton import Automaton, advance
from mtcore.models.lm.store.tree import END
from mtcore.search.beam.records import record
from mtcore.search.beam.scorers import Scorer
from mtcore.search.features.base import Fetched, Model
from mtcore.search.features.ngram_kernels import read
from mtcore.search.features.ngrams import (
    LN_10,
    NgramScorer,
    memory_of,
    reachable_words,
    read_in_isolation,
)
from mtcore.search.features.stored_ngrams import StoredNgrams
from mtcore.search.settings import Room
from mtcore.search.weights import Feature
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, offsets_of
from storage.jit import leaf

PART = "osm0"
STATE = record(context="i4", position="i4")  # of the automaton, and in the source


class Sequences(NamedTuple):
    """The fields of `Phrases`, for each pair's operations, and what jumps between pairs need."""

    automaton: Automaton
    tokens: np.ndarray
    offsets: np.ndarray
    cache: np.ndarray
    lookups: np.ndarray
    pending: np.ndarray
    entries: np.ndarray
    exits: np.ndarray
    jumps: np.ndarray  # the id of each jump, from the longest one back


@leaf
def extend(held: Any, move: Any, before: Any, after: Any, scores: Any) -> None:
    model, log10, context = held[0], np.float32(0), before.context
    jump = clipped(move.start + model.entries[move.pair] - before.position)
    if jump:
        log10, context = advance(model.automaton, context, model.jumps[LONGEST_JUMP + jump])
    reading = read(model, context, move.pair)
    after.context, after.position = reading.after, move.start + model.exits[move.pair]
    scores[0] = log10 + reading.log10
    if move.complete:
        scores[0] += advance(model.automaton, reading.after, np.int32(END))[0]


@dataclass(frozen=True)
class _Scorer(NgramScorer):
    def ids_read(self, moves: np.ndarray, before: np.ndarray) -> Ragged:
        ids, offsets = super().ids_read(moves, before)
        jumps = moves["start"] + self.data.entries[moves["pair"]] - before["position"]
        jumps = jumps.clip(-LONGEST_JUMP, LONGEST_JUMP)
        firsts = self.data.jumps[LONGEST_JUMP + jumps[jumps != 0]]
        return Ragged(
            np.insert(ids, offsets[:-1][jumps != 0], firsts), offsets + offsets_of(jumps != 0)
        )

    def repeats(self, moves: np.ndarray, before: np.ndarray) -> np.ndarray:
        return np.zeros(len(moves), bool)


class OperationSequence(Model):
    feature = Feature(
        "OpSequenceModel0",
        (0.15,),
        STATE,
        probabilities=1,
        unit=LN_10,
        description="an operation sequence model",
    )
    reads_links = True

    def __init__(self, parts: Mapping[str, Artifact], room: Room) -> None:
        self._ngrams = StoredNgrams(parts, PART, room)

    def prepare(self, batch: Fetched) -> Scorer:
        sources, links = batch.linked
        source = spelling_hashes(batch.sentences.words)[sources, WHOLE]
        target = spelling_hashes(batch.vocabulary.words)[batch.options.targets.data, WHOLE]
        (operations, offsets), entries, exits = operations_of(source, target, links, whole=False)
        distinct, places = np.unique(operations, return_inverse=True)
        stored = self._ngrams.stored
        sequences = Ragged(stored.ids(spelled(distinct))[places], offsets)
        jumps = stored.ids(spelled(np.arange(-LONGEST_JUMP, LONGEST_JUMP + 1)))
        ngrams = self._ngrams.covering(lambda: reachable_words(batch, sequences, jumps), batch)
        phrases, log10s = read_in_isolation(sequences, ngrams)
        data, begin = (
            Sequences(*phrases, entries, exits, jumps),
            np.array([(ngrams.begin, 0)], STATE),
        )
        return _Scorer(
            log10s[:, None], extend, data, begin, memory_of(ngrams), ngrams=ngrams, ids=jumps[:0]
        )


def operation_sequences(parts: Mapping[str, Artifact], room: Room) -> list[Model]:
    return [OperationSequence(parts, room)] if PART in parts else []
