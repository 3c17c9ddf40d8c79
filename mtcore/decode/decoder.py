"""From tokenized lines to their translations, with scores, features and links."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import split_tokens
from mtcore.decode import consensus
from mtcore.decode.derive import derive
from mtcore.decode.fetching import Batch, Fetcher, Room
from mtcore.decode.records import WIDEST_DISTORTION, Derivations, Limits
from mtcore.decode.system import MOST_OPTIONS, System
from mtcore.lm.model import TooManyNgrams
from storage.columns import Ragged, offsets_of, slice_rows, take
from storage.errors import InputError

LONGEST_LINE = 10_000  # tokens
MOST_CANDIDATES = 10_000

SHARPNESS = 1.0  # of the distribution that consensus weighs candidates by, per nat


class Candidates(NamedTuple):
    """Translations by sentence, best first. Words are ids of the batch's vocabulary."""

    offsets: np.ndarray  # (sentences + 1)
    words: Ragged
    features: np.ndarray
    scores: np.ndarray
    steps: Ragged  # STEP

    def only(self, rows: np.ndarray) -> "Candidates":
        """One candidate for each sentence."""
        columns: list[Any] = [take(column, rows) for column in self[1:]]
        return Candidates(np.arange(len(rows) + 1), *columns)


class Decoder:
    """Safe to share among threads."""

    def __init__(self, system: System, room: Room) -> None:
        self.system = system
        self._room = room
        self._fetcher = Fetcher(system, room)
        self._most_lines = math.inf

    def __reduce__(self) -> tuple[Any, ...]:
        return Decoder, (self.system, self._room)

    def fetch(
        self, lines: Ragged, locate: Callable[[int], str], links: bool = False
    ) -> Iterator[tuple[slice, Batch]]:
        """Runs of lines, each as long as fits the room. `locate` names a row's place."""
        lengths = np.diff(split_tokens(lines).offsets)
        if lengths.max(initial=0) > LONGEST_LINE:
            row = int(np.argmax(lengths > LONGEST_LINE))
            raise InputError(
                f"{locate(row)} has {lengths[row]:,} words, and the most that can be translated "
                f"at once is {LONGEST_LINE:,}. Put each sentence on a line of its own."
            )
        start = 0
        while start < lines.rows:
            stop = int(min(start + self._most_lines, lines.rows))
            tokens = split_tokens(slice_rows(lines, start, stop))
            try:
                yield slice(start, stop), self._fetcher.fetch(tokens, links)
                start = stop
            except TooManyNgrams:
                self._most_lines = (stop - start) // 2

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
        found = derive(batch.pairs, batch.automata, weights, limits, options, count, distinct)
        return _spelled(batch, found)

    def best(self, batch: Batch) -> Candidates:
        """The one translation of each sentence that the system stands by."""
        found = self.candidates(batch, max(self.system.design.search.consensus, 1))
        return found.only(self.choose(found, self.system.weights))

    def choose(self, found: Candidates, weights: np.ndarray) -> np.ndarray:
        if not self.system.design.search.consensus:
            return found.offsets[:-1]
        log_probabilities = found.scores * (SHARPNESS / self.system.scale(weights))
        return consensus.choose(found.offsets, *found.words, log_probabilities)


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
