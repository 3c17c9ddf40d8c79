"""Models of a small corpus that is nearer to the text at hand than the system's corpus as a whole.

The domain "own" is the user's corpus beside background corpora. Systems of version 0.2 may also
have "dev", their dev set. Each has two parts, such as "own-phrases" and "own-lm".
"""

from collections.abc import Mapping

import numpy as np

from mtcore.models.phrases.table import PROBABILITIES, PhraseTable
from mtcore.search.beam.scorers import Scorer
from mtcore.search.features.base import Fetched, Model
from mtcore.search.features.language_models import LanguageModel
from mtcore.search.features.ngrams import ngram_feature
from mtcore.search.options.base import Options, OptionSource, Request
from mtcore.search.options.merging import scores_of
from mtcore.search.options.table import PHRASE_SCORES, TableOptions
from mtcore.search.settings import Room
from mtcore.search.weights import Feature
from storage.artifacts.artifact import Artifact
from storage.columns import offsets_of

OWN, DEV = "own", "dev"
DOMAINS = {OWN: "the system's own corpus", DEV: "the dev set"}
LM_WEIGHT = 0.2
PHRASE_WEIGHTS = {OWN: 0.4, DEV: 0.2}  # A system with a background may never be tuned.


def parts_of(domain: str) -> tuple[str, str]:
    return f"{domain}-phrases", f"{domain}-lm"


class DomainOptions(TableOptions):
    """A pair that the main table lacks takes this table's scores in their place."""

    def __init__(self, table: PhraseTable, domain: str) -> None:
        super().__init__(table, table.max_length)
        self._domain = domain

    def fetch(self, request: Request) -> Options:
        options = super().fetch(request)
        probabilities = np.exp(options.scores[PHRASE_SCORES][:, :PROBABILITIES])
        return options._replace(scores={**options.scores, self._domain: probabilities})


class DomainPhrases(Model):
    """The first four scores turn the main table's probabilities into their sums with the domain's.

    Unlike a product, a sum does not punish a pair that a small corpus merely lacks. The others
    count pairs that the domain has, pairs that it alone has, and target words that it lacks.
    """

    def __init__(self, table: PhraseTable, domain: str) -> None:
        self._table, self._domain = table, domain
        self.feature = Feature(
            f"{domain.title()}Phrases0",
            (PHRASE_WEIGHTS[domain],) * PROBABILITIES + (0.0,) * 3,
            description=f"a phrase table of {DOMAINS[domain]}",
        )

    def prepare(self, batch: Fetched) -> Scorer:
        options = batch.options
        own = scores_of(options, self._domain, PROBABILITIES)
        main = np.exp(scores_of(options, PHRASE_SCORES, PROBABILITIES)[:, :PROBABILITIES])
        gains = np.log1p(own / np.maximum(main, np.finfo(np.float32).tiny))
        is_foreign = self._table.target.ids(batch.vocabulary.words) < 0
        foreign = np.diff(offsets_of(is_foreign[options.targets.data])[options.targets.offsets])
        is_alone = np.isclose(own, main, atol=0).all(axis=1)
        return Scorer(np.column_stack([gains, own.any(axis=1), is_alone, foreign]))


def _tables(parts: Mapping[str, Artifact]) -> dict[str, PhraseTable]:
    names = {domain: parts_of(domain)[0] for domain in DOMAINS}
    return {each: PhraseTable.open(parts[name]) for each, name in names.items() if name in parts}


def domain_sources(parts: Mapping[str, Artifact]) -> list[OptionSource]:
    return [DomainOptions(table, domain) for domain, table in _tables(parts).items()]


def domain_models(parts: Mapping[str, Artifact], room: Room) -> list[Model]:
    models: list[Model] = []
    for domain, table in _tables(parts).items():
        feature = ngram_feature(
            f"{domain.title()}LM0", LM_WEIGHT, f"a language model of {DOMAINS[domain]}"
        )
        ngrams = LanguageModel(parts, parts_of(domain)[1], room, feature)
        models += [DomainPhrases(table, domain), ngrams]
    return models
