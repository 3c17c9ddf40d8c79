"""The layer's arithmetic, beside plain versions of it."""

from collections import Counter
from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mtcore.translator.lessons.aligning import AlignedPair
from mtcore.translator.lessons.corpus import LessonCorpus
from mtcore.translator.lessons.extraction import extract
from mtflows import Translator
from storage.columns import Ragged
from tests.corpora import parallel

LONGEST = 4
sentences = st.lists(st.sampled_from("abc"), min_size=1, max_size=5)


@st.composite
def aligned_pairs(draw):
    source, target = draw(sentences), draw(sentences)
    link = st.tuples(st.integers(0, len(source) - 1), st.integers(0, len(target) - 1))
    return AlignedPair(source, target, sorted(draw(st.sets(link, max_size=5))))


def spans(words):
    return [(a, b) for a, b in combinations(range(len(words) + 1), 2) if b - a <= LONGEST]


def plain_pairs(pair):
    for a, b in spans(pair.source):
        for c, d in spans(pair.target):
            sides = [(a <= i < b, c <= j < d) for i, j in pair.links]
            if (True, True) in sides and all(one == other for one, other in sides):
                yield tuple(pair.source[a:b]), tuple(pair.target[c:d])


@given(st.lists(st.lists(aligned_pairs(), min_size=1, max_size=3), max_size=3), sentences)
def test_each_span_gets_the_pairs_that_agree_with_the_links(lessons, asked):
    corpus = LessonCorpus()
    for lesson in lessons:
        rows = len(corpus.source.starts) - 1 + np.arange(len(lesson))
        corpus.make_room(lesson)
        corpus.source.show(corpus.source.places(rows), [pair.source for pair in lesson])
        corpus.target.show(corpus.target.places(rows), [pair.target for pair in lesson])
    counts = Counter(found for lesson in lessons for pair in lesson for found in plain_pairs(pair))
    ids = corpus.source.ids_of(Ragged.of_strings(asked))
    taught = extract(corpus, Ragged.from_lengths(ids, [len(ids)]), LONGEST)
    for a, b in spans(asked):
        rows = np.flatnonzero(taught.phrases == taught.spans[a, b - a - 1]) if taught else []
        targets = (corpus.target.text[slice(*taught.target_spans[row])] for row in rows)
        found = {
            tuple(corpus.target.spell(ids)): taught.counts[row]
            for ids, row in zip(targets, rows, strict=True)
        }
        assert found == {to: n for (source, to), n in counts.items() if source == tuple(asked[a:b])}


def test_the_scores_are_near_to_those_of_training_on_both():
    def scores(translator):
        """How far each phrase score, and the language model's, favours one word over the other."""
        found = {x.text: x.features for x in translator.nbest(["der hund"], 50)[0]}
        dog, hound = (
            [*own["TranslationModel0"][:4], own["LM0"][0] + own.get("LearnedLM0", [0])[0]]
            for own in (found["the dog"], found["the hound"])
        )
        return np.subtract(hound, dog)

    first, second = (
        [(a, b.replace("dog", "hound") if at % 6 < share else b) for at, (a, b) in enumerate(pairs)]
        for share, pairs in [(1, parallel(400, 1)), (5, parallel(400, 2))]
    )
    both = scores(Translator.train(bitext=first + second, tokenized=True, tune=False))
    half = Translator.train(bitext=first, tokenized=True, tune=False)
    before = abs(scores(half) - both)
    half.learn(second)
    after = abs(scores(half) - both)
    assert (before[2:] > 1).all() and (after < 0.3).all()
