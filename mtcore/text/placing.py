"""Puts a source's tags around the words of a translation that are linked to what they held.

Each element takes the stretch of target tokens with the most links from inside it and the fewest
from outside, within its parent's stretch and clear of its siblings'. So the result is well formed
whatever the links are (Joanis et al. 2013).
"""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from mtcore.text.markup import MAY_HAVE_MARKUP, Element, Markup, parse
from mtcore.text.passage import Edit, Output, Passage, Step, edited, held_by
from mtcore.text.segment import Span
from mtcore.text.tokens import CLASSES, is_unspaced

Weights = Mapping[tuple[int, int], float]  # of links between source and target tokens

_OUTSIDE = 0.5  # what a link from outside an element counts against one from inside
_UNLINKED = 0.01
_COPY = 10.0  # Its link is certain.
_ENTITY = re.compile(r"&#?\w+;")
_BARE = re.compile(r"<|&(?!#?\w+;)")
_XML_ESCAPES = {"<": "&lt;", "&": "&amp;"}


class Tags(Step):
    def rewrite(self, line: str) -> str:
        return parse(line).plain if MAY_HAVE_MARKUP.search(line) else line

    def apply(self, passage: Passage) -> None:
        if MAY_HAVE_MARKUP.search(passage.text):
            markup = parse(passage.text, mask_code=True)
            if markup.elements:
                passage.markup, passage.plain, passage.origins = (
                    markup,
                    markup.plain,
                    markup.origins,
                )

    def needs_links(self, passage: Passage) -> bool:
        return passage.markup is not None

    def undo(self, passage: Passage, output: Output) -> None:
        markup = passage.markup
        if (markup and any(each.is_tag for each in markup.elements)) or _ENTITY.search(
            passage.text
        ):
            _escape(passage, output)
        if markup:
            tokens = [token for sentence in output.sentences for token in sentence.tokens]
            links = {
                link: _COPY if tokens[link[1]] in CLASSES else 1.0 for link in output.links(passage)
            }
            output.text, output.spans = put_tags(
                markup, passage.spans(), output.text, output.spans, links
            )


def _escape(passage: Passage, output: Output) -> None:
    """A < or & from the models stays text, unless the source has such bare ones itself."""
    if _BARE.search(passage.markup.plain if passage.markup else passage.text):
        return
    tokens = (token for sentence in output.sentences for token in sentence.tokens)
    edits = [
        Edit(at, at + 1, _XML_ESCAPES[output.text[at]])
        for token, (start, stop) in zip(tokens, output.spans, strict=True)
        if token not in CLASSES
        for at in range(start, stop)
        if _BARE.match(output.text, at)
    ]
    output.text, output.spans = edited(output.text, output.spans, edits)


def put_tags(
    markup: Markup,
    source_spans: Sequence[Span],
    target: str,
    target_spans: Sequence[Span],
    links: Weights,
) -> tuple[str, list[Span]]:
    """The tagged target, and its tokens' new spans. `source_spans` lie in the tagged source."""
    placer = _Placer(markup, source_spans, target, target_spans, links)
    placer.place(markup.elements, (0, len(placer.sources)), (0, len(placer.targets)))
    return edited(target, target_spans, placer.edits)


class _Placer:
    """Works on units: the tokens that have characters, and the parts of a copy that tags cut."""

    def __init__(
        self,
        markup: Markup,
        source_spans: Sequence[Span],
        target: str,
        target_spans: Sequence[Span],
        links: Weights,
    ) -> None:
        self.edits: list[Edit] = []
        self._markup, self._text = markup, target
        joined: dict[tuple[Span, Span], float] = {}
        source_parts = [self._parts(span) for span in source_spans]
        target_parts = [[span] if target[slice(*span)].strip() else [] for span in target_spans]
        for (source, to), weight in links.items():
            parts, (start, stop) = source_parts[source], target_spans[to]
            pairs = list(itertools.product(parts, target_parts[to]))
            if parts[1:] and "".join(markup.text[a:b] for a, b in parts) == target[start:stop]:
                edges = itertools.accumulate((b - a for a, b in parts), initial=start)
                target_parts[to] = list(itertools.pairwise(edges))  # as in H<sub>2</sub>O
                pairs = list(zip(parts, target_parts[to], strict=True))
            joined.update(dict.fromkeys(pairs, weight))
        self.sources = list(itertools.chain.from_iterable(source_parts))
        self.targets = list(itertools.chain.from_iterable(target_parts))
        source_at, target_at = (
            {s: at for at, s in enumerate(each)} for each in (self.sources, self.targets)
        )
        self._links: list[dict[int, float]] = [{} for _ in self.sources]
        self._totals = [0.0] * len(self.targets)
        for (source_span, target_span), weight in joined.items():
            if target_span in target_at:
                self._links[source_at[source_span]][target_at[target_span]] = weight
                self._totals[target_at[target_span]] += weight

    def _parts(self, span: Span) -> list[Span]:
        tags = self._markup.tags
        inner = tags[
            bisect.bisect(tags, (span[0], span[0])) : bisect.bisect(tags, (span[1], span[1]))
        ]
        edges = [span[0], *itertools.chain.from_iterable(inner), span[1]]
        parts = zip(edges[::2], edges[1::2], strict=True)
        return [(start, stop) for start, stop in parts if self._markup.text[start:stop].strip()]

    def place(self, elements: list[Element], sources: Span, room: Span) -> None:
        """Write siblings, whose parent holds `sources` and has been given the units of `room`."""
        held = [held_by(self.sources, element.span) for element in elements]
        inside = [self._linked(own) for own in held]
        free = set(range(*room))
        stretches: dict[int, Span] = {}
        for at in sorted(range(len(elements)), key=lambda at: -sum(inside[at].values())):
            if held[at][0] < held[at][1] and free:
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
        left, right = self._spaces(element)
        units = [unit for unit in self._links[source - 1] if room[0] <= unit < room[1]]
        if right and not left and units:
            return max(units) + 1
        point = self._before(source, room)
        # If the words on its two sides have changed places, it still stands between them.
        return min(units) if point == room[0] and units and left == right else point

    def _before(self, source: int, room: Span) -> int:
        """The first unit of the translation of this word, or of the next that has one."""
        for links in self._links[source : source + 10]:
            if units := [
                unit
                for unit, weight in links.items()
                if room[0] <= unit < room[1] and weight == max(links.values())
            ]:
                return min(units)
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
            first, last = self.targets[start][0], self.targets[stop - 1][1]
            if start == 0:
                first = self._at_edge(element.span[0], first)
            if stop == len(self.targets):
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
        start = self.targets[point - 1][1] if point else 0
        stop = self.targets[point][0] if point < len(self.targets) else len(self._text)
        left, right = self._spaces(element)
        if point in room:
            place = stop if point == room[0] and point < len(self.targets) else start
            if point in (0, len(self.targets)):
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
