"""Reads Penn Treebank brackets into arrays of nodes, and stops at the first fault.

Every tree gets a root of its own: its outer bracket if that is unlabelled, ROOT or TOP, or else a
new node above it. Labels lose their function tags and indices. Traces, and constituents that hold
nothing else, are left unlinked.
"""

from typing import NamedTuple

import numpy as np

from storage.jit import leaf

MAX_DEPTH = 1000
MAX_TREE_BYTES = 4 << 20
MAX_LABEL_BYTES = 100
MAX_WORD_BYTES = 10_000

NONE = -1
OPEN, CLOSE = np.frombuffer(b"()", np.uint8)
SOUND, STRAY_CLOSE, UNCLOSED, NEW_ROOT, OUTSIDE, MIXED, EMPTY, TOO_DEEP, TOO_LONG = range(9)

_SPACE, _TAB, _LF, _CR, _HYPHEN, _EQUALS = b" \t\n\r-="
_ROOT, _TOP, _TRACE = (np.frombuffer(name, np.uint8) for name in (b"ROOT", b"TOP", b"-NONE-"))


class Forest(NamedTuple):
    """Nodes in the order of their opening brackets. Labels and words are ranges of `text`."""

    text: np.ndarray
    bracket: np.ndarray
    label: np.ndarray
    label_stop: np.ndarray
    word: np.ndarray  # NONE in a phrase, and in a trace
    word_stop: np.ndarray
    parent: np.ndarray  # NONE in a root
    first_child: np.ndarray
    last_child: np.ndarray
    next_sibling: np.ndarray


def empty_forest(text: np.ndarray) -> Forest:
    """Room for a node and a root for each bracket."""
    nodes = 2 * int(np.count_nonzero(text == OPEN))
    return Forest(text, *np.full((len(Forest._fields) - 1, nodes), NONE, np.int32))


@leaf
def read_forest(forest: Forest) -> tuple[int, int, int]:
    """Fill `forest`. Returns the fault or SOUND, its place, and the place of the latest tree."""
    text = forest.text
    node, nodes, depth, tree = NONE, 0, 0, 0
    at = _skip_space(text, 0)
    while at < len(text):
        stop = at + 1
        if text[at] == OPEN:
            label = _skip_space(text, stop)
            stop = _token_stop(text, label)
            is_root = label == stop or _is(text, label, stop, _ROOT) or _is(text, label, stop, _TOP)
            if depth == 0:
                tree = at
            fault = _opening_fault(forest, node, depth, is_root, label, stop)
            if fault != SOUND:
                return fault, at, tree
            if depth == 0 and not is_root:
                node, nodes = nodes, nodes + 1
            forest.parent[nodes], forest.bracket[nodes] = node, at
            forest.label[nodes], forest.label_stop[nodes] = label, _category_stop(text, label, stop)
            node, nodes, depth = nodes, nodes + 1, depth + 1
        elif text[at] == CLOSE:
            if depth == 0:
                return STRAY_CLOSE, at, tree
            labelled = forest.label_stop[node] > forest.label[node]
            if labelled and node == nodes - 1 and forest.word_stop[node] == NONE:
                return EMPTY, forest.bracket[node], tree
            _link(forest, node)
            depth -= 1
            node = forest.parent[node] if depth else NONE
        else:
            stop = _token_stop(text, at)
            if depth == 0:
                return OUTSIDE, at, tree
            if node != nodes - 1 or forest.word_stop[node] != NONE or forest.parent[node] == NONE:
                return MIXED, at, tree
            if stop - at > MAX_WORD_BYTES:
                return TOO_LONG, at, tree
            is_trace = _is(text, forest.label[node], forest.label_stop[node], _TRACE)
            forest.word[node], forest.word_stop[node] = NONE if is_trace else at, stop
        at = _skip_space(text, stop)
    return UNCLOSED if depth else SOUND, tree, tree


@leaf
def _opening_fault(
    forest: Forest, parent: int, depth: int, is_root: bool, label: int, stop: int
) -> int:
    if stop - label > MAX_LABEL_BYTES:
        return TOO_LONG
    if depth == 0:
        return SOUND
    # Parsers write a failure as (()).
    is_blank = label < len(forest.text) and forest.text[label] == CLOSE
    if is_root and not is_blank:
        return NEW_ROOT
    if forest.word_stop[parent] != NONE:
        return MIXED
    return TOO_DEEP if depth == MAX_DEPTH else SOUND


@leaf
def _link(forest: Forest, node: int) -> None:
    parent = forest.parent[node]
    if parent == NONE or (forest.word[node] == NONE and forest.first_child[node] == NONE):
        return
    if forest.first_child[parent] == NONE:
        forest.first_child[parent] = node
    else:
        forest.next_sibling[forest.last_child[parent]] = node
    forest.last_child[parent] = node


@leaf
def _category_stop(text: np.ndarray, start: int, stop: int) -> int:
    """The end of NP in NP-SBJ-1 or NP=2. A label such as -LRB- stays whole."""
    if start < stop and text[start] != _HYPHEN:
        for at in range(start + 1, stop):
            if text[at] == _HYPHEN or text[at] == _EQUALS:
                return at
    return stop


@leaf
def _is(text: np.ndarray, start: int, stop: int, name: np.ndarray) -> bool:
    if stop - start != len(name):
        return False
    same = 0
    while same < len(name) and text[start + same] == name[same]:
        same += 1
    return same == len(name)


@leaf
def _is_space(byte: int) -> bool:
    return byte in (_SPACE, _TAB, _LF, _CR)


@leaf
def _skip_space(text: np.ndarray, at: int) -> int:
    while at < len(text) and _is_space(text[at]):
        at += 1
    return at


@leaf
def _token_stop(text: np.ndarray, at: int) -> int:
    while at < len(text) and not (text[at] == OPEN or text[at] == CLOSE or _is_space(text[at])):
        at += 1
    return at
