"""What a segment demands: copied tokens, names, zones, terms and a prefix."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.search.decoder import Decoder
from mtcore.search.options.base import Listed, listed_options
from mtcore.search.results import phrases
from mtcore.text.segment import Forced, Segment

RESERVED = ("#", "%")


def segment(text, **rules):
    return Segment(text, text.split(), [], **rules)


class Table:
    """Phrase pairs as text: source, target and Pharaoh links."""

    features = ()

    def __init__(self, *entries):
        self.entries = [[field.split() for field in entry.split("|")] for entry in entries]

    def fetch(self, request):
        options = [
            Listed(
                number, at, at + len(source), target, [[*map(int, x.split("-"))] for x in links], {}
            )
            for number, words in enumerate(request.sentences.tokens())
            for at in range(len(words))
            for source, target, links in self.entries
            if words[at : at + len(source)] == source
        ]
        return listed_options(request, options)


class Noise:
    """Any words with any links, for every span."""

    features = ()

    def __init__(self, seed):
        self.seed = seed

    def fetch(self, request):
        random, options = np.random.default_rng(self.seed), []
        [words] = request.sentences.tokens()
        for start in range(len(words)):
            for stop in range(start + 1, min(start + 3, len(words)) + 1):
                for _ in range(4):
                    order = random.permutation(stop - start)
                    target = [words[start + at] if random.random() < 0.8 else "#" for at in order]
                    links = [(at, place) for place, at in enumerate(order)]
                    links += [(0, 0)] * (random.random() < 0.2)
                    options.append(Listed(0, start, stop, target, links, {}))
        return listed_options(request, options)


def texts(found):
    return {each.text for each in found}


def test_an_option_must_hold_just_its_copied_tokens_linked_to_them(system, nbest):
    good = ["a # | # good | 0-1 1-0", "a | plain | 0-0"]
    bad = [
        "a # | lost | 0-0",
        "a # | # stray | 0-0 1-0",
        "a # | # # | 1-0",
        "a # | bad # | 0-1 1-0",
        "a # | % a | 1-0",
        "a | % | 0-0",
    ]
    decoder = system.decoder().adding([Table(*good, *bad, "# | five | 0-0")])
    for line in segment("a #", copied=[1]), segment("a #"):
        assert texts(nbest(decoder, line, reserved=RESERVED)) == {"# good", "plain #", "# plain"}
    assert texts(nbest(decoder, segment("a"), reserved=RESERVED)) == {"plain"}


def test_a_term_is_forced_and_the_phrases_that_hold_it_stay(system, nbest):
    table = Table("la maison | a nice hut | 0-0 1-2", "la maison | the villa | 0-0 1-1")
    line = segment("la maison", forced=[Forced(1, 2, ("hut",))])
    found = nbest(system.decoder().adding([table]), line)
    assert texts(found) == {"the hut", "hut the", "a nice hut"}
    assert all(each.features["UnknownWordPenalty0"] == [0] for each in found)


def test_the_words_around_a_term_fit_it(system, nbest):
    line = segment("la x maison", forced=[Forced(1, 2, ("blue",))])
    [best] = nbest(system.decoder(), line, 1)
    assert best.features["LM0"] == pytest.approx([-np.log(10)])


def test_names_terms_and_other_sources_words_are_not_split(system, nbest):
    search = replace(system.design.search, rewrite_unknown=True, distortion_limit=0)
    decoder = Decoder(system.parts, search, system.design.weights).adding(
        [Table("bleues | blues | 0-0")]
    )
    line = segment(
        "maisonbleue maisons bleues maisonbleue", names=[1], forced=[Forced(3, 4, ("X",))]
    )
    [best] = nbest(decoder, line, 1)
    assert best.text == "house blue maisons blues X"
    assert best.links == [(0, 0), (0, 1), (1, 2), (2, 3), (3, 4)]


@pytest.mark.parametrize(
    ("source", "prefix", "expected"),
    [
        ("la maison bleue", "the", "the blue house"),
        ("la maison bleue", "the home", "the home blue"),
        ("la maison bleue", "the azure house", "the azure house"),
        ("la maison bleue", "well , the blue house", "well , the blue house"),
        ("l'été venu", "come", "come summer"),
        ("#", "see", "see #"),
        ("", "no source", "no source"),
    ],
)
def test_a_prefix_is_completed_with_what_it_has_not_said(system, nbest, source, prefix, expected):
    line = segment(source, prefix=tuple(prefix.split()))
    assert nbest(system.decoder(), line, 1, reserved=RESERVED)[0].text == expected


@st.composite
def segments(draw):
    tokens = draw(
        st.lists(st.sampled_from(["la", "maison", "x", "#", "%"]), min_size=1, max_size=14)
    )
    positions = st.integers(0, len(tokens))
    spans = st.tuples(positions, positions).map(sorted).filter(lambda span: span[0] < span[1])
    copied = [at for at, token in enumerate(tokens) if token in RESERVED]
    terms = [span for span in draw(st.lists(spans, max_size=1)) if not {*range(*span)} & {*copied}]
    return segment(
        " ".join(tokens),
        copied=copied,
        ordered=[at for at in copied if tokens[at] == "%"],
        zones=draw(st.lists(spans, max_size=1)),
        forced=[Forced(*span, ("NEW", "TERM")) for span in terms],
    )


@settings(max_examples=100)
@given(segments(), st.integers(0, 99), st.sampled_from([1, 50]))
def test_every_translation_keeps_every_rule(system, nbest, line, seed, pops):
    search = replace(system.design.search, pop_limit=pops)
    decoder = Decoder(system.parts, search, {"Distortion0": [-1]}).adding([Noise(seed)])
    for text, _, _, links in nbest(decoder, line, 20, reserved=RESERVED):
        words = text.split()
        copies = [(i, j) for i, j in links if i in line.copied or words[j] in RESERVED]
        assert [i for i, _ in copies] == line.copied
        assert sorted(j for _, j in copies) == [j for j, w in enumerate(words) if w in RESERVED]
        assert all(line.tokens[i] == words[j] for i, j in copies)
        in_order = [j for i, j in copies if i in line.ordered]
        assert in_order == sorted(in_order)
        assert text.count("NEW TERM") == len(line.forced)
        for start, stop in line.zones:
            for term in line.forced:
                start = term.start if term.start < start < term.stop else start
                stop = term.stop if term.start < stop < term.stop else stop
            inside = [j for i, j in links if start <= i < stop]
            assert all(start <= i < stop for i, j in links if min(inside) <= j <= max(inside))


@settings(max_examples=100)
@given(
    segments(),
    st.lists(st.sampled_from(["the", "house", "x", "?", "NEW"]), min_size=1),
    st.integers(0, 6),
)
def test_a_completion_always_succeeds(system, nbest, line, prefix, limit):
    search = replace(system.design.search, pop_limit=2, distortion_limit=limit)
    decoder = Decoder(system.parts, search, {"Distortion0": [-1]}).adding([Noise(limit)])
    found = nbest(decoder, replace(line, prefix=tuple(prefix)), 5, reserved=RESERVED)
    assert found
    for each in found:
        words = each.text.split()
        assert words[: len(prefix)] == prefix
        assert sorted(w for w in words if w in RESERVED) == sorted(
            line.tokens[at] for at in line.copied
        )


def test_each_phrase_has_its_spans_and_its_other_options(system):
    decoder = system.decoder()
    batch = decoder.fetch([segment("la"), segment("l'été venu maison")], str)
    found = phrases(batch, decoder.candidates(batch, 1), 1)
    assert found == [((0, 2), (0, 2), []), ((2, 3), (2, 3), [("home",)])]
