from dataclasses import replace
from typing import NamedTuple

import pytest

from mtcore.search.results import word_links
from mtcore.translator.system import System
from storage.columns import Ragged


class Found(NamedTuple):
    text: str
    score: float
    features: dict
    links: list


@pytest.fixture(scope="session")
def system(imported):
    """The small Moses model, searched with no threshold so that lists are complete."""
    system = System.open(str(imported))
    system.design = replace(system.design, search=replace(system.design.search, beam=0))
    return system


@pytest.fixture(scope="session")
def nbest():
    def listed(decoder, line, count=100, distinct=True, **options):
        lines = Ragged.of_strings([line]) if isinstance(line, str) else [line]
        batch = decoder.fetch(lines, str, True, **options)
        found = decoder.candidates(batch, count, distinct=distinct)
        texts = batch.vocabulary.decode(found.words).to_strings()
        features = map(decoder.features.named, found.features)
        return list(map(Found, texts, found.scores, features, word_links(batch, found)))

    return listed
