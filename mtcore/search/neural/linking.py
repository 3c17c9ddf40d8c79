"""Word links from a model's attention, helped by spelling and by the memory's own words."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mtcore.search.neural.network import MOST_PIECES, Asked, Network
from mtcore.search.neural.pieces import placed
from mtcore.text.forms import bare, stem
from mtcore.text.passage import Links, held_by
from mtcore.text.tokens import CLASSES, gaps, lay_out, plain

LEAST_SHARE = 0.22  # of a word's attention, for a link
HINT = 0.35  # what a like spelling, or a pair of the memory, adds to a share
_SHORT = 3  # letters
FAINT = 0.3  # of the median attention, under which a source word may have been dropped


class Linked(NamedTuple):
    links: Links
    neglect: np.ndarray  # of each source word, from 0 to 1


def by_word(
    attention: np.ndarray, sources: Sequence[int], targets: Sequence[int], shape: tuple[int, int]
) -> np.ndarray:
    """(target words, source words), given the word of each piece.

    A word gets the attention of all its pieces, and gives that of its most attentive one.
    """
    summed = attention @ np.eye(shape[1], dtype=np.float32)[list(sources)]
    # Most attention rests on the end of the source. A piece with little left says little.
    summed /= np.maximum(summed.sum(axis=1, keepdims=True), 0.4)
    shares = np.zeros(shape, np.float32)
    np.maximum.at(shares, list(targets), summed)
    return shares


def link_words(
    shares: np.ndarray,
    source: Sequence[str],
    target: Sequence[str],
    known: Mapping[int, Collection[str]],
    certain: Links,
) -> Linked:
    """`known` has the stems of source words' usual translations. `certain` links are kept."""
    if not shares.size:
        return Linked([], np.ones(len(source)))
    spelled = [bare(word) for word in target]
    letters, hinted = " ".join(spelled), np.zeros(shares.shape, bool)
    for i, word in enumerate(source):
        for hint in (stem(word), *known.get(i, ())):
            if hint and hint in letters:
                is_part = len(hint) > _SHORT
                hinted[:, i] |= [hint in each if is_part else hint == each for each in spelled]
    scores = np.where(hinted, 1.5 * shares + HINT * (shares > 0.03), shares)
    if not shares[0].any() or scores[0].max() < LEAST_SHARE:
        # The first piece's attention is not known. It goes to an early word that has none.
        left = scores.max(axis=0) < LEAST_SHARE
        scores[0, np.argmax(left)] = LEAST_SHARE * left.any()
    rows, columns = [j for _, j in certain], [i for i, _ in certain]
    received = scores.max(axis=0)
    received[columns] = 1
    scores[rows], scores[:, columns] = 0, 0
    links = {*certain, *_one_to_one(scores)}
    # A word that is left may be a part of a translation. A short one is likelier to be grammar.
    done = {j for _, j in links}
    for j, i in enumerate(scores.argmax(axis=1).tolist()):
        if j not in done and scores[j, i] >= LEAST_SHARE and len(target[j]) > _SHORT:
            links.add((i, j))
    linked = {i for i, _ in links}
    for i, j in enumerate(scores.argmax(axis=0).tolist()):
        is_beside = (i - 1, j) in links or (i + 1, j) in links or (i + 2, j) in links
        if i not in linked and scores[j, i] >= LEAST_SHARE and is_beside:
            links.add((i, j))
    usual = np.sort(received)[len(received) // 2]
    neglect = np.clip(1 - received / max(FAINT * usual, 1e-6), 0, 1)
    # Attention may rest a little on a clause that is dropped, but too little for any link.
    linked = {i for i, _ in links}
    for is_linked, own in itertools.groupby(range(len(source)), linked.__contains__):
        run = list(own)
        if not is_linked and sum(len(source[i]) > _SHORT for i in run) > 1:
            neglect[run] = 1
    return Linked(sorted(links), neglect)


def _one_to_one(scores: np.ndarray) -> Iterator[tuple[int, int]]:
    """The strongest links first, each between two words that have none yet."""
    rows, columns = np.nonzero(scores >= LEAST_SHARE * 0.6)
    order = np.argsort(-scores[rows, columns], kind="stable")
    sources, targets = set(), set()
    for j, i in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if i not in sources and j not in targets:
            sources.add(i)
            targets.add(j)
            yield i, j


def link_pairs(network: Network, pairs: Sequence[tuple[list[str], list[str]]]) -> list[Links]:
    """Of people's translations, as tokens, by the attention of a model that must write them."""
    asked, owners = [], []
    for pair in pairs:
        pieces, places = [], []
        for tokens, cut in zip(pair, (network.cut_source, network.cut_target), strict=True):
            words = ["X" if token in CLASSES else plain(token) for token in tokens]
            text, spans = lay_out(gaps(tokens), words)
            own, characters = placed(text, cut)
            pieces.append(tuple(own[:MOST_PIECES]))
            places.append([held_by(spans, (at, at + 1))[0] for at in characters[:MOST_PIECES]])
        asked.append(Asked(pieces[0], pieces[1], is_whole=True))
        owners.append(places)
    found = []
    for pair, (sources, targets), [written] in zip(
        pairs, owners, network.translate(asked, 1, math.inf), strict=True
    ):
        shape = len(pair[1]), len(pair[0])
        shares = by_word(written.attention, sources, targets[: len(written.pieces)], shape)
        source, target = (list(map(plain, side)) for side in pair)
        found.append(link_words(shares, source, target, {}, []).links)
    return found
