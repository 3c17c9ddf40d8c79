"""Cutting text into tokens, and joining them again."""

# ruff: noqa: SIM905

import itertools
import re
import unicodedata

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.text.cutting import cut, token_line
from mtcore.text.spelling import detokenize, tokenize
from mtcore.text.steps.chain import Steps
from mtcore.text.tokens import CLASSES, plain

STEPS = Steps.of()
PIECES = [
    *"a Hund iPod 3 10.5 %s %1$d % {x} {{ }} { ` <b> </b> < > &amp; & * _ - -- / . ,".split(),
    *":'\"()",
    *"開く ファイル 。 ๓ １ แฟ้ม ဖိုင် ឯកសារ 학교 क्षि । می‌شود ؟ 👍🏽 🇫🇷 ￭ ▁ ␛ ␛0020 ⦃TEXT⦄ http://a.b".split(),
    *"   \t\u00a0\u202f\u3000\u0301\u200d\u200b\u00ad\ufffc\x00",
]
texts = st.one_of(
    st.lists(st.sampled_from(PIECES), max_size=12).map("".join),
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\n")),
).map(lambda text: unicodedata.normalize("NFC", text))


@settings(max_examples=500)
@given(texts)
def test_joining_the_tokens_gives_the_text_back(text):
    assert detokenize(tokenize(text, STEPS), STEPS).split() == text.split()


@settings(max_examples=300)
@given(texts)
def test_the_quick_way_gives_the_same_tokens(text):
    assert re.findall("[^ ]+", token_line(text)) == list(cut(text).tokens)


@settings(max_examples=300)
@given(texts)
def test_no_grapheme_cluster_is_cut(text):
    for chunk in text.split():
        edges = {0, *(match.end() for match in regex.finditer(r"\X", chunk))}
        assert set(itertools.chain.from_iterable(cut(chunk).spans)) <= edges


def copies(text):
    tokens, spans, _ = cut(text)
    return [text[a:b] for token, (a, b) in zip(tokens, spans, strict=True) if token in CLASSES]


COPIES = r"""
%s %d %2$s %-*s %.*s %5.2f %lu %zu %m %% %(table)s %(n)03d %@ %1 %L1 %<PRIu64> %PATH% %{name}
{count} {max_time} {} {0} {0:>10} {user.name!r} {{name}} ${HOME} $HOME $1 <file> &amp; &#x20;
https://a.org/b_(c)?d=1&e=%20#f www.a.org first.last@mail.a.org /usr/bin/env ~/a.txt ../a
src/main.py C:\Users\me *.txt .bashrc --lock --no-color --file=NAME -x -rf
WordPress iPhone max_time getUser() os.path.join std::vector
__init__ UTF-8 x86 v1.2.3 C++ @name #tag 👍🏽 🇫🇷 👨‍👩‍👧 ❤️ 1️⃣
10:30 12/31/2025 2025-12-31T10:30:00Z 1,000.50 1.000,50 -5 1e-5 0x1F 3D 1.5GB 10–20 ٣٫١٤
""".split()
SPACED_COPIES = [
    "{{ a.b }}",
    "{% if a %}",
    "`rm -rf a`",
    "$(ls -l)",
    "{n, plural, one {# a} other {# b}}",
]


@pytest.mark.parametrize("frame", ["Take {} now", "({}),", "Take “{}”.", "これは{}、です"])
def test_each_thing_to_copy_is_one_token(frame):
    for copy in COPIES + SPACED_COPIES:
        assert copies(frame.replace("{}", copy)) == [copy]


@pytest.mark.parametrize(
    "text",
    [
        "a < b > c",
        "a % b",
        "and/or",
        "Ein- und Ausgang",
        "-Hola, ¿qué?",
        "`a' or `b'",
        "Q & A",
        "z.B. U.S.",
    ],
)
def test_ordinary_text_has_nothing_to_copy(text):
    assert copies(text) == []


@pytest.mark.parametrize("text", ["50% off", "100%ig", "50%-os"])
def test_a_percent_sign_after_a_number_is_no_placeholder(text):
    assert copies(text) == [text.partition("%")[0]]


@pytest.mark.parametrize(
    "word",
    "EU:ssa İzmir'de п'ять auto's l’homme col·legi T-Shirt km/h m² क्षिप्र می‌شود 학교에".split(),
)
def test_a_word_stays_whole(word):
    assert cut(f"({word})").tokens == ["(￭", word, "￭)"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ファイルを開く", "ファイル を 開く"),
        ("无法打开文件", "无法 打开 文件"),
        ("𠮷を食べる", "𠮷 を 食べる"),
        ("เปิดแฟ้ม ได้", "เปิด แฟ้ม ▁ ได้"),
        ("ខ្ញុំទៅសាលា", "ខ្ញុំ ទៅ សាលា"),
        ("ຂ້ອຍໄປຕະຫຼາດ", "ຂ້ອຍ ໄປ ຕະຫຼາດ"),
        ("ကျောင်းသွားမယ်", "ကျောင်း သွား မယ်"),
    ],
)
def test_scripts_without_spaces_are_cut_into_words(text, words):
    assert token_line(text) == words


def test_a_word_has_one_spelling_wherever_it_stands():
    assert token_line("10km %s을 «\u00a0a\u00a0»") == "⦃NUMBER⦄ ￭ km ⦃TEXT⦄ ￭ 을 «␛00A0￭ a ￭␛00A0»"
    assert [plain(token) for token in cut("«\u00a0a, 7").tokens] == ["«", "a", ",", "123"]


def test_tokens_are_in_nfc():
    assert token_line("Ma\u0308nner") == "Männer"


def test_the_filters_answer_each_line_and_undo_each_other(cli):
    text = '<a href="x y">“Look</a>, %s!”\n\n20 € par jour\nサブ"%s"は 型です。\n\n'
    tokens = cli("tokenize", stdin=text).out
    assert tokens.split("\n")[2] == "20 € par jour" and " %s " in tokens
    assert cli("detokenize", "--lang", "fra", stdin=tokens).out == text
