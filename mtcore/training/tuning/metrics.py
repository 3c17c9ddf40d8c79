"""What tuning can aim at. A metric gives each candidate statistics that add up over a corpus."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary, split_tokens
from mtcore.kernels.chrf import ORDERS, Texts, chrf, expected_statistics
from mtcore.search.results import Candidates
from mtcore.search.spelling import characters
from mtcore.training.tuning.bleu import Groups, bleu, candidate_statistics
from storage.columns import Ragged


class Metric(Protocol):
    def references(self, sides: Sequence[list[str]], vocabulary: Vocabulary) -> Any:
        """What `statistics` needs of the references, each of which is a list of token lines."""

    def statistics(self, found: Candidates, vocabulary: Vocabulary, references: Any) -> np.ndarray:
        """A row for each candidate."""

    def score(self, totals: np.ndarray) -> float:
        """From 0 to 1."""

    def aim(self, totals: np.ndarray) -> float:
        """What tuning maximizes: the score, less what it would owe to a wrong length."""


class Bleu:
    """On the system's own tokens."""

    def references(self, sides: Sequence[list[str]], vocabulary: Vocabulary) -> Groups:
        by_sentence = Ragged.of_strings(line for own in zip(*sides, strict=True) for line in own)
        return Groups(*vocabulary.encode(by_sentence), np.arange(len(sides[0]) + 1) * len(sides))

    def statistics(
        self, found: Candidates, vocabulary: Vocabulary, references: Groups
    ) -> np.ndarray:
        return candidate_statistics(Groups(*found.words, found.offsets), references)

    def score(self, totals: np.ndarray) -> float:
        return bleu(totals)

    aim = score  # Its precisions punish a long translation, and its brevity penalty a short one.


class Chrf:
    """chrF++ on tokens that are joined again. Each candidate takes the reference that suits it."""

    def __init__(self, has_marks: bool) -> None:
        self._has_marks = has_marks

    def references(self, sides: Sequence[list[str]], vocabulary: Vocabulary) -> list[Texts]:
        texts = []
        for lines in map(Ragged.of_strings, sides):
            own = Vocabulary.of_words(split_tokens(lines).words)
            points = characters(own, own.encode(lines), self._has_marks)
            texts.append(Texts(*points, np.arange(lines.rows + 1)))
        return texts

    def statistics(
        self, found: Candidates, vocabulary: Vocabulary, references: list[Texts]
    ) -> np.ndarray:
        texts = Texts(*characters(vocabulary, found.words, self._has_marks), found.offsets)
        weights = np.ones(len(found.offsets) - 1)
        each = np.stack([expected_statistics(texts, own, weights) for own in references])
        best = each[chrf(each).argmax(axis=0), np.arange(found.words.rows)]
        return best.reshape(-1, 3 * ORDERS)

    def score(self, totals: np.ndarray) -> float:
        return float(chrf(totals.reshape(3, ORDERS)))

    def aim(self, totals: np.ndarray) -> float:
        """chrF favours recall, so a text that is too long pays as a short one does in BLEU."""
        _, offered, wanted = totals.reshape(3, ORDERS)[:, 0]
        return self.score(totals) * math.exp(min(1 - offered / max(wanted, 1), 0))
