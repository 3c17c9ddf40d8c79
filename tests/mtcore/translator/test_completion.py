import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.translator.editing.drafts import _set_in
from mtflows import Translator

DOG = "Ein kleiner Hund läuft im Garten."
TWO = f"{DOG} Die Katze schläft am Strand."
LONG = "Ein kleiner Hund läuft im Garten, die Katze schläft am Strand."
LINK = 'Der <a href="/en/dog">Hund</a> läuft im Garten.'
ICU = "{n, plural, one {Der Hund läuft} other {Die Katze schläft}}"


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
        (TWO, "A small dog runs. It runs in the garden", ". The cat sleeps on the beach."),
        (TWO, "A small dog runs. It runs in the garden.", " The cat sleeps on the beach."),
        (TWO, "A small dog runs in the garden, and the cat", " sleeps on the beach."),
        (TWO, "A small dog runs in the garden, and ", "the cat sleeps on the beach."),
        (TWO, "A small dog runs in the garden and the cat sleeps on the beach.", ""),
        (
            f"{TWO} {DOG}",
            "A small dog runs in the garden; the cat naps on the beach. A",
            " small dog runs in the garden.",
        ),
        (LONG, "A small dog runs. ", "In the garden, the cat sleeps on the beach."),
        ("Der Hund sieht %s im Garten.", "Outside, our pup spots %s.", ""),
        ("Der Hund sieht 3.", "Our old pup has spotted 3.", ""),
        ("Der <b>Hund</b> läuft im Garten.", "It is out.", ""),
        (LINK, 'The <a href="/de', '/dog">dog</a> runs in the garden.'),
        (LINK, 'The <a href="/de/dog">pup', "</a> runs in the garden."),
        ("Der Hund sieht {name} im Garten.", "The pup sees {na", "me} in the garden."),
        (ICU, "{n, plural, one {The cur", " runs} other {The cat sleeps}}"),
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
    text = translator.complete(source, prefix)
    assert text.startswith(prefix)
    draft = translator.draft(source, text)
    for (a, b), (c, d), *_ in [*draft.links, *draft.terms, *draft.phrases]:
        assert 0 <= a <= b <= len(source) and 0 <= c < d <= len(text)


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        (
            "Der Hund läuft auf der Wiese.",
            "THE  dog runs in the Village Green.",
            {"Der": "THE", "Hund": "dog"},
        ),
        (
            TWO,
            "A small dog runs in the garden, and the cat sleeps.",
            {"Hund": "dog", "Katze": "cat"},
        ),
        (
            TWO,
            "A dog runs. It is in the garden. The cat sleeps.",
            {"Garten": "garden", "Katze": "cat"},
        ),
    ],
)
def test_a_draft_points_into_the_text_as_it_was_typed(translator, source, text, expected):
    draft = translator.draft(source, text)
    words = {source[slice(*a)]: text[slice(*b)] for a, b in draft.links}
    assert words.items() >= expected.items()
    assert [text[slice(*b)] for _, b in draft.terms] == ["Village Green"] * ("Wiese" in source)


@pytest.mark.parametrize(
    ("text", "phrase", "other", "expected"),
    [
        ("Sicht, da es", ", da", "weil", "Sicht weil es"),
        ("Sicht da es", "da", ", weil", "Sicht, weil es"),
        ("Sicht, da es", ", da", ", weil", "Sicht, weil es"),
        ("de l'eau", "l'", "la", "de la eau"),
        ("(da es)", "da", "weil", "(weil es)"),
        ("犬、猫", "、猫", "鳥", "犬鳥"),
    ],
)
def test_an_alternative_keeps_the_words_apart(text, phrase, other, expected):
    start = text.index(phrase)
    words, (first, last) = _set_in(text, (start, start + len(phrase)), other)
    assert text[:first] + words + text[last:] == expected
