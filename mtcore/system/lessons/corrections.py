"""Which links of the lessons correct a term, and so must outweigh any count in the training data.

A word counts as corrected when its latest translation is one that the system would hardly choose,
and the usual one is gone from that sentence. One pair alone says so. Among thousands of pairs some
rare translation turns up by chance, so there it must recur.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from rapidfuzz.distance import Indel

from mtcore.system.lessons.lexicon import Lexicon, TrainedLinks
from storage.columns import take

# The chance that the system's own probabilities give a run, times the pairs in its lesson.
MOST_CHANCE = 0.25
LEAST_PROBABILITY = 0.01  # that any translation is taken to have
# Articles and prepositions follow from their context. No term is as frequent, or as undecided.
FREQUENT_SHARE, FREQUENT_COUNT = 0.004, 100
LEAST_USUAL_PROBABILITY = 0.3
_LEAST_LIKENESS = 0.75
_LATEST_LINKS = 50


def corrected_links(lexicon: Lexicon, words: np.ndarray, trained: TrainedLinks) -> np.ndarray:
    """A mask of the corpus's links, in which only those of these source words may be true."""
    corpus = lexicon.corpus
    sources = corpus.linked_words[0]
    links = np.flatnonzero(np.isin(sources, words, kind="table"))[::-1]
    links = links[np.argsort(sources[links], kind="stable")]
    corrected = np.zeros(len(sources), bool)
    for own in np.split(links, np.flatnonzero(np.diff(sources[links])) + 1) if len(links) else []:
        corrected[list(_correction(lexicon, own[:_LATEST_LINKS], trained))] = True
    return corrected


def _correction(lexicon: Lexicon, links: np.ndarray, trained: TrainedLinks) -> Iterator[int]:
    """Of one word's links, the latest first, those that share a correction."""
    corpus, word = lexicon.corpus, lexicon.corpus.linked_words[0][links[0]]
    places, targets = corpus.links[links].T
    least_run = math.log(MOST_CHANCE / corpus.lesson_sizes[places].min(), LEAST_PROBABILITY)
    if len(links) < least_run:
        return
    own = trained.of_word(word)
    usual = take(lexicon.table.target.words, trained.targets[own]).to_strings()
    probabilities = trained.probabilities[own]

    def probability(spelling: str) -> float:
        return sum(
            p for other, p in zip(usual, probabilities, strict=True) if alike(other, spelling)
        )

    spellings = corpus.target.spell(corpus.target.text[targets])
    latest = [each for each, place in zip(spellings, places, strict=True) if place == places[0]]
    term = max(latest, key=len)
    count = lexicon.target.counts[corpus.target.ids[term]]
    best = usual[probabilities.argmax()] if usual else ""
    if (
        not any(map(str.isalpha, term))
        or count > max(FREQUENT_COUNT, FREQUENT_SHARE * lexicon.target.tokens)
        or (usual and probability(best) < LEAST_USUAL_PROBABILITY)
        or (usual and any(alike(best, each) for each in _sentence(lexicon, targets[0])))
    ):
        return
    agreeing = {place for each, place in zip(spellings, places, strict=True) if alike(each, term)}
    run = list(itertools.takewhile(agreeing.__contains__, dict.fromkeys(places)))
    # For a rare word a new translation is no surprise.
    chance = max(probability(term), LEAST_PROBABILITY, 0.2 / (lexicon.source.counts[word] + 1))
    if chance ** len(run) * corpus.lesson_sizes[run].min() < MOST_CHANCE:
        yield from links[np.isin(places, run)]


def alike(first: str, second: str) -> bool:
    """Whether two words look like forms of one."""
    return Indel.normalized_similarity(first.casefold(), second.casefold()) >= _LEAST_LIKENESS


def _sentence(lexicon: Lexicon, place: int) -> list[str]:
    side = lexicon.corpus.target
    row = np.searchsorted(side.starts, place, "right")
    return side.spell(side.text[side.starts[row - 1] : side.starts[row]])
