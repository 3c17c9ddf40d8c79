"""What the classifier knows of a pair: how well it aligns, its lengths, and how its sides end."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.clean.pairs import Pairs, keep_items, row_sums, rows_of
from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.align.links.aligner import LineAligner
from mtcore.models.align.model.posteriors import Tokens
from storage.columns import Ragged, concatenate

_LINKED = 0.3  # A token with this many expected links counts as translated
_MOST_NATS = 3.0
_ENDING_PRIOR = 2.0  # Tokens' worth of pull from a word's rate of ending lines to the average


class Endings(NamedTuple):
    """How often each token of one side stands last in a line, or is the line's last word."""

    vocabulary: Vocabulary
    last: np.ndarray  # (2, tokens)

    @staticmethod
    def of(pairs: Pairs, side: Ragged) -> "Endings":
        size = len(pairs.lexemes.vocabulary)
        last = [np.bincount(each, minlength=size) for each in _last_tokens(pairs, side)]
        counts = np.bincount(side.data, minlength=size)
        return Endings(Vocabulary(pairs.lexemes.vocabulary.words, counts), np.array(last))

    def log_rates(self, pairs: Pairs, side: Ragged) -> Iterator[np.ndarray]:
        """One is taken from each count, which may be that of the line at hand."""
        ids = self.vocabulary.ids(pairs.lexemes.vocabulary.words)
        counts = np.append(self.vocabulary.counts, 0)
        for last, tokens in zip(self.last, _last_tokens(pairs, side), strict=True):
            ended, seen = (
                np.maximum(each[ids[tokens]] - 1, 0) for each in (np.append(last, 0), counts)
            )
            prior = _ENDING_PRIOR * last.sum() / counts.sum()
            yield np.log((ended + prior) / (seen + _ENDING_PRIOR))


def _last_tokens(pairs: Pairs, side: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """Each line's last token, and its last that is no punctuation if it has one."""
    words = keep_items(side, (pairs.lexemes.is_word | pairs.lexemes.is_class)[side.data])
    last = side.data[side.offsets[1:] - 1]
    return last, np.where(words.lengths > 0, np.append(0, words.data)[words.offsets[1:]], last)


class Describer(NamedTuple):
    aligner: LineAligner
    endings: list[Endings]
    letter_ratio: float  # The usual log of the target's length over the source's

    @staticmethod
    def fit(aligner: LineAligner, sample: Pairs) -> "Describer":
        source, target = (_letters(sample, side) for side in sample.sides)
        endings = [Endings.of(sample, side) for side in sample.sides]
        return Describer(aligner, endings, float(np.median(np.log(target / source))))

    def describe(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """The features, as (pairs, features), and `nats`."""
        aligned, columns = self._aligned(pairs), list(self._of_both(pairs))
        for side, tokens, endings in zip(pairs.sides, aligned, self.endings, strict=True):
            columns += _of_alignment(pairs, side, tokens)
            columns += endings.log_rates(pairs, side)
        return np.column_stack(columns).astype(np.float32), _nats(pairs, aligned)

    def nats(self, pairs: Pairs) -> np.ndarray:
        """(pairs, sides): how much likelier a side is given the other than by its words alone."""
        return _nats(pairs, self._aligned(pairs))

    def _aligned(self, pairs: Pairs) -> list[Tokens]:
        """Each side of each pair must have from 1 to MAX_LENGTH tokens."""
        sources, targets = pairs.texts()
        described = [block.describe()[2:] for block in self.aligner.blocks(sources, targets)]
        sides = zip(*described, strict=True)
        return [Tokens._make(map(concatenate, zip(*side, strict=True))) for side in sides]

    def _of_both(self, pairs: Pairs) -> Iterator[np.ndarray]:
        source, target = pairs.sides
        letters = [_letters(pairs, side) for side in pairs.sides]
        ratio = np.log(letters[1] / letters[0]) - self.letter_ratio
        yield ratio
        # The ratio's spread falls with the root of the length (Gale and Church 1993).
        yield ratio * np.sqrt(letters[0] + letters[1])
        yield np.log(target.lengths / source.lengths)
        classes = [row_sums(side, pairs.lexemes.is_class[side.data]) for side in pairs.sides]
        yield np.clip(classes[1] - classes[0], -2, 2)
        ends = [pairs.lexemes.is_word[side.data[side.offsets[1:] - 1]] for side in pairs.sides]
        yield ends[0] & ~ends[1]
        yield ends[1] & ~ends[0]


def _nats(pairs: Pairs, aligned: list[Tokens]) -> np.ndarray:
    sides = zip(pairs.sides, aligned, strict=True)
    return np.column_stack([row_sums(side, np.log(tokens.ratios)) for side, tokens in sides])


def _letters(pairs: Pairs, side: Ragged) -> np.ndarray:
    return row_sums(side, pairs.lexemes.letters[side.data] + 1)


def _of_alignment(pairs: Pairs, side: Ragged, tokens: Tokens) -> Iterator[np.ndarray]:
    lengths, rows = side.lengths, rows_of(side)
    nats, linked = np.log(tokens.ratios), np.minimum(tokens.linked, 1)
    is_word = pairs.lexemes.is_word[side.data]
    letters = pairs.lexemes.letters[side.data] * is_word + 0.1
    position = (np.arange(len(rows)) - side.offsets[rows] + 0.5) / lengths[rows]

    def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return row_sums(side, values * weights) / row_sums(side, weights)

    yield np.log(lengths)
    yield np.log(tokens.endings)
    yield row_sums(side, nats) / np.sqrt(lengths)
    bounded = np.clip(nats, -_MOST_NATS, _MOST_NATS)
    for weights in (np.ones(len(rows)), letters, letters * position**3):
        yield mean(bounded, weights)
        yield mean(linked, weights)
    yield np.log1p(row_sums(side, is_word * (1 - linked)))
    yield np.log1p(row_sums(side, is_word * linked * (nats > _MOST_NATS)))
    translated = np.where(is_word & (linked > _LINKED), position, 0)
    untranslated_end = 1 - np.maximum.reduceat(translated, side.offsets[:-1])
    yield untranslated_end
    yield np.log1p(untranslated_end * lengths)
