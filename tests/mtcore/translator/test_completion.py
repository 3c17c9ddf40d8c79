import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtflows import Translator

DOG = "Ein kleiner Hund läuft im Garten."
TWO = f"{DOG} Die Katze schläft am Strand."


@pytest.fixture(scope="module")
def translator(raw):
    return Translator(raw.system, glossary={"Wiese": "Village Green"})


@pytest.mark.parametrize(
    ("source", "prefix", "rest"),
    [
        (DOG, "", "A small dog runs in the garden."),
        (DOG, "A sm", "all dog runs in the garden."),
        (DOG, "A tiny", " dog runs in the garden."),
        (DOG, "A  TINY ", "dog runs in the garden."),
        (DOG, "A tiny dog ru", "ns in the garden."),
        (DOG, "A pup is out.", ""),
        (TWO, "A pup is out.", " The cat sleeps on the beach."),
        (TWO, "A pup is out. The kitten", " sleeps on the beach."),
        ("Der Hund wartet im Park.", "Our dog", " is waiting in the park."),
        ("Der <b>Hund</b> läuft im Garten.", "The <b>pup</b>", " runs in the garden."),
        ("Der <b>Hund</b> läuft im Garten.", "The <b>pup", "</b> runs in the garden."),
        ("Der Hund läuft auf der Wiese.", "The pup", " runs in the Village Green."),
        ("", "Hello", ""),
    ],
)
def test_the_decoder_gives_the_rest(translator, source, prefix, rest):
    assert translator.complete(source, prefix) == prefix + rest


def test_each_number_stands_once_whichever_is_typed_first(translator):
    text = translator.complete("Der Hund sieht 3 Katze 15", "The pup sees 15 ")
    assert sorted(word for word in text.split() if word.isdigit()) == ["15", "3"]


_PIECES = ["A", "dog", "ru", "Village Green", "7", "%s", "<b>", "</b>", ". ", " ", "\n", "犬", "İ"]


@settings(max_examples=25)
@given(
    st.sampled_from([TWO, "Der <b>Hund</b> sieht %s auf der Wiese, 7", " ", "_Hund"]),
    st.lists(st.sampled_from(_PIECES), max_size=8).map("".join),
)
def test_whatever_is_typed_stays_and_all_slices_fit(translator, source, prefix):
    draft = translator.draft(source, prefix)
    assert draft.text.startswith(prefix)
    for (a, b), (c, d), *_ in [*draft.links, *draft.terms, *draft.phrases]:
        assert 0 <= a <= b <= len(source) and 0 <= c < d <= len(draft.text)


def test_a_draft_points_into_the_text_as_it_was_typed(translator):
    source = "Der Hund läuft auf der Wiese."
    draft = translator.draft(source, "THE  dog ")
    words = {source[slice(*a)]: draft.text[slice(*b)] for a, b in draft.links}
    assert [words[each] for each in ("Der", "Hund", "läuft")] == ["THE", "dog", "runs"]
    assert [draft.text[slice(*b)] for _, b in draft.terms] == ["Village Green"]
    assert translator.draft(source, "The dog", complete=False).text == "The dog"
