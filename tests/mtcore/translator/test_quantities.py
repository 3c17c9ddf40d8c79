"""Numbers as the target language writes them."""

import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from mtcore.text.passage import edited
from mtcore.text.steps.chain import Steps
from mtcore.translator.quantities import Quantities


def converted(text, languages=("en", "de"), habits=None):
    return edited(text, [], Quantities(languages, habits).edits(Steps.of().prepare(text), text))[0]


@pytest.mark.parametrize(
    ("languages", "text", "expected"),
    [
        (("en", "de"), "1,000 rows", "1.000 rows"),
        (("en", "de"), "Paid -1,234,567.50, or $2.50.", "Paid -1.234.567,50, or $2,50."),
        (("en", "de"), "2.5 days, 1.5GB, 0.5%, 3.2 million", "2,5 days, 1,5GB, 0,5%, 3,2 million"),
        (("en", "fr"), "<b>10,000</b> rows", "<b>10\u202f000</b> rows"),
        (("en", "de-CH"), "1,000.5 rows", format_decimal(1000.5, locale="de_CH") + " rows"),
        (("en", "hi"), "1,000,000 rows", "10,00,000 rows"),
        (("de", "en"), "3,5 von 1.000 Zeilen", "3.5 von 1,000 Zeilen"),
        (("fr", "en"), "1\u00a0000,25 lignes", "1,000.25 lignes"),
    ],
)  # fmt: skip
def test_a_quantity_takes_the_targets_separators(languages, text, expected):
    assert converted(text, languages) == expected


@pytest.mark.parametrize(
    ("languages", "text"),
    [
        (("en", "de"), "Python 3.11 in section 2.5 needs 1.2.3"),
        (("en", "de"), "Run `sleep 1,000` on /data/1,000 or https://a.example/1,000"),
        (("en", "de"), "Columns 1,2,3 and 10,20"),
        (("en", "de"), "Version 2.5 takes 2.5 seconds"),
        (("en", "ja"), "1,000.5 rows"),
        (("de", "en"), "Am 24.12.2020 von 192.168.100.200"),
        (("en", None), "1,000 rows"),
    ],
)
def test_versions_addresses_and_code_stay(languages, text):
    assert converted(text, languages) == text


def test_the_corpus_can_show_that_its_translators_leave_separators():
    pairs = [("1,000 rows", "1,000 Zeilen"), ("2,000 a", "2,000 a"), ("2.5 GB", "2,5 GB")]
    habits = Quantities(("en", "de")).count_habits([*pairs, ("3,000 b", "3000 b")])
    assert converted("5,000 rows of 1.5 GB", habits=habits) == "5,000 rows of 1,5 GB"


def test_code_or_a_single_slip_shows_no_habit():
    pairs = [("Use `a 1,000`", "Nimm `a 1,000`"), ("SHA{224,256}",) * 2, ("1,000 a",) * 2]
    habits = Quantities(("en", "de")).count_habits(pairs)
    assert converted("5,000 rows", habits=habits) == "5.000 rows"


@given(st.decimals(1000, 10**15, places=2), st.sampled_from(["de", "fr", "ru", "pt-BR", "hi"]))
def test_converting_there_and_back_keeps_the_value(value, language):
    text = f"{value:,} rows"
    assert converted(converted(text, ("en", language)), (language, "en")) == text
