"""Which words of the lessons correct a term, and so must outweigh any count in the training data.

A word is corrected if its latest translation is one that `terms` marked. One literal pair
says so, or two free ones. In a large lesson such pairs turn up by chance, so there it must recur.
"""

from itertools import takewhile

import numpy as np

from mtcore.translator.lessons.corpus import Corpus
from mtcore.translator.lessons.terms import alike

# Each time in a row that a term recurs, its lesson may be this many times as large.
PAIRS_PER_USE = 25
_ENOUGH = 2
_LATEST_LINKS = 50


def corrections(corpus: Corpus) -> np.ndarray:
    """For each source token, whether its translation corrects the system's."""
    words, places = corpus.linked_words[0], corpus.links[:, 0]
    latest = np.zeros(corpus.source.words.rows, np.int64)
    np.maximum.at(latest, words, places)
    links = np.flatnonzero(corpus.evidence[latest[words]])[::-1]
    links = links[np.argsort(words[links], kind="stable")]
    corrected = np.zeros(len(corpus.evidence), bool)
    for own in np.split(links, np.flatnonzero(np.diff(words[links])) + 1) if len(links) else []:
        run = _run(corpus, own[:_LATEST_LINKS])
        corrected[run] = corpus.evidence[run].sum() >= _ENOUGH
    return corrected


def _run(corpus: Corpus, links: np.ndarray) -> list[int]:
    """Given one word's links, the latest first, the places that share its correction."""
    places = corpus.links[links, 0]
    if int(corpus.lesson_sizes[places].min()) > PAIRS_PER_USE ** len(links):
        return []
    spellings = list(zip(places, corpus.target.spell(corpus.linked_words[1][links]), strict=True))
    term = max((word for place, word in spellings if place == places[0]), key=len)
    agreeing = {place for place, word in spellings if alike(word, term)}
    run = list(takewhile(agreeing.__contains__, dict.fromkeys(places)))
    return run if int(corpus.lesson_sizes[run].min()) <= PAIRS_PER_USE ** len(run) else []
