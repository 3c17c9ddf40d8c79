"""Puts a source's tags, or any spans of its characters, on the matching words of a translation."""

import bisect
import dataclasses
import re
from collections.abc import Iterator, Sequence

import numpy as np

from mtcore.models.align.links.texts import TextAligner
from mtcore.models.align.project.pieces import Posteriors, Unprojectable, infer
from mtcore.models.align.project.stretches import choose
from mtcore.text.markup import Element, Markup, parse
from mtcore.text.placing import held_by, put_tags
from mtcore.text.segment import Span
from mtcore.text.steps.tags import escaped

_LEAST_LINK = 0.05
_LEAST_EVIDENCE = 0.1  # Expected links of a span, below which it has no counterpart
_STRAY_TAG = re.compile(r"</[A-Za-z][^<>]*>?|<[A-Za-z][\w:.-]*(?:\s[^<>]*=[^<>]*>?|\s*>)")
# A tag that is whole without a partner: XML's empty ones, HTML's void ones and TMX's codes
_WHOLE_TAG = re.compile(
    r"<[!?].*|.*/>|<[^/].*</\w+>|<(?:area|base|br|col|embed|hr|img|input|link|meta|wbr)\b.*",
    re.IGNORECASE | re.DOTALL,
)


def project_spans(
    aligner: TextAligner, source: str, target: str, spans: Sequence[Span]
) -> list[Span | None]:
    """The target's characters for each span, or None where the translation has left it out."""
    for start, stop in spans:
        if not 0 <= start <= stop <= len(source):
            raise Unprojectable(
                f"has the span ({start}, {stop}), but {len(source)} characters. "
                "Give (start, stop) within the source, as in a slice."
            )
    pair = infer(aligner, source, target, [edge for span in spans for edge in span])
    held = [held_by(pair.source.spans, span) for span in spans]
    evidence = (pair.forward + pair.reverse).sum(1) / 2
    linked = [own for own in held if evidence[slice(*own)].sum() > _LEAST_EVIDENCE]
    chosen = choose(pair, linked)
    return [pair.target.characters(chosen[own]) if own in chosen else None for own in held]


def project_tags(aligner: TextAligner, source: str, target: str) -> str:
    """The plain `target` with all the tags of `source`, nested as they are there."""
    markup = parse(source)
    _check(markup)
    if any(not each.is_tag and each.opening in target for each in _all(markup.elements)):
        # The translation kept these stars or underscores, so they are not emphasis.
        markup = markup._replace(elements=_tags_only(markup.elements))
    if not markup.elements:
        return target
    if any(each.is_tag for each in _all(markup.elements)):
        target = escaped(target, markup.plain)
    spans = {each.span: _in_plain(markup, each.span) for each in _all(markup.elements)}
    pair = infer(aligner, markup.plain, target, [edge for span in spans.values() for edge in span])
    held = {span: held_by(pair.source.spans, plain) for span, plain in spans.items()}
    stretches = choose(pair, held.values())
    chosen = {
        span: pair.target.characters(stretches[own])
        for span, own in held.items()
        if own in stretches
    }
    origins = [*markup.origins, len(source)]
    in_source = [
        (origins[a], origins[b - 1] + 1 if a < b else origins[a]) for a, b in pair.source.spans
    ]
    return put_tags(markup, in_source, target, pair.target.spans, _links(pair), chosen=chosen)[0]


def _check(markup: Markup) -> None:
    """The parser takes broken markup for text, so that translation never fails."""
    lone = (each.opening for each in _all(markup.elements) if each.is_tag and not each.closing)
    strays = [tag for tag in lone if not _WHOLE_TAG.fullmatch(tag)] + _STRAY_TAG.findall(
        markup.plain
    )
    if strays:
        raise Unprojectable(
            f"has broken markup at {strays[0][:40]!r}. Close each element within its parent, "
            "and write a < that is text as &lt;."
        )


def _all(elements: list[Element]) -> Iterator[Element]:
    for element in elements:
        yield element
        yield from _all(element.children)


def _tags_only(elements: list[Element]) -> list[Element]:
    kept = []
    for element in elements:
        children = _tags_only(element.children)
        kept += [dataclasses.replace(element, children=children)] if element.is_tag else children
    return kept


def _in_plain(markup: Markup, span: Span) -> Span:
    return bisect.bisect_left(markup.origins, span[0]), bisect.bisect_left(markup.origins, span[1])


def _links(pair: Posteriors) -> dict[tuple[int, int], float]:
    """These place the tags that hold nothing."""
    mean = (pair.forward + pair.reverse) / 2
    return {(i, j): float(mean[i, j]) for i, j in np.argwhere(mean > _LEAST_LINK).tolist()}
