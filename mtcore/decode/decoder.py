"""From tokenized lines to their translations, with scores, features and links."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Tokens, split_tokens
from mtcore.decode.derive import derive, plan_work
from mtcore.decode.fetching import Batch, Fetcher
from mtcore.decode.language_models import Room
from mtcore.decode.lockstep import derive_in_lockstep
from mtcore.decode.records import WIDEST_DISTORTION, Derivations, Limits
from mtcore.lm.store.automaton import Automaton
from mtcore.system.artifact import MOST_OPTIONS, System
from storage.columns import Ragged, offsets_of, take
from storage.errors import InputError

LONGEST_LINE = 10_000  # tokens
MOST_CANDIDATES = 10_000


class Candidates(NamedTuple):
    """Translations by sentence, best first. Words are ids of the batch's vocabulary."""

    offsets: np.ndarray  # (sentences + 1)
    words: Ragged
    features: np.ndarray
    scores: np.ndarray
    steps: Ragged  # STEP


def check_lengths(tokens: Tokens, locate: Callable[[int], str]) -> None:
    """Refuse a line that is too long to translate. `locate` names a row's place."""
    lengths = np.diff(tokens.offsets)
    if lengths.max(initial=0) > LONGEST_LINE:
        row = int(np.argmax(lengths > LONGEST_LINE))
        raise InputError(
            f"{locate(row)} has {lengths[row]:,} words, and the most that can be translated "
            f"at once is {LONGEST_LINE:,}. Put each sentence on a line of its own."
        )


class Decoder:
    """Safe to share among threads."""

    def __init__(self, system: System, room: Room) -> None:
        self.system = system
        self._fetcher = Fetcher(system, room)

    def fetch(self, lines: Ragged, locate: Callable[[int], str], links: bool = False) -> Batch:
        tokens = split_tokens(lines)
        check_lengths(tokens, locate)
        return self._fetcher.fetch(tokens, links)

    def candidates(
        self, batch: Batch, count: int, weights: np.ndarray | None = None, distinct: bool = True
    ) -> Candidates:
        """Each sentence's `count` best translations, or derivations if not `distinct`."""
        weights = self.system.weights if weights is None else weights
        search = self.system.design.search
        beam = search.beam * self.system.scale(weights) or math.inf
        limits = Limits(
            WIDEST_DISTORTION if search.distortion_limit < 0 else search.distortion_limit,
            search.pop_limit,
            beam,
            self._fetcher.hierarchical,
        )
        options = search.table_limit or MOST_OPTIONS
        work = plan_work(batch.pairs, weights, limits, options, count, distinct)
        automata = [model for model in batch.models if isinstance(model, Automaton)]
        if len(automata) == len(batch.models):
            return _spelled(batch, derive(work, automata))
        return _spelled(batch, derive_in_lockstep(work, batch.models))


def _spelled(batch: Batch, found: Derivations) -> Candidates:
    phrases = take(Ragged(batch.pairs.words, batch.pairs.word_offsets), found.steps["pair"])
    words = Ragged(phrases.data, phrases.offsets[found.step_offsets])
    steps = Ragged(found.steps, found.step_offsets)
    return Candidates(found.offsets, words, found.features, found.scores, steps)


def word_links(batch: Batch, found: Candidates) -> list[list[tuple[int, int]]]:
    """Each candidate's sorted pairs of source and target positions."""
    assert batch.links is not None
    steps, step_offsets = found.steps
    rows = np.repeat(np.arange(found.steps.rows), found.steps.lengths)
    sentences = np.repeat(np.arange(len(found.offsets) - 1), np.diff(found.offsets))[rows]
    sources = batch.pairs.sentences[sentences] + steps["start"]
    targets = offsets_of(np.diff(batch.pairs.word_offsets)[steps["pair"]])[:-1]
    targets -= found.words.offsets[rows]
    inner = take(batch.links, steps["pair"])
    owners = np.repeat(np.arange(len(steps)), inner.lengths // 2)
    links = np.column_stack(
        [batch.origins[sources[owners] + inner.data[::2]], targets[owners] + inner.data[1::2]]
    )
    by_candidate = Ragged(links, inner.offsets[step_offsets] // 2).to_lists()
    return [sorted({(source, target) for source, target in own}) for own in by_candidate]
