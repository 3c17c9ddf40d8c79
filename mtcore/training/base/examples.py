"""A corpus's pairs as the neural model will see their like: by sentence, and with stand-ins."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mtcore.search.neural.network import Network
from mtcore.search.neural.pieces import placed
from mtcore.search.neural.prompts import prompt_of
from mtcore.text.passage import Edit, edited
from mtcore.text.segment import Segment
from mtcore.text.steps.chain import Steps
from mtcore.text.tokens import CLASSES, NUMBER, is_word

MOST_PIECES = 160  # on a side


class Example(NamedTuple):
    source: tuple[str, ...]
    target: tuple[str, ...]


def examples_of(
    pairs: Iterable[tuple[str, str]], steps: tuple[Steps, Steps], network: Network
) -> Iterator[Example]:
    """A pair whose sides have as many sentences gives one for each."""
    for pair in pairs:
        for split in (True, False):
            sides = [
                own.prepare(text, split).segments for own, text in zip(steps, pair, strict=True)
            ]
            if len(sides[0]) == len(sides[1]):
                found = (_example(one, other, network) for one, other in zip(*sides, strict=True))
                yield from filter(None, found)
                break


def _example(source: Segment, target: Segment, network: Network) -> Example | None:
    """None if its placeholders differ, since that would teach the model to lose them."""
    if not any(map(is_word, source.tokens)):
        return None
    prompt = prompt_of(source, (0, len(source.tokens)), network)
    left, edits = dict(prompt.stand_ins), []
    for token, span in zip(target.tokens, target.spans, strict=True):
        alike = [at for at in left if source.tokens[at] == token]
        text = target.text[slice(*span)]
        same = [at for at in alike if source.text[slice(*source.spans[at])] == text]
        if alike:
            edits.append(Edit(*span, left.pop((same or alike)[0])))
        elif token == NUMBER:
            return None
    if any(source.tokens[at] in CLASSES for at in left):
        return None
    pieces = placed(edited(target.text, [], edits)[0], network.cut_target)[0]
    sizes = len(prompt.asked.source), len(pieces)
    is_fit = min(sizes) and max(sizes) <= min(MOST_PIECES, 4 * min(sizes) + 8)
    return Example(prompt.asked.source, tuple(pieces)) if is_fit else None
