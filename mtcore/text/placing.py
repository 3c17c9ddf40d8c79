"""Puts a source's tags around the words of a translation that are linked to what they held.

Each element takes the stretch of target tokens with the most links from inside it and the fewest
from outside, within its parent's stretch and clear of its siblings'. So the result is well formed
whatever the links are (Joanis et al. 2013).
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mtcore.text.markup import Element, Markup
from mtcore.text.passage import Edit, edited, held_by
from mtcore.text.segment import Span
from mtcore.text.tokens import is_unspaced

Weights = Mapping[tuple[int, int], float]  # of links between source and target tokens

_OUTSIDE = 0.5  # what a link from outside an element counts against one from inside
_UNLINKED = 0.01
_NEAR = 10  # source units


def put_tags(
    markup: Markup,
    source_spans: Sequence[Span],
    target: str,
    target_spans: Sequence[Span],
    links: Weights,
    sentences: Sequence[tuple[Span, Span]] = (),
    chosen: Mapping[Span, Span] | None = None,
) -> tuple[str, list[Span]]:
    """The tagged target, and its tokens' new spans. `source_spans` lie in the tagged source.

    An element that holds one of `sentences`, given by its characters on each side, gets all of it.
    `chosen` gives some elements, by their spans, just the characters of the target to hold.
    """
    units = _units(markup, source_spans, target, target_spans, links)
    placer = _Placer(markup, target, units, sentences)
    placer.chosen = {own: held_by(units.targets, span) for own, span in (chosen or {}).items()}
    placer.place(markup.elements, (0, len(units.sources)), (0, len(units.targets)))
    return edited(target, target_spans, placer.edits)


class _Units(NamedTuple):
    """What tags can stand between: tokens that have characters, and parts of one, as in H<sub>2."""

    sources: list[Span]
    targets: list[Span]
    links: list[dict[int, float]]  # of each source unit, by target unit


def _units(
    markup: Markup,
    source_spans: Sequence[Span],
    target: str,
    target_spans: Sequence[Span],
    links: Weights,
) -> _Units:
    source_parts = [_parts(markup, span) for span in source_spans]
    target_parts = [[span] if target[slice(*span)].strip() else [] for span in target_spans]
    linked: dict[Span, dict[Span, float]] = defaultdict(dict)
    for (source, to), weight in links.items():
        parts, (start, stop) = source_parts[source], target_spans[to]
        pairs: Iterable[tuple[Span, Span]] = itertools.product(parts, target_parts[to])
        if parts[1:] and "".join(markup.text[a:b] for a, b in parts) == target[start:stop]:
            edges = itertools.accumulate((b - a for a, b in parts), initial=start)
            target_parts[to] = list(itertools.pairwise(edges))
            pairs = zip(parts, target_parts[to], strict=True)
        for part, other in pairs:
            linked[part][other] = weight
    sources, targets = (list(itertools.chain(*side)) for side in (source_parts, target_parts))
    places = {span: at for at, span in enumerate(targets)}
    numbered = [
        {places[other]: weight for other, weight in linked[part].items() if other in places}
        for part in sources
    ]
    return _Units(sources, targets, numbered)


def _parts(markup: Markup, span: Span) -> list[Span]:
    """A source token's characters, less the tags among them."""
    first, last = (bisect.bisect(markup.tags, (edge, edge)) for edge in span)
    edges = [span[0], *itertools.chain(*markup.tags[first:last]), span[1]]
    parts = zip(edges[::2], edges[1::2], strict=True)
    return [(start, stop) for start, stop in parts if markup.text[start:stop].strip()]


