"""What the decoder gives: a fetched batch, its candidate translations, and their links."""

from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.search.beam.records import FIRST_MODEL, NONE, Derivations, Pairs
from mtcore.search.beam.scorers import Scorer
from mtcore.text.segment import Span
from storage.columns import Ragged, offsets_of, take


class Batch(NamedTuple):
    """Sentences that are ready for search under any weights."""

    pairs: Pairs
    scorers: list[Scorer]  # of the features with a state
    vocabulary: Vocabulary  # of `pairs.targets`
    links: Ragged | None  # of each pair: source, target, source, ...
    origins: np.ndarray  # each searched word's position in the line that it came from

    @property
    def is_stepwise(self) -> bool:
        """Whether the search must look up more as it goes."""
        return any(scorer.memory for scorer in self.scorers)


class Candidates(NamedTuple):
    """Translations by sentence, best first. Words are ids of the batch's vocabulary."""

    offsets: np.ndarray  # (sentences + 1)
    words: Ragged
    features: np.ndarray
    scores: np.ndarray
    steps: Ragged  # STEP
    weights: np.ndarray  # as the search had them


class Phrase(NamedTuple):
    """One step of a translation, in tokens of the line and of the translation."""

    source: Span
    target: Span
    alternatives: list[tuple[str, ...]]  # the source span's other options, best first


def spelled(batch: Batch, found: Derivations, weights: np.ndarray) -> Candidates:
    targets = take(batch.pairs.targets, found.steps["pair"])
    words = Ragged(targets.data, targets.offsets[found.step_offsets])
    steps = Ragged(found.steps, found.step_offsets)
    return Candidates(found.offsets, words, found.features, found.scores, steps, weights)


def word_links(batch: Batch, found: Candidates) -> list[list[tuple[int, int]]]:
    """Each candidate's sorted pairs of source and target positions."""
    assert batch.links is not None
    steps, step_offsets = found.steps
    rows = np.repeat(np.arange(found.steps.rows), found.steps.lengths)
    sentences = np.repeat(np.arange(len(found.offsets) - 1), np.diff(found.offsets))[rows]
    sources = batch.pairs.sentences[sentences] + steps["start"]
    targets = offsets_of(batch.pairs.targets.lengths[steps["pair"]])[:-1]
    targets -= found.words.offsets[rows]
    inner = take(batch.links, steps["pair"])
    owners = np.repeat(np.arange(len(steps)), inner.lengths // 2)
    links = np.column_stack(
        [batch.origins[sources[owners] + inner.data[::2]], targets[owners] + inner.data[1::2]]
    )
    by_candidate = Ragged(links, inner.offsets[step_offsets] // 2).to_lists()
    return [
        sorted({(source, target) for source, target in own if source != NONE})
        for own in by_candidate
    ]


def phrases(
    batch: Batch, found: Candidates, row: int, most: int = 10, free: Batch | None = None
) -> list[Phrase]:
    """The phrases of candidate `row` in target order, each with up to `most` alternatives.

    A prefix leaves its phrases none. They then come from `free`, the same batch with no prefix.
    """
    offering, listed, done = free or batch, [], 0
    pairs = offering.pairs
    first = pairs.sentences[np.searchsorted(found.offsets, row, "right") - 1]
    for pair, start, stop in found.steps.row(row).tolist():
        phrase = pairs.spans[first + start, stop - start - 1]
        others = np.arange(*pairs.starts[phrase : phrase + 2] if phrase != NONE else (0,))
        others = others if free else others[others != pair]
        scores = (
            np.hstack([pairs.estimates[others], pairs.scores[others]]) @ found.weights[FIRST_MODEL:]
        )
        best = take(pairs.targets, others[np.argsort(-scores, kind="stable")[:most]])
        alternatives = [
            tuple(take(offering.vocabulary.words, best.row(at)).to_strings())
            for at in range(best.rows)
        ]
        source = max(int(batch.origins[first + start]), 0), int(batch.origins[first + stop - 1]) + 1
        size = len(batch.pairs.targets.row(pair))
        listed.append(Phrase(source, (done, done + size), alternatives))
        done += size
    return listed
