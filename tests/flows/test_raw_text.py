"""Systems for raw text, trained and used as a user would."""

import gzip
import json
import pickle
import re

import pytest

from mtflows import Translator
from tests.corpora import parallel, write_lines

NOUNS = {
    "Hund": "犬",
    "Katze": "猫",
    "Kind": "子供",
    "Pferd": "馬",
    "Vogel": "鳥",
    "Lehrer": "先生",
}
MESSAGES = [
    ("Der {} sieht %s.", "The {} sees %s."),
    ("Der {} holt %s, %d Stück.", "The {} fetches %2$d of %1$s."),
    ("Der {} sucht 3 Hüte, sagt er.", "The {} looks for 3 hats, he says."),
]


def train(cli, folder, pairs, *flags):
    sides = zip(("source", "target"), zip(*pairs, strict=True), strict=True)
    files = [
        part for name, lines in sides for part in (f"--{name}", write_lines(folder / name, lines))
    ]
    result = cli("train", *files, "--no-tune", *flags, "--out", folder / "system")
    assert result.status == 0, result.err
    return folder / "system"


@pytest.fixture(scope="module")
def system(cli, tmp_path_factory):
    actors = [("Hund", "dog"), ("Mann", "man"), ("Lehrer", "teacher"), ("Vogel", "bird")]
    pairs = [(de.format(a), en.format(b)) for de, en in MESSAGES for a, b in actors] * 3
    pairs += [
        (f"Der Mann wartet in {town}.", f"The man waits in {town}.") for town in ("Ulm", "Kiel")
    ]
    pairs += parallel(600, tokenized=False)
    return train(cli, tmp_path_factory.mktemp("raw"), pairs, "--source-lang", "deu")


@pytest.fixture(scope="module")
def translator(system):
    return Translator(system)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Die Katze sieht %(name)s.", "The cat sees %(name)s."),
        ("Die Frau holt %s, %u Stück.", "The woman fetches %2$u of %1$s."),
        ("Die Katze sucht 1.024 Hüte.", "The cat looks for 1.024 hats."),
        ("Das Kind sieht einen <b>neuen</b> Hut.", "The child sees a <b>new</b> hat."),
        ("Das Kind hat **einen Hut** gefunden.", "The child has found **a hat**."),
        ("🇫🇷 im Park 👍🏽", "🇫🇷 in the park 👍🏽"),
        ("DIE KATZE SCHLÄFT IM GARTEN", "THE CAT SLEEPS IN THE GARDEN"),
        ("Die Katze wartet in Gartenstrand.", "The cat waits in Gartenstrand."),
        ("Die Katze sieht den Gartenhut.", "The cat sees the garden hat."),
        (
            "Die Katze schläft.\nDas Kind wartet.  Der Hund läuft. ",
            "The cat sleeps.\nThe child waits.  The dog runs. ",
        ),
    ],
)
def test_real_text_comes_out_whole(translator, text, expected):
    assert translator.translate([text]) == [expected]


def test_a_copied_word_pays_for_moving_as_other_words_do(translator):
    (best,) = translator.best(["xyz"])
    assert best.features["LexicalReordering0"][0] < 0


def test_unknown_words_can_all_be_copied(cli, system):
    result = cli("translate", "--model", system, "--unknown", "copy", stdin="den Gartenhut\n")
    assert result.out == "the Gartenhut\n"
    copying = pickle.loads(pickle.dumps(Translator(system, unknown="copy")))
    assert copying.translate(["den Gartenhut"]) == ["the Gartenhut"]


def test_links_are_given_as_characters_too(translator):
    source = "Die <i>Katze</i> schläft. Der Hund sieht %s."
    (best,) = translator.best([source], links=True)
    text, _, _, links = best
    linked = {(source[slice(*a)], text[slice(*b)]) for a, b in best.spans}
    assert {("Katze", "cat"), ("Hund", "dog"), ("%s", "%s")} <= linked and (5, 5) in links


