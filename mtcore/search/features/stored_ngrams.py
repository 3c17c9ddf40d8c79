"""How a batch gets a stored model's n-grams: all of them, a part, or step by step."""

import threading
import time
from collections.abc import Callable, Mapping

import numpy as np

from mtcore.models.lm.query.stepwise import StepwiseModel
from mtcore.models.lm.store.automaton import Automaton
from mtcore.models.lm.store.model import KIND, StoredModel, TooManyNgrams
from mtcore.models.lm.store.paging import PAGE_ENTRIES
from mtcore.search.features.base import Fetched
from mtcore.search.features.ngrams import Ngrams
from mtcore.search.settings import Room
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged

SECONDS_TO_LOAD_NGRAM = 1e-7
FEW_SENTENCES = 4
LEAST_MEMORY = 1 << 18

# The costs of the two ways to a served model, in pages that one step's queries search.
# A page that goes into a part is also sent, filtered and hashed. Steps pay for each query too.
PART_PAGE_COST = 24
STEP_WORD_COST = 30
PAGES_FOR_SENTENCE = 2000  # that one step of one sentence reaches


class StoredNgrams:
    """Gives each batch its own part of a model, until loading the whole would have been cheaper.

    Any but the smallest batch needs nearly all of a model of classes, so no server helps with one.
    """

    def __init__(self, parts: Mapping[str, Artifact], name: str, room: Room) -> None:
        self.stored, self._of_classes = StoredModel.open(parts[name]), of_classes(parts, name)
        self._memory = _share(parts, name, room.memory)
        fits = (room.whole or self._of_classes) and self.stored.automaton_bytes <= self._memory
        self._patience = SECONDS_TO_LOAD_NGRAM * sum(self.stored.ngrams) if fits else np.inf
        has_quick_steps = self.stored.is_packed or not room.whole
        self._may_choose = room.searched_once and has_quick_steps and not fits
        self._too_many_words = np.inf
        self._whole: Automaton | None = None
        self._loading = threading.Lock()

    def covering(self, reachable: Callable[[], Ragged], batch: Fetched) -> Ngrams:
        """Knows at least the n-grams whose words all lie in one row of what is `reachable`."""
        at_once = self._of_classes and len(batch.sentences.offsets) - 1 > FEW_SENTENCES
        with self._loading:
            if self._whole is None and self._patience < (np.inf if at_once else 0):
                self._whole = self.stored.automaton()
        if self._whole is not None:
            return self._whole
        started = time.perf_counter()
        part = self._part(reachable(), np.diff(batch.sentences.offsets))
        self._patience -= time.perf_counter() - started
        return part

    def _part(self, groups: Ragged, lengths: np.ndarray) -> Ngrams:
        """Both ways give the same scores, so for a served model their cost decides."""
        cheaper = not self._may_choose or part_is_cheaper(
            self.stored.entries_for(groups) // PAGE_ENTRIES, lengths
        )
        if cheaper and len(groups.data) < self._too_many_words:
            try:
                return self.stored.automaton(groups, self._memory)
            except TooManyNgrams:
                self._too_many_words = len(groups.data) // 2
        return StepwiseModel(self.stored, self._memory)


def part_is_cheaper(pages: int, lengths: np.ndarray) -> bool:
    """Whether to read `pages` once, for sentences of these lengths, and not ask at each step."""
    going = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]
    steps = np.minimum(going * PAGES_FOR_SENTENCE, pages).sum() + STEP_WORD_COST * going.sum()
    return bool(PART_PAGE_COST * pages <= steps + PAGES_FOR_SENTENCE)


def of_classes(parts: Mapping[str, Artifact], name: str) -> bool:
    return f"{name}-classes" in parts


def ngram_models(parts: Mapping[str, Artifact]) -> dict[str, StoredModel]:
    return {name: StoredModel.open(part) for name, part in parts.items() if part.kind == KIND}


def _share(parts: Mapping[str, Artifact], name: str, memory: float) -> float:
    """Models of classes that fit come first. The others share the rest of the memory."""
    sizes = {each: model.automaton_bytes for each, model in ngram_models(parts).items()}
    small = [each for each in sizes if of_classes(parts, each) and sizes[each] <= memory]
    if name in small:
        return memory
    # An automaton keeps about half of the memory that it takes to build.
    left = memory - sum(sizes[each] // 2 for each in small)
    return max(left / (len(sizes) - len(small)), LEAST_MEMORY)
