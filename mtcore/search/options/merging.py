"""Join the options of several sources."""

from collections.abc import Sequence

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.search.beam.records import NONE
from mtcore.search.options.base import LINK, Options
from storage.columns import Ragged, as_bytes, concatenate, expand, offsets_of, take
from storage.tables.keys import group_starts, sort_order


def merge(offers: Sequence[Options]) -> tuple[Options, Vocabulary]:
    """The targets of the result are ids of a vocabulary of just their own words.

    A pair that several sources offer for a span becomes one option. It takes its links, and the
    scores of each feature, from the first source that has them.
    """
    targets, vocabulary = _respelled(offers)
    bases = offsets_of([len(offer.starts) - 1 for offer in offers])
    width = max(offer.spans.shape[1] for offer in offers)
    layers = np.full((len(offers), len(offers[0].spans), width), NONE, np.int32)
    for layer, offer, base in zip(layers, offers, bases[:-1], strict=True):
        layer[:, : offer.spans.shape[1]] = np.where(offer.spans == NONE, NONE, offer.spans + base)
    widths = {name: own.shape[1] for offer in offers for name, own in offer.scores.items()}
    scores = {
        name: np.concatenate([scores_of(offer, name, count) for offer in offers], dtype=np.float32)
        for name, count in widths.items()
    }
    links = [Ragged(o.links.data.astype(LINK), o.links.offsets) for o in offers if o.links]
    starts = offsets_of(np.concatenate([np.diff(offer.starts) for offer in offers]))
    linked = concatenate(links) if len(links) == len(offers) else None
    joined = Options(layers.max(axis=0), starts, targets, vocabulary.words, scores, linked)
    shared = np.flatnonzero(np.count_nonzero(layers != NONE, axis=0) > 1)
    if len(shared):
        joined = _fused(joined, offers, shared, layers.reshape(len(offers), -1)[:, shared].T)
    return joined, vocabulary


def scores_of(options: Options, name: str, count: int) -> np.ndarray:
    if name in options.scores:
        return options.scores[name]
    return np.zeros((options.targets.rows, count), np.float32)


def _respelled(offers: Sequence[Options]) -> tuple[Ragged, Vocabulary]:
    used = [np.flatnonzero(np.bincount(offer.targets.data)) for offer in offers]
    spellings = [take(offer.words, rows) for offer, rows in zip(offers, used, strict=True)]
    vocabulary = Vocabulary.of_words(concatenate(spellings))
    targets = []
    for offer, rows, words in zip(offers, used, spellings, strict=True):
        ids = np.zeros(offer.words.rows, np.int32)
        ids[rows] = vocabulary.ids(words)
        targets.append(Ragged(ids[offer.targets.data], offer.targets.offsets))
    return concatenate(targets), vocabulary


def _fused(
    joined: Options, offers: Sequence[Options], places: np.ndarray, offered: np.ndarray
) -> Options:
    """`offered` (places, sources) has each source's phrase for a place in `spans`, or NONE."""
    unions, union_of = np.unique(offered, axis=0, return_inverse=True)
    phrases = unions[unions != NONE]
    pairs = expand(joined.starts[phrases], joined.starts[phrases + 1])
    owners = np.repeat(np.nonzero(unions != NONE)[0], pairs.lengths)
    alike = _first_alike(owners, take(joined.targets, pairs.data))
    firsts, option_of = np.unique(alike, return_inverse=True)
    counts = np.bincount(owners[firsts], minlength=len(unions))
    fused = joined.with_phrases(
        places, union_of.ravel(), Ragged.from_lengths(pairs.data[firsts], counts)
    )
    rows = fused.targets.rows - len(firsts) + option_of
    sources = np.repeat(np.nonzero(unions != NONE)[1], pairs.lengths)
    for source, offer in reversed(list(enumerate(offers))):
        own = sources == source
        for name in offer.scores:
            fused.scores[name][rows[own]] = joined.scores[name][pairs.data[own]]
    return fused


def _first_alike(owners: np.ndarray, targets: Ragged) -> np.ndarray:
    """For each row, the first one with the same owner and target."""
    numbers = np.insert(targets.data, targets.offsets[:-1], owners)
    offsets = (targets.offsets + np.arange(targets.rows + 1)) * numbers.itemsize
    keys = Ragged(as_bytes(numbers), offsets)
    order = sort_order(keys)
    starts = group_starts(take(keys, order))
    firsts = np.empty_like(order)
    firsts[order] = np.repeat(
        np.minimum.reduceat(order, starts), np.diff(starts, append=len(order))
    )
    return firsts
