"""Copy the words that no other source translates, so that every sentence has a translation."""

import numpy as np

from mtcore.search.beam.records import NONE
from mtcore.search.options.base import LINK, Options, Request
from mtcore.search.weights import Feature
from storage.columns import Ragged, take

UNKNOWN_PENALTY = "UnknownWordPenalty0"
UNKNOWN_WORD_SCORE = -100.0  # Moses's


class UnknownWords:
    features = (Feature(UNKNOWN_PENALTY, (1.0,), tuned=False),)

    def fetch(self, request: Request) -> Options:
        words = take(request.sentences.words, request.wanted)
        each = np.arange(words.rows + 1)
        spans = np.full((len(request.wanted), 1), NONE, np.int32)
        spans[request.wanted, 0] = each[:-1]
        scores = {UNKNOWN_PENALTY: np.full((words.rows, 1), UNKNOWN_WORD_SCORE, np.float32)}
        links = Ragged(np.zeros(2 * words.rows, LINK), 2 * each) if request.links else None
        return Options(spans, each, Ragged(each[:-1], each), words, scores, links)
