"""Option sources beside the phrase table."""

import pytest

from mtcore.search.options.base import Listed, listed_options
from mtcore.search.weights import Feature


class Lessons:
    features = (Feature("Learned0", (1.0,)),)

    def __init__(self, **lessons):
        self.lessons = lessons

    def fetch(self, request):
        options = [
            Listed(number, at, at + 1, target.split(), [(0, 0)], scores)
            for number, words in enumerate(request.sentences.tokens())
            for at, word in enumerate(words)
            for target, scores in self.lessons.get(word, {}).items()
        ]
        return listed_options(request, options)


def test_a_source_may_change_between_calls_and_bring_new_words(system, nbest):
    source = Lessons()
    decoder = system.decoder().adding([source])
    assert nbest(decoder, "la chatte")[0].features["UnknownWordPenalty0"] == [-100]
    source.lessons["chatte"] = {"she cat": {"Learned0": [2]}}
    best = nbest(decoder, "la chatte")[0]
    assert (best.text, best.links) == ("the she cat", [(0, 0), (1, 1)])
    assert best.features["UnknownWordPenalty0"] == [0] and best.features["Learned0"] == [2]


def test_a_pair_from_two_sources_is_one_option_with_the_first_ones_scores(system, nbest):
    guess = {"Learned0": [1], "TranslationModel0": [-2] * 4}
    decoder = system.decoder().adding([Lessons(maison={"hut": guess, "home": guess})])
    before = {each.text: each.features for each in nbest(system.decoder(), "maison")}
    found = nbest(decoder, "maison", distinct=False)
    assert sorted(each.text for each in found) == ["home", "house", "hut"]
    for text, _, features, _ in found:
        assert features["Learned0"] == [text != "house"]
        expected = before.get(text, guess)["TranslationModel0"]
        assert features["TranslationModel0"] == pytest.approx(expected)
    first = system.decoder().adding(overriding=[Lessons(maison={"house": guess})])
    [house] = [each for each in nbest(first, "maison") if each.text == "house"]
    assert house.features["TranslationModel0"] == [-2] * 4
