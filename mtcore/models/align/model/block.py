"""What a model does with one block of sentence pairs: count for EM, or choose links."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mtcore.models.align.model.grid import (
    Postings,
    Tally,
    collect_counts,
    group_tokens,
    weigh_points,
)
from mtcore.models.align.model.hmm import new_trellis
from mtcore.models.align.model.lexicon import Lexicon
from mtcore.models.align.model.parameters import JUMPS_SHAPE, Language, Local
from mtcore.models.align.model.posteriors import (
    PairSide,
    Tokens,
    count_points,
    describe_points,
    mark_points,
)
from mtcore.models.align.settings import Method
from storage.columns import Ragged, Rows, offsets_of, slice_rows, take

LIKELIHOOD_UNIT = 1 << 12
_ENTRIES_PER_PIECE = 1 << 17  # A piece is still in the processor's cache when it is copied.


class Model(NamedTuple):
    source: Language
    target: Language
    lexicon: Lexicon | None  # None before the first iteration


class Expected(NamedTuple):
    """An E-step's counts for one language, other than the lexicon's."""

    words: np.ndarray
    nulls: np.ndarray  # Of each of those words
    jumps: np.ndarray


class Description(NamedTuple):
    """All that the HMM infers about some pairs. Each pair has a row of points for each source."""

    forward: Ragged  # For each point, p(its source emitted its target)
    reverse: Ragged  # And p(its target emitted its source)
    source: Tokens
    target: Tokens


class Block:
    """The points of the pairs that have from 1 to `max_length` words on each side."""

    def __init__(self, model: Model, source: Ragged, target: Ragged, max_length: int) -> None:
        self.kept = usable(source.lengths, target.lengths, max_length)
        self.too_long = np.maximum(source.lengths, target.lengths) > max_length
        if not self.kept.all():
            source, target = take(source, self.kept), take(target, self.kept)
        self.source, self._source = model.source.local(source)
        self.target, self._target = model.target.local(target)
        self.points = np.ones(source.lengths @ target.lengths, np.float32)
        self._postings = [self._group(view) for view in range(model.source.units.views)]
        if model.lexicon is not None:
            sources, targets = self._source.units.members, self._target.units
            dense = np.ones(len(targets.members) + 1, np.float32)
            for rows in model.lexicon.fetch(sources):
                own = rows._replace(units=np.searchsorted(sources, rows.units))
                for postings in self._postings:
                    weigh_points(postings, own, targets, dense, self.points)

    def _group(self, view: int) -> Postings:
        starts, tokens = group_tokens(
            self._source.of_word[view].take(self.source.data).view(np.uint32),
            self.source.offsets,
            self.target.offsets,
            len(self._source.units.members),
        )
        targets = self._target.of_word[view].take(self.target.data)
        return Postings(starts, tokens, targets.view(np.uint32))

    def _sides(self) -> tuple[PairSide, PairSide]:
        return (
            _side(self._source, self.source, self.target),
            _side(self._target, self.target, self.source),
        )

    def expect(self, method: Method) -> tuple[list[Rows], list[Expected], int]:
        """The counts of unit pairs, in pieces sorted by `source unit << 32 | target unit`.

        Then each side's other counts, and the log-likelihood of both directions against unigram
        models, in LIKELIHOOD_UNITs.
        """
        source, target = self._sides()
        log_likelihoods = np.empty(self.source.rows)
        count_points(source, target, self.points, method == "hmm", log_likelihoods)
        expected = [
            Expected(local.words, side.null_counts, side.jump_counts)
            for local, side in ((self._source, source), (self._target, target))
        ]
        fixed = np.rint(log_likelihoods * LIKELIHOOD_UNIT).astype(np.int64)
        return self._collect(), expected, int(fixed.sum())

    def _collect(self) -> list[Rows]:
        size = len(self._target.units.members)
        tally = Tally(
            np.zeros(size, np.int64),
            np.empty(size + 1, np.uint32),
            np.zeros(size // 64 + 1, np.uint64),
            np.zeros(size // 64**2 + 1, np.uint64),
            self._source.units.members,
            self._target.units.members,
        )
        keys = np.empty(size + _ENTRIES_PER_PIECE, np.uint64)
        counts, points = np.empty(len(keys), np.int64), self.points.view(np.int32)
        pieces = [{"key": keys[:0].copy(), "count": counts[:0].copy()}]
        for postings in self._postings:
            unit = 0
            while unit < len(postings.starts) - 1:
                unit, written = collect_counts(postings, points, unit, tally, keys, counts)
                pieces.append({"key": keys[:written].copy(), "count": counts[:written].copy()})
        return pieces

    def mark(self, threshold: float) -> tuple[Ragged, np.ndarray]:
        """Each pair's candidate links and score. One that was not kept has minus infinity."""
        rows, columns = self.source.lengths, self.target.lengths
        offsets, log_likelihoods = np.zeros(len(rows) + 1, np.int64), np.empty(len(rows))
        mark_points(*self._sides(), self.points, float(threshold), offsets, log_likelihoods)
        candidates = self.points.view(np.uint32)[: offsets[-1]].copy()
        lengths = np.zeros(len(self.kept), np.int64)
        scores = np.full(len(self.kept), -np.inf, np.float32)
        lengths[self.kept] = np.diff(offsets)
        scores[self.kept] = log_likelihoods / (rows + columns)
        return Ragged(candidates, offsets_of(lengths)), scores

    def describe(self) -> Description:
        """Of the pairs that were kept."""
        source, target = _no_tokens(self.source), _no_tokens(self.target)
        reverse = np.empty_like(self.points)
        describe_points(*self._sides(), self.points, reverse, (source, target))
        offsets = offsets_of(self.source.lengths * self.target.lengths)
        return Description(Ragged(self.points, offsets), Ragged(reverse, offsets), source, target)


def usable(source_lengths: np.ndarray, target_lengths: np.ndarray, max_length: int) -> np.ndarray:
    shorter = np.minimum(source_lengths, target_lengths)
    return (shorter > 0) & (np.maximum(source_lengths, target_lengths) <= max_length)


def batches(
    source: Ragged, target: Ragged, max_length: int, most_points: int
) -> Iterator[tuple[Ragged, Ragged]]:
    """The pairs in even runs of about `most_points` or fewer. Long sentences have many a token."""
    kept = usable(source.lengths, target.lengths, max_length)
    before = offsets_of(source.lengths * target.lengths * kept)
    marks = np.linspace(0, before[-1], before[-1] // most_points + 2)[1:-1]
    cuts = np.unique(np.searchsorted(before[:-1], marks).clip(max=source.rows - 1))
    for start, stop in pairwise([0, *cuts[cuts > 0].tolist(), source.rows]):
        yield slice_rows(source, start, stop), slice_rows(target, start, stop)


def _no_tokens(sentences: Ragged) -> Tokens:
    linked, ratios = np.zeros((2, len(sentences.data)), np.float32)
    return Tokens(linked, ratios, np.zeros(sentences.rows, np.float32))


def _side(language: Local, sentences: Ragged, other: Ragged) -> PairSide:
    return PairSide(
        sentences.data,
        sentences.offsets,
        language.factors,
        language.jumps,
        new_trellis(sentences.lengths.max(initial=0), other.lengths.max(initial=0)),
        np.zeros(len(language.factors), np.int64),
        np.zeros(JUMPS_SHAPE, np.int64),
    )
