"""The best tree for a sentence, as Penn Treebank brackets."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mtcore.toolkit.parse.cky import IMPOSSIBLE, NONE, Chart, Lexicon, Rules, empty_chart, fill
from mtcore.toolkit.parse.symbols import ROOT, label_of
from mtcore.toolkit.parse.words import escape, word_classes
from storage.errors import UsageError

DEFAULT_MAX_LENGTH = 100
MAX_LENGTH = 250


class Parse(NamedTuple):
    """A tree on one line and its log10 probability, which is -inf if it is made of fragments."""

    tree: str
    score: float


class _Node(NamedTuple):
    start: int
    end: int
    symbol: int


@dataclass(frozen=True)
class Parser:
    """A grammar in the form that the CKY kernel reads."""

    symbols: list[str]
    root: int
    terminals: dict[str, int]
    rules: Rules
    lexicon: Lexicon

    def terminal(self, word: str) -> str:
        """What the grammar has for `word`: the word, or else its narrowest class."""
        return next(name for name in (word, *word_classes(word)[::-1]) if name in self.terminals)

    def parse(self, tokens: list[str], max_length: int = DEFAULT_MAX_LENGTH) -> Parse:
        """Parse exactly. A sentence over `max_length` is cut into even pieces under one root."""
        if isinstance(tokens, str):
            raise TypeError("Give a list of tokens, not one string.")
        if not 1 <= max_length <= MAX_LENGTH:
            raise UsageError(f"max_length must be from 1 to {MAX_LENGTH}, not {max_length}.")
        if not tokens:
            return Parse("", IMPOSSIBLE)
        words = [escape(token) for token in tokens]
        count = -(-len(words) // max_length)
        cuts = [len(words) * piece // count for piece in range(count + 1)]
        pieces = [self._under_root(words[cuts[i] : cuts[i + 1]]) for i in range(count)]
        tree = f"({ROOT}{''.join(piece.tree for piece in pieces)})"
        return Parse(tree, pieces[0].score if count == 1 else IMPOSSIBLE)

    def _under_root(self, words: list[str]) -> Parse:
        terminals = np.array([self.terminals[self.terminal(word)] for word in words], np.int32)
        chart = empty_chart(len(words), len(self.symbols))
        fill(self.rules, self.lexicon, terminals, chart)
        whole = _Node(0, len(words), self.root)
        item = _find(chart, whole)
        tops = self._fragments(chart) if item == NONE else [whole]
        score = IMPOSSIBLE if item == NONE else float(chart.items.score[item])
        return Parse("".join(self._brackets(chart, tops, words)), score)

    def _brackets(self, chart: Chart, tops: list[_Node], words: list[str]) -> Iterator[str]:
        """Write derivations, without the root and the nodes that binarization added."""
        pending: list[_Node | None] = [*reversed(tops)]
        while pending:
            node = pending.pop()
            if node is None:
                yield ")"
                continue
            if node.symbol != self.root and (label := label_of(self.symbols[node.symbol])):
                yield f" ({label}"
                pending.append(None)
            item = _find(chart, node)
            rule, split = chart.items.rule[item], int(chart.items.split[item])
            if rule == NONE:
                yield f" {words[node.start]}"
            elif self.rules.right[rule] == NONE:
                pending.append(_Node(node.start, node.end, self.rules.left[rule]))
            else:
                pending.append(_Node(split, node.end, self.rules.right[rule]))
                pending.append(_Node(node.start, split, self.rules.left[rule]))

    def _fragments(self, chart: Chart) -> list[_Node]:
        """The fewest constituents that cover a sentence which the root cannot derive."""
        covers: list[tuple[int, float, list[_Node]]] = [(0, 0.0, [])]
        for end in range(1, len(chart.first) + 1):
            choices = []
            for start, (count, cost, nodes) in enumerate(covers):
                first, stop = chart.first[start, end], chart.stop[start, end]
                if first < stop:
                    item = first + chart.items.score[first:stop].argmax()
                    node = _Node(start, end, chart.symbol[item])
                    choices.append((count + 1, cost - chart.items.score[item], [*nodes, node]))
            covers.append(min(choices))
        return covers[-1][2]


def _find(chart: Chart, node: _Node) -> int:
    first, stop = chart.first[node.start, node.end], chart.stop[node.start, node.end]
    item = first + chart.symbol[first:stop].searchsorted(node.symbol)
    return item if item < stop and chart.symbol[item] == node.symbol else NONE
