"""Align two documents' sentences, and learn from sure pairs how to align them better."""

import bisect
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.corpus.paired.beads import Beads, Model, beads_in_band
from mtcore.corpus.paired.lexicon import learn_lexicon
from mtcore.corpus.paired.words import Worded

_LEAST_REACH = 8
_MOST_CELLS = 2_000_000  # of a band that is widened. Each takes about 70 bytes.
_PIECE_SENTENCES = 200
_SURE = 0.8
# Of a pair that the lexicon learns from, and of all those: source words times target words.
_MOST_PAIR_CELLS, _MOST_LEXICON_CELLS = 3000, 4_000_000


class Parallel(NamedTuple):
    """With `same_blocks`, both have as many blocks, so those at one place probably match."""

    source: Worded
    target: Worded
    same_blocks: bool


class SurePair(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    ratio: float


def learn_model(pairs: Sequence[SurePair]) -> Model:
    """With no pairs, it aligns by lengths and by the words that both sides share."""
    cells = np.cumsum([len(pair.source) * len(pair.target) for pair in pairs])
    pairs = pairs[: int(np.searchsorted(cells, _MOST_LEXICON_CELLS))]
    sources, targets = [pair.source for pair in pairs], [pair.target for pair in pairs]
    ratio = float(np.median([pair.ratio for pair in pairs])) if len(pairs) >= 20 else 0.0
    return Model(learn_lexicon(sources, targets), learn_lexicon(targets, sources), ratio)


def sure_pairs(text: Parallel, model: Model) -> list[SurePair]:
    found, (source, target, _) = align(text, model), text
    spans = found.spans[found.posteriors > _SURE].tolist()
    pairs = (
        SurePair(source.of(i), target.of(j), (target.lengths[j] + 1) / (source.lengths[i] + 1))
        for i, i_stop, j, j_stop in spans
        if i_stop - i == j_stop - j == 1
    )
    return [pair for pair in pairs if len(pair.source) * len(pair.target) <= _MOST_PAIR_CELLS]


def align(text: Parallel, model: Model) -> Beads:
    found = [Beads(np.empty((0, 4), np.int64), np.empty(0))]
    for (i, j), (i_stop, j_stop) in itertools.pairwise(_cuts(text.source, text.target)):
        if i < i_stop and j < j_stop:
            parts = text.source.part(i, i_stop), text.target.part(j, j_stop)
            spans, posteriors = _align_piece(Parallel(*parts, text.same_blocks), model)
            found.append(Beads(spans + np.array([i, i, j, j]), posteriors))
    return Beads(*map(np.concatenate, zip(*found, strict=True)))


def pieces(text: Parallel) -> list[Parallel]:
    """Parts of a long document that can be aligned one by one."""
    return [
        Parallel(text.source.part(i, i_stop), text.target.part(j, j_stop), text.same_blocks)
        for (i, j), (i_stop, j_stop) in itertools.pairwise(_cuts(text.source, text.target))
    ]


def _align_piece(text: Parallel, model: Model) -> Beads:
    """The band is widened while the beads come near its edge, or leave much without a partner."""
    rows, columns = len(text.source.lengths), len(text.target.lengths)
    most = max(min(_MOST_CELLS // (2 * rows), columns), _LEAST_REACH)
    reach = min(_LEAST_REACH + abs(rows - columns) // 2, most)
    while True:
        found, is_tight = beads_in_band(text.source, text.target, model, reach, text.same_blocks)
        if reach >= most or not (is_tight or len(found.spans) < 0.6 * min(rows, columns)):
            return found
        reach = min(3 * reach, most)


def _cuts(source: Worded, target: Worded) -> list[tuple[int, int]]:
    """With both ends. A long document is cut at anchors that their neighbours bear out."""
    cuts, end = [(0, 0)], (len(source.lengths), len(target.lengths))
    anchors = _anchors(source, target) if end[0] > 2 * _PIECE_SENTENCES else []
    for before, (i, j), after in zip(anchors, anchors[1:], anchors[2:], strict=False):
        is_borne_out = all(abs(j - i - (b - a)) <= 2 + abs(a - i) // 10 for a, b in (before, after))
        if is_borne_out and cuts[-1][0] + _PIECE_SENTENCES <= i <= end[0] - _PIECE_SENTENCES // 2:
            cuts.append((i, j))
    return [*cuts, end]


def _anchors(source: Worded, target: Worded) -> list[tuple[int, int]]:
    """The longest ordered chain of sentences with a rare word that both documents have as often."""
    places = []
    counts = [np.bincount(side.words) for side in (source, target)]
    size = min(map(len, counts))
    rare = np.flatnonzero((counts[0][:size] == counts[1][:size]) & (counts[0][:size] <= 8))
    for side in source, target:
        found = np.flatnonzero(np.isin(side.words, rare))
        found = found[np.argsort(side.words[found], kind="stable")]
        places.append((np.searchsorted(side.starts, found, "right") - 1).tolist())
    # For each length, the least column in which a chain ends, and that chain from its end.
    ends: list[int] = []
    chains: list[tuple[tuple[int, int], object]] = []
    for i, j in sorted(set(zip(*places, strict=True)), key=lambda pair: (pair[0], -pair[1])):
        at = bisect.bisect_left(ends, j)
        ends[at : at + 1], chains[at : at + 1] = [j], [((i, j), chains[at - 1] if at else None)]
    anchors, link = [], chains[-1] if chains else None
    while link:
        anchor, link = link  # type: ignore[assignment]
        anchors.append(anchor)
    return anchors[::-1]
