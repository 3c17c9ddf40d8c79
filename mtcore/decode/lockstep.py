"""Search many sentences a stack at a time, for language models that are asked at each step.

The order in which cells leave the heap does not depend on the language models. So all that a
stack can ask of them is known before it is filled, and takes one round for all the sentences.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mtcore.decode.context import borrow
from mtcore.decode.derive import Work, limits_for, list_derivations, new_lattice
from mtcore.decode.language_models import Model
from mtcore.decode.records import Derivations, Lattice, Limits
from mtcore.decode.search import begin_search, coming_cells, search_stack
from mtcore.lm.query.stepwise import BYTES_PER_QUERY, StepwiseModel
from mtcore.lm.store.automaton import Automaton
from mtcore.lm.store.tree import END
from storage.columns import Ragged, expand, offsets_of, take

# What a pop costs: its hypothesis and states until the sentence ends, and its queries for a step.
_BYTES_PER_HYPOTHESIS = 180
_QUERIES_PER_CELL = 2


@dataclass
class _Sentence:
    spans: np.ndarray
    limits: Limits
    lattice: Lattice
    reached: int  # the next hypothesis, and in the end the best one


def derive_in_lockstep(work: Work, models: Sequence[Model]) -> Derivations:
    """What `derive` would find with the whole models."""
    memory = sum(model.memory for model in models if isinstance(model, StepwiseModel))
    lengths = np.diff(work.pairs.sentences)
    order = np.argsort(-lengths, kind="stable")
    place = 0
    for numbers in _companies(order, lengths, work.limits.pops, memory):
        own = [model.fork() if isinstance(model, StepwiseModel) else model for model in models]
        for sentence in _search(work, numbers, own):
            list_derivations(work, sentence.lattice, len(sentence.spans), sentence.reached, place)
            place += 1
    return _reordered(work.derivations(), np.argsort(order))


def _companies(
    order: np.ndarray, lengths: np.ndarray, pops: int, memory: float
) -> Iterator[np.ndarray]:
    """Sentences that go together. Being of like length, they need few rounds."""
    costs = pops * (lengths[order] * _BYTES_PER_HYPOTHESIS + _QUERIES_PER_CELL * BYTES_PER_QUERY)
    share = costs.sum() / (costs.sum() // memory + 1)
    cuts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // share)) + 1
    return iter(np.split(order, cuts))


def _search(work: Work, numbers: np.ndarray, models: Sequence[Model]) -> list[_Sentence]:
    pairs, ranking, weights = work.pairs, work.ranking, work.weights
    begin = np.array([model.begin for model in models], np.int32)
    # Edges and their heap last for one stack of one sentence.
    scratch = new_lattice(work, 0)
    shared = {name: getattr(scratch, name) for name in ("edges", "heap_keys", "heap_items")}
    sentences = []
    for number in numbers:
        spans = pairs.spans[pairs.sentences[number] : pairs.sentences[number + 1]]
        lattice = new_lattice(work, len(spans))._replace(**shared)
        begin_search(spans, ranking, begin, lattice)
        limits = limits_for(work.limits, len(spans))
        sentences.append(_Sentence(spans, limits, lattice, int(len(spans) > 0)))
    for covered in range(1, max((len(each.spans) for each in sentences), default=0) + 1):
        going = [each for each in sentences if len(each.spans) >= covered]
        automata = _automata_for_stack(work, going, covered, models)
        borrowed = borrow(automata)
        for each in going:
            state = each.limits, each.lattice, covered, each.reached
            each.reached = search_stack(
                each.spans, pairs.tokens, ranking, borrowed, weights, *state
            )
    return sentences


def _automata_for_stack(
    work: Work, going: Sequence[_Sentence], covered: int, models: Sequence[Model]
) -> list[Automaton]:
    cells = np.empty((work.limits.pops, 2), np.int64)
    states, endings = [], []
    for each in going:
        count = coming_cells(
            each.spans, work.ranking, work.weights, each.limits, each.lattice, covered, cells
        )
        states.append(each.lattice.states[cells[:count, 0]])
        endings.append(cells[:count, 1] << 1 | (covered == len(each.spans)))
    wanted = np.concatenate(states).astype(np.int64) << 32 | np.concatenate(endings)[:, None]
    return [
        model if isinstance(model, Automaton) else _ask(work, model, column, wanted[:, column])
        for column, model in enumerate(models)
    ]


def _ask(work: Work, model: StepwiseModel, column: int, wanted: np.ndarray) -> Automaton:
    """Each of `wanted` is a state in 32 bits, a pair in 31, and whether the sentence then ends."""
    wanted = np.sort(wanted)
    wanted = wanted[np.diff(wanted, prepend=-1) > 0]
    pair, ends = (wanted & 0xFFFFFFFF) >> 1, wanted & 1
    places = expand(work.pairs.word_offsets[pair], work.pairs.word_offsets[pair + 1])
    words = work.pairs.tokens["word"][places.data, column]
    words = np.insert(words, places.offsets[1:][ends > 0], END)
    phrases = Ragged(words, places.offsets + offsets_of(ends))
    return model.automaton((wanted >> 32).astype(np.int32), phrases)


def _reordered(found: Derivations, places: np.ndarray) -> Derivations:
    rows, offsets = expand(found.offsets[places], found.offsets[places + 1])
    steps = take(Ragged(found.steps, found.step_offsets), rows)
    return Derivations(offsets, steps.offsets, steps.data, found.features[rows], found.scores[rows])
