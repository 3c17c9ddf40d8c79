"""BLEU's statistics, against counters of n-grams and against sacreBLEU."""

from collections import Counter

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from mtcore.training.tuning.bleu import Groups, bleu, candidate_statistics
from storage.columns import Ragged, offsets_of

LINES = st.lists(st.lists(st.integers(0, 3), max_size=12), min_size=1, max_size=3)


def groups(sentences):
    lines = Ragged.of_lists([line for own in sentences for line in own])
    return Groups(*lines, offsets_of([len(own) for own in sentences]))


def ngrams(words, n):
    return Counter(tuple(words[at : at + n]) for at in range(len(words) - n + 1))


def plain_statistics(candidate, references):
    matches = []
    for n in range(1, 5):
        allowed = Counter()
        for reference in references:
            allowed |= ngrams(reference, n)
        matches.append((ngrams(candidate, n) & allowed).total())
    closest = min(map(len, references), key=lambda size: (abs(size - len(candidate)), size))
    return [*matches, *(ngrams(candidate, n).total() for n in range(1, 5)), closest]


@given(st.lists(st.tuples(LINES, LINES), min_size=1, max_size=3))
def test_statistics_are_clipped_counts_and_the_closest_length(sentences):
    found = candidate_statistics(*map(groups, zip(*sentences, strict=True)))
    expected = [plain_statistics(line, references) for own, references in sentences for line in own]
    assert found.tolist() == expected


def test_a_corpus_score_is_sacrebleus():
    texts = ["1 2 3 4 5 1", "2 2 3"], ["1 2 3 4 6 1 7", "2 3 3 1"]
    sides = (groups([[list(map(int, line.split()))] for line in side]) for side in texts)
    expected = sacrebleu.corpus_bleu(texts[0], [texts[1]], tokenize="none").score
    assert 100 * bleu(candidate_statistics(*sides).sum(axis=0)) == pytest.approx(expected)
