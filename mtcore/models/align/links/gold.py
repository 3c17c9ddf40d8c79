"""Precision, recall and alignment error rate against gold links (Och and Ney 2003)."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from storage.errors import InputError

Link = tuple[int, int]

_LINK = re.compile(r"(\d{1,9})([-?pP])(\d{1,9})", re.ASCII)
_NUMBER = re.compile(r"-inf|-?\d+\.\d+", re.ASCII)


class Gold(NamedTuple):
    sure: frozenset[Link]
    possible: frozenset[Link]  # The sure links are among them.


class AlignmentScore(NamedTuple):
    """Counts of links, which add up over sentences, and the rates that they give."""

    proposed: int
    sure: int
    sure_found: int
    possible_found: int

    @property
    def precision(self) -> float:
        return self.possible_found / self.proposed if self.proposed else 0.0

    @property
    def recall(self) -> float:
        return self.sure_found / self.sure if self.sure else 0.0

    @property
    def aer(self) -> float:
        total = self.proposed + self.sure
        return 1 - (self.sure_found + self.possible_found) / total if total else 0.0


def read_gold(line: str, place: str, first: int = 0) -> Gold:
    """The links in a line's last tab-separated field, whose positions count from `first`."""
    fields = line.rstrip("\r\n").split("\t")
    if len(fields) > 3 and not fields[-1].strip():
        fields = fields[:3]
    words = line.split() if _all_links(line) else fields[-1].split()
    links = [_link(word, place, first) for word in words]
    return Gold(
        frozenset(link for link, sure in links if sure), frozenset(link for link, _ in links)
    )


def read_proposed(line: str, place: str) -> frozenset[Link]:
    """Pharaoh links. A score after a tab, as `links --scores` writes it, is passed over."""
    links, tab, last = line.rstrip().rpartition("\t")
    words = (links if tab and _NUMBER.fullmatch(last) else line).split()
    return frozenset(_link(word, place, 0)[0] for word in words)


def _all_links(line: str) -> bool:
    """Whether tabs only stand for spaces. Two sentences such as `1-0` leave three fields."""
    return line.count("\t") != 2 and all(map(_LINK.fullmatch, line.split()))


def _link(word: str, place: str, first: int) -> tuple[Link, bool]:
    match = _LINK.fullmatch(word)
    if not match:
        raise InputError(
            f"{place}: {word[:40]!r} is not a link. Write 0-1 for a sure link and 0?1 for a "
            "possible one, source position first."
        )
    link = int(match[1]) - first, int(match[3]) - first
    if min(link) < 0:
        raise InputError(f"{place} has the link {word}, so it counts from 0. Leave out --from-one.")
    return link, match[2] == "-"


def score_links(proposed: Sequence[frozenset[Link]], gold: Sequence[Gold]) -> AlignmentScore:
    pairs = list(zip(proposed, gold, strict=True))
    return AlignmentScore(
        sum(len(links) for links, _ in pairs),
        sum(len(truth.sure) for _, truth in pairs),
        sum(len(links & truth.sure) for links, truth in pairs),
        sum(len(links & truth.possible) for links, truth in pairs),
    )
