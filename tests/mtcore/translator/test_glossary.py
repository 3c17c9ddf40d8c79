"""Glossaries: their files, and their terms in translations."""

import pickle

import pytest

from mtcore.translator.glossary.reading import read_glossary
from mtflows import MtflowsError, Translator
from tests.corpora import parallel, write_lines

TERMS = [("Berlin", ""), ("Hund", "hound"), ("kleiner Hund", "Puppy, Jr.")]
TBX = """<?xml version="1.0"?><!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd">
<martif type="TBX" xml:lang="en"><text><body>
<termEntry><langSet xml:lang="en-US">
  <tig><term>cur</term><termNote type="administrativeStatus">deprecatedTerm</termNote></tig>
  <ntig><termGrp><term>hound</term></termGrp></ntig></langSet>
  <langSet xml:lang="fr"><tig><term>chien</term></tig></langSet>
  <langSet xml:lang="de"><tig><term>Hund</term></tig></langSet></termEntry>
<termEntry><langSet xml:lang="de"><tig><term>Berlin</term></tig></langSet></termEntry>
<termEntry><langSet xml:lang="de"><tig><term>Katze</term></tig></langSet>
  <langSet xml:lang="fr"><tig><term>chat</term></tig></langSet></termEntry>
<termEntry><langSet xml:lang="de"><tig><term>kleiner Hund</term></tig></langSet>
  <langSet xml:lang="en"><tig><term>pup</term></tig><tig><term>Puppy, Jr.</term>
  <termNote type="administrativeStatus">preferredTerm</termNote></tig></langSet></termEntry>
</body></text></martif>"""
TBX_3 = (
    TBX.partition("\n")[2]
    .replace("<martif ", '<tbx xmlns="urn:iso:std:iso:30042:ed-2" ')
    .replace("martif", "tbx")
    .replace("termEntry", "conceptEntry")
    .replace("langSet", "langSec")
    .replace("tig>", "termSec>")
)
TSV = "Hund\thound\nBerlin\nkleiner Hund\tPuppy, Jr.\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", TSV),
        ("a.txt", TSV.replace("\n", "\r\n").encode("utf-16")),
        ("a.tsv", f"source\ttarget\tnote\n\n{TSV}hund\thound\tagain\n"),
        ("a.csv", '\ufeffHund,hound\r\nBerlin,\r\n,\r\n"kleiner  Hund","Puppy, Jr."'),
        (
            "a.csv",
            "sep=;\nOur terms;;\nid;en;de\n1;hound;Hund\n2;;Berlin\n3;Puppy, Jr.;kleiner Hund",
        ),
        ("a.csv", 'German,English\nHund, hound\nBerlin\nkleiner Hund, "Puppy, Jr."\n'),
        ("a.tbx", TBX),
        ("a.tbx", TBX_3),
    ],
    ids=lambda value: value[:12],
)
def test_files_as_users_save_them_give_the_same_terms(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    assert [term[:2] for term in read_glossary(str(tmp_path / name), ("de", "en"))] == TERMS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "Hund\thound\n\nHUND\tdog\n", "'hound' in line 1, and 'dog' in line 3"),
        ("a.tsv", "Hund\thound\nHund\n", "'hound' in line 1, and none in line 2"),
        ("a.csv", 'Hund,hound\nHut,"hat\n', "line 2 has a misplaced quote"),
        ("a.csv", "Hund,hound\n,hat\n", "line 2 has the translation 'hat', but no term"),
        (
            "a.csv",
            "de,fr\nHund,chien\n",
            "has columns in de, fr, but the direction is from de to en",
        ),
        ("a.csv", "de,en\n", "has no terms"),
        ("a.tsv", "", "has no terms"),
        ("a.xlsx", "PK", "TSV, CSV or TBX"),
        ("a.tbx", TBX[:300], "is not well-formed XML"),
        ("a.tbx", TBX.replace('"de"', '"it"'), "but the system translates de to en"),
        ("a.tbx", '<!DOCTYPE martif [<!ENTITY a "b">]><martif>&a;</martif>', "declares an entity"),
        ("a.tsv", "Hund\t" + "x" * 501, "line 1 is longer than"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_file_is_refused_with_its_place(cli, raw, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    result = cli("translate", "--model", raw.system, "--glossary", tmp_path / name, stdin="Hund\n")
    assert (result.status, result.out) == (1, "")
    assert message in " ".join(result.err.split()) and name in result.err


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Die Katze hat den HUND gesehen.", "The cat has seen the HOUND."),
        ("hund", "hound"),
        ("Ein kleiner Hund wartet.", "A Puppy, Jr. waits."),
        ("Der Hund sucht den <b>Hund</b>.", "The hound looks for the <b>hound</b>."),
        ("Die Katze sucht den Brief.", "The cat looks for the Brief."),
        ("Die Frau sieht das Segelboot.", "The woman sees the sailing boat."),
        ("Das Kind sieht den Ball.", "The child sees the iBall 2."),
        ("Das Kind sieht WordPress.", "The child sees our blog."),
    ],
)
def test_terms_match_whole_words_in_any_case_and_the_longest_wins(raw, source, expected):
    terms = dict(TERMS) | {"brief": None, "Segel": "x", "Ball": "iBall 2", "WordPress": "our blog"}
    assert Translator(raw.system, glossary=terms).translate([source]) == [expected]


def test_a_term_is_used_every_time_and_marked(raw):
    translator = pickle.loads(pickle.dumps(Translator(raw.system, glossary={"Hund": "hound"})))
    sources = [source for source, _ in parallel(300, tokenized=False) if "Hund" in source]
    for source, found in zip(sources, translator.nbest(sources, 3), strict=True):
        for each in found:
            marked = [(source[slice(*a)], each.text[slice(*b)]) for a, b in each.terms]
            assert marked == [("Hund", "hound")] * source.count("Hund")


def test_training_stores_it_and_a_given_one_adds_to_it(cli, raw, system, tmp_path):
    terms = write_lines(tmp_path / "terms.tsv", ["Hund\thound", "Katze\tkitten"])
    assert cli("train", *raw.flags, "--glossary", terms, "--out", system).status == 0
    line = ["Der Hund sieht die Katze."]
    assert Translator(system).translate(line) == ["The hound sees the kitten."]
    later = Translator(system, glossary={"katze": "tiger"})
    assert later.translate(line) == ["The hound sees the tiger."]
    assert cli("export", system, "--part", "glossary").out == terms.read_text()


def test_python_refuses_what_is_no_glossary(raw):
    with pytest.raises(MtflowsError, match="path, or as a dict"):
        Translator(raw.system, glossary=[("Hund", "hound")])


@pytest.mark.parametrize("flow", ["decode", "documents"])
def test_a_flow_translates_again_after_another_glossary_or_a_lesson(cli, system, tmp_path, flow):
    text, out = write_lines(tmp_path / "a.txt", ["Die Katze schläft."]), tmp_path / "out"

    def translated(*flags):
        result = cli(flow, "--model", system, "--input", text, "--out", out, *flags)
        assert result.status == 0, result.err
        return cli("export", out).out if flow == "decode" else (out / "a.txt").read_text()

    for term in ("kitten", "tiger"):
        terms = write_lines(tmp_path / "terms.csv", [f"Katze,{term}"])
        assert translated("--glossary", terms) == f"The {term} sleeps.\n"
    assert translated() == "The cat sleeps.\n"
    Translator(system).learn([("Die Katze schläft.", "She is asleep.")])
    assert translated() == "She is asleep.\n"
