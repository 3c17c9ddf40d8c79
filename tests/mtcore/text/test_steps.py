"""What the steps give the models, and what they make of a translation."""

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.text.numbering import without_numbers
from mtcore.text.passage import Sentence
from mtcore.text.segment import Forced
from mtcore.text.steps.chain import Steps
from mtcore.text.usage import Usage
from storage.errors import MtflowsError
from tests.word_for_word import learned, translate

GERMAN = learned(
    "Zwei Hunde spielen im Schnee.",
    "Wir sehen zwei Hunde und die große Datei, sagt Prof. Hut zu uns.",
    "Er will die Datei im Schnee öffnen und mit DROP TABLE speichern.",
)
ENGLISH = learned(
    "Please open the file and save the user name as a table.",
    "The two dogs drop it and play in the snow with us.",
)
JAPANESE = learned("ファイルを保存します")
TO_ENGLISH = {"zwei": "two", "Hunde": "dogs", "spielen": "play", "im": "in the", "Schnee": "snow"}
TO_ENGLISH |= {"große": "big", "Datei": "file", "Hut": "hat"}
TO_GERMAN = {"open": "öffnen", "file": "Datei", "save": "speichern", "as": "unter"}


def to_english(text, order=list):
    return translate(text, TO_ENGLISH, order, GERMAN, ENGLISH)


def tokens(text, steps):
    return [" ".join(segment.tokens) for segment in steps.prepare(text).segments]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Zwei Hunde spielen im Schnee.", "Two dogs play in the snow."),
        ("zwei hunde", "two dogs"),
        ("ZWEI HUNDE SPIELEN IM SCHNEE", "TWO DOGS PLAY IN THE SNOW"),
        ("ZWEI HUNDE %s &amp; /tmp/a", "TWO DOGS %s &amp; /tmp/a"),
        ("ZWEI GROßE HUNDE", "TWO BIG DOGS"),
        ("Zwei Hunde Spielen Im Schnee", "Two dogs play in the snow"),
        ("Zwei GROSSE Hunde spielen", "Two BIG dogs play"),
        ("„Zwei Hunde“", "„Two dogs“"),
        ("{count} Hunde", "{count} dogs"),
        ("10\u00a0Hunde, 20 € 10km", "10\u00a0dogs, 20 € 10km"),
        (
            "Zwei\u00a0 Hu\u00adnde\tsp\u200bie\u200dlen \u200eim Schnee\u2060",
            "Two dogs play in the snow",
        ),
        ("Hunde und 開く.", "Dogs und 開く."),
        ("  Zwei Hunde.  Zwei Hunde!\n\n im Schnee\n", "  Two dogs.  Two dogs!\n\n in the snow\n"),
        ("  -h, --hut     zwei Hunde", "  -h, --hut     two dogs"),
        (" \n", " \n"),
    ],
)
def test_a_translation_has_its_sources_case_and_layout(text, expected):
    assert to_english(text) == expected


def test_keywords_names_and_acronyms_keep_their_capitals():
    assert tokens("DROP TABLE", GERMAN) == ["DROP TABLE"]
    assert tokens("We drop the Table.", ENGLISH) == ["We drop the Table ￭."]
    assert tokens("play in the US", ENGLISH) == ["play in the US"]


def test_capitals_follow_the_targets_own_alphabet():
    turkish = learned("bu ılık bir kış için")
    assert translate("SNOW", {"snow": "için"}, source=ENGLISH, target=turkish) == "İÇİN"
    assert translate("SNOW", {"snow": "χιόνι"}, source=ENGLISH) == "ΧΙΟΝΙ"
    assert tokens("ILIK İÇİN", turkish) == ["ılık için"]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Er sagt Hut. Zwei Hunde! Was? Ja.", 4),
        ("Prof. Meier und Dr. Klein sehen J. K. Rowling z. B. am 3. Mai.", 1),
        ("Siehe http://a.org/?Frage und `a. B`.", 1),
        ("開く。保存する。", 2),
        ("यह है। वह है।", 2),
        ("a\rB\u2028C", 1),
        ("Hunde<br/>Hunde", 2),
    ],
)
def test_a_paragraph_is_cut_into_sentences(text, count):
    assert len(tokens(text, GERMAN)) == count


def test_sentences_that_had_no_space_between_them_get_one_in_a_spaced_script():
    assert translate("保存。保存。", {"保存": "save", "。": "￭."}) == "Save. Save."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("_Open File…", "_Öffnen Datei…"),
        ("&Save", "&Speichern"),
        ("Open Fil_e", "Öffnen Dat_ei"),
        ("Save _as", "Speichern _unter"),
        ("&amp;Save", "&amp;Speichern"),
        ("~Save", "~Speichern"),
        ("Save(_S)...", "_Speichern..."),
        ("Open user_name", "Öffnen user_name"),
        ("Open _private", "Öffnen _private"),
        ("Open AT&T", "Öffnen AT&T"),
        ("Open /a/_File", "Öffnen /a/_File"),
    ],
)
def test_an_accelerator_hides_no_word_and_comes_back_once(text, expected):
    assert translate(text, TO_GERMAN, source=ENGLISH, target=GERMAN) == expected


def test_an_accelerator_goes_in_brackets_where_no_letter_can_take_it():
    assert translate("_Save…", {"save": "保存"}, source=ENGLISH, target=JAPANESE) == "保存(_S)…"


