"""Search many sentences a stack at a time, for models that are asked at each step.

The order in which points leave the heap does not depend on the models. So all that a
stack can ask of them is known before it is filled, and takes one round for all the sentences.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mtcore.search.beam.derive import Work, limits_for, list_derivations, new_lattice, sentence_of
from mtcore.search.beam.records import MOVE, POPPED, Derivations, Lattice, Limits, Sentence
from mtcore.search.beam.scorers import FIELD_BYTES, Scorer, first_states, hooks_of, states_of
from mtcore.search.beam.stacks import begin_search, coming_moves, search_stack

# What a pop costs: its hypothesis and states until the sentence ends, and its queries for a step.
_BYTES_PER_HYPOTHESIS = 180
_BYTES_PER_MOVE = 500


@dataclass
class _Search:
    sentence: Sentence
    words: int
    limits: Limits
    lattice: Lattice
    reached: int  # the next hypothesis, and in the end the best one


def derive_in_lockstep(work: Work, scorers: Sequence[Scorer]) -> Derivations:
    """What `derive` would find with the whole models."""
    memory = sum(scorer.memory for scorer in scorers)
    lengths = np.diff(work.pairs.sentences)[work.numbers]
    order = np.argsort(-lengths, kind="stable")
    place = 0
    for places in _groups(order, lengths, work.limits.pops, memory):
        for done in _search(
            work, work.numbers[places], [scorer.for_search() for scorer in scorers]
        ):
            list_derivations(work, done.lattice, done.words, done.reached, place)
            place += 1
    return work.derivations().of_sentences(np.argsort(order))


def _groups(
    order: np.ndarray, lengths: np.ndarray, pops: int, memory: float
) -> Iterator[np.ndarray]:
    """Sentences that go together. Being of like length, they need few rounds."""
    costs = pops * (lengths[order] * _BYTES_PER_HYPOTHESIS + _BYTES_PER_MOVE)
    share = costs.sum() / (costs.sum() // memory + 1)
    cuts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // share)) + 1
    return iter(np.split(order, cuts))


def _search(work: Work, numbers: np.ndarray, scorers: Sequence[Scorer]) -> list[_Search]:
    begin = first_states(scorers)
    # Edges and their heap last for one stack of one sentence.
    scratch = new_lattice(work, 0, len(begin))
    shared = {name: getattr(scratch, name) for name in ("edges", "heap_keys", "heap_items")}
    searches = []
    for number in numbers:
        sentence = sentence_of.py_func(work.pairs, number)  # type: ignore[attr-defined]
        words = len(sentence.spans)
        lattice = new_lattice(work, words, len(begin))._replace(**shared)
        begin_search(sentence, work.ranking, begin, lattice)
        limits = limits_for(work.limits, words)
        searches.append(_Search(sentence, words, limits, lattice, int(words > 0)))
    for covered in range(1, max((each.words for each in searches), default=0) + 1):
        going = [each for each in searches if each.words >= covered]
        ready = list(_for_stack(work, going, covered, scorers))
        hooks = hooks_of(ready)
        for each in going:
            state = each.limits, each.lattice, covered, each.reached
            each.reached = search_stack(each.sentence, work.ranking, hooks, work.weights, *state)
    return searches


def _for_stack(
    work: Work, going: Sequence[_Search], covered: int, scorers: Sequence[Scorer]
) -> Iterator[Scorer]:
    moves = np.empty(len(going) * work.limits.pops, MOVE)
    popped = np.empty(work.limits.pops, POPPED)
    count, states = 0, []
    for each in going:
        state = each.limits, each.lattice, covered, moves[count:], popped
        coming = coming_moves(each.sentence, work.ranking, work.weights, *state)
        states.append(each.lattice.states[popped["back"][:coming]])
        count += coming
    before, first = np.concatenate(states), 0
    for scorer in scorers:
        yield scorer.for_moves(moves[:count], states_of(scorer, before, first))
        first += scorer.begin.itemsize // FIELD_BYTES
