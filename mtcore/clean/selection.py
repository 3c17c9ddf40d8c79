"""Keeps the good pairs that are most like a given bitext.

A pair's score is the difference of its cross-entropies under models of that bitext and of the crawl
(Moore and Lewis 2010), summed over both sides (Axelrod et al. 2011). The models are those of
`spelling`, so a word that neither has seen still counts by its letters. The best lines of the
crawl's sample then join the bitext, which teaches the models the words of the domain that it lacks.
A line is judged by the models of the other half of the sample, so it never votes for itself.
"""

import operator
from typing import NamedTuple

import numpy as np

from mtcore.clean.blocks import Block
from mtcore.clean.language import SpelledLines
from mtcore.clean.pairs import Pairs, row_sums, rows_of
from mtcore.clean.spelling import WordModel
from mtcore.clean.verdicts import Verdict
from mtcore.mapreduce.engine import Engine

_MOST_NATS = 4.0  # That one token counts for
_EXTRA_TOKENS = 20  # These count for nothing, and keep a short line from an extreme score.
_LEVELS = 1 << 16
_ROUNDS, _MOST_ADOPTED = 2, 0.05


class _SideModels(NamedTuple):
    """Each half of the crawl's sample has its own."""

    hashes: np.ndarray
    domain: list[WordModel]
    crawl: list[WordModel]

    @staticmethod
    def fit(lines: SpelledLines, is_given: np.ndarray, is_alike: np.ndarray) -> "_SideModels":
        hashes, alphabet = lines.spelled.hashes(), len(np.unique(lines.spelled.grams[0])) + 1
        spelled, rows = lines.spelled.placed(hashes), rows_of(lines.words)
        halves = [is_given[rows] | (lines.halves == half) for half in (0, 1)]
        domain, crawl = (
            [
                WordModel.of(spelled, lines.words.data[own & half], len(hashes), alphabet)
                for half in halves
            ]
            for own in (is_alike[rows], ~is_alike[rows])
        )
        return _SideModels(hashes, domain, crawl)

    def nats(self, lines: SpelledLines) -> np.ndarray:
        lines = lines.placed(self.hashes)
        ratios = lines.log_probabilities(self.domain) - lines.log_probabilities(self.crawl)
        sums = row_sums(lines.words, ratios.clip(-_MOST_NATS, _MOST_NATS))
        return sums / (lines.words.lengths + _EXTRA_TOKENS)


class Domain(NamedTuple):
    sides: list[_SideModels]

    @staticmethod
    def fit(pairs: Pairs, is_given: np.ndarray, share: float) -> "Domain":
        """`pairs` are the crawl's sample and the given bitext. `share` is to be kept."""
        sides, is_alike = _spelled(pairs), is_given
        for _ in range(_ROUNDS if not is_given.all() else 0):
            nats = sum(_SideModels.fit(side, is_given, is_alike).nats(side) for side in sides)
            least = np.quantile(np.array(nats)[~is_given], 1 - min(share / 2, _MOST_ADOPTED))
            is_alike = is_given | (nats > least)
        return Domain([_SideModels.fit(side, is_given, is_alike) for side in sides])

    def levels(self, pairs: Pairs) -> np.ndarray:
        """Each pair's score, as a whole number below _LEVELS. The most alike has the highest."""
        source, target = map(_SideModels.nats, self.sides, _spelled(pairs))
        return (((source + target) / (4 * _MOST_NATS) + 0.5) * _LEVELS).astype(np.int32)


def _spelled(pairs: Pairs) -> list[SpelledLines]:
    return [SpelledLines.of(pairs.lexemes, side, pairs.lines) for side in pairs.sides]


def select(engine: Engine, blocks: list[Block], domain: Domain, share: float) -> list[Block]:
    """Drop all but `share` of the good pairs. Of those that score alike, the earlier stay."""
    blocks = engine.gather(engine.bag(blocks).map(_score, engine.share(domain)), "Selecting")
    counts = engine.fold(engine.bag(blocks).map(_histogram), operator.add, "Ranking")
    wanted, from_top = max(round(share * counts.sum()), 1), np.cumsum(counts[::-1])[::-1]
    least = int(np.flatnonzero(from_top >= wanted).max(initial=0))
    ties = engine.gather(engine.bag(blocks).map(_ties, least), "Ranking")
    room = wanted - (from_top[least] - counts[least]) - (np.cumsum(ties) - ties)
    plans = zip(blocks, room.tolist(), strict=True)
    return engine.gather(engine.bag(plans).map(_cut, least), "Selecting")


def _score(block: Block, domain: Domain) -> Block:
    good, levels = block.column("verdicts") == Verdict.OK, np.full(len(block.lines), -1, np.int32)
    if good.any():
        levels[good] = domain.levels(Pairs.of(block.tokens(), block.lines).take(good))
    return block.having(levels=levels)


def _histogram(block: Block) -> np.ndarray:
    return np.bincount(block.column("levels") + 1, minlength=_LEVELS + 1)[1:]


def _ties(block: Block, level: int) -> int:
    return int(np.count_nonzero(block.column("levels") == level))


def _cut(plan: tuple[Block, int], least: int) -> Block:
    block, room = plan
    verdicts, levels = block.column("verdicts"), block.column("levels")
    kept = (levels > least) | ((levels == least) & (np.cumsum(levels == least) <= room))
    verdicts[(verdicts == Verdict.OK) & ~kept] = Verdict.UNLIKE
    return block.having(verdicts=verdicts)
