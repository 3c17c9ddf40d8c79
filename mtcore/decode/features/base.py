"""What a model is given for a batch, and what it gives the search."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.decode.options.base import Options
from mtcore.decode.search.scorers import Scorer
from mtcore.decode.sentences import Sentences
from mtcore.decode.weights import Feature


class Fetched(NamedTuple):
    """All that a batch can use. None of it depends on the weights."""

    sentences: Sentences
    options: Options
    vocabulary: Vocabulary  # of the options' targets
    scorers: dict[str, Scorer]  # by feature, of the models that have been prepared so far


class Model(ABC):
    """It is made whenever a system is opened, so it should load what it needs only later."""

    feature: Feature
    reads_links = False

    @abstractmethod
    def prepare(self, batch: Fetched) -> Scorer: ...
