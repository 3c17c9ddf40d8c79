"""Fit a network by stochastic gradient descent.

Words are learned by noise-contrastive estimation (Vaswani et al. 2013), with one draw of noise
words for each minibatch. Dense layers take Adam's steps, and the rows of tables AdaGrad's.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mtcore.models.bilingual.examples import NO_CLASS, Examples, SampleSide
from mtcore.models.bilingual.linked import WHOLE
from mtcore.models.bilingual.network import (
    CLASS_BOUNDS,
    HIDDEN,
    HISTORY,
    SOURCE_SLOTS,
    UNKNOWN_ROW,
    WINDOW,
    Network,
)
from storage.jit import fast_kernel

_ADAM_MEMORY, _ADAM_SQUARE_MEMORY = 0.9, 0.99
_NOISE_POWER = 0.75
# A small corpus gets smaller batches, since a network learns little in a few hundred steps.
_WANTED_STEPS, _LEAST_BATCH = 2000, 32


@dataclass(frozen=True)
class NetworkSettings:
    width: int = 64
    hidden: int = 256
    epochs: int = 6
    most_examples: int = 12_000_000  # over all epochs, which bounds the time on a large corpus
    batch: int = 256
    noise: int = 192
    dense_rate: float = 0.002
    embedding_rate: float = 0.015
    output_rate: float = 0.006
    dropout: float = 0.3  # of inputs and of hidden units
    word_dropout: float = 0.1  # Words are taken as unknown, and histories cut short, so often.


class Batch(NamedTuple):
    source: np.ndarray  # (examples * SOURCE_SLOTS, 3) rows
    history: np.ndarray  # (examples * HISTORY, 3) rows, or none
    outputs: np.ndarray  # (examples + noise, 3): the rows of each example's word, then the noise's
    offsets: np.ndarray  # for each of those: its prior, less the log of its expected draws
    classes: np.ndarray
    kept_inputs: np.ndarray  # dropout's factors
    kept_hidden: np.ndarray


class Gradients(NamedTuple):
    """Of a batch's summed loss. A table's has a row for each use of a word in the batch."""

    source: np.ndarray
    target: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    classes: np.ndarray


def fit(
    source: SampleSide,
    target: SampleSide,
    examples: Examples,
    settings: NetworkSettings,
    check: Callable[[], None] = lambda: None,
) -> Network:
    """The same for the same input. `check` is called at each step, and may raise to stop it."""
    random = np.random.default_rng(0)
    total = min(settings.epochs * len(examples.words), settings.most_examples)
    size = min(max(total // _WANTED_STEPS, _LEAST_BATCH), settings.batch)
    steps, settings = -(-total // size), replace(settings, batch=size)
    network = initial(source, target, examples, settings, random)
    sampler = _Sampler(source, target, examples, network, settings, random)
    dense = network.weights, network.bias, network.classes
    moments = [np.zeros((2, each.size), np.float32) for each in dense]
    tables = network.source, network.target, network.outputs
    squares = [np.zeros(len(table), np.float32) for table in tables]
    rates = settings.embedding_rate, settings.embedding_rate, settings.output_rate
    for step in range(steps):
        check()
        batch, left = sampler.draw(), 1 - step / steps
        found = gradients(network, batch)
        for table, square, rows, gradient, rate in zip(
            tables, squares, batch, found, rates, strict=False
        ):
            _adagrad(table, square, rows, gradient, rate * min(2 * left, 1))
        unbiased = (1 - _ADAM_SQUARE_MEMORY ** (step + 1)) ** 0.5 / (1 - _ADAM_MEMORY ** (step + 1))
        for layer, moment, gradient in zip(dense, moments, found[len(tables) :], strict=True):
            _adam(
                layer.reshape(-1),
                moment,
                gradient.reshape(-1),
                settings.dense_rate * left * unbiased,
            )
    return network._replace(
        **{name: getattr(network, name).astype(np.float16) for name in Gradients._fields[:3]}
    )


def initial(
    source: SampleSide,
    target: SampleSide,
    examples: Examples,
    settings: NetworkSettings,
    random: np.random.Generator,
) -> Network:
    def normal(deviation: float, *shape: int) -> np.ndarray:
        return random.standard_normal(shape, np.float32) * np.float32(deviation)

    history, width, hidden = HISTORY * (len(examples.target) > 0), settings.width, settings.hidden
    slots = SOURCE_SLOTS + history
    return Network(
        source.known,
        target.known,
        target.priors(),
        normal(0.05, source.table_rows, width),
        normal(0.05, target.table_rows if history else 0, width),
        normal((slots * width) ** -0.5, slots, width, hidden),
        np.zeros(hidden, np.float32),
        np.zeros((target.table_rows, hidden), np.float32),
        np.zeros((CLASS_BOUNDS[examples.classes.shape[1]], hidden), np.float32),
    )


def gradients(network: Network, batch: Batch) -> Gradients:
    count, (slots, width, units) = len(batch.classes), network.weights.shape
    weights = network.weights.reshape(-1, units)
    embedded = _summed(network.source, batch.source), _summed(network.target, batch.history)
    inputs = np.hstack([each.reshape(count, -1) for each in embedded]) * batch.kept_inputs
    hidden = inputs @ weights + network.bias
    passed = (hidden > 0) * batch.kept_hidden
    hidden *= passed

    # Each word is told from the noise by a logistic regression on its score.
    own, noise = np.split(_summed(network.outputs, batch.outputs), [count])
    d_own = _sigmoid(np.einsum("ij,ij->i", hidden, own) + batch.offsets[:count])[:, None] - 1
    d_noise = _sigmoid(hidden @ noise.T + batch.offsets[count:])
    d_classes = hidden @ network.classes.T
    for labels, (start, stop) in zip(batch.classes.T, pairwise(CLASS_BOUNDS), strict=False):
        scores = np.exp(
            d_classes[:, start:stop] - d_classes[:, start:stop].max(axis=1, keepdims=True)
        )
        scores /= scores.sum(axis=1, keepdims=True)
        scores[np.arange(count), labels] -= 1
        d_classes[:, start:stop] = scores * (labels != NO_CLASS)[:, None]

    d_hidden = (d_own * own + d_noise @ noise + d_classes @ network.classes) * passed
    d_inputs = (d_hidden @ weights.T * batch.kept_inputs).reshape(count, slots, width)
    return Gradients(
        d_inputs[:, :SOURCE_SLOTS].reshape(-1, width),
        d_inputs[:, SOURCE_SLOTS:].reshape(-1, width),
        np.vstack([d_own * hidden, d_noise.T @ hidden]),
        inputs.T @ d_hidden,
        d_hidden.sum(axis=0),
        d_classes.T @ hidden,
    )


class _Sampler:
    """Draws minibatches, epoch after epoch."""

    def __init__(
        self,
        source: SampleSide,
        target: SampleSide,
        examples: Examples,
        network: Network,
        settings: NetworkSettings,
        random: np.random.Generator,
    ) -> None:
        self._source, self._target, self._examples = source.rows, target.rows, examples
        self._settings, self._random, self._order = settings, random, np.zeros(0, np.int32)
        noise = (np.bincount(examples.words, minlength=len(target.rows)) + 0.1) ** _NOISE_POWER
        self._noise = np.cumsum(noise) / noise.sum()
        draws = settings.noise * noise / noise.sum()
        self._offsets = (network.priors[target.rows[:, WHOLE]] - np.log(draws)).astype(np.float32)
        # Masks are cut from one long draw, which costs less than a new one for each batch.
        self._inputs = len(network.weights) * settings.width
        kept = (
            random.random(4 * settings.batch * max(self._inputs, settings.hidden))
            >= settings.dropout
        )
        self._kept = kept / np.float32(1 - settings.dropout)

    def draw(self) -> Batch:
        examples, settings, random = self._examples, self._settings, self._random
        if not len(self._order):
            self._order = random.permutation(np.arange(len(examples.words), dtype=np.int32))
        chosen, self._order = np.split(self._order, [settings.batch])
        count = len(chosen)
        source = examples.source[examples.centres[chosen, None] + np.arange(-WINDOW, WINDOW + 1)]
        history = np.zeros((count, 0), np.int32)
        if len(examples.target):
            history = examples.target[examples.places[chosen, None] - 1 - np.arange(HISTORY)]
            seen = random.random((count, 1)) * HISTORY / settings.word_dropout
            history[np.arange(1, HISTORY + 1) > seen] = HIDDEN
        noise = np.searchsorted(self._noise[:-1], random.random(settings.noise))
        words = np.append(examples.words[chosen], noise)
        return Batch(
            self._blurred(self._source[source.ravel()]),
            self._blurred(self._target[history.ravel()]),
            self._target[words],
            self._offsets[words],
            examples.classes[chosen],
            self._mask(count, self._inputs),
            self._mask(count, settings.hidden),
        )

    def _blurred(self, rows: np.ndarray) -> np.ndarray:
        is_dropped = self._random.random(len(rows)) < self._settings.word_dropout
        rows[is_dropped & (rows[:, WHOLE] > UNKNOWN_ROW), WHOLE] = UNKNOWN_ROW
        return rows

    def _mask(self, rows: int, columns: int) -> np.ndarray:
        start = self._random.integers(len(self._kept) - rows * columns)
        return self._kept[start : start + rows * columns].reshape(rows, columns)


def _sigmoid(scores: np.ndarray) -> np.ndarray:
    """Scores are bounded, since arithmetic on numbers near zero is very slow."""
    return 1 / (1 + np.exp(-scores.clip(-20, 20)))


@fast_kernel
def _summed(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    sums = np.empty((len(rows), table.shape[1]), table.dtype)
    for at in range(len(rows)):
        own, prefix, suffix = rows[at, 0], rows[at, 1], rows[at, 2]
        for column in range(table.shape[1]):
            sums[at, column] = table[own, column] + table[prefix, column] + table[suffix, column]
    return sums


@fast_kernel
def _adagrad(
    table: np.ndarray, squares: np.ndarray, rows: np.ndarray, gradient: np.ndarray, rate: float
) -> None:
    """A row has one sum of squares for all its columns."""
    width = table.shape[1]
    for at in range(len(rows)):
        square = np.float32(0)
        for column in range(width):
            square += gradient[at, column] ** 2
        for piece in range(rows.shape[1]):
            row = rows[at, piece]
            squares[row] += square / width
            step = np.float32(rate / np.sqrt(squares[row] + 1e-2))
            for column in range(width):
                table[row, column] -= step * gradient[at, column]


@fast_kernel
def _adam(layer: np.ndarray, moments: np.ndarray, gradient: np.ndarray, rate: float) -> None:
    means, squares, tiny = moments[0], moments[1], np.float32(1e-12)
    for at in range(len(layer)):
        # The tiny term keeps a dead unit's moments from sinking to where arithmetic is slow.
        value = gradient[at] + tiny
        means[at] += np.float32(1 - _ADAM_MEMORY) * (value - means[at])
        squares[at] += np.float32(1 - _ADAM_SQUARE_MEMORY) * (value * value - squares[at])
        layer[at] -= np.float32(rate) * means[at] / (np.sqrt(squares[at]) + np.float32(1e-6))
