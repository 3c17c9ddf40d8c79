"""What the decoder gives: a fetched batch, its candidate translations, and their links."""

from typing import NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.decode.search.records import Derivations, Pairs
from mtcore.decode.search.scorers import Scorer
from storage.columns import Ragged, offsets_of, take


class Batch(NamedTuple):
    """Sentences that are ready for search under any weights."""

    pairs: Pairs
    scorers: list[Scorer]  # of the features with a state
    vocabulary: Vocabulary  # of `pairs.targets`
    links: Ragged | None  # of each pair: source, target, source, ...
    origins: np.ndarray  # each searched word's position in the line that it came from


class Candidates(NamedTuple):
    """Translations by sentence, best first. Words are ids of the batch's vocabulary."""

    offsets: np.ndarray  # (sentences + 1)
    words: Ragged
    features: np.ndarray
    scores: np.ndarray
    steps: Ragged  # STEP


def spelled(batch: Batch, found: Derivations) -> Candidates:
    targets = take(batch.pairs.targets, found.steps["pair"])
    words = Ragged(targets.data, targets.offsets[found.step_offsets])
    steps = Ragged(found.steps, found.step_offsets)
    return Candidates(found.offsets, words, found.features, found.scores, steps)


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
    return [sorted({(source, target) for source, target in own}) for own in by_candidate]
