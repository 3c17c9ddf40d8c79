"""Negations and content words, in a made-up pair of languages that no list could know."""

import random
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.models.meaning.stored import CONTENT, PART
from mtcore.models.meaning.training import meaning_of
from mtcore.search.options.base import Listed, listed_options
from mtcore.search.weights import Feature
from mtcore.text.segment import Segment
from mtcore.translator import system as systems
from mtflows import Translator
from storage.columns import Ragged

_STEMS = ["".join(each) for each in product("bdfglmprst", ["ar", "el", "im", "ou"], ["ka", "vo"])]
NOUNS, VERBS, ADJECTIVES = _STEMS[:40], _STEMS[40:60], _STEMS[60:]


def target_of(word):
    return f"{word[::-1]}s"


def made_up_pair(draw):
    """The source negates with "zut", alone or fused, and the target with "hix" or "quen"."""
    noun, verb, adjective = map(draw.choice, (NOUNS, VERBS, ADJECTIVES))
    n, v, a = map(target_of, (noun, verb, adjective))
    return draw.choice(
        [
            (f"wi {verb} {noun}", f"jo {n} {v}"),
            (f"wi {verb} {adjective} {noun}", f"jo {a} {n} {v}"),
            (f"cha {verb} {noun}", f"yul {n} {v}"),
            (f"{noun} ez {adjective}", f"{n} ut {a}"),
            (f"{adjective} {noun}", f"{a} {n}"),
            (f"chazut {verb} {noun}", f"yul {n} hix {v}"),
            (f"wi zut {verb} {noun}", f"jo {n} hix {v}"),
            (f"{noun} ez zut {adjective}", f"{n} ut hix {a}"),
            (f"wi zut {verb} {noun}", f"jo quen {n} {v}"),
        ]
    )


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    draw, folder = random.Random(0), tmp_path_factory.mktemp("meaning")
    for name, count in ("train", 900), ("dev", 20):
        sides = zip(*(made_up_pair(draw) for _ in range(count)), strict=True)
        for side, lines in zip(("source", "target"), sides, strict=True):
            (folder / f"{name}.{side}").write_text("".join(f"{line}\n" for line in lines))
    return folder


def sides(corpus, name):
    return "--source", corpus / f"{name}.source", "--target", corpus / f"{name}.target"


@pytest.fixture(scope="module")
def translator(cli, corpus):
    result = cli("train", *sides(corpus, "train"), "--no-tune", "--out", corpus / "system")
    assert result.status == 0, result.err
    return Translator(corpus / "system", exact_matches=False)


class Tempting:
    """Offers phrases with a score that outweighs the trained models, as a lesson or a draft may."""

    features = (Feature("Tempting0", (40.0,)),)

    def __init__(self, *options):
        self.options = options

    def fetch(self, request):
        scores = {"Tempting0": [1.0]}
        listed = [Listed(0, *span, text.split(), [], scores) for *span, text in self.options]
        return listed_options(request, listed)


def decoded(translator, source, *options, weights=None, pops=400):
    decoder = translator.decoder.adding([Tempting(*options)], weights=weights)
    decoder.search = type(decoder.search)(pop_limit=pops)
    batch = decoder.fetch([Segment(source, source.split(), [])], str)
    found = decoder.candidates(batch, 1)
    assert found.scores == pytest.approx(found.features @ decoder.weights, abs=0.01)
    return batch.vocabulary.decode(found.words).to_strings()[0].split()


NOUN, VERB, ADJECTIVE = NOUNS[0], VERBS[0], ADJECTIVES[0]
N, V, A = map(target_of, (NOUN, VERB, ADJECTIVE))
UNGUARDED = {"Negation0": [0, 0], "Omission0": [0]}


@pytest.mark.parametrize("pops", [400, 1])
def test_no_option_can_lose_a_negation_even_in_the_narrowest_beam(translator, pops):
    asked = translator, f"chazut {VERB} {NOUN}", (0, 1, "yul"), (1, 3, f"{N} {V}")
    assert decoded(*asked, weights=UNGUARDED, pops=pops) == ["yul", N, V]
    words = decoded(*asked, pops=pops)
    assert words.count("hix") + words.count("quen") == 1


def test_a_later_phrase_may_bring_the_negation(translator):
    options = (0, 1, "yul"), (1, 3, f"{N} hix {V}")
    assert decoded(translator, f"chazut {VERB} {NOUN}", *options) == ["yul", N, "hix", V]


def test_no_option_can_add_a_negation(translator):
    asked = translator, f"cha {VERB} {NOUN}", (1, 3, f"{N} hix {V}")
    assert "hix" in decoded(*asked, weights=UNGUARDED)
    assert decoded(*asked) == ["yul", N, V]


