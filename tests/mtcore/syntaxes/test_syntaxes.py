"""Messages in each syntax. Just the words between « and » are text."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.syntaxes.checking import faults, may_stand_for
from mtcore.syntaxes.parsing import branch_pairs, parse
from mtcore.text.message import Message
from mtcore.text.steps.chain import Steps
from tests.pages import NOISE, noisy, shout, unmarked

MARKED = [
    "«the user»''«s» ''{name}''",
    "«use» '<b>' «here»",
    "«there» {n, plural, offset:1 =0 {«is none»} one {«is» # «file»} other {«are» # «files»}}.",
    "{g, select, a {«he has» {n, plural, one {# «row»} other {# «rows»}} «in» {t}} other {«no»}}",
    "{0,choice,0#«none»|1<{0,number} «files»} «in» {1,date,short}",
    "{ $n ->\n    [one] «a file»\n   *[other] { $n } «files by» { -brand }\n}",
    '«delete» $t(file, {"count": 2}) «now»',
    "(1)[«one file»];(2-inf)[«some files»];",
    "«go to» @.lower:nav.home «or» @:(menu.file) {'@'}",
    "«no files» | «one file» | {count} «files»",
    "{0} «none»|[1,*] :count «files»",
    "«the» %title «field»",
    "«read the» `«log» <https://a.org>`_, :ref:`«a list» <a-list>`, :py:class:`a b` |table| [1]_",
    "«see» {ref}`«a list» <a-list>`",
    "{{PLURAL:$1|«a file»|$1 «files»}} «in» [[Help:Main|«the help»]] {{int:some key}}",
    "'''«never»''' [https://a.org «go there»] {{GENDER:$2|«he»|«she»}}",
    "«open» [b]«the» [url=http://a.b]«file»[/url][/b] [code]select all[/code]",
    '«see» [gallery ids="a b"]',
    "{% if user %}«hello»{% else %}«log in»{% endif %} <?php echo $a; ?>",
    "{{#if a}}«yes»{{else}}«no»{{/if}}",
    "«a» {{link}}«page»{{/link}}",
    "«see» link:a.html[«the log»], <<some-part,«a table»>> «or» kbd:[Ctrl+c]",
    "«use» B<«the file»> «with» C<select name> E<lt>",
    "«open» \\fB«the file»\\fR «with» \\-\\-no\\-table",
    "«use» @code{select name} «on» @emph{«the table»} {@link some thing}",
    "«see» \\ref{table} «and» \\emph{«the file»}",
    "%1$#@files@ «deleted»",
    "«save» && «close»",
    "«use» @emph{«this»} «now»",
    "«use» \\textbf{«this»} «now»",
    ":Attribute «is required»",
    "«open» %<name>s «or» %[1]s «or» \\(name) «or» *|NAME|* «or» %%name%%",
    "«open» ^[«the file»](inflect: true) «now»",
    "«a» <color=#f00>«red»</color> «door» <sprite=1> «opens»",
    "«a» {color=#f00}«red»{/color} «door» {#b}«opens»{/b}",
    "«why not» [X8X]«add one»[X30X]?",
]


def translated(text, system=shout, language=None, names=()):
    parsed = parse(Message(text, syntaxes=names), language)
    for attempt in parsed, parsed.in_pieces():
        if joined := attempt.join(system([message.text for message in attempt.messages])):
            return joined
    return None


@pytest.mark.parametrize("marked", MARKED)
def test_words_are_translated_and_structure_is_kept(marked):
    text, expected = unmarked(marked), unmarked(marked, str.upper)
    assert translated(text, list) == text
    assert translated(text) == expected
    pieces = parse(Message(text)).in_pieces()
    assert pieces.join(shout([message.text for message in pieces.messages])) == expected


@pytest.mark.parametrize("marked", MARKED)
def test_the_text_steps_see_only_the_words(marked):
    texts = [message.text for message in parse(Message(unmarked(marked))).messages]
    tokens = " ".join(Steps.of().tokens(texts)).replace("'", " ").split()
    words = " ".join(re.findall("«(.*?)»", marked)).split()
    assert set(filter(str.isalpha, tokens)) == set(words)


@pytest.mark.parametrize("marked", MARKED)
def test_an_approved_pair_splits_into_what_is_asked_and_joined(marked):
    source = Message(unmarked(marked))
    asked = parse(source).messages
    pairs = branch_pairs(source, unmarked(marked, str.upper))
    assert [(own.text, own.plural) for own, _ in pairs] == [(m.text, m.plural) for m in asked]
    assert [target for _, target in pairs] == shout([message.text for message in asked])


@given(marked=st.sampled_from(MARKED), noise=NOISE, place=st.integers(0, 60))
def test_whatever_a_system_returns_the_structure_holds(marked, noise, place):
    text = unmarked(marked)
    found = translated(text, noisy(noise, place), "pl")
    assert found is None or not faults(text, found)


@given(st.lists(st.sampled_from(re.split(r"(\W)", unmarked(" ".join(MARKED)))), max_size=25))
def test_any_text_comes_back_from_the_identity(pieces):
    text = "".join(pieces)
    assert not faults(text, text)
    assert translated(text, list) == text or not text
    translated(text, shout, "ar")


@pytest.mark.parametrize(
    "text",
    ["Home | About", "50% of a|b|c", "Don't open '%s' [y/n]", "``a'' at 10:30 <b>me@a.org</b>"],
)
def test_ordinary_text_has_no_syntax(text):
    assert parse(Message(text), "de").is_plain


@pytest.mark.parametrize(
    ("language", "branches"),
    [
        ("de", "one {A ROW} other {# ROWS}"),
        ("ja", "other {# ROWS}"),
        ("pl", "one {A ROW} few {# ROWS} many {# ROWS} other {# ROWS}"),
        # Russian's "one" also serves 21.
        ("ru-RU", "=1 {A ROW} one {# ROWS} few {# ROWS} many {# ROWS} other {# ROWS}"),
    ],
)
def test_a_plural_gets_the_categories_of_its_language(language, branches):
    text = "{n, plural, one {a row} other {# rows}}"
    assert translated(text, shout, language) == f"{{n, plural, {branches}}}"
    labels = re.findall(r"(\S+) \{", branches.replace("=1", "one"))
    assert [message.plural for message in parse(Message(text), language).messages] == labels


def test_a_branch_is_translated_within_its_sentence():
    parsed = parse(Message("Delete {n, plural, one {# row} other {# rows}}?"), "de")
    assert [m.text for m in parsed.messages] == ["Delete %(x1)d row?", "Delete %(x1)d rows?"]
    joined = parsed.join(["%(x1)d Zeile löschen?", "%(x1)d Zeilen löschen?"])
    assert joined == "{n, plural, one {# Zeile} other {# Zeilen}} löschen?"


@pytest.mark.parametrize(
    ("text", "names", "answers", "expected"),
    [
        ("it''s {a}", (), ["c'est l'{a}"], "c''est l''{a}"),
        ("open {0}", ("java",), ["l'{0}"], "l''{0}"),
        ('open "{a}"', (), ["ouvrir '{a}' d'ici"], "ouvrir ‘{a}’ d'ici"),
        ('open "{a}"', ("python-brace",), ["ouvrir '{a}'"], "ouvrir '{a}'"),
        ("{n, select, other {a}}", (), ["b {# l'"], "{n, select, other {b  l’}}"),
        ("the @:a.b now", (), ["die {x1}-Datei"], "die @:a.b -Datei"),
        ("see |a| now", (), ["を{x1}見る"], "を\\ |a|\\ 見る"),
        ("a | b", ("json",), ["x", "y | z"], "x | y  z"),
        ("%s %d b", ("c",), ["%2$d %1$s"], "%2$d %1$s"),
        ("[X0X]a[X5X] b [X9X]c", (), ["x[X0X] y [X5X]z [X9X]c"], "x [X0X]y[X5X] z [X9X]c"),
    ],
)
def test_a_translation_is_written_as_its_syntax_needs(text, names, answers, expected):
    assert parse(Message(text, syntaxes=names)).join(answers) == expected


def test_directives_out_of_order_are_translated_between_them():
    def system(texts):
        return ["%d von %s" if "%" in text else "100%" for text in texts]

    assert translated("%s of %d", system, names=("c",)) == "%s 100%% %d"


def test_weblates_marks_keep_their_order_in_the_search():
    [segment] = Steps.of().prepare("[X0X]a[X5X] or [X9X]b[X20X]").segments
    assert segment.ordered == segment.copied and len(segment.copied) == 4


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("%s of %d", "%2$d von %1$s", []),
        ("%s of %d", "%d von %s", ["the placeholders are in another order"]),
        ("open %s", "öffnen", ["%s is missing"]),
        ("50% off", "50%iger Rabatt", []),
        ("{} or {}", "{1} oder {0}", []),
        ("{a}", "{b}", ["{a} is missing", "{b} is not in the source"]),
        ("<b>a</b>", "<b>A", ["</b> is missing"]),
        ('<a title="a">a</a> <file>', '<a title="A">A</a> <Datei>', []),
        ("[a](b)", "A", ["a link is missing"]),
        ("a $t(b)", "A $t(B)", ["$t(b) is missing", "$t(B) is not in the source"]),
        ("a && b", "A und B", []),
        ("{n, plural, other {#}}", "{n, plural, one {A} other {{n} B}}", []),
        ("{n, plural, other {#}}", "{n, plural, one {#}}", ["the branch 'other' of n is missing"]),
        (Message("%d rows", plural="one"), "eine Zeile", []),
        (Message("%d rows", plural="few"), "Zeilen", ["%d is missing"]),
        (Message("a {0}", syntaxes=("java",)), "l'a {0}", ["an apostrophe is not doubled"]),
    ],
)
def test_faults_are_named(source, translation, expected):
    assert faults(source, translation) == expected


def test_c_may_leave_out_a_last_count_but_python_may_not():
    assert may_stand_for("a file", "%d files", ["c"], is_rare=True)
    assert not may_stand_for("a file", "%d files", ["c"], is_rare=False)
    assert not may_stand_for("a file", "%d files", ["python"], is_rare=True)
