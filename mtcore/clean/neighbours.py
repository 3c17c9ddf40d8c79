"""Finds a side that belongs to the line before or after, as it does where a sentence aligner slips.

Neighbours share their topic and many words, so such a pair may look good by itself. But the side
that has slipped fits its true partner better, and that partner is still at hand. So each source is
also aligned with the targets around its own. Such a crossed pair displaces one of the two pairs
that it crosses if it fits clearly better than that one, and no worse than the other.
"""

from dataclasses import replace

import numpy as np

from mtcore.clean.features import Describer
from mtcore.clean.pairs import Pairs
from mtcore.models.align.settings import MAX_TRAINING_LENGTH
from storage.columns import take

_MARGIN_NATS = 3.0
_MOST_RATIO = 2  # Of the tokens of a crossed pair's sides, but for a few
_FEW_TOKENS = 4


def against_neighbours(
    describer: Describer, pairs: Pairs, rows: np.ndarray, nats: np.ndarray
) -> np.ndarray:
    """A score for some `rows` of consecutive pairs, which is under 0.5 for one that is displaced.

    `nats` are those of `Describer.nats` for all the pairs, or NaN where they are not yet known.
    """
    own = np.tile(rows, 4)
    other = own + np.repeat([-1, 1, -1, 1], len(rows))
    keeps_source = np.arange(len(own)) < 2 * len(rows)
    inside = (other >= 0) & (other < len(nats))
    own, other, keeps_source = own[inside], other[inside], keeps_source[inside]
    crossings = np.where(keeps_source, [own, other], [other, own])
    distinct, places = np.unique(crossings[0] * len(nats) + crossings[1], return_inverse=True)
    crossed = _nats(describer, pairs, *np.divmod(distinct, len(nats)))[places]
    margins = (crossed - nats[own]).min(1)
    unknown = np.unique(other[(margins > 0) & np.isnan(nats[other, 0])])
    nats[unknown] = _nats(describer, pairs, unknown, unknown)
    margins[~(crossed.sum(1) >= nats[other].sum(1))] = -np.inf
    best = np.full(len(nats), -np.inf)
    np.maximum.at(best, own, np.where(margins > 0, margins, -np.inf))
    return (1 - np.tanh((best[rows] - _MARGIN_NATS) / 2)) / 2


def _nats(
    describer: Describer, pairs: Pairs, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Minus infinity where the lengths rule a pair out."""
    shorter, longer = np.sort([pairs.sides[0].lengths[sources], pairs.sides[1].lengths[targets]], 0)
    longest = np.minimum(_MOST_RATIO * shorter + _FEW_TOKENS, MAX_TRAINING_LENGTH)
    fits, nats = (shorter > 0) & (longer <= longest), np.full((len(sources), 2), -np.inf)
    if fits.any():
        sides = [take(pairs.sides[0], sources[fits]), take(pairs.sides[1], targets[fits])]
        nats[fits] = describer.nats(replace(pairs.take(sources[fits]), sides=sides))
    return nats
