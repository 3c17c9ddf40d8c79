"""Where the sections of an ARPA file lie, checked against its header."""

import re
from typing import NamedTuple

import numpy as np

from mtcore.corpus.text import Text, TextBlock
from mtcore.models.lm.formats.arpa_lines import ENTRY, HEADING, classify_lines
from mtcore.models.lm.settings import MAX_ORDER
from storage.columns import take
from storage.errors import InputError

_COUNT = re.compile(r"ngram\s+(\d{1,4})\s*=\s*(\d{1,18})", re.ASCII)
_MOST_HEADINGS = 1000  # in a block; an ARPA file has a few, and a preamble may have some
_MOST_HEADER_LINES = 1000


class Heading(NamedTuple):
    line: int
    text: str
    entries_before: int


class Outline(NamedTuple):
    """Of one block."""

    headings: list[Heading]
    entries: int


class Section(NamedTuple):
    """The lines after a heading, some of which may be blank."""

    start: int
    stop: int


def outline(block: TextBlock) -> Outline:
    lines = block.read()
    kinds = classify_lines(*lines)
    before = np.cumsum(kinds == ENTRY)
    rows = np.flatnonzero(kinds == HEADING)[:_MOST_HEADINGS]
    texts = [text.strip()[:40] for text in take(lines, rows).to_strings()]
    found = zip((rows + block.first_line).tolist(), texts, before[rows].tolist(), strict=True)
    return Outline([Heading(*each) for each in found], int(before[-1]))


def find_sections(text: Text, name: str, outlines: list[Outline]) -> list[Section]:
    """The section of each order, given the outlines of all the text's blocks."""
    headings, entries = [], 0
    for each in outlines:
        headings += [h._replace(entries_before=h.entries_before + entries) for h in each.headings]
        entries += each.entries
    titles = [heading.text.lower() for heading in headings]
    if "\\data\\" not in titles:
        raise InputError(f"{name} has no line \\data\\, so it is not an ARPA file. Check the path.")
    data, *headings = [*headings[titles.index("\\data\\") :], Heading(text.lines, "", entries)]
    counts = _read_header(text, data.line, headings[0].line)
    sections = []
    for order, expected in enumerate([*(f"\\{n}-grams:" for n in counts), "\\end\\"], 1):
        heading = headings.pop(0)
        # Some toolkits write no heading for an order that has no n-grams.
        if heading.text.lower() != expected and order in counts and counts[order][0] == 0:
            headings.insert(0, heading)
            sections.append(Section(heading.line, heading.line))
            continue
        if heading.text.lower() != expected:
            raise _unexpected(text, heading, expected)
        if order in counts:
            following = headings[0]
            if not following.text:
                raise _unexpected(text, following, f"the rest of the {order}-grams or \\end\\")
            found = following.entries_before - heading.entries_before
            if found != counts[order][0]:
                raise InputError(
                    f"{text.locate(counts[order][1])} announces {counts[order][0]:,} {order}-grams,"
                    f" but there are {found:,} before line {following.line + 1:,}. "
                    "Correct that count, or get a whole copy of the file."
                )
            sections.append(Section(heading.line + 1, following.line))
    return sections


def _unexpected(text: Text, heading: Heading, expected: str) -> InputError:
    if not heading.text:
        return InputError(
            f"{text.locate(text.lines - 1)} is the last, but {expected} should follow. "
            "The file is cut short: get a whole copy."
        )
    return InputError(
        f"{text.locate(heading.line)} has {heading.text} where the header calls for {expected}. "
        "Correct the header, or get a whole copy of the file."
    )


def _read_header(text: Text, data: int, stop: int) -> dict[int, tuple[int, int]]:
    """For each order, its count and the line that gives it."""
    counts: dict[int, tuple[int, int]] = {}
    lines = text.read(data, min(stop, data + _MOST_HEADER_LINES)).to_strings()
    for number, line in enumerate(lines[1:], data + 1):
        if not line.strip():
            continue
        match = _COUNT.fullmatch(line.strip())
        if not match or int(match[1]) != len(counts) + 1:
            raise InputError(
                f"{text.locate(number)} should read 'ngram {len(counts) + 1}=COUNT' or start a "
                "section. Correct the header, or get a whole copy of the file."
            )
        if len(counts) == MAX_ORDER:
            raise InputError(f"{text.locate(number)}: a model's order can be at most {MAX_ORDER}.")
        counts[len(counts) + 1] = int(match[2]), number
    if not counts or not counts[1][0]:
        raise InputError(
            f"{text.locate(data)} is followed by no count of unigrams, such as 'ngram 1=5000'. "
            "Get a whole copy of the file."
        )
    return counts
