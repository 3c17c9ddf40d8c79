"""Writes the markovized, right-binarized rules of a forest as keys (Klein and Manning 2003).

`symbols` describes the symbols' names, and `pcfg` the keys.
"""

from typing import NamedTuple

import numpy as np

from mtcore.toolkit.parse.brackets import CLOSE, NONE, OPEN, Forest
from storage.jit import leaf

_TAB, _SPACE = np.frombuffer(b"\t ", np.uint8)
_RULE, _WORD, _ROOT = (np.frombuffer(text, np.uint8) for text in (b"rule\t", b"word\t", b"ROOT"))


class Markov(NamedTuple):
    """How many labels a symbol holds: its own and its ancestors', and its earlier siblings'."""

    vertical: int
    horizontal: int


class Output(NamedTuple):
    """Keys as they are written. With no room in `data` they are only measured."""

    data: np.ndarray  # uint8
    offsets: np.ndarray  # int64 (rows + 1,)
    size: np.ndarray  # int64 (1,): the bytes so far


@leaf
def write_productions(forest: Forest, markov: Markov, out: Output) -> int:
    """Write a key for each use of a rule. Returns their number: at most two for each node."""
    rows = 0
    for node in range(len(forest.parent)):
        if forest.word[node] != NONE:
            _put_all(out, _WORD)
            _put_symbol(out, forest, node, markov.vertical)
            _put(out, _TAB)
            _put_text(out, forest.text, forest.word[node], forest.word_stop[node])
            rows += 1
            out.offsets[rows] = out.size[0]
        child = oldest = forest.first_child[node]
        written = 0
        while child != NONE:
            _put_all(out, _RULE)
            if written:
                _put_rest(out, forest, node, oldest, child, markov.vertical)
            else:
                _put_symbol(out, forest, node, markov.vertical)
            _put(out, _TAB)
            _put_symbol(out, forest, child, markov.vertical)
            child, written = forest.next_sibling[child], written + 1
            if child != NONE:
                _put(out, _SPACE)
                if written > markov.horizontal:
                    oldest = forest.next_sibling[oldest]
                if child == forest.last_child[node]:
                    _put_symbol(out, forest, child, markov.vertical)
                    child = NONE
                else:
                    _put_rest(out, forest, node, oldest, child, markov.vertical)
            rows += 1
            out.offsets[rows] = out.size[0]
    return rows


@leaf
def _put_symbol(out: Output, forest: Forest, node: int, vertical: int) -> None:
    _put_label(out, forest, node)
    ancestor = forest.parent[node]
    if vertical == 1 or ancestor == NONE:
        return
    # A tag is annotated with its parent only: the lexicon is too sparse for more.
    for _ in range(vertical - 1 if forest.word[node] == NONE else 1):
        if ancestor != NONE:
            _put_annotation(out, forest, ancestor)
            ancestor = forest.parent[ancestor]
    child = forest.first_child[node]
    if child != NONE and child == forest.last_child[node] and forest.word[child] == NONE:
        _put(out, OPEN)
        _put(out, CLOSE)


@leaf
def _put_rest(out: Output, forest: Forest, node: int, seen: int, child: int, vertical: int) -> None:
    """The symbol for `node`'s children from `child` on, which remembers those from `seen`."""
    _put(out, OPEN)
    _put_symbol(out, forest, node, vertical)
    _put(out, CLOSE)
    while seen != child:
        _put_annotation(out, forest, seen)
        seen = forest.next_sibling[seen]


@leaf
def _put_annotation(out: Output, forest: Forest, node: int) -> None:
    _put(out, OPEN)
    _put_label(out, forest, node)
    _put(out, CLOSE)


@leaf
def _put_label(out: Output, forest: Forest, node: int) -> None:
    if forest.parent[node] == NONE:
        _put_all(out, _ROOT)
    else:
        _put_text(out, forest.text, forest.label[node], forest.label_stop[node])


@leaf
def _put_all(out: Output, text: np.ndarray) -> None:
    for byte in text:
        _put(out, byte)


@leaf
def _put_text(out: Output, text: np.ndarray, start: int, stop: int) -> None:
    for at in range(start, stop):
        _put(out, text[at])


@leaf
def _put(out: Output, byte: int) -> None:
    if out.size[0] < len(out.data):
        out.data[out.size[0]] = byte
    out.size[0] += 1