@pytest.mark.parametrize(
    ("text", "with_numbers", "without"),
    [
        ("%s a %d", "%2$d a %1$s", "%s a %d"),
        ("%s %m %5.1f", "%2$5.1f %m %1$s", "%s %m %5.1f"),
        ("{} a b {:>3}", "{1:>3} b a {0}", "{1:>3} b a {0}"),
        ("%(a)s a b %(b)s", "%(b)s b a %(a)s", "%(b)s b a %(a)s"),
        ("%1 a b %2", "%2 b a %1", "%2 b a %1"),
        ("%.*s a %d", "%.*s a %d", "%.*s a %d"),
        ("%r a %s", "%r a %s", "%r a %s"),
    ],
)
def test_placeholders_that_change_places_are_numbered_or_keep_their_order(
    text, with_numbers, without
):
    numbering = learned("a", numbers_placeholders=True)
    assert translate(text, order=reversed, source=numbering) == with_numbers
    assert translate(text, order=reversed) == without


def test_numbers_cover_the_whole_message_and_can_be_taken_off_again():
    text, steps = "%s\n%d a b %u", learned("a", numbers_placeholders=True)
    found = translate(text, order=reversed, source=steps)
    assert found == "%1$s\n%3$u b a %2$d"
    assert without_numbers(text, found) == "%s\n%d b a %u"


def test_the_search_is_told_which_placeholders_must_keep_their_order():
    assert Steps.of().prepare("%s a 7 %(b)s %d").segments[0].ordered == [0, 4]
    numbering = learned("a", numbers_placeholders=True)
    assert numbering.prepare('%s a <a href="%s">b</a>').segments[0].ordered == [0, 2]


def test_a_percent_sign_from_the_models_does_not_break_a_format():
    assert translate("%d percent", {"percent": "%"}) == "%d %%"
    assert translate("5 percent", {"percent": "%"}) == "5 %"


@settings(max_examples=200)
@given(st.lists(st.integers(0, 7), max_size=10))
def test_each_copy_comes_out_once_whatever_the_decoder_does(order):
    copies = ["%s", "%d", "12.5", "7", "--lock", "🇫🇷"]
    found = translate(f"a {' '.join(copies)} b", {"b": "⦃LINK⦄ ⦃NUMBER⦄"}, lambda _: order).split()
    assert sorted(word for word in found if word not in "aA") == sorted(copies)
    assert found.index("%s") < found.index("%d")


def test_a_forced_term_comes_out_as_it_was_typed():
    passage = ENGLISH.prepare("open the MP3 file")
    target = tuple(GERMAN.tokens(["MP3-DATEI (neu)"])[0].split())
    passage.segments[0].forced.append(Forced(2, 4, target, "MP3-DATEI (neu)"))
    sentence = Sentence([*target, "öffnen"], [(0, len(target)), (2, 0), (3, 2)])
    assert ENGLISH.restore(passage, [sentence], GERMAN).text == "MP3-DATEI (neu) öffnen"


def test_names_are_told_by_their_capital_unless_every_noun_has_one():
    def names(text, steps):
        (segment,) = steps.prepare(text).segments
        return [segment.tokens[at] for at in segment.names]

    assert names("Snowplay and the dogs play with Table in snowplay", ENGLISH) == [
        "Snowplay",
        "Table",
    ]
    assert names("Die Schneehunde sehen Hut Steinberg", GERMAN) == ["Steinberg"]


@pytest.mark.parametrize(
    ("text", "stretches"),
    [
        ("a 1 000 € b", ["1 000 €"]),
        ("a %d/%d, b", ["%d/%d"]),
        ('a 27" b „c (d e) f“ g', ["(d e)", "d e", "„c (d e) f“", "c (d e) f"]),
    ],
)
def test_the_search_is_told_what_belongs_together(text, stretches):
    (segment,) = Steps.of().prepare(text).segments
    spans = segment.spans
    assert [
        text[spans[start][0] : spans[stop - 1][1]] for start, stop in segment.zones
    ] == stretches


def test_signs_that_the_models_never_saw_keep_to_the_ends_of_a_sentence():
    (segment,) = GERMAN.prepare("{count} Hunde im Schnee 👍!").segments
    assert (1, 4) in segment.zones and segment.ordered == [0, 1, 4, 5]


def test_unknown_words_keep_their_order():
    (segment,) = ENGLISH.prepare("the Memoria Sin Olvido file and 120 cm snow").segments
    assert (segment.zones, segment.ordered) == ([(1, 4), (6, 8)], [1, 2, 3, 6, 7])


def test_an_unknown_word_with_an_elided_article_is_read_as_two():
    nouns = [f"arbre{letter}" for letter in "abcdefghijklmnopqrstu"]
    french = learned(*(f"voici le {noun} et l'{noun}" for noun in nouns), "un éléphant")
    words = {"le": "the", "éléphant": "elephant", "et": "and"}
    assert (
        translate("L'éléphant et l'arbrea %s", words, source=french)
        == "The elephant and l'arbrea %s"
    )


def test_steps_survive_pickling():
    assert pickle.loads(pickle.dumps(GERMAN)).tokens(["Zwei HUNDE"]) == ["zwei Hunde"]


def test_a_step_of_a_later_release_is_refused_by_name():
    with pytest.raises(MtflowsError, match="version 99 of the text step 'words'"):
        Steps([("words", 99)], Usage())
