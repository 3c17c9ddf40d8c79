"""Tells the search which tokens to translate in one stretch, so that it cannot tear them apart."""

import bisect
import itertools
import unicodedata
from collections.abc import Iterator

from mtcore.text.markup import Element
from mtcore.text.passage import Passage, Step, held_by
from mtcore.text.segment import Segment, Span
from mtcore.text.tokens import EMOJI, JOINER, NUMBER, is_word, plain

_MOST_ZONES = 1000
_QUOTES = frozenset("\"'«»‹›„“”‚‘’")
_AFTER_NUMBERS = frozenset("%‰°")


class Zones(Step):
    """Elements come first. A later zone that would cut an earlier one is left out."""

    def apply(self, passage: Passage) -> None:
        for segment, held in zip(passage.segments, _elements(passage), strict=True):
            tokens = segment.tokens
            zones = [*held, *segment.zones]
            if not all(map(str.isalpha, tokens[:-1])):
                zones += [*_amounts(tokens), *_brackets(tokens)]
            zones += [*self._pin_unknown(segment), self._pin_edges(segment)]
            segment.zones = _nested(zones[:_MOST_ZONES], len(tokens))

    def _pin_unknown(self, segment: Segment) -> Iterator[Span]:
        """Tokens that the models never saw keep their order, and those in a row stay together.

        A unit stays with its number. Where a name is told by the word before it, so does that word.
        """
        tokens, counts = segment.tokens, self.usage.counts
        if not counts or self.usage.has_base:
            return
        unknown = {at for at, token in enumerate(tokens) if token not in counts}
        for at in unknown.intersection(segment.names) - {0}:
            is_led = self.usage.capitalizes_nouns and is_word(tokens[at - 1])
            if is_led or tokens[at - 1] == NUMBER:
                unknown.add(at - 1)
        if len(unknown) > 1:
            segment.ordered = sorted({*segment.ordered, *unknown})
        for _, pairs in itertools.groupby(enumerate(sorted(unknown)), lambda p: p[1] - p[0]):
            run = [at for _, at in pairs]
            yield run[0], run[-1] + 1

    def _pin_edges(self, segment: Segment) -> Span:
        """The zone between the signs at a sentence's ends that the models know nothing about.

        A language model would move those to wherever an unknown word does least harm.
        """
        tokens, counts = segment.tokens, self.usage.counts

        def is_strange(at: int) -> bool:
            return tokens[at] == EMOJI or not (tokens[at] in counts or is_word(tokens[at]))

        start = next((at for at in range(len(tokens)) if not is_strange(at)), len(tokens))
        stop = next((at + 1 for at in range(len(tokens))[::-1] if not is_strange(at)), 0)
        if counts and 0 < stop - start < len(tokens):
            inside = [at for at in segment.ordered if start <= at < stop] or [start]
            segment.ordered = [*range(start), *inside, *range(stop, len(tokens))]
        return start, stop


def _elements(passage: Passage) -> list[list[Span]]:
    """For each segment, its tokens within each element that starts or ends in it."""
    found: list[list[Span]] = [[] for _ in passage.segments]
    if passage.markup and found:
        sizes = (len(segment.tokens) for segment in passage.segments)
        spans, edges = passage.spans(), list(itertools.accumulate(sizes, initial=0))
        for start, stop in (held_by(spans, each.span) for each in _all(passage.markup.elements)):
            ends = (start, stop - 1) if start < stop else ()
            for number in {bisect.bisect(edges, at) - 1 for at in ends}:
                first, last = edges[number : number + 2]
                found[number].append((max(start, first) - first, min(stop, last) - first))
    return found


def _all(elements: list[Element]) -> Iterator[Element]:
    for element in elements:
        yield element
        yield from _all(element.children)


def _amounts(tokens: list[str]) -> Iterator[Span]:
    """A number with the groups of digits and the sign that follow it, as in "1 000 €"."""
    stop = 0
    for start, token in enumerate(tokens):
        if token == NUMBER and start >= stop:
            stop = start + 1
            while stop < len(tokens) and tokens[stop] == NUMBER:
                stop += 1
            sign = plain(tokens[stop]) if stop < len(tokens) else ""
            is_currency = len(sign) == 1 and unicodedata.category(sign) == "Sc"
            yield start, stop + (is_currency or sign in _AFTER_NUMBERS)


def _brackets(tokens: list[str]) -> Iterator[Span]:
    """Each pair of brackets or quotation marks, and what it holds."""
    opened: list[tuple[int, bool]] = []
    for at, token in enumerate(tokens):
        sign = "" if is_word(token) else plain(token)
        if len(sign) != 1:
            continue
        is_quote, category = sign in _QUOTES, unicodedata.category(sign)
        # Languages disagree on which quotation mark opens, but it always touches the next word.
        opens = token[-1] == JOINER != token[0] if is_quote else category == "Ps"
        if opens:
            opened.append((at, is_quote))
        elif (is_quote or category == "Pe") and opened and opened[-1][1] == is_quote:
            start, _ = opened.pop()
            yield from ((start, at + 1), (start + 1, at))


def _nested(zones: list[Span], size: int) -> list[Span]:
    kept: list[Span] = []
    for start, stop in dict.fromkeys(zones):
        if 1 < stop - start < size and not any(
            start < first < stop < last or first < start < last < stop for first, last in kept
        ):
            kept.append((start, stop))
    return kept
