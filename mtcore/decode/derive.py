"""Search a batch of sentences in arrays that are allocated once."""

from collections.abc import Sequence

import numpy as np

from mtcore.decode import records
from mtcore.decode.context import Models, borrow
from mtcore.decode.nbest import list_paths
from mtcore.decode.ranking import rank_options
from mtcore.decode.records import ORIENTATIONS, Derivations, Lattice, Limits, Pairs, Paths, Ranking
from mtcore.decode.search import search_sentence
from mtcore.lm.automaton import Automaton
from storage.jit import leaf

# A long sentence gets fewer pops a stack, so that its lattice stays within about 200 MB.
MOST_HYPOTHESES = 1 << 20
MOST_EDGES = 1 << 22

# A list of distinct translations may walk this many times the steps of as many paths.
DISTINCT_EFFORT = 4
MOST_SUFFIXES = 1 << 22


def derive(
    pairs: Pairs,
    automata: Sequence[Automaton],
    weights: np.ndarray,
    limits: Limits,
    table_limit: int,
    count: int,
    distinct: bool,
) -> Derivations:
    """Up to `count` derivations of each sentence, best first."""
    lengths = np.diff(pairs.sentences)
    longest = int(lengths.max(initial=0))
    ranking = _rank(pairs, weights, table_limit)
    fanout = _fanout(pairs.spans.shape[1], limits.distortion)
    limits = limits._replace(pops=min(limits.pops, MOST_EDGES // fanout))
    lattice = _lattice(longest, fanout, len(automata), limits)
    suffixes = _suffix_budget.py_func(longest, count)  # type: ignore[attr-defined]
    paths = Paths(
        np.empty(suffixes, records.SUFFIX),
        np.empty(2 * suffixes, np.int64),
        *_heap(suffixes + 1),
    )
    most = len(lengths) * count
    found = Derivations(
        np.zeros(len(lengths) + 1, np.int64),
        np.zeros(most + 1, np.int64),
        np.empty(len(pairs.spans) * count, records.STEP),
        np.zeros((most, len(weights))),
        np.empty(most),
    )
    models = borrow(automata)
    _derive(pairs, ranking, models, weights, limits, lattice, paths, count, distinct, found)
    rows = found.offsets[-1]
    return Derivations(
        found.offsets,
        found.step_offsets[: rows + 1],
        found.steps[: found.step_offsets[rows]],
        found.features[:rows],
        found.scores[:rows],
    )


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


def _fanout(longest_phrase: int, distortion: int) -> int:
    """The most edges into a stack for each group that the stacks before it can hold."""
    return sum(max(distortion - length, 0) + 1 for length in range(1, longest_phrase + 1))


def _lattice(words: int, fanout: int, models: int, limits: Limits) -> Lattice:
    hypotheses = min(words * limits.pops, MOST_HYPOTHESES) + 2
    edges = limits.pops * fanout
    slots = 1 << (2 * limits.pops).bit_length()
    return Lattice(
        np.empty(hypotheses, records.HYPOTHESIS),
        np.empty((hypotheses, models), np.int32),
        np.empty((hypotheses, models), np.float32),
        np.empty(hypotheses, records.GROUP),
        np.empty((ORIENTATIONS, hypotheses), records.RANK),
        np.empty(words + 2, np.int64),
        np.empty(edges, records.EDGE),
        np.empty((words + 1, limits.distortion + 1)),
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
def _derive(
    pairs: Pairs,
    ranking: Ranking,
    models: Models,
    weights: np.ndarray,
    limits: Limits,
    lattice: Lattice,
    paths: Paths,
    count: int,
    distinct: bool,
    found: Derivations,
) -> None:
    for sentence in range(len(pairs.sentences) - 1):
        spans = pairs.spans[pairs.sentences[sentence] : pairs.sentences[sentence + 1]]
        pops = min(limits.pops, MOST_HYPOTHESES // max(len(spans), 1))
        own = Limits(limits.distortion, pops, limits.beam, limits.hierarchical)
        best = search_sentence(spans, pairs.tokens, ranking, models, weights, own, lattice)
        budget = _suffix_budget(len(spans), count)
        room = Paths(
            paths.suffixes[:budget], paths.seen[: 2 * budget], paths.heap_keys, paths.heap_items
        )
        row = found.offsets[sentence]
        found.offsets[sentence + 1] = list_paths(
            pairs, ranking.options, lattice, best, room, count, distinct, found, row
        )
