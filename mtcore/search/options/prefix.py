"""Begin a translation with given words.

A small beam search over the prefix finds the source phrases that best account for it (Green et
al. 2014). Those become the *lead*: the only options of their spans, which the search takes first.
A word that no option gives stands for a source word or for none, so the search always succeeds.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.phrases.table import PROBABILITIES
from mtcore.search.beam.records import NONE, WIDEST_DISTORTION
from mtcore.search.options.base import Listed, Options, Request, listed_options
from mtcore.search.options.table import PHRASE_SCORES
from mtcore.text.segment import Span
from storage.columns import Ragged, expand, take

BEAM = 16
NEAR = 4  # source words on each side of the last phrase for which an unmatched word may stand

# Costs, in nats of one translation probability.
JUMP = 0.75
OVERHANG = 1.5  # a last phrase that goes on past the prefix
INSERTED = 8.0  # a word that stands for no source word
LINKED = 5.0  # one that stands for a word to which it is linked in some longer phrase
REPLACED = 8.0  # one that stands for any word
STRANGE = 3.0  # more for inserting a word that no option has, which is likely a content word


class _Step(NamedTuple):
    """A source span that accounts for the prefix's words from `low` up to `high`."""

    start: int
    stop: int
    low: int
    high: int
    pair: int  # NONE for a word that no option of the span gives


class _Path(NamedTuple):
    cost: float
    covered: int  # a bit for each source word
    last: int  # where its last phrase stops
    steps: tuple  # the last step and the steps before it, or ()


def lead_options(
    request: Request, options: Options, vocabulary: Vocabulary
) -> tuple[list[Options], list[list[Span]]]:
    """What remains of `options` and the options of all leads, and the spans of each lead."""
    sentences, spans, leads = request.sentences, options.spans.copy(), []
    listed: list[Listed] = []
    is_free = sentences.within_required() == NONE
    for number, prefix in sentences.prefixes:
        first, end = sentences.offsets[number : number + 2].tolist()
        own = options._replace(spans=options.spans[first:end])
        ids = vocabulary.ids(Ragged.of_strings(prefix)).tolist()
        steps = _Aligner(own, ids, is_free[first:end].tolist()).steps()
        listed += _listed(number, own, steps, prefix, ids)
        leads.append([(first + step.start, first + step.stop) for step in steps])
        for start, stop in leads[-1]:
            for length in range(spans.shape[1]):
                spans[max(start - length, first) : stop, length] = NONE
    return [options._replace(spans=spans), listed_options(request, listed)], leads