def test_the_best_translations_of_a_paragraph_combine_those_of_its_sentences(translator):
    sentences = ["Die Katze sucht einen Hut.", "Der Hund läuft im Park."]
    first, second, both = translator.nbest([*sentences, " ".join(sentences)], 4, distinct=False)
    sums = sorted((one.score + other.score for one in first for other in second), reverse=True)
    assert [each.score for each in both] == pytest.approx(sums[:4])
    assert both[0].text == f"{first[0].text} {second[0].text}"


def test_the_lines_of_a_file_lose_their_line_ends(translator, tmp_path):
    with write_lines(tmp_path / "lines", ["im Park"]).open() as file:
        assert translator.translate(file) == ["in the park"]


def test_a_system_records_its_steps_and_languages(cli, system, translator):
    shown = json.loads(cli("inspect", system, "--part", "source-text", "--json").out)
    assert ["words", 1] in shown["parameters"]["steps"] and translator.languages == ("de", None)


def test_marks_and_classes_stay_inside(cli, system):
    entries = cli("inspect", system, "--key", "12 Hüte,").out
    assert entries.startswith("12 Hüte , ||| 12 hats , ||| ")
    shown = [
        entries,
        cli("inspect", system, "--pair", "9").out,
        (system / "report.json").read_text(),
    ]
    assert "hats" in shown[1] and not re.search(r"[￭⦃]|\\uffed|\\u2983", "".join(shown))


def test_tokenize_feeds_the_export_for_moses(cli, system, tmp_path):
    exported = cli("export", system, "--format", "moses", "--to", tmp_path / "moses")
    assert "mtflows tokenize --model" in exported.err
    assert cli("import", tmp_path / "moses" / "moses.ini", "--out", tmp_path / "back").status == 0
    tokens = cli("tokenize", "--model", system, stdin="Der Hund sieht den Hut, sagt er.\na|b\n").out
    assert tokens.split("\n")[1] == "a ￭&#124;￭ b"
    translated = cli("translate", "--model", tmp_path / "back", stdin=tokens).out
    joined = cli("detokenize", "--model", system, stdin=translated).out
    assert joined == "The dog sees the hat, he says.\nA|b\n"


def test_an_export_of_unescaped_tokens_names_the_flag_of_mosess_tokenizer(cli, tmp_path):
    system = train(cli, tmp_path, [("it 's a & b", "es ist a & b")] * 3, "--tokenized")
    exported = cli("export", system, "--format", "moses", "--to", tmp_path / "moses")
    assert b"'s" in gzip.decompress((tmp_path / "moses" / "phrase-table.gz").read_bytes())
    assert (
        "-no-escape" in exported.err
        and "-no-escape" in (tmp_path / "moses" / "moses.ini").read_text()
    )


UNCHANGED = [
    "Remove %s now, or copy %(table)s to {max_time}",
    '<a href="/help/file" class="link">',
    "--lock 10:30 12/31/2025 &amp; 20 € par jour",
    "“Look at the dog!”",
    'A 27" screen and a "red" hat.',
    "EU:ssa İzmir'de п'ять auto's",
    "The dogs and the gardenhat.",
    "यह फ़ाइल है।",
    "این پرونده چیست؟",
    "나는 오늘 학교에 간다.",
    'ファイル "%s" を開けません。',
    "ไม่สามารถเปิดแฟ้ม %s ได้",
    "Ouvrir «\u00a0%s\u00a0»\u00a0?",
    "a < b, 50% off <b>or",
]


def test_a_system_with_one_text_as_both_sides_changes_nothing(cli, tmp_path):
    lines = [english for _, english in parallel(200, tokenized=False)]
    translator = Translator(train(cli, tmp_path, [(line, line) for line in lines]))
    assert translator.translate(UNCHANGED) == UNCHANGED


def test_a_target_without_spaces_needs_no_flag(cli, tmp_path):
    pairs = [
        (f"Der {one} sieht den {other}.", f"{NOUNS[one]}は{NOUNS[other]}を見る。")
        for one in NOUNS
        for other in NOUNS
        if (one, other) != ("Hund", "Vogel")
    ]
    translator = Translator(train(cli, tmp_path, pairs))
    assert translator.translate(["Der Hund sieht den <b>Vogel</b>."]) == ["犬は<b>鳥</b>を見る。"]
