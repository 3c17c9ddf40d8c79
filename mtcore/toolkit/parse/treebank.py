"""Whole trees as text: their counted rules, or a message that says what is wrong with them."""

from collections.abc import Callable

import numpy as np

from mtcore.toolkit.parse import brackets
from mtcore.toolkit.parse.productions import Markov, Output, write_productions
from storage.columns import Ragged
from storage.errors import InputError

_FAULTS = {
    brackets.STRAY_CLOSE: (
        "unbalanced brackets: this ')' closes nothing. Remove it, or add the '(' that is missing "
        "from the tree before it."
    ),
    brackets.UNCLOSED: (
        "unbalanced brackets: the tree that starts here is not closed. Add the missing ')'. "
        f"A tree may take up to {brackets.MAX_TREE_BYTES >> 20} MB."
    ),
    brackets.NEW_ROOT: (
        "unbalanced brackets: the tree that starts here is still open at {place}, where a bracket "
        "starts another tree or has no label. Add the missing ')' or label."
    ),
    brackets.OUTSIDE: (
        "{token!r} is outside any tree. A treebank holds only brackets such as "
        "(NP (DT a) (NN tree)): remove other text, or check that the brackets before it balance."
    ),
    brackets.MIXED: (
        "{token!r} is out of place. A bracket holds either one word under its tag, as in "
        "(NN tree), or other brackets. Look for unbalanced brackets or a missing tag."
    ),
    brackets.EMPTY: (
        "the bracket {token!r} is empty. Give it a tag and a word. A word that is itself a "
        "bracket is written -LRB- or -RRB-."
    ),
    brackets.TOO_DEEP: (
        f"the tree is nested deeper than the limit of {brackets.MAX_DEPTH:,} brackets. "
        "Look for unbalanced brackets."
    ),
    brackets.TOO_LONG: (
        f"{{token!r}}... is past the limit of {brackets.MAX_LABEL_BYTES} bytes for a label or "
        f"{brackets.MAX_WORD_BYTES:,} for a word. Shorten it."
    ),
}
_AT_TREE_START = (brackets.UNCLOSED, brackets.NEW_ROOT, brackets.TOO_DEEP)


def read_trees(text: np.ndarray, locate: Callable[[int], str]) -> brackets.Forest:
    """`locate` names a line of `text`, counted from 0."""
    forest = brackets.empty_forest(text)
    fault, at, tree = brackets.read_forest(forest)
    if fault == brackets.SOUND:
        return forest

    def place(byte: int) -> str:
        return locate(int(np.count_nonzero(text[:byte] == ord("\n"))))

    token = text[at : at + 40].tobytes().split(b"\n")[0].decode(errors="ignore")
    cause = _FAULTS[fault].format(place=place(at), token=token)
    raise InputError(f"{place(tree if fault in _AT_TREE_START else at)}: {cause}")


def productions(forest: brackets.Forest, markov: Markov) -> Ragged:
    """One key for each use of a rule."""
    offsets = np.zeros(2 * len(forest.parent) + 1, np.int64)
    measured = Output(np.zeros(0, np.uint8), offsets, np.zeros(1, np.int64))
    write_productions(forest, markov, measured)
    out = Output(np.empty(measured.size[0], np.uint8), offsets, np.zeros(1, np.int64))
    rows = write_productions(forest, markov, out)
    return Ragged(out.data, offsets[: rows + 1])
