"""Which words carry content, and which words of the other side can stand for each."""

import functools

import numpy as np

from mtcore.models.bilingual.linked import NO_LINK, Links
from mtcore.models.meaning.stored import STEM_LETTERS
from mtcore.models.meaning.words import NO_WORD, Wording, is_long

MOST_UNLINKED = 0.1  # the share of a content word's uses that may have no link
RARE = 5  # A word with no more uses than this is content, whatever its links say.
FREQUENT = 0.002  # A short word with a greater share of the text is none.
_SHORT = 4
_WEIGHTY, _SELDOM = 0.7, 0.1  # shares of a word's uses
_LEAST_PART = 3  # letters that a word adds to a compound


def content_and_counterparts(
    source: Wording, target: Wording, links: Links
) -> tuple[list[np.ndarray], np.ndarray]:
    """A mask of each side's content words, and (2, pairs) of counterparts, with repeats."""
    linked = np.stack([source.ids[links.sources], target.ids[links.targets]])
    is_major = _major_words(target)
    parts, compounds = _compounds(source, target, links)
    hidden = np.append(parts, _within_words(source, target, links, linked, is_major))
    unlinked = source.counts - source.tally(source.marked(links.sources, hidden))
    # A short and frequent word carries content if its translations do, as "file" does.
    weighty = source.tally(source.marked(links.sources[is_major[linked[1]]], hidden))
    is_content = _major_words(source) | (weighty >= _WEIGHTY * source.counts) & _long_words(source)
    is_content &= (unlinked <= 1 + MOST_UNLINKED * source.counts) | (source.counts <= RARE)

    # The aligner often gives a rare word to an article that is left over.
    is_doubtful = is_content[linked[0]] & ~is_major[linked[1]]
    is_doubtful &= _repeats(linked) < np.maximum(2, _SELDOM * source.counts[linked[0]])
    # A phrase may bring an unlinked word along, which must not pass for a new translation.
    loose = np.flatnonzero((links.lows == NO_LINK) & is_major[target.ids])
    brought = np.stack([source.ids[links.affiliations()[loose]], target.ids[loose]])
    pairs = np.hstack([linked[:, ~is_doubtful], brought, np.stack([source.ids[parts], compounds])])
    return [is_content, is_major], pairs[:, (pairs != NO_WORD).all(axis=0)]


def _long_words(side: Wording) -> np.ndarray:
    return np.array(list(map(is_long, side.spellings)))


def _major_words(side: Wording) -> np.ndarray:
    """All but the short and frequent words, such as articles."""
    is_minor = (side.lengths <= _SHORT) & (side.counts > max(FREQUENT * len(side.ids), RARE))
    return _long_words(side) & ~is_minor


def _compounds(source: Wording, target: Wording, links: Links) -> np.ndarray:
    """The place of a word with no link, and its neighbour's translation if that often has it."""
    found = []
    room = target.lengths[target.ids[links.targets]] - source.lengths[source.ids[links.sources]]
    for step in -1, 1:
        beside = np.clip(links.sources + step, 0, len(source.ids) - 1)
        fits = (links.fertilities[beside] == 0) & (room >= _LEAST_PART)
        fits &= source.sentences[beside] == source.sentences[links.sources]
        found.append(np.stack([beside[fits], target.ids[links.targets[fits]]]))
    places, words = both = np.hstack(found)
    return both[:, 4 * _repeats(np.stack([source.ids[places], words])) >= target.counts[words]]


def _within_words(
    source: Wording, target: Wording, links: Links, linked: np.ndarray, is_major: np.ndarray
) -> np.ndarray:
    """The places of words with no link whose usual translation lies within some target word.

    `linked` is (2, links): the source and the target word of each link.
    """
    usual = np.full(len(source.spellings), NO_WORD)
    words, translations = linked[:, np.argsort(_repeats(linked), kind="stable")]
    usual[words] = translations
    loose = np.flatnonzero((links.fertilities == 0) & is_major[usual[source.ids]])
    stems = [word[:STEM_LETTERS] for word in target.spellings]

    @functools.lru_cache(1)
    def text_of(sentence: int) -> str:
        ids = target.ids[target.offsets[sentence] : target.offsets[sentence + 1]]
        return " ".join(target.spellings[word] for word in ids.tolist())

    asked = zip(usual[source.ids[loose]].tolist(), source.sentences[loose].tolist(), strict=True)
    return loose[np.array([stems[word] in text_of(sentence) for word, sentence in asked], bool)]


def _repeats(pairs: np.ndarray) -> np.ndarray:
    _, places, counts = np.unique(
        pairs[0] << 32 | pairs[1], return_inverse=True, return_counts=True
    )
    return counts[places]
