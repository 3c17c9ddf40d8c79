"""How a batch of sentences gets its n-grams: a whole model, a part of one, or step by step."""

import itertools
import threading
import time
from typing import NamedTuple

import numpy as np

from mtcore.classes.model import WordClasses
from mtcore.corpus.vocabulary import Vocabulary
from mtcore.decode.context import score_in_isolation
from mtcore.decode.records import Pairs
from mtcore.lm.query.stepwise import BYTES_PER_QUERY, StepwiseModel
from mtcore.lm.store.automaton import NULL_STATE, Automaton
from mtcore.lm.store.model import StoredModel, TooManyNgrams
from mtcore.system.artifact import System
from storage.columns import Ragged, slice_rows

SECONDS_TO_LOAD_NGRAM = 1e-7
FEW_SENTENCES = 4
LEAST_MEMORY = 1 << 18

Model = Automaton | StepwiseModel


class Room(NamedTuple):
    """The bytes that a batch's n-grams may take. Models that fit may be held `whole` instead."""

    memory: float
    whole: bool = True


class ModelSource:
    """Gives each batch its own part of a model, until loading the whole would have been cheaper."""

    def __init__(self, stored: StoredModel, room: Room) -> None:
        self._memory = room.memory
        self._stored = stored
        fits = room.whole and stored.automaton_bytes <= room.memory
        self._patience = SECONDS_TO_LOAD_NGRAM * sum(stored.ngrams) if fits else np.inf
        self._too_many_words = np.inf
        self._whole: Automaton | None = None
        self._loading = threading.Lock()

    def ids(self, vocabulary: Vocabulary) -> np.ndarray:
        """What the model reads for each target word."""
        return self._stored.translate(vocabulary)

    def model(self, groups: Ragged) -> Model:
        """Knows at least the n-grams whose words all lie in one of `groups`."""
        with self._loading:
            if self._whole is None and self._is_due(groups):
                self._whole = self._stored.automaton()
        if self._whole is not None:
            return self._whole
        started = time.perf_counter()
        part = self._part(groups)
        self._patience -= time.perf_counter() - started
        return part

    def _is_due(self, groups: Ragged) -> bool:
        return self._patience < 0

    def _part(self, groups: Ragged) -> Model:
        if len(groups.data) < self._too_many_words:
            try:
                return self._stored.automaton(groups, self._memory)
            except TooManyNgrams:
                self._too_many_words = len(groups.data) // 2
        return StepwiseModel(self._stored, self._memory)


class ClassModelSource(ModelSource):
    """Any but the smallest batch needs nearly all of a model of classes, so no server helps."""

    def __init__(self, stored: StoredModel, room: Room, classes: WordClasses) -> None:
        super().__init__(stored, room._replace(whole=True))
        self._classes = classes

    def ids(self, vocabulary: Vocabulary) -> np.ndarray:
        classes, places = np.unique(self._classes.of(vocabulary), return_inverse=True)
        return self._stored.ids(Ragged.of_strings(map(str, classes.tolist())))[places]

    def _is_due(self, groups: Ragged) -> bool:
        return self._patience < (np.inf if groups.rows > FEW_SENTENCES else 0)


def language_models(system: System, room: Room) -> list[ModelSource]:
    """Models of classes that fit come first. The others share the rest of the room."""
    stored = [StoredModel.open(system.parts[f"lm{at}"]) for at in range(len(system.views))]
    small = [
        model
        for model, view in zip(stored, system.views, strict=True)
        if view == "classes" and model.automaton_bytes <= room.memory
    ]
    # An automaton keeps about half of the memory that it takes to build.
    left = room.memory - sum(model.automaton_bytes // 2 for model in small)
    share = room._replace(memory=max(left / max(len(stored) - len(small), 1), LEAST_MEMORY))
    sources: list[ModelSource] = []
    for number, model in enumerate(stored):
        if system.views[number] == "words":
            sources.append(ModelSource(model, share))
        else:
            classes = WordClasses.open(system.parts[f"lm{number}-classes"])
            sources.append(ClassModelSource(model, room if model in small else share, classes))
    return sources


def score_phrases(model: Model, pairs: Pairs, column: int) -> None:
    """Score every target phrase with no context, in as many rounds as memory calls for."""
    offsets, tokens, isolated = pairs.word_offsets, pairs.tokens, pairs.isolated
    if isinstance(model, Automaton):
        score_in_isolation(model, offsets, tokens, isolated, column)
        return
    phrases = Ragged(tokens["word"][:, column].copy(), offsets)
    rounds = int((len(tokens) + len(isolated)) * BYTES_PER_QUERY // model.memory) + 1
    cuts = np.linspace(0, len(isolated), rounds + 1, dtype=np.int64)
    for start, stop in itertools.pairwise(np.unique(cuts).tolist()):
        starts = np.full(stop - start, NULL_STATE, np.int32)
        automaton = model.automaton(starts, slice_rows(phrases, start, stop))
        score_in_isolation(
            automaton, offsets[start : stop + 1], tokens, isolated[start:stop], column
        )
