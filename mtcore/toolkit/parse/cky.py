"""Exact Viterbi CKY over a binarized grammar, in log probabilities.

Spans are filled column by column: by their end, then from the shortest to the longest. The right
children of a span then all lie in its own column, so only that column is held densely. Finished
spans are kept as lists of the symbols that they derive.
"""

from typing import NamedTuple

import numpy as np

from storage.jit import kernel, leaf

NONE = -1
IMPOSSIBLE = -np.inf


class Rules(NamedTuple):
    """Binary rules by left and then right child, followed by the unary rules."""

    parent: np.ndarray  # int32 (rules,)
    left: np.ndarray  # int32 (rules,)
    right: np.ndarray  # int32 (rules,); NONE in a unary rule
    score: np.ndarray  # float64 (rules,)
    by_left: np.ndarray  # int64 (symbols + 1,): where each left child's binary rules start
    phrasal_stop: np.ndarray  # int64 (symbols,): where those whose right child is a tag start


class Lexicon(NamedTuple):
    """The tags that rewrite as each terminal."""

    by_terminal: np.ndarray  # int64 (terminals + 1,)
    tag: np.ndarray  # int32 (entries,)
    score: np.ndarray  # float64 (entries,)


class Items(NamedTuple):
    """Best derivations: a score, the top rule (NONE for a word) and its children's boundary."""

    score: np.ndarray
    rule: np.ndarray
    split: np.ndarray


class Chart(NamedTuple):
    """Span (i, j) holds the items from `first[i, j]` up to `stop[i, j]`, in order of symbol."""

    first: np.ndarray
    stop: np.ndarray
    symbol: np.ndarray
    items: Items


def empty_chart(words: int, symbols: int) -> Chart:
    """Room for the worst case. Pages past the last item are never touched, so cost no memory."""
    size = words * (words + 1) // 2 * symbols
    first, stop = np.zeros((2, words, words + 1), np.int64)
    items = Items(np.empty(size), np.empty(size, np.int32), np.empty(size, np.int16))
    return Chart(first, stop, np.empty(size, np.int32), items)


@kernel
def fill(rules: Rules, lexicon: Lexicon, terminals: np.ndarray, chart: Chart) -> None:
    """Find the best derivation of every span by every symbol."""
    symbols = len(rules.phrasal_stop)
    column = np.empty((len(terminals), symbols))
    top_rule, split = np.empty(symbols, np.int32), np.empty(symbols, np.int16)
    used = 0
    for end in range(1, len(terminals) + 1):
        for start in range(end - 1, -1, -1):
            span = Items(column[start], top_rule, split)
            for symbol in range(symbols):
                span.score[symbol] = IMPOSSIBLE
            if start == end - 1:
                _tag(lexicon, terminals[start], span)
            for middle in range(start + 1, end):
                _join(rules, chart, start, middle, end, column[middle], span)
            _close_unaries(rules, span)
            chart.first[start, end] = used
            used = _keep(span, chart, used)
            chart.stop[start, end] = used


@leaf
def _tag(lexicon: Lexicon, terminal: int, span: Items) -> None:
    for entry in range(lexicon.by_terminal[terminal], lexicon.by_terminal[terminal + 1]):
        span.score[lexicon.tag[entry]] = lexicon.score[entry]
        span.rule[lexicon.tag[entry]] = NONE


@leaf
def _join(
    rules: Rules, chart: Chart, start: int, middle: int, end: int, right: np.ndarray, span: Items
) -> None:
    """Apply the binary rules at one boundary. Unsigned indices skip the test for negatives."""
    for item in range(chart.first[start, middle], chart.stop[start, middle]):
        left, left_score = chart.symbol[item], chart.items.score[item]
        stop = rules.by_left[left + 1] if end - middle == 1 else rules.phrasal_stop[left]
        for rule in range(np.uint64(rules.by_left[left]), np.uint64(stop)):
            score = left_score + right[np.uint32(rules.right[rule])] + rules.score[rule]
            parent = np.uint32(rules.parent[rule])
            if score > span.score[parent]:
                span.score[parent] = score
                span.rule[parent] = rule
                span.split[parent] = middle


@leaf
def _close_unaries(rules: Rules, span: Items) -> None:
    """Relax until nothing improves. No probability exceeds one, so no cycle ever does."""
    improved = True
    while improved:
        improved = False
        for rule in range(rules.by_left[-1], len(rules.score)):
            score = span.score[rules.left[rule]] + rules.score[rule]
            if score > span.score[rules.parent[rule]]:
                span.score[rules.parent[rule]] = score
                span.rule[rules.parent[rule]] = rule
                improved = True


@leaf
def _keep(span: Items, chart: Chart, used: int) -> int:
    for symbol in range(len(span.score)):
        if span.score[symbol] > IMPOSSIBLE:
            chart.symbol[used] = symbol
            chart.items.score[used] = span.score[symbol]
            chart.items.rule[used] = span.rule[symbol]
            chart.items.split[used] = span.split[symbol]
            used += 1
    return used
