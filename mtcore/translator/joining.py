"""From the translations of a message's plain texts to those of the message."""

from collections.abc import Sequence

from mtcore.search.weights import Weights
from mtcore.syntaxes.parsing import Parsed
from mtcore.text.passage import Links
from mtcore.translator.translation import Translation


def joined(
    parsed: Parsed, lists: Sequence[Sequence[Translation]], nothing: Translation
) -> list[Translation]:
    """The n-th takes each text's n-th. Empty if the best ones give no valid message.

    `nothing` is what a translation with no text to translate has but for its own text.
    """
    found: dict[str, Translation] = {}
    for rank in range(max(map(len, lists), default=1)):
        parts = [own[rank if rank < len(own) else 0] for own in lists]
        text = parsed.join([part.text for part in parts])
        if text is None and not rank:
            break
        if text is not None and text not in found:
            is_whole = [part.text for part in parts] == [text]
            found[text] = parts[0] if is_whole else _sum(text, parts or [nothing], not rank)
    return list(found.values())


def _sum(text: str, parts: Sequence[Translation], is_best: bool) -> Translation:
    """Links count the tokens of one plain text, so a joined message has none."""
    features: Weights = {
        name: [sum(values) for values in zip(*(p.features[name] for p in parts), strict=True)]
        for name in parts[0].features
    }
    links: Links | None = None if parts[0].links is None else []
    whole = Translation(text, sum(part.score for part in parts), features, links)
    whole.spans = None if links is None else []
    origins = {part.origin for part in parts}
    whole.origin = next(each for each in ("model", "lesson", "memory") if each in origins)
    if is_best and parts[0].confidence is not None:
        sizes = [len(part.text) + 1 for part in parts]
        total = sum(size * (p.confidence or 0) for size, p in zip(sizes, parts, strict=True))
        whole.confidence = round(total / sum(sizes), 1)
        whole.flags = tuple(dict.fromkeys(flag for part in parts for flag in part.flags))
    return whole
