"""Origins, flags and confidence, and the syntaxes that every message passes through."""

import json
import random

import numpy as np
import pytest
from sacrebleu import sentence_chrf

from mtcore.translator import confidence
from mtflows import Message, Translator
from tests.corpora import parallel

SENTENCE = "Der Hund hat den Ball gefunden."


@pytest.fixture(scope="module")
def translator(raw):
    return Translator(raw.system, glossary={"Katze": "feline"})


def test_details_give_each_line_its_origin_confidence_and_flags(cli, raw):
    unseen = next(s for s, _ in parallel(20, 79, tokenized=False) if s not in dict(raw.pairs))
    lines = ["Seite 1 von 2", unseen, "Der Hund qwrtzt."]
    result = cli("translate", "--model", raw.system, "--details", stdin="\n".join(lines))
    stored, good, bad = map(json.loads, result.out.splitlines())
    assert stored == {"text": "Leaf 1, of 2", "origin": "memory", "confidence": 100, "flags": []}
    assert (good["origin"], good["flags"]) == ("model", [])
    assert "untranslated" in bad["flags"] and bad["confidence"] < good["confidence"] - 10


def test_decode_counts_each_origin_and_flag(cli, raw, tmp_path):
    (tmp_path / "in").write_text("Seite 1 von 2\nDer Hund qwrtzt.\n")
    flags = ["--model", raw.system, "--input", tmp_path / "in", "--out", tmp_path / "out"]
    summary = cli("decode", *flags, "--details").err
    assert "1 memory, 1 model" in summary and "1 untranslated" in summary
    assert json.loads(cli("export", tmp_path / "out").out.split("\n")[0])["origin"] == "memory"


@pytest.mark.parametrize(
    "source", ["Der Hund hat XQJ gefunden.", "Der Hund hat `qwrtzt` gefunden."]
)
def test_a_name_or_code_may_stand_untranslated(translator, source):
    assert "untranslated" not in translator.answer([source])[0].flags


@pytest.mark.parametrize(
    ("source", "translation", "flag", "is_raised"),
    [
        ("Seite 15 von 20", "Page 15 of 30", "number", True),
        ("Seite 15", "Page", "number", True),
        ("1 Hund", "3 dogs", "number", True),
        ("1 Hund", "One dog", "number", False),
        ("1.000,5 Hunde", "١٬٠٠٠٫٥ dogs", "number", False),
        ("%1$s und %2$s", "%s and %s", "number", False),
        ("Der Hund %s", "The dog", "placeholder", True),
        ("Die Katze", "The cat", "term", True),
        ("Die Katze", "The feline", "term", False),
    ],
)
def test_a_persons_translation_is_checked(translator, source, translation, flag, is_raised):
    assert (flag in translator.check(source, translation)) == is_raised


def test_confidence_depends_on_neither_the_batch_nor_the_list(translator):
    lines = [source for source, _ in parallel(12, 77, tokenized=False)]
    together = translator.answer(lines)
    assert [translator.answer([line])[0] for line in lines] == together
    assert [own[0].answer for own in translator.nbest(lines, 3)] == together
    assert translator.translate(lines) == [each.text for each in together]


def test_tuning_fits_confidence_to_the_chrf_of_unseen_text(raw):
    translator = Translator(raw.system, exact_matches=False)
    assert translator.system.design.confidence != confidence.USUAL
    # The generated language is easy, and the usual weights would not know that.
    found = translator.answer(source for source, _ in parallel(60, 78, tokenized=False))
    assert np.mean([each.confidence for each in found]) > 90


def test_a_corpus_with_no_dev_set_is_fitted_by_a_trial(engine):
    pairs = parallel(400, 3)
    translator = Translator.train(bitext=pairs[:300], tokenized=True, engine=engine)
    assert translator.system.artifact.statistics["dev_set"] == "none"
    assert translator.system.design.confidence
    sources, targets = zip(*pairs[300:], strict=True)
    found = translator.answer(sources)
    truth = [sentence_chrf(each.text, [targets[at]]).score for at, each in enumerate(found)]
    assert np.mean([each.confidence for each in found]) == pytest.approx(np.mean(truth), abs=6)


def test_a_fit_finds_a_value_that_the_usual_weights_lack():
    chance = random.Random(1)
    evidence = [{"letters": 1.0, "new": chance.random()} for _ in range(400)]
    fitted = confidence.Confidence(confidence.fit(evidence, [20 + 50 * e["new"] for e in evidence]))
    assert fitted.of({"letters": 1.0, "new": 0.1}) == pytest.approx(25, abs=2)
    assert fitted.of({"letters": 1.0, "new": 0.9}) == pytest.approx(65, abs=2)


def test_the_branches_of_a_plain_line_are_translated_and_its_structure_is_kept(translator):
    [inner] = translator.translate([SENTENCE])
    [found] = translator.answer([f"{{who, select, a {{{SENTENCE}}} other {{Seite 1 von 2}}}}"])
    assert found.text == f"{{who, select, a {{{inner}}} other {{Leaf 1, of 2}}}}"
    assert found.origin == "model" and 50 < found.confidence <= 100


def test_a_filled_in_match_converts_its_quantities(translator):
    [found] = translator.answer([Message("Seite 1.000 von 2.000")])
    assert (found.text, found.origin) == ("Leaf 1,000, of 2,000", "memory")
