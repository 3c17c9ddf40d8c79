"""What a system's memories answer: exact matches, filled-in ones, and the nearest segments."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mtcore.text.message import Message, Origin
from mtcore.translator.memory.pairs import ApprovedPair, Memory
from mtcore.translator.memory.templates import normal

# The plural forms that a message with no count takes, from the least fit to the best.
_GENERAL_FORMS = ("one", "many", "other")


class Match(NamedTuple):
    """A stored pair. `percent` is 100 less its source's edit distance in a hundred characters."""

    source: str
    target: str
    percent: int
    learned: bool


class Recalled(NamedTuple):
    """`text` is the target of `pair`, filled in unless the source `is_same`.

    Without `is_same_use`, the pair was approved for another context or for no known plural form.
    """

    text: str
    origin: Origin
    pair: ApprovedPair
    is_same: bool
    is_same_use: bool


def recall(memories: Sequence[Memory], messages: Sequence[Message]) -> list[Iterator[Recalled]]:
    """For each message, what the memories offer, best first. Of equals, an earlier memory wins."""
    sources = [message.text for message in messages]
    found = [[(memory, pairs) for pairs in memory.like(sources)] for memory in memories]
    return [_offers(message, own) for message, *own in zip(messages, *found, strict=True)]


def _offers(message: Message, found: list[tuple[Memory, list[ApprovedPair]]]) -> Iterator[Recalled]:
    """Another plural form is never offered, since its endings would be wrong."""
    fitting = [
        (_rank(message, pair, memory), memory, pair)
        for memory, pairs in found
        for pair in pairs
        if pair.plural == message.plural or not (pair.plural and message.plural)
    ]
    for rank, memory, pair in sorted(fitting, key=lambda each: each[0], reverse=True):
        text = pair.target if rank[0] else memory.templates.fill(pair[:2], message.text)
        if text is not None:
            is_same_use = _is_same_form(message, pair) and pair.context == message.context
            yield Recalled(text, memory.origin, pair, bool(rank[0]), is_same_use)


def _rank(message: Message, pair: ApprovedPair, memory: Memory) -> tuple[int, ...]:
    """A lesson that names no key corrects its source under every key."""
    has_key = pair.key == message.key
    return (
        normal(pair.source) == normal(message.text),
        _is_same_form(message, pair),
        pair.context == message.context,
        not pair.context,
        has_key or (memory.origin == "lesson" and not pair.key),
        memory.origin == "lesson",
        pair.plural == message.plural,
        _GENERAL_FORMS.index(pair.plural) if pair.plural in _GENERAL_FORMS else -1,
    )


def _is_same_form(message: Message, pair: ApprovedPair) -> bool:
    forms = {message.plural, pair.plural}
    return len(forms) == 1 or forms in ({"", "one"}, {"", "other"})


def nearest(memories: Sequence[Memory], segment: str, count: int, least: float) -> list[Match]:
    """The best first. Of one source, only the first memory's translation is given."""
    best: dict[str, Match] = {}
    for memory in memories:
        for match in _near(memory, normal(segment), count, least):
            best.setdefault(normal(match.source), match)
    return sorted(best.values(), key=lambda m: (-m.percent, not m.learned, m.source))[:count]


def _near(memory: Memory, segment: str, count: int, least: float) -> Iterator[Match]:
    from rapidfuzz import process
    from rapidfuzz.distance import Levenshtein

    scorer, learned = Levenshtein.normalized_similarity, memory.origin == "lesson"
    for sources, targets in memory.batches():
        found = process.extract(
            segment, sources, scorer=scorer, limit=count, score_cutoff=least / 100
        )
        for source, share, row in found:
            yield Match(source, targets[row], int(round(100 * share, 6)), learned)
