"""Sentences laid out for `probing.score_tokens`, and its scores added up again."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import NO_WORD
from mtcore.models.lm.store.tree import BEGIN, END, UNKNOWN
from storage.jit import leaf


class Totals(NamedTuple):
    """For each sentence. Its end counts as a token, and its start does not."""

    scores: np.ndarray  # float64: log10 probability
    unknown_scores: np.ndarray  # float64: the unknown words' part of that
    tokens: np.ndarray  # int64
    unknown: np.ndarray  # int64


def mark_sentences(words: np.ndarray, offsets: np.ndarray, bos: bool, eos: bool) -> np.ndarray:
    """Each sentence within its markers, then NO_WORD.

    A marker in the text is skipped, as in training, unless it stands where none is added.
    """
    tokens = np.empty(len(words) + 3 * (len(offsets) - 1), np.int32)
    return tokens[: _mark(words, offsets, bool(bos), bool(eos), tokens)]


def add_up(tokens: np.ndarray, scores: np.ndarray, sentences: int) -> Totals:
    totals = Totals(*np.zeros((2, sentences)), *np.zeros((2, sentences), np.int64))
    _add_up(tokens, scores, totals)
    return totals


@leaf
def _mark(words: np.ndarray, offsets: np.ndarray, bos: bool, eos: bool, tokens: np.ndarray) -> int:
    size = 0
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        tokens[size] = BEGIN
        size += bos
        for index in range(first, stop):
            word = tokens[size] = words[index]
            if word == BEGIN:
                size += not bos and index == first
            elif word == END:
                size += not eos and index == stop - 1
            else:
                size += 1
        tokens[size] = END
        size += eos
        tokens[size] = NO_WORD
        size += 1
    return size


@leaf
def _add_up(tokens: np.ndarray, scores: np.ndarray, totals: Totals) -> None:
    position = 0
    for sentence in range(len(totals.scores)):
        score = unknown_score = 0.0
        count = unknown = 0
        position += tokens[position] == BEGIN
        while tokens[position] != NO_WORD:
            score += scores[position]
            count += 1
            if tokens[position] == UNKNOWN:
                unknown_score += scores[position]
                unknown += 1
            position += 1
        position += 1
        totals.scores[sentence], totals.unknown_scores[sentence] = score, unknown_score
        totals.tokens[sentence], totals.unknown[sentence] = count, unknown
