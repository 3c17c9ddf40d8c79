"""Fetch all that a batch of sentences can use, so that the search does no I/O."""

import threading
import time
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Tokens, Vocabulary
from mtcore.decode.context import score_in_isolation
from mtcore.decode.records import NONE, TOKEN, Pairs
from mtcore.decode.system import System
from mtcore.decode.unknown import rewrite_unknown
from mtcore.lm.automaton import Automaton
from mtcore.lm.model import StoredModel
from mtcore.phrases.table import Entries, PhraseTable
from storage.artifact import Artifact
from storage.columns import Ragged, concatenate, expand, offsets_of, take

UNKNOWN_WORD_SCORE = -100.0  # Moses's
SECONDS_TO_LOAD_NGRAM = 1e-7
FEW_SENTENCES = 4


class Batch(NamedTuple):
    """Sentences that are ready for search under any weights."""

    pairs: Pairs
    automata: list[Automaton]
    vocabulary: Vocabulary  # of `pairs.words`
    links: Ragged | None  # of each pair: source, target, source, ...
    origins: np.ndarray  # each searched word's position in the line that it came from


class Room(NamedTuple):
    """The bytes that a batch's n-grams may take. Models that fit may be held `whole` instead."""

    memory: float
    whole: bool = True


class LanguageModel:
    """Gives each batch its own part of a model, until loading the whole would have been cheaper."""

    def __init__(self, parts: Mapping[str, Artifact], name: str, room: Room) -> None:
        self._memory = room.memory
        self._stored = StoredModel.open(parts[name])
        self._classes = None
        if f"{name}-classes" in parts:
            from mtcore.classes.model import WordClasses

            self._classes = WordClasses.open(parts[f"{name}-classes"])
        # A model of classes is small, and each batch would need nearly all of it.
        fits = self._classes or (room.whole and self._stored.automaton_bytes <= room.memory)
        self._patience = SECONDS_TO_LOAD_NGRAM * sum(self._stored.ngrams) if fits else np.inf
        self._whole: Automaton | None = None
        self._loading = threading.Lock()

    def ids(self, vocabulary: Vocabulary) -> np.ndarray:
        """What the model reads for each target word."""
        if self._classes is None:
            return self._stored.translate(vocabulary)
        classes, places = np.unique(self._classes.of(vocabulary), return_inverse=True)
        return self._stored.ids(Ragged.of_strings(map(str, classes.tolist())))[places]

    def automaton(self, groups: Ragged) -> Automaton:
        """Holds at least the n-grams whose words all lie in one of `groups`."""
        with self._loading:
            due = self._patience < 0 or (self._classes is not None and groups.rows > FEW_SENTENCES)
            if self._whole is None and due:
                self._whole = self._stored.automaton()
        if self._whole is not None:
            return self._whole
        started = time.perf_counter()
        divisible = groups.rows > 1 and not self._classes
        part = self._stored.automaton(groups, self._memory if divisible else np.inf)
        self._patience -= time.perf_counter() - started
        return part


class Fetcher:
    """A system's tables. Several sentences that need more than `room` raise TooManyNgrams."""

    def __init__(self, system: System, room: Room) -> None:
        self._search = system.design.search
        self._table = PhraseTable.open(system.parts["phrases"])
        self.hierarchical = self._table.reordering == "hierarchical"
        share = room._replace(memory=room.memory / max(system.views.count("words"), 1))
        self._models = [
            LanguageModel(system.parts, f"lm{model}", share) for model in range(len(system.views))
        ]

    def fetch(self, tokens: Tokens, links: bool = False) -> Batch:
        origins = expand(np.zeros(len(tokens.offsets) - 1, np.int64), np.diff(tokens.offsets)).data
        if self._search.rewrite_unknown:
            tokens, sources = rewrite_unknown(tokens, self._table)
            origins = origins[sources]
        sentences = Ragged(self._table.source.ids(tokens.words), tokens.offsets)
        entries = self._table.fetch(sentences, links)
        entries = entries._replace(spans=entries.spans[:, : self._search.max_phrase_length].copy())
        entries, vocabulary = _copy_unknown(entries, tokens.words, self._table.target)
        targets, models = entries.targets, len(self._models)
        pairs = Pairs(
            sentences.offsets,
            entries.spans,
            entries.starts,
            targets.offsets,
            targets.data,
            np.empty((len(targets.data), models), TOKEN),
            np.empty((targets.rows, models)),
            entries.scores,
            entries.reordering,
        )
        reachable = _reachable_words(pairs)
        automata = []
        for column, model in enumerate(self._models):
            ids = model.ids(vocabulary)
            automata.append(model.automaton(Ragged(ids[reachable.data], reachable.offsets)))
            pairs.tokens["word"][:, column] = ids[targets.data]
            score_in_isolation(automata[-1], targets.offsets, pairs.tokens, pairs.isolated, column)
        return Batch(pairs, automata, vocabulary, entries.links, origins)


def _copy_unknown(
    entries: Entries, words: Ragged, target: Vocabulary
) -> tuple[Entries, Vocabulary]:
    """Give each word that has no entry of its own a pair that copies it.

    The result has a last score for such pairs, and a vocabulary of just the words in its targets.
    """
    unknown = np.flatnonzero(entries.spans[:, 0] == NONE)
    copies, count = take(words, unknown), len(unknown)
    used = np.flatnonzero(np.bincount(entries.targets.data, minlength=len(target)))
    known = take(target.words, used)
    vocabulary = Vocabulary.of_words(concatenate([known, copies]))
    renumbered = np.zeros(len(target), np.int32)
    renumbered[used] = vocabulary.ids(known)
    targets = Ragged(renumbered[entries.targets.data], entries.targets.offsets)

    entries.spans[unknown, 0] = len(entries.starts) - 1 + np.arange(count)
    scores = np.pad(entries.scores, ((0, count), (0, 1)))
    scores[targets.rows :, -1] = UNKNOWN_WORD_SCORE
    steps = np.arange(count + 1)
    links = entries.links
    if links is not None:
        links = concatenate([links, Ragged(np.zeros(2 * count, links.data.dtype), 2 * steps)])
    return entries._replace(
        starts=np.append(entries.starts, targets.rows + steps[1:]),
        targets=concatenate([targets, Ragged(vocabulary.ids(copies), steps)]),
        scores=scores,
        reordering=np.pad(entries.reordering, ((0, count), (0, 0))),
        links=links,
    ), vocabulary


def _reachable_words(pairs: Pairs, most_groups: int = 64) -> Ragged:
    """For each of a few runs of sentences, the target words that their translations can hold."""
    sentences = len(pairs.sentences) - 1
    bounds = pairs.sentences[np.linspace(0, sentences, min(sentences, most_groups) + 1, dtype=int)]
    by_phrase = Ragged(pairs.words, pairs.word_offsets[pairs.starts])
    groups = [np.zeros(0, np.int64)]
    for spans in np.split(pairs.spans, bounds[1:-1]):
        words = take(by_phrase, np.unique(spans[spans != NONE])).data
        groups.append(np.flatnonzero(np.bincount(words)))
    return Ragged(np.concatenate(groups), offsets_of([len(group) for group in groups[1:]]))
