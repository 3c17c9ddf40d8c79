"""Sentence pairs with their links, for a person to look at."""

import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from mtcore.corpus.rawtext import SIDES, steps_of
from mtcore.corpus.text import text_of_stream
from mtcore.corpus.vocabulary import split_tokens
from mtcore.models.align.links.gold import read_proposed
from mtcore.text.tokens import plain_pair
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged
from storage.errors import UsageError

LONGEST_DRAWN = 200


class Pair(NamedTuple):
    source: list[str]
    target: list[str]
    links: list[tuple[int, int]]


def training_pairs(system: Artifact, start: int, stop: int) -> list[Pair]:
    """Lines of a system's corpus. A pair that was left out is empty."""
    from mtcore.corpus.trimming import stream

    corpus = system.part("corpus", None)
    sides = [_words(stream(corpus, side).read(start, stop)) for side in ("source", "target")]
    lines = text_of_stream(system.part("alignment", None).text).read(start, stop).to_strings()
    pairs = map(Pair, *sides, (sorted(read_proposed(line, system.url)) for line in lines))
    return _plain(system, pairs)


def chosen_pair(artifact: Artifact, choice: str) -> Pair:
    """`choice` is a line's number in a system's corpus, or a new `source ||| target`."""
    if not choice.isdecimal():
        return _aligned(artifact, choice)
    if "corpus" not in artifact.parts:
        raise UsageError(
            f"{artifact.url} does not hold its corpus. Give the pair itself, as "
            "--pair 'ein hund ||| a dog'."
        )
    line, lines = int(choice), artifact.part("corpus", None).statistics["pairs"]
    if not 1 <= line <= lines:
        raise UsageError(f"--pair counts the corpus's lines from 1 to {lines:,}.")
    (pair,) = training_pairs(artifact, line - 1, line)
    if not pair.source:
        raise UsageError(f"Line {line:,} was left out of training. Choose another --pair.")
    return pair


def _aligned(artifact: Artifact, text: str) -> Pair:
    from mtcore.formats.tables.pairs import Bars
    from mtcore.models.align.api import Aligner

    (row,) = Bars().pairs([text], lambda _: "--pair", 0)
    sides = [[row.source], [row.target]]
    sides = [steps_of(artifact, name).tokens(side) for name, side in zip(SIDES, sides, strict=True)]
    (source,), (target,) = (_words(Ragged.of_strings(side)) for side in sides)
    if not (0 < len(source) <= LONGEST_DRAWN and 0 < len(target) <= LONGEST_DRAWN):
        raise UsageError(f"--pair needs from 1 to {LONGEST_DRAWN} words on each side.")
    links = Aligner(artifact.url).align([(source, target)])[0]
    return _plain(artifact, [Pair(source, target, links)])[0]


def _plain(artifact: Artifact, pairs: Iterable[Pair]) -> list[Pair]:
    has_marks = steps_of(artifact, "source").has_marks
    return [Pair(*plain_pair(*pair)) if has_marks else pair for pair in pairs]


def _words(lines: Ragged) -> list[list[str]]:
    words, offsets = split_tokens(lines)
    spelled = words.to_strings()
    return [spelled[start:stop] for start, stop in pairwise(offsets)]


def text_grid(pair: Pair) -> list[str]:
    """A row for each source word and a column for each target word, whose name a line leads to."""
    margin = max(map(_width, pair.source)) + 1
    lines = [
        " " * (margin + 1) + "│ " * column + f"┌ {word}" for column, word in enumerate(pair.target)
    ]
    for row, word in enumerate(pair.source):
        marks = ("■" if (row, column) in pair.links else "·" for column in range(len(pair.target)))
        lines.append(" " * (margin - _width(word)) + f"{word} {' '.join(marks)}")
    return lines


def _width(word: str) -> int:
    """In a terminal's columns."""
    letters = (letter for letter in word if unicodedata.category(letter) not in ("Mn", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in letters)
