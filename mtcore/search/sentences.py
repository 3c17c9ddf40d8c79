"""A batch's source sentences, with what their translations must obey.

Positions count the words of the whole batch.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Tokens
from mtcore.search.beam.records import NONE
from mtcore.text.segment import Segment, Span
from storage.columns import Ragged, expand, offsets_of
from storage.errors import InputError

LONGEST_LINE = 10_000  # tokens


class Required(NamedTuple):
    """A span with its only translation: a term, or a token that is copied."""

    start: int
    stop: int
    target: tuple[str, ...]


class Sentences(NamedTuple):
    """Sentence i has the rows of `words` from `offsets[i]` up to `offsets[i + 1]`."""

    words: Ragged
    offsets: np.ndarray
    origins: np.ndarray  # each word's position in its line, which the parts of a split word share
    required: Sequence[Required] = ()  # these do not overlap
    zones: Sequence[Span] = ()  # these may nest, but cut neither each other nor a required span
    ordered: Sequence[int] = ()
    names: Sequence[int] = ()
    prefixes: Sequence[tuple[int, tuple[str, ...]]] = ()  # each with its sentence's number

    @staticmethod
    def of(tokens: Tokens) -> "Sentences":
        lengths = np.diff(tokens.offsets)
        return Sentences(*tokens, expand(np.zeros_like(lengths), lengths).data)

    @staticmethod
    def of_segments(segments: Sequence[Segment], reserved: Collection[str]) -> "Sentences":
        """A token among `reserved` is copied, whether or not its segment says so."""
        # With no source, a prefix needs a word to stand on.
        lines = [each.tokens or each.prefix[:1] for each in segments]
        words = Ragged.of_strings(word for line in lines for word in line)
        plain = Sentences.of(Tokens(words, offsets_of([len(line) for line in lines])))
        required, zones, ordered, names, prefixes = [], [], [], [], []
        for number, (segment, first) in enumerate(
            zip(segments, plain.offsets.tolist(), strict=False)
        ):
            own = _required(segment, reserved)
            if segment.prefix and segment.tokens:
                prefixes.append((number, segment.prefix))
            elif segment.prefix:
                own, plain.origins[first] = [Required(0, 1, segment.prefix)], NONE
            required += [
                Required(first + start, first + stop, target) for start, stop, target in own
            ]
            zones += [(first + start, first + stop) for start, stop in _nested(segment.zones, own)]
            ordered += [first + at for at in sorted(segment.ordered)]
            names += [first + at for at in segment.names]
        return Sentences(*plain[:3], required, zones, ordered, names, prefixes)

    def tokens(self) -> list[list[str]]:
        words = self.words.to_strings()
        return [words[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def within_required(self) -> np.ndarray:
        """For each word, the number of the required span that holds it, or NONE."""
        numbers = np.full(self.words.rows, NONE, np.int32)
        for number, (start, stop, _) in enumerate(self.required):
            numbers[start:stop] = number
        return numbers

    def rewritten(self, tokens: Tokens, sources: np.ndarray) -> "Sentences":
        """These sentences as `tokens`, each of which came from the word in `sources`."""
        moved = np.searchsorted(sources, np.arange(self.words.rows + 1)).tolist()
        return Sentences(
            *tokens,
            self.origins[sources],
            [Required(moved[start], moved[stop], target) for start, stop, target in self.required],
            [(moved[start], moved[stop]) for start, stop in self.zones],
            [moved[at] for at in self.ordered],
            [moved[at] for at in self.names],
            self.prefixes,
        )


def _required(segment: Segment, reserved: Collection[str]) -> list[Required]:
    """A term answers for the copied tokens within it. Of two that overlap, the first wins."""
    tokens = segment.tokens
    copied = {*segment.copied, *(at for at, token in enumerate(tokens) if token in reserved)}
    terms: list[Required] = []
    for term in sorted(
        Required(each.start, each.stop, tuple(each.target)) for each in segment.forced
    ):
        if (terms[-1].stop if terms else 0) <= term.start < term.stop:
            terms.append(term)
            copied.difference_update(range(term.start, term.stop))
    return sorted([*terms, *(Required(at, at + 1, (tokens[at],)) for at in copied)])


def _nested(zones: Sequence[Span], required: Sequence[Required]) -> Iterator[Span]:
    """Outer zones first. One grows to hold a span that it cuts, and goes if it cuts another."""
    cut = {at: span for span in required for at in range(span.start + 1, span.stop)}
    grown = {
        (cut[a].start if a in cut else a, cut[b].stop if b in cut else b) for a, b in zones if a < b
    }
    stops: list[int] = []
    for start, stop in sorted(grown, key=lambda zone: (zone[0], -zone[1])):
        while stops and stops[-1] <= start:
            stops.pop()
        if not stops or stop <= stops[-1]:
            stops.append(stop)
            yield start, stop


def check_lengths(tokens: Tokens | Sentences, locate: Callable[[int], str]) -> None:
    """Refuse a line that is too long to translate. `locate` names a row's place."""
    lengths = np.diff(tokens.offsets)
    for row, prefix in tokens.prefixes if isinstance(tokens, Sentences) else ():
        lengths[row] = max(lengths[row], len(prefix))
    if lengths.max(initial=0) > LONGEST_LINE:
        row = int(np.argmax(lengths > LONGEST_LINE))
        raise InputError(
            f"{locate(row)} has {lengths[row]:,} words, and the most that can be translated "
            f"at once is {LONGEST_LINE:,}. Put each sentence on a line of its own."
        )
