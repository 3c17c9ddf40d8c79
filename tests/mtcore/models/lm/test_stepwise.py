"""Asking step by step, against the automaton of the whole model."""

import numpy as np
import pytest

from mtcore.mapreduce import shuffle
from mtcore.models.lm.query.stepwise import StepwiseModel
from mtcore.models.lm.store import paging
from mtcore.models.lm.store.automaton import NULL_STATE, advance
from mtcore.models.lm.store.model import StoredModel
from mtcore.models.lm.store.tree import END
from mtflows import LanguageModel
from storage.columns import Ragged
from tests.corpora import zipfian


def read(automaton, state, words):
    scores = []
    for word in words:
        log10, state = advance(automaton, np.int32(state), np.int32(word))
        scores.append(log10)
    return scores, state


@pytest.mark.parametrize(
    "settings",
    [
        {"order": 1},
        {"order": 2},
        {"order": 9},
        {"order": 4, "prune": [0, 1, 2]},
        {"order": 4, "prune_entropy": 1e-4},
        {"order": 3, "smoothing": "stupid-backoff"},
    ],
    ids=str,
)
def test_scores_and_states_are_those_of_the_whole_model(engine, tmp_path, monkeypatch, settings):
    monkeypatch.setattr(paging, "PAGE_ENTRIES", 8)
    monkeypatch.setattr(shuffle, "MOST_RANGE_BYTES", 30_000)
    monkeypatch.setattr(shuffle, "LEAST_RANGE_BYTES", 1000)
    LanguageModel.train(zipfian(1500), tmp_path, engine=engine, **settings)
    stored = StoredModel.open(str(tmp_path))
    whole, stepwise = stored.automaton(), StepwiseModel(stored, np.inf).fork()
    lines = zipfian(300) + zipfian(300, seed=1, words=400)
    texts = [[*stored.ids(Ragged.of_strings(line.split())), END] for line in lines]
    pairs = [(whole.begin, stepwise.begin), (NULL_STATE, NULL_STATE)] * (len(texts) // 2)
    met, random = set(pairs), np.random.default_rng(0)
    while any(texts):
        lengths = random.integers(0, 4, len(texts))
        phrases = [text[:length] for text, length in zip(texts, lengths, strict=True)]
        texts = [text[length:] for text, length in zip(texts, lengths, strict=True)]
        starts = np.array([state for _, state in pairs], np.int32)
        step = stepwise.automaton(starts, Ragged.of_lists(phrases))
        for row, phrase in enumerate(phrases):
            expected, found = read(whole, pairs[row][0], phrase), read(step, starts[row], phrase)
            assert found[0] == expected[0]
            pairs[row] = expected[1], found[1]
        met.update(pairs)
    assert len(met) == len(dict(met)) == len({state for _, state in met})
