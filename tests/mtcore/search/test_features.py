"""A new feature with a state is one file, such as this one, and one line of the registry."""

import itertools
from typing import NamedTuple

import numpy as np
import pytest

from mtcore.search.beam.records import record
from mtcore.search.beam.scorers import Scorer
from mtcore.search.features import registry
from mtcore.search.features.base import Model
from mtcore.search.weights import Feature
from mtcore.training.moses.exporting import left_out
from mtcore.translator.printing import nbest_line
from mtcore.translator.system import System, create_system
from mtflows import Translator
from storage.columns import Ragged
from storage.jit import leaf


class Words(NamedTuple):
    sizes: np.ndarray  # of each source word
    links: Ragged


@leaf
def extend(held, move, before, after, scores):
    """Over the links in target order: steps back, and words longer than the last but one."""
    words = held[0]
    after.position, after.size, after.older = before.position, before.size, before.older
    scores[0] = scores[1] = 0
    for link in range(words.links.offsets[move.pair], words.links.offsets[move.pair + 1], 2):
        position = move.start + words.links.data[link]
        size = words.sizes[move.first_source + position]
        scores[0] += position < after.position
        scores[1] += size > after.older
        after.position, after.size, after.older = position, size, after.size


class Steps(Model):
    feature = Feature("Steps0", (3.0, -0.7), record(position="i4", size="f4", older="f4"))
    reads_links = True

    def prepare(self, batch):
        words = Words(batch.sentences.words.lengths, batch.options.links)
        return Scorer(np.zeros((batch.options.targets.rows, 2)), extend, words)


@pytest.fixture
def stepping(monkeypatch, engine, system, tmp_path):
    monkeypatch.setattr(registry, "MODELS", [*registry.MODELS, lambda parts, room: [Steps()]])
    return create_system(
        engine, tmp_path, system.parts["phrases"], [system.parts["lm0"]], system.design
    )


def test_its_scores_are_exact_and_no_derivation_is_lost_to_recombination(stepping):
    words = ["la", "maison", "bleue", "x"]
    lines = ["bleue la", " ".join(words)]
    found = Translator(stepping).nbest(lines, 100, distinct=False, links=True)[1]
    assert len(found) == 2 * len(list(itertools.permutations(words)))
    weights = System(stepping).design.weights
    for each in found:
        order = [source for source, _ in sorted(each.links, key=lambda link: link[1])]
        sizes = np.array([0, 0, *(len(words[source]) for source in order)])
        expected = [np.sum(np.diff(order) < 0), np.sum(sizes[2:] > sizes[:-2])]
        assert each.features["Steps0"] == expected
        total = sum(np.dot(weights[name], values) for name, values in each.features.items())
        assert each.score == pytest.approx(total, abs=1e-4)


def test_it_is_weighed_stored_listed_and_named_by_an_export(stepping):
    assert System(stepping).design.weights["Steps0"] == [3.0, -0.7]
    [best] = Translator(stepping).best(["la maison bleue"])
    assert " Steps0= 1 3 " in nbest_line(0, best)
    assert any("Steps0" in omission for omission in left_out(System(stepping)))


def test_a_model_that_the_system_does_not_store_is_added_with_a_weight(system, nbest):
    plain = system.decoder()
    added = plain.adding(models=[Steps()], weights={"Steps0": [10, 0]})
    assert nbest(added, "la maison bleue")[0].text == "blue house the"
    assert nbest(plain, "la maison bleue")[0].text == "the blue house"
