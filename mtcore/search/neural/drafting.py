"""Drafts a batch of segments in two passes. The second is for what the first one lacks."""

import itertools
from collections.abc import Iterator, Sequence

from mtcore.search.neural.drafts import Draft, DraftReader
from mtcore.search.neural.mending import mended
from mtcore.search.neural.network import MOST_PIECES, Network
from mtcore.search.neural.prompts import Prompt, prompt_of, stretches
from mtcore.search.neural.terms import Renderings, compounds, known_stems, terms_to_plant
from mtcore.text.segment import Segment, Span
from mtcore.text.steps.chain import Steps
from mtcore.text.tokens import is_word, plain

BEAM = 2  # in each pass, so that both together cost about as much as a beam of 4


class Drafter:
    """`memory` is the bytes that running the network may take beside its weights."""

    def __init__(self, network: Network, source: Steps, target: Steps, memory: float) -> None:
        self._network, self._memory = network, memory
        self._usages, self._reader = (source.usage, target.usage), DraftReader(network, target)

    def drafts(
        self, segments: Sequence[Segment], renderings: Sequence[Renderings]
    ) -> list[list[Draft]]:
        """Each segment's."""
        known = list(map(known_stems, renderings))
        found: list[list[Draft]] = [[] for _ in segments]

        def run(prompts: list[tuple[int, Prompt]]) -> list[tuple[int, list[Draft]]]:
            prompts = [each for each in prompts if 0 < len(each[1].owners) <= MOST_PIECES]
            asked = [prompt.asked for _, prompt in prompts]
            results = []
            for (at, prompt), hypotheses in zip(
                prompts, self._network.translate(asked, BEAM, self._memory), strict=True
            ):
                own = [self._reader.read(segments[at], prompt, h, known[at]) for h in hypotheses]
                found[at] += own
                results.append((at, own))
            return results

        first = [
            (at, prompt)
            for at, segment in enumerate(segments)
            for span in stretches(segment, self._usages[0])
            for prompt in self._fitting(segment, span)
        ]
        second = [
            (at, prompt)
            for at, drafts in run(first)
            for prompt in self._again(segments[at], drafts, renderings[at])
        ]
        run(second)
        return [own + mended(segment, own) for segment, own in zip(segments, found, strict=True)]

    def _fitting(self, segment: Segment, span: Span) -> Iterator[Prompt]:
        """A stretch with no word needs no model, and one with too many pieces is halved."""
        start, stop = span
        if any(map(is_word, segment.tokens[start:stop])):
            prompt = prompt_of(segment, span, self._network)
            middle = _outside_terms(segment, (start + stop) // 2)
            if len(prompt.owners) <= MOST_PIECES or not start < middle < stop:
                yield prompt
            else:
                yield from self._fitting(segment, (start, middle))
                yield from self._fitting(segment, (middle, stop))

    def _again(
        self, segment: Segment, drafts: list[Draft], renderings: Renderings
    ) -> Iterator[Prompt]:
        """The source with the terms that the best draft lacks, or its parts if none is of use."""
        whole = [each for each in drafts if not (each.dropped or each.is_garbled)]
        best = next((each for each in whole if each.is_sound), (whole or drafts)[0])
        planted = terms_to_plant(segment, best, renderings, *self._usages)
        words = sum(map(is_word, segment.tokens[slice(*best.span)]))
        if 0 < sum(term.stop - term.start for term in planted) < words:
            yield prompt_of(
                segment, best.span, self._network, planted, compounds(segment, best, planted)
            )
        if not whole and len(edges := _edges(segment, best)) > 2:
            for part in itertools.pairwise(edges):
                yield from self._fitting(segment, part)


def _edges(segment: Segment, draft: Draft) -> list[int]:
    """Where to cut a source that the model failed on: at its pauses, or around what it dropped."""
    start, stop = draft.span
    inner = range(start + 1, stop - 1)
    cuts = [at + 1 for at in inner if plain(segment.tokens[at]) in tuple(".!?:;,–—|")]
    if not cuts:
        dropped = {start + at for at in draft.dropped}
        cuts = [at for at in inner if (at in dropped) != (at - 1 in dropped)]
    cuts = [_outside_terms(segment, at) for at in cuts or [(start + stop) // 2]]
    return sorted({start, *cuts, stop})


def _outside_terms(segment: Segment, at: int) -> int:
    return next((term.start for term in segment.forced if term.start < at < term.stop), at)
