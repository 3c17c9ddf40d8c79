"""Training's gradients, against the loss as its equations give it."""

from itertools import pairwise

import numpy as np
import pytest

from mtcore.corpus.vocabulary import split_tokens
from mtcore.models.bilingual import descent
from mtcore.models.bilingual.examples import SampleSide
from mtcore.models.bilingual.linked import Links, spelling_hashes
from mtcore.models.bilingual.network import CLASS_BOUNDS
from mtcore.models.bilingual.training import TASKS
from storage.columns import Ragged

SETTINGS = descent.NetworkSettings(width=4, hidden=6, batch=5, noise=3)


def examples_of(task):
    texts = ["er hat es gesehen", "ja es regnet"], ["he has seen it", "it is raining"]
    tokens = [split_tokens(Ragged.of_strings(lines)) for lines in texts]
    sides = [
        SampleSide.of(spelling_hashes(w), Ragged(np.arange(w.rows), offsets))
        for w, offsets in tokens
    ]
    links = Ragged.of_lists([[0, 0, 1, 1, 3, 2, 2, 3], [1, 0, 2, 1, 2, 2]])
    return *sides, TASKS[task](*sides, Links.of(tokens[0].offsets, tokens[1].offsets, links))


def plain_loss(network, batch):
    loss, count = 0.0, len(batch.classes)
    source = network.source[batch.source].sum(axis=1).reshape(count, -1)
    history = network.target[batch.history].sum(axis=1).reshape(count, -1)
    outputs = network.outputs[batch.outputs].sum(axis=1)
    for at in range(count):
        inputs = np.append(source[at], history[at]) * batch.kept_inputs[at]
        hidden = (
            np.maximum(inputs @ np.vstack(network.weights) + network.bias, 0)
            * batch.kept_hidden[at]
        )
        odds = outputs @ hidden + batch.offsets
        loss += np.log1p(np.exp(-odds[at])) + np.log1p(np.exp(odds[count:])).sum()
        for label, (start, stop) in zip(batch.classes[at], pairwise(CLASS_BOUNDS), strict=False):
            scores = network.classes[start:stop] @ hidden
            loss += (label >= 0) * (np.logaddexp.reduce(scores) - scores[label])
    return loss


@pytest.mark.parametrize("task", TASKS)
def test_gradients_are_the_slopes_of_the_loss(task):
    random, data = np.random.default_rng(0), examples_of(task)
    network = descent.initial(*data, SETTINGS, random)
    for name in descent.Gradients._fields:
        getattr(network, name)[:] = random.normal(0, 0.3, getattr(network, name).shape)
    batch = descent._Sampler(*data, network, SETTINGS, random).draw()
    used = dict(zip(descent.Gradients._fields, batch[:3], strict=False))
    for name, gradient in descent.gradients(network, batch)._asdict().items():
        layer = getattr(network, name).astype(float)
        change = random.normal(0, 1e-6, layer.shape)
        up, down = (
            plain_loss(network._replace(**{name: layer + way * change}), batch) for way in (1, -1)
        )
        moved = change[used[name]].sum(axis=1) if name in used else change
        assert gradient.ravel() @ moved.ravel() == pytest.approx(
            (up - down) / 2, rel=1e-2, abs=1e-12
        )


def test_a_source_word_learns_its_fertility_and_its_jumps():
    fertility, arrival, departure = examples_of("lexical")[2].classes.T.tolist()
    back, on, skip = 4, 5, 6  # the classes of -1, +1 and +2
    assert fertility == [1, 1, 1, 1, 0, 1, 2]
    assert arrival == [on, on, back, skip, -1, skip, on]
    assert departure == [on, skip, skip, back, -1, on, on]
