"""Labelled bracket scores, by the rules of EVALB with Collins's parameters.

The root, tags and traces are not brackets. Function labels are dropped, and PRT counts as ADVP.
Words that the gold tree tags as punctuation are ignored.
"""

import re
from collections import Counter
from typing import NamedTuple

_PUNCTUATION = {",", ":", "``", "''", "."}
_TOKEN = re.compile(r"\(\s*([^\s()]+)\s+([^\s()]+)\s*\)|\(\s*([^\s()]*)|\)")


class Tree(NamedTuple):
    text: str
    words: list[str]
    tags: list[str]
    spans: list[tuple[str, int, int]]


def read_trees(text: str) -> list[Tree]:
    trees: list[Tree] = []
    opened: list[tuple[str, int]] = []
    for token in _TOKEN.finditer(text):
        tag, word, label = token.groups()
        if not opened:
            first, tree = token.start(), Tree("", [], [], [])
        if tag and tag != "-NONE-":
            tree.words.append(word)
            tree.tags.append(tag)
        elif label is not None:
            opened.append((re.split("(?<=.)[-=]", label)[0], len(tree.words)))
        elif not tag:
            label, start = opened.pop()
            if label not in ("", "ROOT", "TOP"):
                tree.spans.append(("ADVP" if label == "PRT" else label, start, len(tree.words)))
            if not opened:
                trees.append(tree._replace(text=text[first : token.end()]))
    return trees


def f1(gold: list[Tree], parsed: list[Tree], punctuation: bool = False) -> float:
    """From 0 to 100. With `punctuation`, brackets must agree on it too."""
    matched = total = 0
    for wanted, found in zip(gold, parsed, strict=True):
        if wanted.words != found.words:
            raise ValueError(f"The words of {found.text} are not those of the gold tree.")
        counted = [punctuation or tag not in _PUNCTUATION for tag in wanted.tags]
        ours, theirs = (
            Counter(
                (label, sum(counted[:start]), sum(counted[:stop]))
                for label, start, stop in tree.spans
                if any(counted[start:stop])
            )
            for tree in (found, wanted)
        )
        matched += (ours & theirs).total()
        total += ours.total() + theirs.total()
    return 200 * matched / total