class _Aligner:
    def __init__(self, options: Options, prefix: list[int], is_free: list[bool]) -> None:
        self._prefix, self._is_free, self._spans = prefix, is_free, options.spans
        starts, lengths = np.nonzero(options.spans != NONE)
        phrases = options.spans[starts, lengths]
        pairs = expand(options.starts[phrases], options.starts[phrases + 1])
        starts, lengths = np.repeat(starts, pairs.lengths), np.repeat(lengths + 1, pairs.lengths)
        costs = -options.scores[PHRASE_SCORES][pairs.data, :PROBABILITIES].mean(axis=1)
        assert options.links is not None
        targets, links = (
            take(column, pairs.data).to_lists() for column in (options.targets, options.links)
        )
        self._by_first_word: dict[int, list[tuple[int, int, int, float, list[int]]]] = defaultdict(
            list
        )
        self._linked: dict[int, set[int]] = defaultdict(set)
        # A word must be translated sooner or later, so only the excess over its least cost counts.
        least = np.full(len(is_free), INSERTED)
        np.minimum.at(least, starts[lengths == 1], costs[lengths == 1])
        owed = np.append(0, np.cumsum(least))
        costs = costs - (owed[starts + lengths] - owed[starts])
        columns = (each.tolist() for each in (starts, starts + lengths, pairs.data, costs))
        for start, stop, pair, cost, target, own in zip(*columns, targets, links, strict=True):
            if target:
                self._by_first_word[target[0]].append((start, stop, pair, cost, target))
            for source, at in zip(own[::2], own[1::2], strict=True):
                self._linked[target[at]].add(start + source)

    def steps(self) -> list[_Step]:
        stacks: list[dict[tuple[int, int], _Path]] = [{} for _ in range(len(self._prefix) + 1)]
        stacks[0][0, 0] = _Path(0.0, 0, 0, ())
        for at, stack in enumerate(stacks[:-1]):
            matches = list(self._matches(at))
            for path in heapq.nsmallest(BEAM, stack.values(), key=self._outlook):
                for high, longer in self._extensions(path, at, matches):
                    key = longer.covered, longer.last
                    if key not in stacks[high] or longer.cost < stacks[high][key].cost:
                        stacks[high][key] = longer
        steps, rest = [], min(stacks[-1].values(), key=self._outlook).steps
        while rest:
            steps.append(rest[0])
            rest = rest[1]
        # If no source word accounts for any of it, the prefix goes before the first phrase.
        end, shortest = len(self._prefix), int(np.argmax(self._spans[0] != NONE)) + 1
        return steps[::-1] or [_Step(0, shortest, end, end, 0)]

    def _outlook(self, path: _Path) -> float:
        """With the jump back to the first gap, which it still owes."""
        gap = _first_gap(path.covered)
        return path.cost + JUMP * abs(path.last - gap) * (gap < len(self._is_free))

    def _matches(self, at: int) -> Iterator[tuple[_Step, float]]:
        for start, stop, pair, cost, target in self._by_first_word.get(self._prefix[at], ()):
            given = self._prefix[at : at + len(target)]
            if target[: len(given)] == given:
                step = _Step(start, stop, at, at + len(given), pair)
                yield step, cost + OVERHANG * (len(target) - len(given))

    def _extensions(
        self, path: _Path, at: int, matches: list[tuple[_Step, float]]
    ) -> Iterator[tuple[int, _Path]]:
        linked = self._linked.get(self._prefix[at], set())
        yield at + 1, path._replace(cost=path.cost + INSERTED + STRANGE * (not linked))
        near = range(max(path.last - NEAR, 0), min(path.last + NEAR, len(self._is_free)))
        replacements = [
            (_Step(word, word + 1, at, at + 1, NONE), LINKED if word in linked else REPLACED)
            for word in sorted({*near, *linked})
            if self._is_free[word]
        ]
        gap = _first_gap(path.covered)
        for step, cost in matches + replacements:
            bits = (1 << step.stop) - (1 << step.start)
            if not bits & path.covered and (
                step.start == gap or step.stop - gap <= WIDEST_DISTORTION
            ):
                cost += path.cost + JUMP * abs(step.start - path.last)
                yield step.high, _Path(cost, path.covered | bits, step.stop, (step, path.steps))


def _first_gap(covered: int) -> int:
    return (~covered & (covered + 1)).bit_length() - 1


def _listed(
    number: int, options: Options, steps: list[_Step], prefix: Sequence[str], ids: list[int]
) -> Iterator[Listed]:
    """Inserted words join the step after them. The last step keeps every option that fits."""
    assert options.links is not None
    done = 0
    for step in steps:
        before, done = prefix[done : step.low], step.high
        after = prefix[done:] if step is steps[-1] else ()
        if step.pair == NONE:
            words = [*before, prefix[step.low], *after]
            yield Listed(number, step.start, step.stop, words, [(0, len(before))], {})
            continue
        phrase = options.spans[step.start, step.stop - step.start - 1]
        for pair in (
            range(*options.starts[phrase : phrase + 2]) if done == len(ids) else [step.pair]
        ):
            target = options.targets.row(pair)
            if target[: done - step.low].tolist() == ids[step.low : done]:
                words = [*before, *take(options.words, target).to_strings(), *after]
                links = (
                    options.links.row(pair).reshape(-1, 2) + np.array([0, len(before)])
                ).tolist()
                scores = {name: values[pair] for name, values in options.scores.items()}
                yield Listed(number, step.start, step.stop, words, links, scores)
