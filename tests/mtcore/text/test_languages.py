import pytest

from mtcore.text.languages import best_match, normalize
from storage.errors import UsageError


@pytest.mark.parametrize(
    ("given", "tag"),
    [
        ("fra", "fr"),
        ("FR-ca", "fr-CA"),
        ("zh_CN", "zh-CN"),
        ("zh-Hans", "zh-Hans"),
        ("aym", "ay"),
        ("bzd", "bzd"),
        ("de_DE.UTF-8", "de-DE"),
        ("sr@latin", "sr-Latn"),
    ],
)
def test_tags_have_one_form(given, tag):
    assert normalize(given) == tag


def test_a_name_is_taken_with_a_message_that_gives_its_tag(cli):
    result = cli("tokenize", "--lang", "Swedish", stdin="Hej!\n")
    assert result.out == "Hej ￭!\n" and "its tag is 'sv'" in result.err


def test_what_is_neither_a_tag_nor_a_name_is_refused():
    with pytest.raises(UsageError, match="such as de"):
        normalize("data/train.de")


def test_the_best_match_is_the_same_language_in_the_same_script():
    assert best_match("en-GB", ["de", "en-US", "EN"]) == "EN"
    assert best_match("zh", ["zh_TW", "zh_CN"]) == "zh_CN"
    assert best_match("da", ["no", "sv"]) is None
