"""Search a batch of sentences in arrays that are allocated once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.search.beam import records
from mtcore.search.beam.nbest import list_paths
from mtcore.search.beam.ranking import rank_options
from mtcore.search.beam.records import (
    NONE,
    ORIENTATIONS,
    WIDEST_DISTORTION,
    Derivations,
    Lattice,
    Limits,
    Pairs,
    Paths,
    Ranking,
    Sentence,
)
from mtcore.search.beam.scorers import Hooks, Scorer, hooks_of
from mtcore.search.beam.stacks import begin_search, search_stack
from storage.jit import inline, leaf

# A long sentence gets fewer pops a stack, so that its lattice stays within about 200 MB.
MOST_HYPOTHESES = 1 << 20
MOST_EDGES = 1 << 22

# A list of distinct translations may walk this many times the steps of as many paths.
DISTINCT_EFFORT = 4
MOST_SUFFIXES = 1 << 22


class Work(NamedTuple):
    """The search of a batch for up to `count` derivations of each sentence."""

    pairs: Pairs
    numbers: np.ndarray  # of the sentences to search
    ranking: Ranking
    weights: np.ndarray
    limits: Limits
    count: int  # type: ignore[assignment]
    distinct: bool
    has_leads: bool  # which may leave gaps that are wider than the distortion limit
    paths: Paths
    found: Derivations

    def derivations(self) -> Derivations:
        """The part of `found` that has been filled."""
        found = self.found
        rows = found.offsets[-1]
        return Derivations(
            found.offsets,
            found.step_offsets[: rows + 1],
            found.steps[: found.step_offsets[rows]],
            found.features[:rows],
            found.scores[:rows],
        )


def plan_work(
    pairs: Pairs,
    weights: np.ndarray,
    limits: Limits,
    table_limit: int,
    count: int,
    distinct: bool,
    numbers: np.ndarray | None = None,
) -> Work:
    numbers = np.arange(len(pairs.sentences) - 1) if numbers is None else numbers
    lengths = np.diff(pairs.sentences)[numbers]
    limits = limits._replace(pops=min(limits.pops, MOST_EDGES // _fanout(pairs, limits)))
    suffixes = _suffix_budget.py_func(int(lengths.max(initial=0)), count)  # type: ignore[attr-defined]
    paths = Paths(
        np.empty(suffixes, records.SUFFIX),
        np.empty(2 * suffixes, np.int64),
        *_heap(suffixes + 1),
    )
    most = len(lengths) * count
    found = Derivations(
        np.zeros(len(lengths) + 1, np.int64),
        np.zeros(most + 1, np.int64),
        np.empty(lengths.sum() * count, records.STEP),
        np.zeros((most, len(weights))),
        np.empty(most),
    )
    ranking = _rank(pairs, weights, table_limit)
    has_leads = bool((pairs.rules.words["lead"] != NONE).any())
    return Work(pairs, numbers, ranking, weights, limits, count, distinct, has_leads, paths, found)


def derive(work: Work, scorers: Sequence[Scorer]) -> Derivations:
    """Search one sentence after another. Each one's derivations come best first."""
    longest = int(np.diff(work.pairs.sentences)[work.numbers].max(initial=0))
    own = [scorer.for_search() for scorer in scorers]
    hooks = hooks_of(own)
    _derive(work, hooks, new_lattice(work, longest, len(hooks.begin)))
    return work.derivations()


def _rank(pairs: Pairs, weights: np.ndarray, table_limit: int) -> Ranking:
    starts = np.zeros_like(pairs.starts)
    np.cumsum(np.minimum(np.diff(pairs.starts), table_limit), out=starts[1:])
    ranking = Ranking(
        starts,
        np.empty(starts[-1], records.OPTION),
        np.empty((ORIENTATIONS, starts[-1]), records.RANK),
        np.empty(len(starts) - 1),
    )
    rank_options(pairs, weights, ranking)
    return ranking


def _fanout(pairs: Pairs, limits: Limits) -> int:
    """The most edges into a stack for each group that the stacks before it can hold."""
    lengths = range(1, pairs.spans.shape[1] + 1)
    return sum(max(limits.distortion - length, 0) + 1 for length in lengths)


def new_lattice(work: Work, words: int, fields: int) -> Lattice:
    """Room for a sentence of up to so many words, and states of so many fields."""
    limits, models = work.limits, work.pairs.estimates.shape[1]
    hypotheses = min(words * limits.pops, MOST_HYPOTHESES) + 2
    edges = limits.pops * _fanout(work.pairs, limits)
    slots = 1 << (2 * limits.pops).bit_length()
    return Lattice(
        np.empty(hypotheses, records.HYPOTHESIS),
        np.empty((hypotheses, fields), np.int32),
        np.empty((hypotheses, models), np.float32),
        np.empty(hypotheses, records.GROUP),
        np.empty((ORIENTATIONS, hypotheses), records.RANK),
        np.empty(words + 2, np.int64),
        np.empty(edges, records.EDGE),
        np.empty((words + 1, (WIDEST_DISTORTION if work.has_leads else limits.distortion) + 1)),
        np.empty(slots, np.int32),
        np.empty(slots, np.int32),
        *_heap(edges + limits.pops),
    )


def _heap(size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty(size + 1), np.empty(size + 1, np.int64)


@leaf
def _suffix_budget(words: int, count: int) -> int:
    """A power of two that depends on the sentence alone, as its n-best list must."""
    budget = 1
    while budget < min((words + 1) * count * DISTINCT_EFFORT, MOST_SUFFIXES):
        budget *= 2
    return budget


@leaf
def limits_for(limits: Limits, words: int) -> Limits:
    pops = min(limits.pops, MOST_HYPOTHESES // max(words, 1))
    return Limits(limits.distortion, pops, limits.beam, limits.hierarchical)


@leaf
def list_derivations(work: Work, lattice: Lattice, words: int, best: int, place: int) -> None:
    """Add those of a finished lattice to `work.found`, which has `place` sentences so far."""
    paths, found, budget = work.paths, work.found, _suffix_budget(words, work.count)
    room = Paths(
        paths.suffixes[:budget], paths.seen[: 2 * budget], paths.heap_keys, paths.heap_items
    )
    options, row = work.ranking.options, found.offsets[place]
    found.offsets[place + 1] = list_paths(
        work.pairs, options, lattice, best, room, work.count, work.distinct, found, row
    )


@inline
def sentence_of(pairs: Pairs, number: int) -> Sentence:
    start, stop = pairs.sentences[number], pairs.sentences[number + 1]
    words, zones, is_ruled = pairs.rules
    return Sentence(start, pairs.spans[start:stop], is_ruled[number], words, zones)


@leaf
def _derive(work: Work, hooks: Hooks, lattice: Lattice) -> None:
    ranking, weights = work.ranking, work.weights
    for place in range(len(work.numbers)):
        sentence = sentence_of(work.pairs, work.numbers[place])
        words = len(sentence.spans)
        limits = limits_for(work.limits, words)
        begin_search(sentence, ranking, hooks.begin, lattice)
        reached = np.int64(words > 0)
        for covered in range(1, words + 1):
            reached = search_stack(
                sentence, ranking, hooks, weights, limits, lattice, covered, reached
            )
        list_derivations(work, lattice, words, reached, place)