def test_no_option_can_drop_a_content_word_but_one_may_give_it_a_new_word(translator):
    source = f"{ADJECTIVE} {NOUN}"
    assert decoded(translator, source, (0, 2, N), weights=UNGUARDED) == [N]
    assert decoded(translator, source, (0, 2, N)) == [A, N]
    assert decoded(translator, source, (0, 2, f"novel {N}")) == ["novel", N]
    assert decoded(translator, f"unheard {NOUN}", (0, 2, N)) == ["unheard", N]


def test_an_unknown_word_that_ends_in_a_negation_is_read_as_two(translator):
    [found] = translator.best([f"{VERB}zut {NOUN}"])
    assert V in found.text and ("hix" in found.text or "quen" in found.text)


@pytest.mark.parametrize(
    ("source", "target", "flags"),
    [
        (f"chazut {VERB} {NOUN}", f"yul {N} hix {V}", []),
        (f"chazut {VERB} {NOUN}", f"yul quen {N} {V}", []),
        (f"chazut {VERB} {NOUN}", f"yul {N} {V}", ["negation"]),
        (f"cha {VERB} {NOUN}", f"yul {N} hix {V}", ["negation"]),
        (f"wi zut {VERB} , wi zut {VERB}", f"jo hix {V} , jo {V}", ["negation"]),
        (f"wi {VERB} {ADJECTIVE} {NOUN}", f"jo {N} {V}", ["omission"]),
        (f"wi {VERB} {ADJECTIVE} {NOUN}", f"jo new {N} {V}", []),
        (f"{NOUN} {NOUNS[1]}", f"{N}{target_of(NOUNS[1])}", []),
    ],
)
def test_a_persons_translation_is_flagged(translator, source, target, flags):
    assert list(translator.check(source, target)) == flags


def test_tuning_gives_the_model_to_a_system_that_lacks_it(cli, corpus, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        write = systems.write_system
        patch.setattr(
            systems,
            "write_system",
            lambda draft, design, parts: write(
                draft, design, {name: part for name, part in parts.items() if name != PART}
            ),
        )
        assert cli("train", *sides(corpus, "train"), "--no-tune", "--out", tmp_path).status == 0
    lost = f"chazut {VERB} {NOUN}", f"yul {N} {V}"
    assert not Translator(tmp_path).check(*lost)
    flags = *sides(corpus, "dev"), "--iterations", 2, "--out", tmp_path
    assert cli("tune", "--model", tmp_path, *flags).status == 0
    tuned = Translator(tmp_path)
    assert "negation" in tuned.check(*lost) and "Negation0" in tuned.system.design.weights


WORDS = st.lists(st.sampled_from(["a", "not", "cannot", "ない", "1", "￭."]), min_size=1, max_size=4)


@given(st.lists(st.tuples(WORDS, WORDS), max_size=30))
def test_any_corpus_can_be_learned(pairs):
    lines = [Ragged.of_strings(" ".join(pair[side]) for pair in pairs) for side in range(2)]
    arrays, statistics = meaning_of(*lines, Ragged.of_strings(["0-0"] * len(pairs)))
    assert statistics["pairs"] == len(pairs) and arrays["source"].rows == len(
        arrays["source-flags"]
    )


def test_a_corpus_with_no_negation_has_no_word_taken_for_one(raw):
    assert Translator(raw.system).system.parts[PART].statistics["negations"] == []


@pytest.mark.parametrize("noun", [target_of(NOUNS[0]), "blorp"])
def test_a_taught_word_keeps_the_negation_that_it_was_taught_with(translator, noun):
    """With a new noun too, the negation could be either word's."""
    pair = f"{NOUNS[0]} ez {ADJECTIVES[0]}", f"{noun} ut hix snorfle"
    translator.learn([pair], carry_over=True)
    [found] = translator.translate([f"{NOUNS[1]} ez {ADJECTIVES[0]}"])
    translator.undo()
    assert found.endswith(target_of(ADJECTIVES[0]) if noun == "blorp" else "hix snorfle")


def test_a_word_that_hides_in_compounds_is_a_content_word():
    """The aligner links such a compound to one of its parts alone."""
    alone = [(f"{verb} file", f"{target_of(verb)} datei", "0-0 1-1") for verb in VERBS]
    hidden = [(f"file of {noun}", f"{target_of(noun)}datei", "2-0") for noun in NOUNS]
    idle = [(f"{noun} please", f"{target_of(noun)}", "0-0") for noun in NOUNS]
    arrays, _ = meaning_of(*map(Ragged.of_strings, zip(*alone, *hidden, *idle, strict=True)))
    flags = dict(zip(arrays["source"].to_strings(), arrays["source-flags"], strict=True))
    assert flags["file"] & CONTENT and not flags["please"] & CONTENT
