"""Terms and copied tokens: their own options, and the removal of those that would break a rule."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.search.beam.records import NONE
from mtcore.search.beam.rules import rules_of
from mtcore.search.options.base import LINK, Listed, Options, Request, listed_options
from mtcore.search.sentences import Required, Sentences
from storage.columns import Ragged, expand, offsets_of
from storage.jit import leaf

_FAR = 1 << 30


class RequiredSpans:
    """Offers each required span its target, which no model need know."""

    features = ()

    def fetch(self, request: Request) -> Options:
        return listed_options(request, self._listed(request.sentences))

    def _listed(self, sentences: Sentences) -> Iterator[Listed]:
        for span in sentences.required:
            number = int(np.searchsorted(sentences.offsets, span.start, "right")) - 1
            first, links = sentences.offsets[number], _links(span, sentences.words)
            yield Listed(number, span.start - first, span.stop - first, span.target, links, {})


def _links(span: Required, words: Ragged) -> list[tuple[int, int]]:
    """A word that stands on both sides is linked to itself, and the others along the diagonal."""
    targets, sources, links = dict(enumerate(span.target)), [], set()
    for at in range(span.stop - span.start):
        word = words.row(span.start + at).tobytes().decode()
        twin = next((place for place, target in targets.items() if target == word), None)
        if twin is None:
            sources.append(at)
        else:
            links.add((at, twin))
            del targets[twin]
    places, steps = list(targets), max(len(sources), len(targets)) if sources and targets else 0
    links |= {
        (sources[k * len(sources) // steps], places[k * len(places) // steps]) for k in range(steps)
    }
    return sorted(links)


class _Demands(NamedTuple):
    words: np.ndarray  # WORD
    zones: np.ndarray  # ZONE
    within: np.ndarray  # each word's required span, or NONE
    spans: np.ndarray  # (required spans, 2)
    targets: Ragged  # of those spans
    reserved: np.ndarray  # for each word of the vocabulary


def obeying(
    options: Options, vocabulary: Vocabulary, sentences: Sentences, reserved: Collection[str]
) -> Options:
    """Only the options that keep to the rules, as far as their words and links can tell.

    A longer phrase stays if it translates a required span as it must be, so that the words
    around a term can fit it. A reserved word may come only from a required span.
    """
    demands = _demands(vocabulary, sentences, reserved)
    places = np.flatnonzero(options.spans != NONE)
    starts, lengths = np.divmod(places, options.spans.shape[1])
    stops, phrases = starts + lengths + 1, options.spans.flat[places]
    marked = demands.within != NONE
    marked[demands.zones["start"]] = marked[demands.zones["stop"] - 1] = True
    marks = offsets_of(marked)
    # Spans that touch no rule go on sharing their phrase.
    keys = np.where(marks[stops] > marks[starts], len(options.starts) + places, phrases)
    _, firsts, new_phrases = np.unique(keys, return_index=True, return_inverse=True)
    pairs = expand(options.starts[phrases[firsts]], options.starts[phrases[firsts] + 1])
    links = options.links or Ragged(np.zeros(0, LINK), np.zeros(options.targets.rows + 1, np.int64))
    kept = np.empty(len(pairs.data), bool)
    _judge(demands, options.targets, links, starts[firsts], stops[firsts], pairs, kept)
    return options.with_phrases(
        places, new_phrases, Ragged(pairs.data[kept], offsets_of(kept)[pairs.offsets])
    )


def _demands(vocabulary: Vocabulary, sentences: Sentences, reserved: Collection[str]) -> _Demands:
    required = sentences.required
    rules = rules_of(sentences.offsets, sentences.zones, sentences.ordered)
    ids = vocabulary.ids(Ragged.of_strings(word for span in required for word in span.target))
    return _Demands(
        rules.words,
        rules.zones,
        sentences.within_required(),
        np.array([span[:2] for span in required], np.int64).reshape(-1, 2),
        Ragged.from_lengths(ids, [len(span.target) for span in required]),
        np.isin(np.arange(len(vocabulary)), vocabulary.ids(Ragged.of_strings(reserved))),
    )


@leaf
def _stretch(links: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    """The target positions from the first to the last that a span links to, as a slice."""
    low, high = _FAR, 0
    for at in range(0, len(links), 2):
        if start <= links[at] < stop:
            target = int(np.int64(links[at + 1]))
            low, high = min(low, target), max(high, target + 1)
    return min(low, high), high


@leaf
def _is_alone(links: np.ndarray, start: int, stop: int, low: int, high: int) -> bool:
    """Whether no word outside a span links into a stretch of the target."""
    strays = 0
    for at in range(0, len(links), 2):
        strays += low <= links[at + 1] < high and not start <= links[at] < stop
    return strays == 0


@leaf
def _holds_required(
    demands: _Demands, target: np.ndarray, links: np.ndarray, start: int, stop: int
) -> bool:
    reserved, latest_ordered = 0, NONE
    for word in range(start, stop):
        span = demands.within[word]
        if span == NONE:
            continue
        begins, ends = demands.spans[span, 0], demands.spans[span, 1]
        if begins < start or ends > stop:
            return False
        if word > begins:
            continue
        low, high = 0, len(target)
        if ends - begins < stop - start:
            low, high = _stretch(links, begins - start, ends - start)
        first = demands.targets.offsets[span]
        if high - low != demands.targets.offsets[span + 1] - first:
            return False
        if not _is_alone(links, begins - start, ends - start, low, high):
            return False
        for at in range(low, high):
            if target[at] != demands.targets.data[first + at - low]:
                return False
            reserved += demands.reserved[target[at]]
        if demands.words[begins].ordered_next < ends:
            if low < latest_ordered:
                return False
            latest_ordered = low
    for word in target:
        reserved -= demands.reserved[word]
    return reserved == 0


@leaf
def _keeps_zones(demands: _Demands, links: np.ndarray, start: int, stop: int) -> bool:
    """A zone's words stay together, at the end of the phrase where the zone goes on."""
    for word in range(start, stop):
        number = demands.words[word].zone
        while number != NONE:
            zone = demands.zones[number]
            begins, ends = zone.start - start, zone.stop - start
            low, high = _stretch(links, begins, ends)
            if low < high:
                low, high = 0 if zone.start < start else low, _FAR if zone.stop > stop else high
                if not _is_alone(links, begins, ends, low, high):
                    return False
            number = zone.outer
    return True


@leaf
def _judge(
    demands: _Demands,
    targets: Ragged,
    all_links: Ragged,
    starts: np.ndarray,
    stops: np.ndarray,
    pairs: Ragged,
    kept: np.ndarray,
) -> None:
    """Row i of `pairs` has the options of the span from `starts[i]` to `stops[i]`."""
    for row in range(len(starts)):
        start, stop = starts[row], stops[row]
        span = demands.within[start]
        is_required = (
            span != NONE and demands.spans[span, 0] == start and demands.spans[span, 1] == stop
        )
        for at in range(pairs.offsets[row], pairs.offsets[row + 1]):
            pair = pairs.data[at]
            target = targets.data[targets.offsets[pair] : targets.offsets[pair + 1]]
            links = all_links.data[all_links.offsets[pair] : all_links.offsets[pair + 1]]
            kept[at] = _holds_required(demands, target, links, start, stop) and (
                is_required or _keeps_zones(demands, links, start, stop)
            )
