"""Mixes several models into one backoff model, with weights tuned on held-out text.

The result has every n-gram of any model, each with exactly the mixture's probability. Other
n-grams back off, with weights that make each context sum to one, as in SRILM's `ngram -mix-lm`.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from mtcore.corpus.text import Text, TextBlock
from mtcore.kernels.packing import NO_WORD, Packing
from mtcore.mapreduce.engine import Engine
from mtcore.models.lm.mix.assembly import Joined, assemble, sorted_run
from mtcore.models.lm.mix.mixture import ABSENT
from mtcore.models.lm.query.loading import partial_block_bytes
from mtcore.models.lm.query.scorer import Scorer
from mtcore.models.lm.store.entries import tree_rows
from mtcore.models.lm.store.model import KIND, PLAIN_VERSION, Batch, StoredModel, read_batch
from mtcore.models.lm.store.tree import BEGIN, UNKNOWN, Tree
from mtcore.models.lm.store.words import Words
from mtcore.models.lm.store.writing import Destination, finish_model
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Rows, concatenate
from storage.errors import InputError, UsageError

HELD_OUT_LINES = 50_000
_MOST_ITERATIONS = 1000
_TOLERANCE = 1e-7


def interpolate(
    engine: Engine,
    models: Sequence[StoredModel],
    out: str,
    held_out: Text | None = None,
    weights: Sequence[float] = (),
) -> Artifact:
    """Give either `held_out`, whose first HELD_OUT_LINES tune the weights, or `weights`."""
    _check(models, held_out, weights)

    def build(draft: Draft) -> None:
        if held_out is None:
            shares = np.array(weights) / sum(weights)
        else:
            probabilities = _held_out_probabilities(engine, models, held_out)
            shares = tune_weights(probabilities)
            perplexity = np.exp(-np.log(probabilities @ shares).mean())
            draft.statistics["held_out_perplexity"] = round(float(perplexity), 3)
        draft.statistics["weights"] = shares.tolist()
        words = Words.of(concatenate([model.words.by_id for model in models]))
        packing = Packing.of(max(model.order for model in models), words.size)
        ids = engine.share([words.find(model.words.by_id) for model in models])
        batches = [(at, batch) for at, model in enumerate(models) for batch in model.batches()]
        runs = engine.bag(batches).map(_read_run, ids, packing)
        destination = Destination.of(draft, packing.order, words.size)
        to_tree = functools.partial(_mixed_tree, shares)
        finish_model(
            draft, assemble(engine, runs, packing, words.size, to_tree, destination), words
        )

    inputs = [model.artifact.fingerprint for model in models]
    return engine.stage(
        "interpolate",
        out,
        kind=KIND,
        version=PLAIN_VERSION,
        parameters={"interpolated": len(models), "weights": list(weights), **_units(models)},
        inputs=[*inputs, held_out.fingerprint] if held_out else inputs,
        build=build,
    )


def tune_weights(probabilities: np.ndarray) -> np.ndarray:
    """By EM, the likeliest weights for tokens with these probabilities (tokens, models)."""
    weights = np.full(probabilities.shape[1], 1 / probabilities.shape[1])
    for _ in range(_MOST_ITERATIONS):
        before = weights
        # einsum adds in one order, whatever the number of BLAS threads.
        mixed = np.einsum("tm,m->t", probabilities, weights)
        weights = weights * np.einsum("tm,t->m", probabilities, 1 / mixed) / len(mixed)
        if np.abs(weights - before).max() < _TOLERANCE:
            break
    return weights / weights.sum()


def _units(models: Sequence[StoredModel]) -> dict[str, str]:
    """The parameter that a mixture of character models inherits."""
    units = {model.artifact.parameters.get("units", "words") for model in models}
    if len(units) > 1:
        raise InputError("A model of words cannot be mixed with one of characters.")
    return {} if units == {"words"} else {"units": units.pop()}


def _check(models: Sequence[StoredModel], held_out: Text | None, weights: Sequence[float]) -> None:
    if len(models) < 2:
        raise UsageError("Interpolation needs two or more models. Give --model for each.")
    if (held_out is None) == (not len(weights)):
        raise UsageError("Give either --held-out text to tune the weights on, or --weights.")
    if held_out is not None and not held_out.lines:
        raise InputError("There are no held-out sentences to tune the weights on.")
    if held_out is None and not (
        len(weights) == len(models) and min(weights) > 0 and math.isfinite(sum(weights))
    ):
        raise UsageError(f"--weights needs {len(models)} positive numbers, one for each model.")
    for model in models:
        if model.artifact.parameters.get("smoothing") == "stupid-backoff":
            raise InputError(
                f"{model.artifact.url} uses stupid backoff, whose scores are no probabilities and "
                "cannot be mixed. Train it with --smoothing kneser-ney."
            )


def _held_out_probabilities(
    engine: Engine, models: Sequence[StoredModel], text: Text
) -> np.ndarray:
    """As in the mixture, a model gives nothing to a word that only other models know."""
    scored = []
    for model in models:
        size = partial_block_bytes(engine.task_bytes, model.order)
        cuts = np.unique(text.cuts(size).clip(max=HELD_OUT_LINES)).tolist()
        blocks = engine.bag(map(text.block, cuts, cuts[1:])).map(_score_block, model)
        scored.append(concatenate(engine.gather(blocks, "Scoring held-out text")))
    scores = np.column_stack([each["score"] for each in scored]).astype(np.float64)
    known = np.column_stack([each["known"] for each in scored])
    return np.where(known | ~known.any(axis=1, keepdims=True), 10 ** scores.clip(min=-200), 0.0)


def _score_block(block: TextBlock, model: StoredModel) -> Rows:
    scorer = Scorer(model, memory=0)
    tokens = scorer.mark(block.read())
    predicted = (tokens != BEGIN) & (tokens != NO_WORD)
    return {
        "score": scorer.score_tokens(tokens)[0][predicted],
        "known": tokens[predicted] != UNKNOWN,
    }


def _read_run(piece: tuple[int, Batch], ids: list[np.ndarray], packing: Packing) -> Rows:
    column, batch = piece
    tree = read_batch(batch)
    tree = tree._replace(words=ids[column][tree.words], successors=ids[column][tree.successors])
    keys, weights = tree_rows(tree, packing)
    values = np.full((len(keys), len(ids)), ABSENT, np.float32)
    values[:, column] = weights
    return sorted_run(keys, values)


def _mixed_tree(weights: np.ndarray, joined: Joined) -> Tree:
    return joined.normalized(joined.mixed(weights), np.ones(len(joined.keys), np.bool_))
