"""Which words carry content, and which words of the other side can stand for each."""

import numpy as np

from mtcore.models.bilingual.linked import NO_LINK, Links
from mtcore.models.meaning.words import NO_WORD, Wording, is_long

MOST_UNLINKED = 0.1  # the share of a content word's uses that may have no link
RARE = 5  # A word with no more uses than this is content, whatever its links say.
FREQUENT = 0.002  # A short word with a greater share of the text is none.
_SHORT = 4
_LEAST_PART = 3  # letters that a word adds to a compound


def content_words(side: Wording, linked: np.ndarray) -> np.ndarray:
    """A mask. `linked` are the places that have a link."""
    unlinked = side.counts - side.tally(np.unique(linked))
    is_minor = (side.lengths <= _SHORT) & (side.counts > max(FREQUENT * len(side.ids), RARE))
    is_kept = (unlinked <= 1 + MOST_UNLINKED * side.counts) | (side.counts <= RARE)
    return is_kept & ~is_minor & np.array(list(map(is_long, side.spellings)))


def counterparts(
    source: Wording, target: Wording, links: Links, content: list[np.ndarray]
) -> np.ndarray:
    """(2, pairs) of words, with repeats."""
    linked = np.stack([source.ids[links.sources], target.ids[links.targets]])
    # The aligner often gives a rare word to an article that is left over.
    is_doubtful = content[0][linked[0]] & ~content[1][linked[1]]
    is_doubtful &= _repeats(linked) < np.maximum(2, 0.05 * source.counts[linked[0]])
    # A phrase may bring an unlinked word along, which must not pass for a new translation.
    loose = np.flatnonzero((links.lows == NO_LINK) & content[1][target.ids])
    brought = np.stack([source.ids[links.affiliations()[loose]], target.ids[loose]])
    pairs = np.hstack([linked[:, ~is_doubtful], brought, _compounds(source, target, links)])
    return pairs[:, (pairs != NO_WORD).all(axis=0)]


def _compounds(source: Wording, target: Wording, links: Links) -> np.ndarray:
    """A word that has no link, with its neighbour's translation if that mostly comes with it."""
    found = []
    room = target.lengths[target.ids[links.targets]] - source.lengths[source.ids[links.sources]]
    for step in -1, 1:
        beside = np.clip(links.sources + step, 0, len(source.ids) - 1)
        fits = (links.fertilities[beside] == 0) & (room >= _LEAST_PART)
        fits &= source.sentences[beside] == source.sentences[links.sources]
        found.append(np.stack([source.ids[beside[fits]], target.ids[links.targets[fits]]]))
    pairs = np.hstack(found)
    return pairs[:, 4 * _repeats(pairs) >= target.counts[pairs[1]]]


def _repeats(pairs: np.ndarray) -> np.ndarray:
    _, places, counts = np.unique(
        pairs[0] << 32 | pairs[1], return_inverse=True, return_counts=True
    )
    return counts[places]
