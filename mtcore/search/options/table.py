"""A stored phrase table as a source of options."""

from mtcore.kernels.subsets import subset_of
from mtcore.models.phrases.table import PROBABILITIES, PhraseTable
from mtcore.search.options.base import Options, Request
from mtcore.search.weights import REORDERING, Feature
from storage.columns import Ragged

PHRASE_SCORES = "TranslationModel0"


class TableOptions:
    def __init__(self, table: PhraseTable, longest: int, name: str = PHRASE_SCORES) -> None:
        self.table, self._longest, self._name = table, longest, name
        weights = tuple(0.2 * (column < PROBABILITIES) for column in range(table.score_count))
        self.features = [Feature(name, weights, probabilities=PROBABILITIES)]
        self.features += [REORDERING] * (table.reordering != "none")

    def fetch(self, request: Request) -> Options:
        table, sentences = self.table, request.sentences
        ids = Ragged(table.source.ids(sentences.words), sentences.offsets)
        found = table.fetch(ids, request.links)
        scores = {self._name: found.scores, REORDERING.name: found.reordering}
        spans = found.spans[:, : self._longest]
        used, own = subset_of(found.targets.data, len(table.target))
        targets, words = Ragged(own, found.targets.offsets), table.target.spellings(used.members)
        return Options(spans, found.starts, targets, words, scores, found.links)
