"""A translation with all that an editor shows of it, as slices of the source and of the text."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

from mtcore.search.searcher import Found
from mtcore.text import tokens
from mtcore.text.passage import Output, Passage
from mtcore.text.segment import Span
from mtcore.text.steps.chain import Steps
from mtcore.translator.editing.completion import Completer
from mtcore.translator.glossary.terms import term_spans
from mtcore.translator.translation import Translation

_ALTERNATIVES = 8
_CLOSING = regex.compile(r"[,.;:!?)\]،؛؟]|-(?=\p{L})")
_PUNCTUATION = regex.compile(r"(?!['’-]\p{L})\p{P}")


class Alternative(NamedTuple):
    """`text` takes the place of `span`, which has the white space that must change too."""

    text: str
    span: Span


class ShownPhrase(NamedTuple):
    source: Span
    target: Span
    alternatives: list[Alternative]  # other translations of its source, best first


class Draft(NamedTuple):
    """`links` pair words, and `terms` pair a glossary's terms with their translations."""

    links: list[tuple[Span, Span]]
    phrases: list[ShownPhrase]
    terms: list[tuple[Span, Span]]


def draft(completer: Completer, text: str, best: Translation) -> Draft:
    """How `text` translates the completer's source. `best` is what `translate` gives."""
    passage, target = completer.passage, completer.target
    terms = [term for term in term_spans(passage, text, inflected=True) if term]
    if not (completer.is_plain and passage.spans() and text.strip()):
        return Draft([], [], terms)
    segments = passage.segments
    if text != best.text or best.from_memory:
        begun = [completer.prefixed(*each) for each in enumerate(completer.shares(text, True))]
        segments = begun + segments[len(begun) :]
    found = completer.search(segments, 3 * _ALTERNATIVES)
    output = completer.restored([own[0] for own in found.candidates])
    sources, place = passage.spans(), _placer(output.text, text)
    links = [(sources[i], place(output.spans[j])) for i, j in output.links(passage)]
    if text == best.text and best.spans:
        links = best.spans
    phrases = []
    for source, span, options in _phrases(passage, output, found):
        start, stop = span = place(span)
        if start < stop:
            others = _spelled(options, target, passage, source, text[start:stop], not start)
            phrases.append(ShownPhrase(source, span, [_set_in(text, span, x) for x in others]))
    shown = [
        (a, b) for a, b in links if passage.text[slice(*a)].strip() and text[slice(*b)].strip()
    ]
    return Draft(shown, phrases, terms)


def _set_in(text: str, span: Span, words: str) -> Alternative:
    """A phrase such as ", because" touches the word before it, and "since" must not."""
    start, stop = span
    if _CLOSING.match(words):
        start = len(text[:start].rstrip(" "))
    elif start and _CLOSING.match(text[start]) and _needs_space(text[start - 1], words[0]):
        words = " " + words
    if not text[stop - 1].isalnum() and _needs_space(words[-1], text[stop : stop + 1]):
        words += " " * (text[stop].isalnum() and words[-1] not in "-'’([„“«")
    return Alternative(words, (start, stop))


def _needs_space(before: str, after: str) -> bool:
    return all(each.strip() and not tokens.is_unspaced(each) for each in (before, after))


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


def _phrases(
    passage: Passage, output: Output, found: Found
) -> Iterator[tuple[Span, Span, list[tuple[str, ...]]]]:
    """Each phrase's characters on both sides, and the options that the search had for it."""
    sources, targets = iter(passage.spans()), iter(output.spans)
    for row, (segment, sentence) in enumerate(zip(passage.segments, output.sentences, strict=True)):
        own_sources = list(itertools.islice(sources, len(segment.tokens)))
        own_targets = list(itertools.islice(targets, len(sentence.tokens)))
        is_intact = len(sentence.tokens) == len(found.candidates[row][0].tokens)
        for phrase in found.phrases[row]:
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
    if passage.markup and regex.search(r"[<\[\]*]", current):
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
