"""The n-gram lines of an ARPA file: `probability<TAB>words[<TAB>backoff]`."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.decimals import LONGEST_NUMBER, read_number, write_weight
from mtcore.models.lm.store.tree import Tree
from storage.jit import inline, leaf

BLANK, ENTRY, HEADING = 0, 1, 2
_SPACE, _TAB, _RETURN, _NEWLINE, _BACKSLASH = b" \t\r\n\\"


class Spellings(NamedTuple):
    """Word `i` is `text[starts[i]:stops[i]]`."""

    text: np.ndarray  # uint8
    starts: np.ndarray  # int64
    stops: np.ndarray  # int64


def classify_lines(text: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """BLANK, ENTRY or HEADING for each line."""
    kinds = np.zeros(len(offsets) - 1, np.uint8)
    _classify(text, offsets, kinds)
    return kinds


def take_weights(text: np.ndarray, offsets: np.ndarray, order: int) -> np.ndarray:
    """Each line's probability and backoff (lines, 2), which become spaces in `text`.

    A line with a wrong number of fields, or with a weight that is no number, gets a NaN.
    """
    weights = np.zeros((len(offsets) - 1, 2), np.float32)
    _take_weights(text, offsets, order, weights)
    return weights


def format_entries(tree: Tree, depth: int, backoffs: np.ndarray, spellings: Spellings) -> bytes:
    """The lines of the n-grams whose contexts have length `depth`, each context's in order of id.

    `backoffs` has one weight for each of those n-grams, or none for the top order.
    """
    chosen = np.repeat(tree.depths == depth, tree.fanouts)
    fanouts = tree.fanouts[tree.depths == depth]
    successors = tree.successors[chosen]
    ranks = np.argsort(
        np.repeat(np.arange(len(fanouts)) << 32, fanouts) | successors, kind="stable"
    )
    lines = _Lines(
        successors[ranks], tree.probabilities[chosen][ranks], backoffs[ranks[: len(backoffs)]]
    )
    path = np.zeros(depth + 1, np.int32)
    out = np.empty(_write_entries(tree, path, lines, spellings, np.empty(0, np.uint8)), np.uint8)
    return out[: _write_entries(tree, path, lines, spellings, out)].tobytes()


class _Lines(NamedTuple):
    successors: np.ndarray
    probabilities: np.ndarray
    backoffs: np.ndarray


@inline
def _separates(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB) | (byte == _RETURN)


@leaf
def _classify(text: np.ndarray, offsets: np.ndarray, kinds: np.ndarray) -> None:
    for line in range(len(kinds)):
        for at in range(offsets[line], offsets[line + 1]):
            if not _separates(text[at]):
                kinds[line] = HEADING if text[at] == _BACKSLASH else ENTRY
                break


@leaf
def _take_weights(text: np.ndarray, offsets: np.ndarray, order: int, weights: np.ndarray) -> None:
    for line in range(len(weights)):
        at, stop, fields = offsets[line], offsets[line + 1], 0
        while at < stop:
            start = at
            while at < stop and not _separates(text[at]):
                at += 1
            if at > start:
                if fields == 0 or fields == order + 1:
                    weights[line, min(fields, 1)] = read_number(text, start, at)
                    for position in range(start, at):
                        text[position] = _SPACE
                fields += 1
            at += 1
        if not order < fields <= order + 2:
            weights[line, 0] = np.nan


@leaf
def _write_word(spellings: Spellings, word: int, before: int, out: np.ndarray, at: int) -> int:
    out[at] = before
    for position in range(spellings.starts[word], spellings.stops[word]):
        at += 1
        out[at] = spellings.text[position]
    return at + 1


@leaf
def _write_entries(
    tree: Tree, path: np.ndarray, lines: _Lines, spellings: Spellings, out: np.ndarray
) -> int:
    """Returns the bytes written. With an empty `out`, returns the most that it would write."""
    depth = len(path) - 1
    at = line = 0
    for node in range(len(tree.depths)):
        if tree.depths[node] <= depth:
            path[tree.depths[node]] = tree.words[node]
        for _ in range(tree.fanouts[node] if tree.depths[node] == depth else 0):
            path[0] = lines.successors[line]
            if len(out) == 0:
                at += 2 * LONGEST_NUMBER
                for word in path:
                    at += 1 + spellings.stops[word] - spellings.starts[word]
            else:
                at = write_weight(lines.probabilities[line], out, at)
                for age in range(depth, -1, -1):
                    at = _write_word(
                        spellings, path[age], _TAB if age == depth else _SPACE, out, at
                    )
                if len(lines.backoffs):
                    out[at] = _TAB
                    at = write_weight(lines.backoffs[line], out, at + 1)
                out[at] = _NEWLINE
                at += 1
            line += 1
    return at
