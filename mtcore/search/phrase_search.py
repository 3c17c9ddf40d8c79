"""The phrase decoder as a search."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mtcore.search import evidence
from mtcore.search.decoder import Decoder
from mtcore.search.results import phrases, word_links
from mtcore.search.searcher import Candidate, Found, Query
from mtcore.text.segment import Segment
from storage.columns import take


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
        lists = [every[a:b] for a, b in pairwise(found.offsets.tolist())]
        if not query.alternatives:
            return Found(lists, values)
        free = batch
        if any(segment.prefix for segment in segments):
            unbound = [replace(segment, prefix=()) for segment in segments]
            free = decoder.fetch(unbound, query.locate, False, query.reserved)
        steps = [
            phrases(batch, found, row, query.alternatives, free) if segment.tokens else []
            for segment, row in zip(segments, found.offsets.tolist(), strict=False)
        ]
        counts = np.bincount(free.pairs.targets.data)
        offered = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return Found(lists, values, steps, take(free.vocabulary.words, offered).to_strings())
