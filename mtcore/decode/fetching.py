"""Fetch all that a batch of sentences can use, so that the search does no I/O if they fit."""

from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Tokens, Vocabulary
from mtcore.decode.language_models import Model, Room, language_models, score_phrases
from mtcore.decode.records import NONE, TOKEN, Pairs
from mtcore.decode.unknown import rewrite_unknown
from mtcore.phrases.table import Entries, PhraseTable
from mtcore.system.artifact import System
from storage.columns import Ragged, concatenate, expand, offsets_of, take

UNKNOWN_WORD_SCORE = -100.0  # Moses's
_MOST_GROUPS = 64


class Batch(NamedTuple):
    """Sentences that are ready for search under any weights."""

    pairs: Pairs
    models: list[Model]
    vocabulary: Vocabulary  # of `pairs.words`
    links: Ragged | None  # of each pair: source, target, source, ...
    origins: np.ndarray  # each searched word's position in the line that it came from


class Fetcher:
    def __init__(self, system: System, room: Room) -> None:
        self._search = system.design.search
        self._table = PhraseTable.open(system.parts["phrases"])
        self.hierarchical = self._table.reordering == "hierarchical"
        self._sources = language_models(system, room)

    def fetch(self, tokens: Tokens, links: bool = False) -> Batch:
        origins = expand(np.zeros(len(tokens.offsets) - 1, np.int64), np.diff(tokens.offsets)).data
        if self._search.rewrite_unknown:
            tokens, sources = rewrite_unknown(tokens, self._table)
            origins = origins[sources]
        sentences = Ragged(self._table.source.ids(tokens.words), tokens.offsets)
        entries = self._table.fetch(sentences, links)
        entries = entries._replace(spans=entries.spans[:, : self._search.max_phrase_length].copy())
        entries, vocabulary = _copy_unknown(entries, tokens.words, self._table.target)
        targets = entries.targets
        pairs = Pairs(
            sentences.offsets,
            entries.spans,
            entries.starts,
            targets.offsets,
            targets.data,
            np.empty((len(targets.data), len(self._sources)), TOKEN),
            np.empty((targets.rows, len(self._sources))),
            entries.scores,
            entries.reordering,
        )
        reachable = _reachable_words(pairs)
        models = []
        for column, source in enumerate(self._sources):
            ids = source.ids(vocabulary)
            models.append(source.model(Ragged(ids[reachable.data], reachable.offsets)))
            pairs.tokens["word"][:, column] = ids[targets.data]
            score_phrases(models[-1], pairs, column)
        return Batch(pairs, models, vocabulary, entries.links, origins)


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


def _reachable_words(pairs: Pairs) -> Ragged:
    """For each of a few runs of sentences, the target words that their translations can hold."""
    sentences = len(pairs.sentences) - 1
    bounds = pairs.sentences[np.linspace(0, sentences, min(sentences, _MOST_GROUPS) + 1, dtype=int)]
    by_phrase = Ragged(pairs.words, pairs.word_offsets[pairs.starts])
    groups = [np.zeros(0, np.int64)]
    for spans in np.split(pairs.spans, bounds[1:-1]):
        words = take(by_phrase, np.unique(spans[spans != NONE])).data
        groups.append(np.flatnonzero(np.bincount(words)))
    return Ragged(np.concatenate(groups), offsets_of([len(group) for group in groups[1:]]))
