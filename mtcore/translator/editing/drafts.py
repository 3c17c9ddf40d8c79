"""A translation with all that an editor shows of it, as slices of the source and of the text."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

from mtcore.search.results import phrases
from mtcore.text import tokens
from mtcore.text.passage import Passage
from mtcore.text.segment import Span
from mtcore.text.steps.chain import Steps
from mtcore.translator.editing.completion import Completer, Decoded
from mtcore.translator.glossary.terms import term_spans
from mtcore.translator.translation import Translation

_ALTERNATIVES = 8
_PUNCTUATION = regex.compile(r"(?!['’-]\p{L})\p{P}")


class Phrase(NamedTuple):
    source: Span
    target: Span
    alternatives: list[str]  # other translations of its source, best first


class Draft(NamedTuple):
    """`links` pair words, and `terms` pair a glossary's terms with their translations."""

    text: str
    links: list[tuple[Span, Span]]
    phrases: list[Phrase]
    terms: list[tuple[Span, Span]]
    from_memory: bool


def draft(completer: Completer, source: str, text: str, best: Translation) -> Draft:
    """How `text` translates `source`. `best` is the translation that `translate` gives."""
    free, target = completer.decode(source, ""), completer.target
    decoded = free if free.output.text == text else completer.decode(source, text)
    passage, output = decoded.passage, decoded.output
    sources, place = passage.spans(), _placer(output.text, text)
    links = [(sources[i], place(output.spans[j])) for i, j in output.links(passage)]
    if text == best.text and best.spans:
        links = best.spans
    found = []
    for source_span, span, options in _phrases(decoded, free):
        start, stop = place(span)
        if start < stop:
            others = _spelled(options, target, passage, source_span, text[start:stop], not start)
            found.append(Phrase(source_span, (start, stop), others))
    return Draft(
        text,
        [(a, b) for a, b in links if source[slice(*a)].strip() and text[slice(*b)].strip()],
        found,
        [term for term in term_spans(passage, text, inflected=True) if term],
        best.from_memory and text == best.text,
    )


def _placer(restored: str, text: str) -> Callable[[Span], Span]:
    """From slices of the decoder's text to those of a text that differs a little."""
    places = [0] * (len(restored) + 1)
    for _, start, stop, first, last in Levenshtein.opcodes(restored, text).as_list():
        places[start:stop] = [min(first + at, last) for at in range(stop - start)]
    places[-1] = len(text)

    def place(span: Span) -> Span:
        start, stop = span
        if start == stop:
            return places[start], places[start]
        return places[start], min(places[stop - 1] + 1, places[stop])

    return place


def _phrases(decoded: Decoded, free: Decoded) -> Iterator[tuple[Span, Span, list[tuple[str, ...]]]]:
    """Each phrase's characters on both sides, and the options that the `free` search had for it."""
    passage, output = decoded.passage, decoded.output
    if not free.passage.spans():
        return
    sources, targets = iter(passage.spans()), iter(output.spans)
    for row, (segment, sentence) in enumerate(zip(passage.segments, output.sentences, strict=True)):
        own_sources = list(itertools.islice(sources, len(segment.tokens)))
        own_targets = list(itertools.islice(targets, len(sentence.tokens)))
        is_intact = len(sentence.tokens) == decoded.found.words.lengths[row]
        for phrase in phrases(decoded.batch, decoded.found, row, 3 * _ALTERNATIVES, free.batch):
            start, stop = phrase.source
            linked = sorted(to for at, to in sentence.links if start <= at < stop)
            places = range(*phrase.target) if is_intact else linked
            if places and own_sources[start:stop]:
                span = own_targets[places[0]][0], own_targets[places[-1]][1]
                yield (own_sources[start][0], own_sources[stop - 1][1]), span, phrase.alternatives


def _spelled(
    options: list[tuple[str, ...]],
    target: Steps,
    passage: Passage,
    source: Span,
    current: str,
    is_first: bool,
) -> list[str]:
    """Options as text that can stand in the place of `current`."""
    start, stop = source
    if passage.markup and "<" in current:
        return []  # They would lose the tag.
    copies = [passage.text[a:b] for a, b in passage.copies() if start <= a and b <= stop]
    texts = []
    for option in options:
        if target.has_marks:
            left = iter(copies)
            words = [next(left, "") if t in tokens.CLASSES else tokens.unescape(t) for t in option]
            text = tokens.lay_out(tokens.gaps(option), words)[0].strip()
        else:
            text = " ".join(option)
        texts.append(target.usage.capitalized(text) if is_first and current[0].isupper() else text)
    # Stray punctuation is the aligner's noise, and no other way to say the phrase.
    marks = _marks(current + passage.text[start:stop])
    clean = (text for text in dict.fromkeys(texts) if _marks(text) <= marks)
    return [text for text in clean if text and text != current][:_ALTERNATIVES]


def _marks(text: str) -> set[str]:
    return set(_PUNCTUATION.findall(text))
