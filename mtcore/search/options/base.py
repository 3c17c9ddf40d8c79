"""What an option source is asked, and what it answers.

An option is one translation of a source span. Spans with the same words may share a *phrase*,
which is a run of phrase pairs.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from mtcore.search.beam.records import NONE
from mtcore.search.sentences import Sentences
from mtcore.search.weights import Feature
from storage.columns import Ragged, concatenate, expand, offsets_of, take

LINK = np.uint16  # a position within a phrase pair


class Request(NamedTuple):
    sentences: Sentences
    links: bool  # whether the options must have them
    wanted: np.ndarray  # the words that need options. A source may give others some too.


class Options(NamedTuple):
    spans: np.ndarray  # (source words, longest phrase): the phrase that starts there, or NONE
    starts: np.ndarray  # (phrases + 1) each phrase's pairs
    targets: Ragged  # of each pair, as rows of `words`
    words: Ragged
    scores: dict[str, np.ndarray]  # (pairs, scores) by feature. One that is left out scores 0.
    links: Ragged | None  # of each pair: source, target, source, ...

    def with_phrases(self, places: np.ndarray, phrases: np.ndarray, pairs: Ragged) -> "Options":
        """Give each of the flat `places` in `spans` one of the new `phrases`, a row of `pairs`.

        The new phrases come last. A phrase that is empty, or that no span has any more, goes.
        """
        spans, old = self.spans.copy(), Ragged(np.arange(self.targets.rows), self.starts)
        spans.flat[places] = np.where(pairs.lengths[phrases] > 0, old.rows + phrases, NONE)
        used, spans[spans != NONE] = np.unique(spans[spans != NONE], return_inverse=True)
        rows, starts = take(concatenate([old, pairs]), used)
        links = None if self.links is None else take(self.links, rows)
        targets, scores = take(self.targets, rows), take(self.scores, rows)
        return Options(spans, starts, targets, self.words, scores, links)

    def unshared(self) -> "Options":
        """With a phrase for each span."""
        places = np.flatnonzero(self.spans != NONE)
        phrases = self.spans.flat[places]
        pairs = expand(self.starts[phrases], self.starts[phrases + 1])
        return self.with_phrases(places, np.arange(len(places)), pairs)


class OptionSource(Protocol):
    """It is asked for every batch, so its options may change between two."""

    @property
    def features(self) -> Sequence[Feature]:
        """Those that it adds to the system. Its options may have scores for others' too."""

    def fetch(self, request: Request) -> Options: ...


class Listed(NamedTuple):
    """One option, spelled out for a source that has few."""

    sentence: int
    start: int
    stop: int
    target: Sequence[str]
    links: Sequence[tuple[int, int]]  # positions within the span and within `target`
    scores: Mapping[str, Sequence[float]]


def listed_options(request: Request, options: Iterable[Listed]) -> Options:
    """A feature that only some of the options have scores 0 for the others."""
    listed = sorted(options, key=lambda option: option[:3])
    sentences, starts, stops = np.array([each[:3] for each in listed], np.int64).reshape(-1, 3).T
    shape = request.sentences.words.rows, (stops - starts).max(initial=1)
    places = (request.sentences.offsets[sentences] + starts) * shape[1] + stops - starts - 1
    places, counts = np.unique(places, return_counts=True)
    spans = np.full(shape, NONE, np.int32)
    spans.flat[places] = np.arange(len(places))
    words = Ragged.of_strings(word for each in listed for word in each.target)
    lengths = [len(each.target) for each in listed]
    scores: dict[str, np.ndarray] = {}
    for row, each in enumerate(listed):
        for name, values in each.scores.items():
            if name not in scores:
                scores[name] = np.zeros((len(listed), len(values)), np.float32)
            scores[name][row] = values
    links = Ragged.of_lists([[at for link in each.links for at in link] for each in listed], LINK)
    targets = Ragged.from_lengths(np.arange(words.rows), lengths)
    return Options(
        spans, offsets_of(counts), targets, words, scores, links if request.links else None
    )
