"""From the candidates of a passage's sentences to its translations, by undoing the text steps."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mtcore.search.searcher import Candidate
from mtcore.search.weights import FeatureList
from mtcore.text.passage import Output, Passage, Sentence, edited
from mtcore.text.segment import Span
from mtcore.text.steps.chain import Steps
from mtcore.translator.quantities import Quantities
from mtcore.translator.translation import Translation


class Restorer(NamedTuple):
    source: Steps
    target: Steps
    features: FeatureList
    quantities: Quantities

    def translations(
        self, passage: Passage, lists: Sequence[Sequence[Candidate]], count: int, links: bool
    ) -> Iterator[Translation]:
        """Up to `count`, best first. A score is the sum of those of the sentences."""
        for chosen in itertools.islice(_choices(lists), count):
            output = self.output(passage, chosen)
            translation = Translation(
                output.text,
                sum(each.score for each in chosen),
                self.features.named(sum(each.features for each in chosen)),  # type: ignore[arg-type]
                output.links(passage) if links else None,
            )
            if links:
                translation.spans = _spans(passage, output)
            yield translation

    def output(self, passage: Passage, chosen: Sequence[Candidate]) -> Output:
        """The text of one candidate for each sentence, with the place of each token in it."""
        sentences = [Sentence(list(each.tokens), each.links) for each in chosen]
        output = self.source.restore(passage, sentences, self.target)
        if edits := self.quantities.edits(passage, output.text):
            output.text, output.spans = edited(output.text, output.spans, edits)
        return output


def _choices(lists: Sequence[Sequence[Candidate]]) -> Iterator[list[Candidate]]:
    """Every way to take one candidate from each list, from the highest total score down."""
    heap = [(0.0, (0,) * len(lists), 0)]
    while heap:
        loss, ranks, first = heapq.heappop(heap)
        yield [own[rank] for own, rank in zip(lists, ranks, strict=True)]
        # Only lists from the last one changed move on, so that each way is reached once.
        for place, rank in enumerate(ranks[first:], first):
            if rank + 1 < len(own := lists[place]):
                following = (*ranks[:place], rank + 1, *ranks[place + 1 :])
                step = own[rank].score - own[rank + 1].score
                heapq.heappush(heap, (loss + step, following, place))


def _spans(passage: Passage, output: Output) -> list[tuple[Span, Span]]:
    """Links to a mere mark of spacing are left out."""
    sources = passage.spans()
    pairs = [(sources[source], output.spans[target]) for source, target in output.links(passage)]
    return [
        (source, target)
        for source, target in pairs
        if passage.text[slice(*source)].strip() and output.text[slice(*target)].strip()
    ]
