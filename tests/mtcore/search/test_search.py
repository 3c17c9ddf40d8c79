"""The search against a plain enumeration of every derivation, on small random models."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.models.lm.store.automaton import build_automaton
from mtcore.models.lm.store.tree import BEGIN, END, Tree
from mtcore.search.beam.derive import derive, plan_work
from mtcore.search.beam.records import Limits, Pairs
from mtcore.search.beam.rules import rules_of
from mtcore.search.features.ngram_kernels import STATE, extend_many
from mtcore.search.features.ngrams import NgramScorer, read_in_isolation
from mtcore.search.sentences import Sentences
from mtcore.text.segment import Segment
from storage.columns import Ragged, offsets_of

WORDS = 7
LONGEST = 3
M, S, D = 0, 1, 2


class Pair(NamedTuple):
    start: int
    stop: int
    target: tuple
    scores: np.ndarray
    reordering: np.ndarray


class Model:
    """A backoff model of random text, with random weights."""

    def __init__(self, random, order):
        self.order = order
        text = [BEGIN, *random.integers(3, WORDS, 25).tolist(), END]
        ngrams = {tuple(text[i : i + n]) for n in range(1, order + 1) for i in range(len(text))}
        ngrams = sorted(ngrams | {(word,) for word in range(WORDS)})
        self.probabilities = {ngram: -random.random() for ngram in ngrams}
        self.backoffs = {ngram: -random.random() for ngram in ngrams if len(ngram) < order}

    def log(self, words):
        words = (BEGIN, *words, END)
        ngrams = [words[max(i - self.order, 0) : i] for i in range(2, len(words) + 1)]
        return sum(map(self._log10, ngrams))

    def _log10(self, ngram):
        if ngram in self.probabilities:
            return self.probabilities[ngram]
        return self.backoffs.get(ngram[:-1], 0) + self._log10(ngram[1:])

    def scorer(self, targets):
        contexts = sorted([(), *self.backoffs], key=lambda context: context[::-1])
        ngrams = [[n for n in self.probabilities if n[:-1] == context] for context in contexts]
        tree = Tree(
            np.array([len(context) for context in contexts], np.uint8),
            np.array([context[0] if context else -1 for context in contexts], np.int32),
            np.array([self.backoffs.get(context, 0) for context in contexts], np.float32),
            np.array([len(own) for own in ngrams], np.int32),
            np.array([n[-1] for own in ngrams for n in own], np.int32),
            np.array([self.probabilities[n] for own in ngrams for n in own], np.float32),
        )
        ngrams = build_automaton(tree, WORDS, self.order)
        phrases, log10s = read_in_isolation(targets, ngrams)
        begin = np.array([(ngrams.begin,)], STATE)
        return NgramScorer(
            log10s[:, None], extend_many, phrases, begin, in_bulk=True, ngrams=ngrams, ids=None
        )


class Problem:
    zones = ordered = ()

    def __init__(self, seed, length, orders, distortion, hierarchical):
        random = np.random.default_rng(seed)
        self.length, self.distortion, self.hierarchical = length, distortion, hierarchical
        self.models = [Model(random, order) for order in orders]
        self.weights = random.uniform(-0.3, 1, 7 + len(orders) + 3)
        self.pairs = [
            Pair(
                start,
                stop,
                tuple(random.integers(3, WORDS, random.integers(0, 4)).tolist()),
                -random.random(3, np.float32),
                # Few values, so that hypotheses recombine.
                -random.integers(1, 3) * np.arange(1, 7, dtype=np.float32) / 4,
            )
            for start in range(length)
            for stop in range(start + 1, min(start + LONGEST, length) + 1)
            for _ in range(random.integers(stop - start == 1, 3 if length != 6 else 2))
        ]

    def search(self, count, distinct, pops=10_000, beam=math.inf):
        spans = np.full((self.length, LONGEST), -1, np.int32)
        phrases = [(pair.start, pair.stop) for pair in self.pairs]
        for phrase, (start, stop) in enumerate(dict.fromkeys(phrases)):
            spans[start, stop - start - 1] = phrase
        targets = Ragged.of_lists([pair.target for pair in self.pairs])
        scorers = [model.scorer(targets) for model in self.models]
        pairs = Pairs(
            np.array([0, self.length]),
            spans,
            offsets_of(np.unique(phrases, axis=0, return_counts=True)[1]),
            targets,
            np.hstack([np.zeros((targets.rows, 0)), *(each.estimates for each in scorers)]),
            np.array([pair.scores for pair in self.pairs]),
            np.array([pair.reordering for pair in self.pairs], np.float32),
            rules_of(np.array([0, self.length]), self.zones, self.ordered),
        )
        limits = Limits(self.distortion, pops, beam, self.hierarchical)
        found = derive(plan_work(pairs, self.weights, limits, 20, count, distinct), scorers)
        paths = Ragged(found.steps["pair"], found.step_offsets).to_lists()
        return [[self.pairs[pair] for pair in path] for path in paths], found

    def derivations(self, path=(), covered=frozenset()):
        if len(covered) == self.length:
            yield path
            return
        gap = min(set(range(self.length)) - covered)
        for pair in self.pairs:
            span = set(range(pair.start, pair.stop))
            jump = abs(pair.start - (path[-1].stop if path else 0))
            jump_back = pair.stop - gap if pair.start > gap else 0
            if not span & covered and max(jump, jump_back) <= self.distortion:
                yield from self.derivations((*path, pair), covered | span)

    def features(self, path):
        reordering, distortion, covered = np.zeros(6), 0, set()
        blocks, previous = [], None
        for pair in path:
            covered |= set(range(pair.start, pair.stop))
            last = (previous.start, previous.stop) if previous else (-1, 0)
            backward = forward = turn(last, pair)
            if self.hierarchical:
                backward = turn(blocks[-1] if blocks else last, pair)
                blocks = reduced([*blocks, (pair.start, pair.stop)])
                if pair.start > last[1] and last[1] not in covered:
                    forward = M
                if pair.stop < last[0] and last[0] - 1 not in covered:
                    forward = S
            reordering[backward] += pair.reordering[backward]
            if previous:
                reordering[3 + forward] += previous.reordering[3 + forward]
            distortion -= abs(pair.start - last[1])
            previous = pair
        words = text(path)
        models = [model.log(words) for model in self.models]
        scores = sum(pair.scores for pair in path)
        return np.array([*reordering, distortion, *models, *scores])

    def score(self, path):
        return self.features(path) @ self.weights


def turn(before, pair):
    return M if pair.start == before[1] else S if pair.stop == before[0] else D


def reduced(blocks):
    while len(blocks) > 1 and (blocks[-2][1] == blocks[-1][0] or blocks[-2][0] == blocks[-1][1]):
        ends = [*blocks.pop(), *blocks.pop()]
        blocks.append((min(ends), max(ends)))
    return blocks


def text(path):
    return tuple(word for pair in path for word in pair.target)


def problems(lengths):
    return st.builds(
        Problem,
        st.integers(0, 1 << 30),
        lengths,
        st.lists(st.integers(1, 4), max_size=2),
        st.sampled_from([0, 2, 3, 4, 6, 60]),
        st.booleans(),
    )


@settings(max_examples=60)
@given(problems(st.sampled_from([1, 2, 3, 4, 6])))
def test_nbest_lists_are_those_of_exhaustive_search(problem):
    scored = sorted(((problem.score(p), text(p)) for p in problem.derivations()), reverse=True)
    found = problem.search(30, distinct=False)[1]
    assert found.scores == pytest.approx([score for score, _ in scored[:30]], abs=1e-4)

    best_of_text = {words: score for score, words in reversed(scored)}
    paths, found = problem.search(10, distinct=True)
    assert found.scores == pytest.approx(sorted(best_of_text.values())[::-1][:10], abs=1e-4)
    assert len(set(map(text, paths))) == len(paths)


def is_within_rules(problem, path):
    order = [word for pair in path for word in range(pair.start, pair.stop)]
    places = [[order.index(word) for word in range(*zone)] for zone in problem.zones]
    in_order = [word for word in order if word in problem.ordered] == problem.ordered
    return in_order and all(max(own) - min(own) + 1 == len(own) for own in places)


def with_rules(problem, data):
    positions = st.integers(0, problem.length - 1)
    spans = data.draw(st.lists(st.tuples(positions, st.integers(2, 9)), max_size=problem.length))
    zones = [(start, min(start + size, problem.length)) for start, size in spans]
    segment = Segment("", ["x"] * problem.length, [], zones=zones)
    problem.zones = Sentences.of_segments([segment], ()).zones
    problem.ordered = sorted(data.draw(st.sets(positions, max_size=4)))
    return problem


@given(problems(st.sampled_from([3, 4, 6])), st.data())
def test_rules_leave_just_the_derivations_that_keep_them(problem, data):
    with_rules(problem, data)
    allowed = [path for path in problem.derivations() if is_within_rules(problem, path)]
    expected = sorted(map(problem.score, allowed), reverse=True)[:30]
    assert problem.search(30, distinct=False)[1].scores == pytest.approx(expected, abs=1e-4)


@given(problems(st.sampled_from([12, 70])), st.data())
def test_even_a_greedy_search_meets_no_dead_end(problem, data):
    problem.weights[6] = -1  # It jumps wherever it may.
    [path], _ = with_rules(problem, data).search(1, distinct=False, pops=1)
    assert sum(pair.stop - pair.start for pair in path) == problem.length
    assert is_within_rules(problem, path)


@given(problems(st.sampled_from([5, 12, 70])), st.sampled_from([1, 3, 50]), st.floats(0.01, 5))
def test_a_pruned_search_gives_whole_derivations_with_their_true_features(problem, pops, beam):
    paths, found = problem.search(8, distinct=False, pops=pops, beam=beam)
    assert paths
    for path, features, score in zip(paths, found.features, found.scores, strict=True):
        covered = sorted(word for pair in path for word in range(pair.start, pair.stop))
        assert covered == list(range(problem.length))
        assert features == pytest.approx(problem.features(path), abs=1e-3)
        assert score == pytest.approx(problem.score(path), abs=1e-3)
    assert list(found.scores) == sorted(found.scores, reverse=True)
