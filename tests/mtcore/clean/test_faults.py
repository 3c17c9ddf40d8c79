import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.clean.duplicates import NEAR_COPY, TEMPLATE, hashes_of
from mtcore.clean.faults import is_mojibake, numbers_differ


@pytest.mark.parametrize(
    ("source", "target", "differ"),
    [
        ("1,234.5 tons", "1 234,5 tonnes", False),
        ("on 03/25/1998", "am 25.3.1998", False),
        ("at 2.30 p.m.", "à 14 h 30", False),
        ("in 1998-99", "en 1998-1999", False),
        ("$1.5 billion", "1 500 millions", False),
        ("2 dogs and 3 cats", "deux chiens et 3 chats", False),
        ("page 12", "صفحة ١٢", False),
        ("in 1998", "一九九八年", False),
        ("%s of %s", "%2$s の %1$s", False),
        ("section 93", "article 43", True),
        ("5 of 5", "5 sur 7", True),
        ("must be 0", "muss 1 sein", True),
        ("10 files", "100 Dateien", True),
        ("2 files", "14 Dateien", True),
        ("founded in 1867", "fondé jadis", True),
    ],
)
def test_numbers_differ_only_in_their_value(source, target, differ):
    assert numbers_differ(source, target) == numbers_differ(target, source) == differ


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "mac-roman"])
@pytest.mark.parametrize("text", ["l’école", "Voilà tout", "„Spaß“ für", "Привет, мир", "東京へ"])
def test_mojibake_is_told_from_its_original(text, encoding):
    assert is_mojibake(text.encode().decode(encoding, "replace")) and not is_mojibake(text)


@settings(max_examples=100, derandomize=True)
@given(st.text("abßé ıi", min_size=1).filter(str.strip), st.sampled_from(["!", " …", "« ", "\t"]))
def test_case_punctuation_and_spacing_make_a_near_copy(text, mark):
    own, other = hashes_of(text, "x"), hashes_of(mark + text.upper(), "X.")
    assert own[NEAR_COPY] == other[NEAR_COPY] != hashes_of(text + "a", "x")[NEAR_COPY]


def test_numbers_and_addresses_make_a_template():
    lines = ["Call 555-12 or see www.a.com/x", "Call 7 or see b@c.org", "Ring 7 or see b@c.org"]
    first, second, third = (hashes_of(line, line)[TEMPLATE] for line in lines)
    assert first == second != third
