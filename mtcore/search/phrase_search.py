"""The phrase decoder as a search."""

from collections.abc import Sequence
from itertools import pairwise

from mtcore.search import evidence
from mtcore.search.decoder import Decoder
from mtcore.search.results import word_links
from mtcore.search.searcher import Candidate, Found, Query
from mtcore.text.segment import Segment


class PhraseSearch:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self.features = decoder, decoder.features

    def search(self, segments: Sequence[Segment], query: Query) -> Found:
        decoder, values = self._decoder, {}
        batch = decoder.fetch(segments, query.locate, query.links, query.reserved)
        if query.evidence:
            rivals = decoder.candidates(batch, evidence.RIVALS)
            values = evidence.of_best(decoder, batch, rivals)
        if query.evidence and query.count == 1:
            found = evidence.firsts(rivals)
        else:
            found = decoder.candidates(batch, query.count, distinct=query.distinct)
        texts = batch.vocabulary.decode(found.words).to_strings()
        tokens = (text.split(" ") if text else [] for text in texts)
        links = word_links(batch, found) if query.links else [[]] * len(texts)
        every = list(map(Candidate, tokens, links, found.scores.tolist(), found.features))
        return Found([every[a:b] for a, b in pairwise(found.offsets.tolist())], values)
