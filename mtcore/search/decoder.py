"""From tokenized lines to their translations: gather options, prepare the models, and search."""

import copy
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from mtcore.corpus.vocabulary import Tokens, split_tokens
from mtcore.models.phrases.table import PhraseTable
from mtcore.search.beam.derive import derive, plan_work
from mtcore.search.beam.lockstep import derive_in_lockstep
from mtcore.search.beam.records import WIDEST_DISTORTION, Derivations, Limits, Pairs, Rules
from mtcore.search.consensus import CONSENSUS, SHARPNESS, expected_chrf, rescored
from mtcore.search.features import registry
from mtcore.search.features.base import Fetched, Model
from mtcore.search.features.domains import domain_sources
from mtcore.search.features.meaning import NEGATION, last_resorts, with_debts_paid
from mtcore.search.options.base import OptionSource
from mtcore.search.options.gathering import gather, words_to_keep
from mtcore.search.options.merging import scores_of
from mtcore.search.options.rewriting import rewrite_unknown
from mtcore.search.options.table import TableOptions
from mtcore.search.options.unknown import UnknownWords
from mtcore.search.results import Batch, Candidates, spelled
from mtcore.search.sentences import Sentences, check_lengths
from mtcore.search.settings import MOST_OPTIONS, UNLIMITED, Room, Search
from mtcore.search.weights import REORDERING, FeatureList
from mtcore.text.segment import Segment
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged

MOST_CANDIDATES = 10_000
UNSHARED_BULK = 4
CANDIDATES_PER_BULK = 50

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
        self._own = TableOptions(self._table, search.max_phrase_length)
        self._last_resorts = last_resorts(parts, self._table)
        self._use([self._own, *domain_sources(parts)], models, weights or {})

    def adding(
        self,
        sources: Sequence[OptionSource] = (),
        models: Sequence[Model] = (),
        weights: GivenWeights | None = None,
        overriding: Sequence[OptionSource] = (),
    ) -> Self:
        """A decoder with more sources and models, which shares all that this one has loaded.

        For a pair that the table has too, only an `overriding` source replaces the table's scores.
        """
        more, given = copy.copy(self), {**self.features.named(self.weights), **(weights or {})}
        more._use([*overriding, *self._sources, *sources], [*self._models, *models], given)
        return more

    def _use(self, sources: list[OptionSource], models: list[Model], weights: GivenWeights) -> None:
        self._sources, self._models = sources, models
        self._reads_context = any(model.reads_context for model in models)
        brought = [feature for source in [*sources, UnknownWords()] for feature in source.features]
        brought += [CONSENSUS] if self.search.consensus else []
        self.features = FeatureList([*(model.feature for model in models), *brought])
        self.weights = self.features.vector(weights)

    @property
    def scale(self) -> float:
        """What one nat of every probability adds to a score: the measure for a new weight."""
        return self.features.scale(self.weights)

    @property
    def bulk(self) -> int:
        """How many times the usual memory a source word takes. Batches are cut to fit."""
        options = UNSHARED_BULK if self._reads_context else 1
        return options + self.search.consensus // CANDIDATES_PER_BULK

    def fetch(
        self,
        lines: Ragged | Sequence[Segment],
        locate: Callable[[int], str],
        links: bool = False,
        reserved: Collection[str] = (),
    ) -> Batch:
        """All that lines of tokens, or segments, can use. `locate` names a row's place in an error.

        The `reserved` words stand in a segment's translation only as copies of its own tokens.
        """
        if isinstance(lines, Ragged):
            sentences = Sentences.of(split_tokens(lines))
        else:
            sentences = Sentences.of_segments(lines, reserved)
        check_lengths(sentences, locate)
        if self.search.rewrite_unknown:
            others = [source for source in self._sources if source is not self._own]
            tokens, kept = Tokens(*sentences[:2]), words_to_keep(sentences, others)
            sentences = sentences.rewritten(
                *rewrite_unknown(tokens, self._table, kept, sentences.names, self._spelled_out)
            )
        links = links or any(model.reads_links for model in self._models)
        sources = [*self._sources, *self._last_resorts]
        options, vocabulary, rules = gather(sentences, sources, reserved, links)
        fetched = Fetched(
            sentences, options.unshared() if self._reads_context else options, vocabulary
        )
        for model in self._models:
            fetched.scorers[model.feature.name] = model.prepare(fetched)
        return self._batch(fetched, rules)

    def _spelled_out(self, word: str) -> list[str]:
        return next(filter(None, (model.spelled_out(word) for model in self._models)), [])

    def _batch(self, fetched: Fetched, rules: Rules) -> Batch:
        sentences, options, scorers = fetched.sentences, fetched.options, fetched.scorers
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
            rules,
        )
        return Batch(pairs, stateful, fetched.vocabulary, options.links, sentences.origins)

    def candidates(
        self, batch: Batch, count: int, weights: np.ndarray | None = None, distinct: bool = True
    ) -> Candidates:
        """Each sentence's `count` best translations, or derivations if not `distinct`.

        A system that chooses by consensus always lists distinct ones.
        """
        weights, voters = self.weights if weights is None else weights, self.search.consensus
        if not voters:
            return self._searched(batch, count, weights, distinct)
        found = self._searched(batch, max(count, voters), weights, True)
        sharpness = SHARPNESS / self.features.scale(weights)
        utilities = expected_chrf(
            found, batch.vocabulary, voters, sharpness, self.search.consensus_recall
        )
        column = self.features.columns[CONSENSUS.name].start
        return rescored(found, utilities, column, weights[column], count)

    def _searched(
        self, batch: Batch, count: int, weights: np.ndarray, distinct: bool
    ) -> Candidates:
        search = self.search
        limits = Limits(
            WIDEST_DISTORTION if search.distortion_limit < 0 else search.distortion_limit,
            search.pop_limit,
            search.beam * self.features.scale(weights) or math.inf,
            self._table.reordering == "hierarchical",
        )
        units, options = self.features.units, search.table_limit or MOST_OPTIONS
        run = derive_in_lockstep if batch.is_stepwise else derive

        def searched(weights: np.ndarray, numbers: np.ndarray | None = None) -> Derivations:
            work = plan_work(batch.pairs, weights, limits, options, count, distinct, numbers)
            return run(work, batch.scorers)

        weights = weights * units
        found = searched(weights)
        if columns := self.features.columns.get(NEGATION.name):
            found = with_debts_paid(found, weights, columns, searched)
        return spelled(batch, found._replace(features=found.features * units), weights)
