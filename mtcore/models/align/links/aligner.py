"""Aligns lines of text with a saved model. Training links its own corpus with this too."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import split_tokens
from mtcore.models.align.links.gold import Link
from mtcore.models.align.links.symmetrize import symmetrize
from mtcore.models.align.model.block import Block, Model, batches
from mtcore.models.align.model.kinds import VERSION
from mtcore.models.align.model.lexicon import Discount
from mtcore.models.align.model.parameters import Language
from mtcore.models.align.model.stored import SIDES, Words, model_after
from mtcore.models.align.model.units import spell
from mtcore.models.align.settings import MAX_LENGTH, Symmetrization
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, concatenate, take
from storage.tables.table import Table

_BATCH_POINTS = 8 << 20
_HELD_BYTES = 16 << 20


class Aligned(NamedTuple):
    candidates: Ragged  # As `marks` describes and `symmetrize` takes them
    scores: np.ndarray  # Nats a token. Minus infinity for a pair that is empty or too long.
    too_long: np.ndarray  # The rows with a side past MAX_LENGTH, which have no links

    def links(self, symmetrization: Symmetrization) -> list[list[Link]]:
        rows = symmetrize(self.candidates, symmetrization).to_lists()
        return [[(source, target) for source, target in row] for row in rows]


class LineAligner(NamedTuple):
    source: Words
    target: Words
    model: Model

    @staticmethod
    def load(model: Artifact, held_bytes: int = _HELD_BYTES) -> "LineAligner":
        source, target = (Words.read(model, side) for side in SIDES)
        iteration = model.part("iteration", VERSION)
        return LineAligner(
            source, target, model_after(iteration, source.units, target.units, held_bytes)
        )

    @property
    def tables(self) -> list[Table]:
        return [self.model.lexicon.table] if self.model.lexicon else []

    def discounted(self) -> "LineAligner":
        """An aligner that treats the pairs that it was trained on much like new ones."""
        discount = Discount(self.source.units, self.target.units)
        lexicon = self.model.lexicon and self.model.lexicon._replace(discount=discount)
        return self._replace(model=self.model._replace(lexicon=lexicon))

    def align(
        self, sources: Ragged, targets: Ragged, threshold: float, most_points: int = _BATCH_POINTS
    ) -> Aligned:
        """Align rows of tokenized UTF-8. No pair's result depends on the others."""
        results = [
            (*block.mark(threshold), block.too_long)
            for block in self.blocks(sources, targets, most_points)
        ]
        candidates, scores, too_long = map(concatenate, zip(*results, strict=True))
        return Aligned(candidates, scores, np.flatnonzero(too_long))

    def blocks(
        self, sources: Ragged, targets: Ragged, most_points: int = _BATCH_POINTS
    ) -> Iterator[Block]:
        """The pairs in order, weighed by the lexicon, in blocks of bounded memory."""
        source_ids, source = _encode(sources, self.source, self.model.source)
        target_ids, target = _encode(targets, self.target, self.model.target)
        model = self.model._replace(source=source, target=target)
        for pairs in batches(source_ids, target_ids, MAX_LENGTH, most_points):
            yield Block(model, *pairs, MAX_LENGTH)


def _encode(lines: Ragged, words: Words, language: Language) -> tuple[Ragged, Language]:
    """The lines' ids, and a language that has an id for each unseen token too."""
    tokens = split_tokens(lines)
    ids = words.vocabulary.ids(tokens.words)
    unseen = np.flatnonzero(ids < 0)
    if len(unseen):
        ids[unseen] = words.units.words + np.arange(len(unseen))
        spelled = spell(take(tokens.words, unseen).to_strings())
        language = language._replace(unseen=words.units.of_unseen(spelled))
    return Ragged(ids, tokens.offsets), language
