"""The scorer of any n-gram model that reads a sequence of ids for each phrase pair."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np

from mtcore.models.lm.query.stepwise import BYTES_PER_QUERY, StepwiseModel
from mtcore.models.lm.store.automaton import NULL_STATE, Automaton
from mtcore.models.lm.store.tree import END
from mtcore.search.beam.records import NONE
from mtcore.search.beam.scorers import MOST_MOVES, Scorer
from mtcore.search.features.base import Fetched
from mtcore.search.features.ngram_kernels import (
    LOOKUP,
    READING,
    STATE,
    TOKEN,
    Phrases,
    extend_many,
    score_in_isolation,
)
from mtcore.search.options.base import Options
from mtcore.search.weights import Feature
from storage.columns import Ragged, expand, offsets_of, slice_rows, take

LN_10 = math.log(10)
CACHE_SLOTS = 1 << 12
_MOST_GROUPS = 64

Ngrams = Automaton | StepwiseModel


def ngram_feature(name: str, weight: float, description: str = "an n-gram model") -> Feature:
    return Feature(name, (weight,), STATE, probabilities=1, unit=LN_10, description=description)


@dataclass(frozen=True)
class NgramScorer(Scorer):
    ngrams: Ngrams = field(kw_only=True)
    ids: np.ndarray = field(kw_only=True)  # the model's, for the batch's vocabulary

    def for_search(self) -> Self:
        cache = np.zeros(CACHE_SLOTS, READING)
        cache["pair"] = NONE
        ngrams = self.ngrams.fork() if isinstance(self.ngrams, StepwiseModel) else self.ngrams
        room = {"lookups": np.zeros(MOST_MOVES, LOOKUP), "pending": np.zeros(MOST_MOVES, np.uint32)}
        return replace(self, ngrams=ngrams, data=self.data._replace(cache=cache, **room))

    def for_moves(self, moves: np.ndarray, before: np.ndarray) -> Self:
        if isinstance(self.ngrams, Automaton):
            return self
        new = ~self.repeats(moves, before)
        automaton = self.ngrams.automaton(
            before["context"][new], self.ids_read(moves[new], before[new])
        )
        return replace(self, data=self.data._replace(automaton=automaton))

    def repeats(self, moves: np.ndarray, before: np.ndarray) -> np.ndarray:
        """The moves that read the same as an earlier one."""
        keys = (before["context"] * np.int64(len(self.estimates)) + moves["pair"]) * 2
        repeats = np.ones(len(moves), bool)
        repeats[np.unique(keys + moves["complete"], return_index=True)[1]] = False
        return repeats

    def ids_read(self, moves: np.ndarray, before: np.ndarray) -> Ragged:
        """What the model reads in each move."""
        places = expand(self.data.offsets[moves["pair"]], self.data.offsets[moves["pair"] + 1])
        ids = self.data.tokens["word"][places.data]
        ends = moves["complete"]
        return Ragged(
            np.insert(ids, places.offsets[1:][ends], END), places.offsets + offsets_of(ends)
        )


def ngram_scorer(batch: Fetched, ids: np.ndarray, ngrams: Ngrams) -> NgramScorer:
    """For a model of target words, whose id for each of the batch's vocabulary is in `ids`."""
    targets = batch.options.targets
    phrases, log10s = read_in_isolation(Ragged(ids[targets.data], targets.offsets), ngrams)
    begin = np.array([(ngrams.begin,)], STATE)
    return NgramScorer(
        log10s[:, None],
        extend_many,
        phrases,
        begin,
        memory_of(ngrams),
        in_bulk=True,
        ngrams=ngrams,
        ids=ids,
    )


def memory_of(ngrams: Ngrams) -> float:
    return ngrams.memory if isinstance(ngrams, StepwiseModel) else 0


def read_in_isolation(sequences: Ragged, ngrams: Ngrams) -> tuple[Phrases, np.ndarray]:
    """Score every row with no context, in as many rounds as memory calls for."""
    tokens, log10s = np.empty(len(sequences.data), TOKEN), np.empty(sequences.rows)
    tokens["word"], offsets = sequences
    no_room = np.zeros(0, READING), np.zeros(0, LOOKUP), np.zeros(0, np.uint32)
    if isinstance(ngrams, Automaton):
        score_in_isolation(ngrams, offsets, tokens, log10s)
        return Phrases(ngrams, tokens, offsets, *no_room), log10s
    rounds = int((len(tokens) + len(log10s)) * BYTES_PER_QUERY // ngrams.memory) + 1
    cuts = np.linspace(0, len(log10s), rounds + 1, dtype=np.int64)
    for start, stop in pairwise(np.unique(cuts).tolist()):
        starts = np.full(stop - start, NULL_STATE, np.int32)
        automaton = ngrams.automaton(starts, slice_rows(sequences, start, stop))
        score_in_isolation(automaton, offsets[start : stop + 1], tokens, log10s[start:stop])
    return Phrases(None, tokens, offsets, *no_room), log10s  # type: ignore[arg-type]


def reachable_words(
    batch: Fetched, words: Ragged | None = None, always: np.ndarray | None = None
) -> Ragged:
    """For each of a few runs of sentences, the ids that their translations can hold.

    `words` has those of each phrase pair, if they are not its target words. Any may hold `always`.
    """
    options: Options = batch.options
    words, offsets = words or options.targets, batch.sentences.offsets
    count = len(offsets) - 1
    bounds = offsets[np.linspace(0, count, min(count, _MOST_GROUPS) + 1, dtype=int)]
    by_phrase = Ragged(words.data, words.offsets[options.starts])
    groups = [
        np.flatnonzero(np.bincount(take(by_phrase, np.unique(spans[spans != NONE])).data))
        for spans in np.split(options.spans, bounds[1:-1])
    ]
    if always is not None:
        groups = [np.append(group, always) for group in groups]
    return Ragged.from_lengths(np.concatenate(groups), [len(group) for group in groups])
