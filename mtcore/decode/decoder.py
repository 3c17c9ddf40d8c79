"""From tokenized lines to their translations: gather options, prepare the models, and search."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary, split_tokens
from mtcore.decode.features import registry
from mtcore.decode.features.base import Fetched, Model
from mtcore.decode.options.base import Options, OptionSource, Request
from mtcore.decode.options.merging import merge, scores_of
from mtcore.decode.options.rewriting import rewrite_unknown
from mtcore.decode.options.table import TableOptions
from mtcore.decode.options.unknown import UnknownWords
from mtcore.decode.results import Batch, Candidates, spelled
from mtcore.decode.search.derive import derive, plan_work
from mtcore.decode.search.lockstep import derive_in_lockstep
from mtcore.decode.search.records import NONE, WIDEST_DISTORTION, Limits, Pairs
from mtcore.decode.sentences import Sentences, check_lengths
from mtcore.decode.settings import MOST_OPTIONS, UNLIMITED, Room, Search
from mtcore.decode.weights import REORDERING, FeatureList
from mtcore.phrases.table import PhraseTable
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged

MOST_CANDIDATES = 10_000

GivenWeights = Mapping[str, Sequence[float]]


class Decoder:
    """Decodes with the models among a system's `parts`. Threads may share one.

    A feature that `weights` does not name has its own starting weights.
    """

    def __init__(
        self,
        parts: Mapping[str, Artifact],
        search: Search,
        weights: GivenWeights | None = None,
        room: Room = UNLIMITED,
    ) -> None:
        self.search, self._table = search, PhraseTable.open(parts["phrases"])
        models = [model for find in registry.MODELS for model in find(parts, room)]
        self._use([TableOptions(self._table, search.max_phrase_length)], models, weights or {})

    def adding(
        self,
        sources: Sequence[OptionSource] = (),
        models: Sequence[Model] = (),
        weights: GivenWeights | None = None,
    ) -> Self:
        """A decoder with more sources and models, which shares all that this one has loaded."""
        more, given = copy.copy(self), {**self.features.named(self.weights), **(weights or {})}
        more._use([*self._sources, *sources], [*self._models, *models], given)
        return more

    def _use(self, sources: list[OptionSource], models: list[Model], weights: GivenWeights) -> None:
        self._sources, self._models = sources, models
        brought = [feature for source in [*sources, UnknownWords()] for feature in source.features]
        self.features = FeatureList([*(model.feature for model in models), *brought])
        self.weights = self.features.vector(weights)

    @property
    def scale(self) -> float:
        """What one nat of every probability adds to a score: the measure for a new weight."""
        return self.features.scale(self.weights)

    def fetch(self, lines: Ragged, locate: Callable[[int], str], links: bool = False) -> Batch:
        """All that the lines can use. `locate` names a row's place in an error."""
        tokens = split_tokens(lines)
        check_lengths(tokens, locate)
        sentences = Sentences.of(tokens)
        if self.search.rewrite_unknown:
            tokens, origins = rewrite_unknown(tokens, self._table)
            sentences = Sentences(*tokens, sentences.origins[origins])
        links = links or any(model.reads_links for model in self._models)
        fetched = Fetched(sentences, *self._gather(sentences, links), {})
        for model in self._models:
            fetched.scorers[model.feature.name] = model.prepare(fetched)
        return self._batch(fetched)

    def _gather(self, sentences: Sentences, links: bool) -> tuple[Options, Vocabulary]:
        offers, unserved = [], np.ones(sentences.words.rows, bool)
        for source in [*self._sources, UnknownWords()]:
            offers.append(source.fetch(Request(sentences, links, unserved)))
            unserved = unserved & (offers[-1].spans[:, 0] == NONE)
        return merge(offers)

    def _batch(self, fetched: Fetched) -> Batch:
        sentences, options, vocabulary, scorers = fetched
        exact = [
            scorers[each.name].estimates
            if each.name in scorers
            else scores_of(options, each.name, len(each.weights))
            for each in self.features.stateless
        ]
        stateful = [
            scorer if scorer.begin is not None else replace(scorer, begin=np.zeros(1, each.state))
            for each in self.features.stateful
            for scorer in [scorers[each.name]]
        ]
        pairs = Pairs(
            sentences.offsets,
            options.spans,
            options.starts,
            options.targets,
            np.hstack([np.zeros((options.targets.rows, 0)), *(s.estimates for s in stateful)]),
            np.hstack(exact, dtype=np.float32),
            scores_of(options, REORDERING.name, len(REORDERING.weights)),
        )
        return Batch(pairs, stateful, vocabulary, options.links, sentences.origins)

    def candidates(
        self, batch: Batch, count: int, weights: np.ndarray | None = None, distinct: bool = True
    ) -> Candidates:
        """Each sentence's `count` best translations, or derivations if not `distinct`."""
        weights, search = self.weights if weights is None else weights, self.search
        limits = Limits(
            WIDEST_DISTORTION if search.distortion_limit < 0 else search.distortion_limit,
            search.pop_limit,
            search.beam * self.features.scale(weights) or math.inf,
            self._table.reordering == "hierarchical",
        )
        units, options = self.features.units, search.table_limit or MOST_OPTIONS
        work = plan_work(batch.pairs, weights * units, limits, options, count, distinct)
        stepwise = any(scorer.memory for scorer in batch.scorers)
        found = (derive_in_lockstep if stepwise else derive)(work, batch.scorers)
        return spelled(batch, found._replace(features=found.features * units))
