"""From passages to their translations: decode every sentence, and undo the text steps."""

import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mtcore.search.decoder import Decoder
from mtcore.search.results import word_links
from mtcore.search.weights import Weights
from mtcore.text.passage import Links, Output, Passage, Sentence
from mtcore.text.segment import Span
from mtcore.text.steps.chain import Steps


class _Fields(NamedTuple):
    text: str
    score: float
    features: Weights
    links: Links | None


class Translation(_Fields):
    """`score` is the sum of `features` times the system's weights, as Moses has it.

    If links were asked for, `links` are pairs of source and target positions among the tokens,
    and `spans` are the same pairs as slices (start, stop) of the source and of `text`.
    `terms` are such pairs for the glossary's terms. One that is `from_memory` has a score of 0.
    Only the first four are items of the tuple.
    """

    spans: list[tuple[Span, Span]] | None = None
    terms: Sequence[tuple[Span, Span]] = ()
    from_memory = False


def translations(
    decoder: Decoder,
    steps: tuple[Steps, Steps],
    passages: Sequence[Passage],
    count: int,
    distinct: bool,
    links: bool,
    locate: Callable[[int], str],
) -> list[list[Translation]]:
    """Each passage's best. Its score and features are the sums of those of its sentences."""
    source, target = steps
    rows = [row for row, passage in enumerate(passages) for _ in passage.segments]
    segments = [segment for passage in passages for segment in passage.segments]
    is_linked = links or any(map(source.needs_links, passages))
    batch = decoder.fetch(segments, lambda at: locate(rows[at]), is_linked, source.classes)
    found = decoder.candidates(batch, count, distinct=distinct)
    texts, scores = batch.vocabulary.decode(found.words).to_strings(), found.scores.tolist()
    linked = word_links(batch, found) if is_linked else [[]] * len(texts)

    def translation(passage: Passage, chosen: Sequence[int]) -> Translation:
        sentences = [
            Sentence(texts[at].split(" ") if texts[at] else [], linked[at]) for at in chosen
        ]
        output = source.restore(passage, sentences, target)
        features = decoder.features.named(found.features[list(chosen)].sum(axis=0))
        score = sum(scores[at] for at in chosen)
        result = Translation(output.text, score, features, output.links(passage) if links else None)
        if links:
            result.spans = _spans(passage, output)
        return result

    lists = itertools.starmap(range, itertools.pairwise(found.offsets.tolist()))
    results = []
    for passage in passages:
        choices = _choices(list(itertools.islice(lists, len(passage.segments))), scores)
        own = [translation(passage, chosen) for chosen in itertools.islice(choices, count)]
        results.append(_distinct(own) if distinct and source.has_marks else own)
    return results


def _choices(lists: list[range], scores: list[float]) -> Iterator[tuple[int, ...]]:
    """Every way to take one candidate from each list, from the highest total score down."""
    heap = [(0.0, tuple(each.start for each in lists), 0)]
    while heap:
        loss, chosen, first = heapq.heappop(heap)
        yield chosen
        # Only lists from the last one changed move on, so that each way is reached once.
        for place, at in enumerate(chosen[first:], first):
            if at + 1 in lists[place]:
                following = (*chosen[:place], at + 1, *chosen[place + 1 :])
                heapq.heappush(heap, (loss + scores[at] - scores[at + 1], following, place))


def _distinct(found: list[Translation]) -> list[Translation]:
    """Other tokens may give the same text, as "the" and "The" do at a sentence's start."""
    firsts: dict[str, Translation] = {}
    for each in found:
        firsts.setdefault(each.text, each)
    return list(firsts.values())


def _spans(passage: Passage, output: Output) -> list[tuple[Span, Span]]:
    """Links to a mere mark of spacing are left out."""
    sources = passage.spans()
    pairs = [(sources[source], output.spans[target]) for source, target in output.links(passage)]
    return [
        (source, target)
        for source, target in pairs
        if passage.text[slice(*source)].strip() and output.text[slice(*target)].strip()
    ]