class _Placer:
    def __init__(
        self, markup: Markup, target: str, units: _Units, sentences: Sequence[tuple[Span, Span]]
    ) -> None:
        self.edits: list[Edit] = []
        self.chosen: dict[Span, Span] = {}
        self._markup, self._text, self._sentences = markup, target, sentences
        self._sources, self._targets, self._links = units
        self._totals = self._linked((0, len(self._sources)))
        self._sentence_starts = {
            held_by(self._sources, source)[0]: held_by(self._targets, translation)[0]
            for source, translation in sentences
        }

    def place(self, elements: list[Element], sources: Span, room: Span) -> None:
        """Write siblings, whose parent holds `sources` and has been given the units of `room`."""
        held = [held_by(self._sources, element.span) for element in elements]
        inside = [self._linked(own) for own in held]
        for element, weights in zip(elements, inside, strict=True):
            for unit in self._in_whole_sentences(element.span):
                weights[unit] += 1
        free = set(range(*room))
        stretches: dict[int, Span] = {}
        for at, element in enumerate(elements):
            if (own := self.chosen.get(element.span)) and free.issuperset(range(*own)):
                stretches[at] = own
                free.difference_update(range(*own))
        for at in sorted(range(len(elements)), key=lambda at: -sum(inside[at].values())):
            if held[at][0] < held[at][1] and free and at not in stretches:
                is_all = held[at] == sources and len(free) == room[1] - room[0]
                stretches[at] = room if is_all else self._stretch(inside[at], free, held[at], room)
                free.difference_update(range(*stretches[at]))
        ends = {unit: stop for start, stop in stretches.values() for unit in range(start + 1, stop)}
        for at, element in enumerate(elements):
            if at not in stretches:
                point = self._point(element, held[at][0], sources, room)
                stretches[at] = (ends.get(point, point),) * 2
        for at in sorted(stretches, key=lambda at: (stretches[at], at)):
            self._write(elements[at], held[at], stretches[at], room)

    def _linked(self, sources: Span) -> dict[int, float]:
        weights: dict[int, float] = defaultdict(float)
        for links in self._links[slice(*sources)]:
            for unit, weight in links.items():
                weights[unit] += weight
        return weights

    def _in_whole_sentences(self, span: Span) -> Iterator[int]:
        first = bisect.bisect_left(self._sentences, span[0], key=lambda each: each[0][0])
        last = bisect.bisect_right(self._sentences, span[1], key=lambda each: each[0][1])
        for _, translation in self._sentences[first:last]:
            yield from range(*held_by(self._targets, translation))

    def _stretch(self, inside: dict[int, float], free: set[int], held: Span, room: Span) -> Span:
        """The best run of free units, by Kadane's method, or else the nearest free one."""
        linked = [unit for unit in inside if unit in free]
        if not linked:
            near = self._before(held[0], room)
            unit = min(free, key=lambda unit: (abs(unit - near) + 2 * self._totals[unit], unit))
            return unit, unit + 1
        best, total, start = (float("-inf"), (0, 0)), 0.0, 0
        for unit in range(min(linked), max(linked) + 1):
            if unit not in free:
                total = 0.0
                continue
            if total <= 0:
                total, start = 0.0, unit
            weight = inside.get(unit, 0.0)
            total += weight - _OUTSIDE * (self._totals[unit] - weight) - _UNLINKED
            if total > best[0]:
                best = total, (start, unit + 1)
        return best[1]

    def _point(self, element: Element, source: int, sources: Span, room: Span) -> int:
        """The unit before which a lone tag goes. One that touched a word stays with that word."""
        if source <= sources[0] or source >= sources[1]:
            return room[source > sources[0]]
        if room[0] <= self._sentence_starts.get(source, -1) <= room[1]:
            return self._sentence_starts[source]
        left, right = self._spaces(element)
        units = [unit for unit in self._links[source - 1] if room[0] <= unit < room[1]]
        if right and not left and units:
            return max(units) + 1
        point = self._before(source, room)
        # If the words on its two sides have changed places, it still stands between them.
        return min(units) if point == room[0] and units and left == right else point

    def _before(self, source: int, room: Span) -> int:
        """The first unit of the translation of this word, or of the next that has one."""
        for links in self._links[source : source + _NEAR]:
            if units := [unit for unit in links if room[0] <= unit < room[1]]:
                return min(units, key=lambda unit: (-links[unit], unit))
        return room[1]

    def _spaces(self, element: Element) -> tuple[int, int]:
        """How much white space the source has on either side of an element's start."""
        plain, at = self._markup.plain, bisect.bisect_left(self._markup.origins, element.span[0])
        before, after = plain[max(at - 100, 0) : at], plain[at : at + 100]
        left = 0 if element.parts_words else len(before) - len(before.rstrip())
        return left, len(after) - len(after.lstrip())

    def _write(self, element: Element, held: Span, stretch: Span, room: Span) -> None:
        start, stop = stretch
        if start < stop:
            first, last = self._targets[start][0], self._targets[stop - 1][1]
            if start == 0:
                first = self._at_edge(element.span[0], first)
            if stop == len(self._targets):
                last = self._at_edge(element.span[1], last)
            is_glued = element.parts_words and self._done() == first - 1 >= 0
            self._add(first - (is_glued and self._text[first - 1] == " "), first, element.opening)
            self.place(element.children, held, stretch)
            self._add(last, last, element.closing)
        elif element.is_tag or element.opening.endswith("["):
            first, last, before, after = self._gap(element, start, room)
            self._add(first, last, before + element.opening)
            self.place(element.children, held, stretch)
            self._add(last, last, element.closing + after)
        else:  # Emphasis around nothing would be read as stars.
            self.place(element.children, held, stretch)

    def _gap(self, element: Element, point: int, room: Span) -> tuple[int, int, str, str]:
        """What a lone tag replaces, and the spaces to add so that it is spaced as it was."""
        start = self._targets[point - 1][1] if point else 0
        stop = self._targets[point][0] if point < len(self._targets) else len(self._text)
        left, right = self._spaces(element)
        if point in room:
            place = stop if point == room[0] and point < len(self._targets) else start
            if point in (0, len(self._targets)):
                place = self._at_edge(element.span[0], place)
            return place, place, "", ""
        if element.parts_words and self._text[start:stop] == " ":
            return start, stop, "", ""
        if stop - start == left + right:
            return start + left, start + left, "", ""
        if start < stop:
            place = start if right and not left else stop
            return place, place, "", " " if left and right else ""
        is_spaced = not (is_unspaced(self._text[start - 1]) or is_unspaced(self._text[stop:]))
        return start, start, " " if left and is_spaced else "", ""

    def _at_edge(self, origin: int, default: int) -> int:
        """The white space at a text's ends is kept, and a tag within it keeps its place there."""
        plain, text = self._markup.plain, self._text
        at = bisect.bisect_left(self._markup.origins, origin)
        if default <= len(text) - len(text.lstrip()) and not plain[:at].strip():
            return min(at, len(text) - len(text.lstrip()))
        if default >= len(text.rstrip()) and not plain[at:].strip():
            return max(len(text) - len(plain) + at, len(text.rstrip()))
        return default

    def _done(self) -> int:
        return self.edits[-1].stop if self.edits else 0

    def _add(self, start: int, stop: int, text: str) -> None:
        start = max(start, self._done())
        self.edits.append(Edit(start, max(start, stop), text))
