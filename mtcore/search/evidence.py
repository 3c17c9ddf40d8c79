"""What the phrase decoder knows of how good each sentence's best translation is.

No value depends on the scale of the weights, so a fit on one system means much the same on another.
"""

import numpy as np

from mtcore.search.beam.records import NONE
from mtcore.search.consensus import CONSENSUS
from mtcore.search.decoder import Decoder
from mtcore.search.neural.evidence import with_drafts
from mtcore.search.neural.options import DRAFT
from mtcore.search.options.table import PHRASE_SCORES
from mtcore.search.options.unknown import UNKNOWN_PENALTY, UNKNOWN_WORD_SCORE
from mtcore.search.results import Batch, Candidates
from storage.columns import take

RIVALS = 12
_INVERSE, _DIRECT = 0, 2  # the phrase probabilities among a table's scores
_SLACK = 4  # characters for a sentence's end, which the language model scores too


def of_best(decoder: Decoder, batch: Batch, found: Candidates) -> dict[str, np.ndarray]:
    """`found` has each sentence's `RIVALS` best."""
    best = firsts(found)
    words = np.maximum(np.diff(batch.pairs.sentences), 1)
    sentences = np.repeat(np.arange(len(words)), best.words.lengths)
    sizes = _letters(batch, best.words.data)
    letters = np.bincount(sentences, sizes, len(words)) + _SLACK

    def total(feature: str, score: int = 0) -> np.ndarray:
        """An imported system may lack a feature, or have fewer scores of it."""
        values = best.features[:, decoder.features.columns.get(feature, slice(0))]
        return values[:, score : score + 1].sum(axis=1)

    posteriors = _posteriors(decoder, found)
    doubted = sizes * (1 - _support(found, best, posteriors, len(batch.vocabulary)))
    values = {
        "language model": total("LM0") / letters,
        "direct by letter": total(PHRASE_SCORES, _DIRECT) / letters,
        "direct": total(PHRASE_SCORES, _DIRECT) / words,
        "inverse": total(PHRASE_SCORES, _INVERSE) / words,
        "unknown": np.sqrt(np.abs(total(UNKNOWN_PENALTY) / UNKNOWN_WORD_SCORE) / words),
        "joins": (best.steps.lengths - 1) / words,
        "known bigrams": _known_bigrams(batch),
        "surprise": -np.log(posteriors[found.offsets[:-1]]),
        "doubt": np.bincount(sentences, doubted, len(words)) / letters * np.log1p(words),
    }
    columns = decoder.features.columns
    if DRAFT.name not in columns:
        return values
    return with_drafts(values, {name: best.features[:, at] for name, at in columns.items()}, words)


def firsts(found: Candidates) -> Candidates:
    """Each sentence's best alone."""
    rows = found.offsets[:-1]
    words, steps = take(found.words, rows), take(found.steps, rows)
    features, scores = found.features[rows], found.scores[rows]
    return Candidates(np.arange(len(rows) + 1), words, features, scores, steps, found.weights)


def _letters(batch: Batch, ids: np.ndarray) -> np.ndarray:
    """The characters of each word, by the bytes that start one in UTF-8."""
    data, offsets = take(batch.vocabulary.words, ids)
    return np.diff(np.append(0, np.cumsum(data >> 6 != 2))[offsets])


def _posteriors(decoder: Decoder, found: Candidates) -> np.ndarray:
    """Each candidate's share of the models' belief among its sentence's."""
    scores, starts, sizes = found.scores, found.offsets[:-1], np.diff(found.offsets)
    if place := decoder.features.columns.get(CONSENSUS.name):
        scores = scores - found.features[:, place] @ decoder.weights[place]
    behind = scores - np.repeat(np.maximum.reduceat(scores, starts), sizes)
    belief = np.exp(np.maximum(behind / decoder.scale, -30, dtype=np.float64))
    return belief / np.repeat(np.add.reduceat(belief, starts), sizes)


def _support(found: Candidates, best: Candidates, posteriors: np.ndarray, words: int) -> np.ndarray:
    """For each word of the best, the belief in the candidates that have it too."""
    candidates = np.repeat(np.arange(found.words.rows), found.words.lengths)
    sentence_of = np.repeat(np.arange(best.words.rows), np.diff(found.offsets))
    held = np.sort(candidates * words + found.words.data)
    held = held[np.diff(held, prepend=-1) != 0]  # Several times as quick as `np.unique`.
    keys, places = np.unique(sentence_of[held // words] * words + held % words, return_inverse=True)
    own = np.repeat(np.arange(best.words.rows), best.words.lengths) * words + best.words.data
    return np.bincount(places, posteriors[held // words])[np.searchsorted(keys, own)]


def _known_bigrams(batch: Batch) -> np.ndarray:
    """The share of neighbouring source words that some phrase translates together."""
    offsets, spans = batch.pairs.sentences, batch.pairs.spans
    known = np.append(0, np.cumsum((spans[:, 1:2] != NONE).any(axis=1)))
    bigrams = np.diff(offsets) - 1
    return np.where(bigrams > 0, np.diff(known[offsets]) / np.maximum(bigrams, 1), 1)
