"""Packed and shrunk models, against the plain one."""

import numpy as np
import pytest

from mtcore.corpus.encoded import encode
from mtcore.corpus.text import text_of
from mtcore.mapreduce import shuffle
from mtcore.models.lm.estimate.shrinking import LmShrinker
from mtcore.models.lm.estimate.training import train_lm
from mtcore.models.lm.query.stepwise import StepwiseModel
from mtcore.models.lm.settings import LmSettings
from mtcore.models.lm.store import model, packed, paging
from mtcore.models.lm.store.automaton import advance
from mtcore.models.lm.store.entries import tree_rows
from mtcore.models.lm.store.model import StoredModel, read_batch
from mtcore.models.lm.store.tree import BEGIN, END, join_trees
from storage.columns import Ragged
from tests.corpora import zipfian


@pytest.fixture
def train(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "PAGE_ENTRIES", 8)
    monkeypatch.setattr(paging, "PAGE_ENTRIES", 8)
    monkeypatch.setattr(shuffle, "MOST_RANGE_BYTES", 60_000)
    monkeypatch.setattr(shuffle, "LEAST_RANGE_BYTES", 1000)
    corpus = encode(engine, text_of(engine, zipfian(1500)))

    def trained(**chosen):
        url = str(tmp_path / str(chosen.get("packed")))
        return StoredModel(train_lm(engine, corpus, url, LmSettings(**chosen)))

    return trained


def weights(stored):
    keys, values = tree_rows(join_trees(list(map(read_batch, stored.batches()))), stored.packing)
    return dict(zip(map(tuple, stored.packing.unpack(keys).tolist()), values.tolist(), strict=True))


def read(automaton, state, words):
    total = 0.0
    for word in words:
        log10, state = advance(automaton, np.int32(state), np.int32(word))
        total += log10
    return total, state


@pytest.mark.parametrize(
    "settings", [{"order": 1}, {"order": 5}, {"order": 3, "smoothing": "stupid-backoff"}], ids=str
)
def test_a_packed_model_has_the_same_weights_rounded(train, settings):
    exact, stored = weights(train(**settings)), train(**settings, packed=True)
    rounded = {key: round(value * packed.STEPS) / packed.STEPS for key, value in exact.items()}
    assert {k: v for k, v in weights(stored).items() if v} == {
        k: v for k, v in rounded.items() if v
    }

    lines = [[*stored.ids(Ragged.of_strings(x.split())), END] for x in zipfian(60, 1, words=400)]
    whole, stepwise = stored.automaton(), StepwiseModel(stored, np.inf)
    step = stepwise.automaton(np.full(len(lines), stepwise.begin, np.int32), Ragged.of_lists(lines))
    for line in lines:
        part = stored.automaton(Ragged.of_lists([line]))
        assert len({read(each, each.begin, line)[0] for each in (whole, step, part)}) == 1


def test_a_shrunk_model_sums_to_one_however_it_is_read(train, engine, tmp_path, monkeypatch):
    stored = train(order=4)
    small = StoredModel(LmShrinker(stored.artifact).shrunk(engine, 0.0, str(tmp_path / "small")))
    assert small.ngrams[0] == stored.ngrams[0] and 0 < small.ngrams[-1] < stored.ngrams[-1] / 2
    automaton = small.automaton()
    for line in zipfian(10):
        state = read(automaton, automaton.begin, small.ids(Ragged.of_strings(line.split())))[1]
        words = set(range(small.ngrams[0])) - {BEGIN}
        total = sum(10 ** read(automaton, state, [word])[0] for word in words)
        assert total == pytest.approx(1, abs=0.05)
    monkeypatch.setattr(model, "BATCH_PAGES", 7)
    pieces = LmShrinker(stored.artifact).shrunk(engine, 0.0, str(tmp_path / "pieces"))
    assert weights(StoredModel(pieces)) == weights(small)
