"""The phrase pairs that the lessons hold for the spans of a batch (Koehn, Och and Marcu 2003)."""

from itertools import product
from typing import NamedTuple

import numpy as np

from mtcore.models.lm.store.tree import UNKNOWN
from mtcore.search.beam.records import DISCONTINUOUS, MONOTONE, NONE, ORIENTATIONS, SWAP
from mtcore.translator.lessons.corpus import HIDDEN, LessonCorpus, LessonSide, Matches
from storage.columns import Ragged, concatenate, take, take_spans
from storage.probing import SPREAD

# A frequent phrase is judged by its latest occurrences, which bounds the work of a batch.
MOST_OCCURRENCES = 300
_MOST_UNLINKED = 3  # target words at each end of a pair


class Extracted(NamedTuple):
    """Distinct pairs, sorted by source phrase. Positions are of a pair's latest occurrence."""

    spans: np.ndarray  # (words of the batch, longest): the source phrase that starts there, or NONE
    sources: Ragged  # the words of each source phrase
    phrases: np.ndarray  # each pair's source phrase
    source_spans: np.ndarray  # (pairs, 2) start and stop
    target_spans: np.ndarray
    orientations: np.ndarray  # (pairs, 6) counts, toward the phrase before and then the one after

    @property
    def counts(self) -> np.ndarray:
        return self.orientations[:, :ORIENTATIONS].sum(axis=1)


def extract(corpus: LessonCorpus, sentences: Ragged, longest: int) -> Extracted | None:
    """`sentences` are in the corpus's source ids. None if the lessons have no pair for them."""
    if not len(corpus.links):
        return None
    asked, places = ended(sentences)
    word_at = np.cumsum(asked != UNKNOWN) - 1
    known = np.flatnonzero(sentences.data != UNKNOWN)
    spans, sources, occurrences = np.full((len(places), longest), NONE), [], []
    numbered = 0
    for matches in corpus.source.matches(asked, places[known], longest):
        spans[known[word_at[matches.starts]], matches.length - 1] = numbered + matches.asked
        latest = np.zeros(len(matches.counts), np.int64)
        latest[matches.found] = matches.places
        sources.append(take_spans(corpus.source.text, latest, latest + matches.length))
        occurrences.append(_occurrences(corpus, matches, numbered, longest))
        numbered += len(latest)
    if not any(len(each["phrase"]) for each in occurrences):
        return None
    found = concatenate(occurrences)
    found = take(found, np.argsort(-found["source"][:, 0], kind="stable"))
    targets = take_spans(corpus.target.text, *found["target"].T)
    firsts, pair_of = np.unique(pair_keys(found["phrase"], targets), True, True)[1:]
    turns = _orientations(corpus, found["source"], found["target"])
    slots = (2 * ORIENTATIONS * pair_of[:, None] + turns).ravel()
    counts = np.bincount(slots, found["weight"].repeat(2), 2 * ORIENTATIONS * len(firsts))
    used, phrases = np.unique(found["phrase"][firsts], return_inverse=True)
    renumbered = np.full(numbered + 1, NONE, np.int32)
    renumbered[used] = np.arange(len(used))
    return Extracted(
        renumbered[spans],
        take(concatenate(sources), used),
        phrases,
        found["source"][firsts],
        found["target"][firsts],
        counts.reshape(len(firsts), -1),
    )


def ended(rows: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """The rows with UNKNOWN after each, and where their words then stand."""
    places = np.arange(len(rows.data)) + np.repeat(np.arange(rows.rows), rows.lengths)
    return np.insert(rows.data, rows.offsets[1:], UNKNOWN), places


def pair_keys(phrases: np.ndarray, targets: Ragged) -> np.ndarray:
    """Sixteen bytes for each pair, which sort by phrase: its number, and a hash of its target."""
    positions = np.arange(len(targets.data)) - np.repeat(targets.offsets[:-1], targets.lengths)
    mixed = ((targets.data.astype(np.int64) << 8) + positions + 1).astype(np.uint64)
    for _ in range(2):
        mixed *= SPREAD
        mixed ^= mixed >> np.uint64(32)
    sums = np.append(np.uint64(0), np.cumsum(mixed))
    keys = np.column_stack([phrases.astype(np.uint64), np.diff(sums[targets.offsets])])
    return keys.astype(">u8").view("S16").ravel()


def phrase_counts(side: LessonSide, phrases: Ragged) -> np.ndarray:
    """How often the text holds each of these phrases."""
    asked, places = ended(phrases)
    starts, counts = places[phrases.offsets[:-1]], np.zeros(phrases.rows)
    for matches in side.matches(asked, starts, int(phrases.lengths.max())):
        rows = np.searchsorted(starts, matches.starts)
        whole = phrases.lengths[rows] == matches.length
        counts[rows[whole]] = matches.counts[matches.asked[whole]]
    return counts


def _occurrences(
    corpus: LessonCorpus, matches: Matches, first_number: int, longest: int
) -> dict[str, np.ndarray]:
    """Each pair whose words have links, and only to each other, for the phrases of one length."""
    source, target = corpus.reaches
    order = np.argsort(matches.found, kind="stable")
    later = np.cumsum(matches.counts)[matches.found[order]] - np.arange(len(order))
    sampled = order[later <= MOST_OCCURRENCES]
    starts, phrases = matches.places[sampled], matches.found[sampled]
    inside = starts[:, None] + np.arange(matches.length)
    low, high = source.low[inside].min(axis=1), source.high[inside].max(axis=1)
    links = source.before[starts + matches.length] - source.before[starts]
    spanned = target.before[high + 1] - target.before.take(low, mode="clip")
    whole = np.flatnonzero((links > 0) & (spanned == links))
    low, high = low[whole], high[whole]
    free_left, free_right = low - target.previous[low] - 1, target.following[high] - high - 1
    rows, targets = [], []
    for left, right in product(range(_MOST_UNLINKED + 1), repeat=2):
        fits = (left <= free_left) & (right <= free_right) & (high - low + left + right < longest)
        rows.append(whole[fits])
        targets.append(np.column_stack([low[fits] - left, high[fits] + right + 1]))
    spans = np.concatenate(targets)
    words = take_spans(corpus.target.text, *spans.T)
    shown = np.diff(np.searchsorted(np.flatnonzero(words.data == HIDDEN), words.offsets)) == 0
    chosen = np.concatenate(rows)[shown]
    return {
        "phrase": first_number + phrases[chosen],
        "source": starts[chosen, None] + [0, matches.length],
        "target": spans[shown],
        "weight": np.maximum(matches.counts[phrases[chosen]] / MOST_OCCURRENCES, 1),
    }


def _orientations(corpus: LessonCorpus, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(occurrences, 2) columns of `orientations`, by where the linked neighbours' links lead.

    Only their side counts and not their distance, which comes near to hierarchical reordering.
    """
    source, target = corpus.reaches
    # Whether each neighbour's links lie before the pair in the other text.
    left = source.low[source.previous[sources[:, 0]]] < targets[:, 0]
    right = source.low[source.following[sources[:, 1] - 1]] < targets[:, 0]
    before = target.low[target.previous[targets[:, 0]]] < sources[:, 0]
    after = target.low[target.following[targets[:, 1] - 1]] < sources[:, 0]
    backward = np.select([before & left, ~before & right], [MONOTONE, SWAP], DISCONTINUOUS)
    forward = np.select([~after & ~right, after & ~left], [MONOTONE, SWAP], DISCONTINUOUS)
    return np.column_stack([backward, ORIENTATIONS + forward])
