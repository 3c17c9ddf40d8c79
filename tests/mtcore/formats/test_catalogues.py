"""Files that hold their own translations: what is learned from them, and what is filled in."""

import gettext
import json
import re
import subprocess

import pytest
from babel import Locale
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from translate.storage import pypo

from mtcore.formats.catalogues import gettext as headers
from mtcore.formats.document import File
from mtcore.formats.filling import fill
from mtcore.formats.table import format_of
from mtcore.formats.translating import open_document
from mtcore.text.message import Answer
from storage.errors import InputError

PO = r"""# A comment.
msgid ""
msgstr ""
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#. For the translator.
#: a.c:1
#, c-format
msgid "\ncopy %s to %.*s, 50%% of %lu\n"
msgstr ""

#, c-format
msgid "one file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

#, python-format
msgid "one day"
msgid_plural "%d days"
msgstr[0] ""
msgstr[1] ""

#, python-brace-format
msgid "{a} or {b:>3} {{x}}"
msgstr ""

#, sh-format
msgid "at $HOME or ${PWD}"
msgstr ""

#, qt-format
msgid "%1 of %2"
msgstr ""
"""
HEAD = 'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n'
FUZZY = HEAD + '#, fuzzy, c-format\n#| msgid "Bolt"\nmsgid "Bold"\nmsgstr "Fett"\n'
XLIFF_1 = """<?xml version='1.0' encoding='UTF-8'?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
<file source-language="en" datatype="html" original="a"><body>
  <trans-unit id="1">
    <source>a <g id="1">red</g> &lt;hat&gt;<ph id="2">&lt;br/&gt;</ph></source>
    <note>kept &quot;</note>
  </trans-unit>
  <trans-unit id='2'><source>done</source><target state="final">fertig</target></trans-unit>
  <trans-unit id="3" translate="no"><source>brand</source></trans-unit>
  <trans-unit id="5"><source>b</source><target state="needs-review-l10n">mine</target></trans-unit>
</body></file></xliff>
"""
TS = """<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<TS version="2.1" language="pl"><context><name>Main</name>
    <message><source>done</source><translation>gotowe</translation></message>
    <message><source>wip</source><translation type="unfinished">mine</translation></message>
    <message><source>old</source><translation type="vanished"></translation></message>
    <message><source>it&apos;s</source><translation type="unfinished" /></message>
    <message numerus="yes">
        <source>%n files</source>
        <translation type="unfinished"><numerusform></numerusform></translation>
    </message>
</context></TS>
"""
NOISE = st.lists(st.sampled_from([*"ab <>&\"'\\%{}$\n\x00", "%s", "<g1>", "-->"]))


def shout(messages, confidence=70, flags=()):
    kept = r"(</?[gx]\d+/?>|\{[\w:>]+\}|%[(\w)]+|%\.\*s|\$\w+)"
    pieces = (enumerate(re.split(kept, message.text)) for message in messages)
    texts = ("".join(text if at % 2 else text.upper() for at, text in own) for own in pieces)
    return [Answer(text, "model", confidence, flags) for text in texts]


def always(text, *more):
    return lambda messages: [Answer(text, *more)] * len(messages)


def opened(name, text, language="de", old=None):
    target = old and File(f"old/{name}", old.encode())
    return open_document(File(name, text.encode()), ("en", language), target)


def translated(name, text, system=shout, language="de", old=None):
    document = opened(name, text, language, old)
    return document.write(fill(document, system).answers).decode()


def learned(name, text):
    entries = format_of(name).module.entries([text.encode()], name)
    return [(*("".join(map(str, t)) for t in e.texts), e.plural) for e in entries if not e.left_out]


def confirmed(name, text, language="de"):
    """The file after a person has confirmed each of its drafts."""
    document = opened(name, text, language)
    drafts = {at: m.translation for at, m in enumerate(document.messages) if m.state == "draft"}
    return document.write({at: Answer(own, "person") for at, own in drafts.items()}).decode()


def msgfmt_errors(catalogue):
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"]
    done = subprocess.run(command, input=catalogue.encode(), capture_output=True)
    return done.stderr.decode() if done.returncode else ""


@pytest.mark.parametrize(
    ("language", "files"),
    [
        ("de", ["ONE FILE", "%d FILES"]),
        ("ja", ["%d FILES"]),
        ("ru", ["%d FILES"] * 3),
        ("ar", ["%d FILES", "ONE FILE", *["%d FILES"] * 4]),
    ],
)
def test_a_template_gets_the_plural_forms_of_the_target_language(language, files):
    found = translated("a.pot", PO, language=language)
    store = pypo.pofile(found.encode())
    assert store.parseheader()["Language"] == language and not msgfmt_errors(found)
    assert store.findunit("one file").target.strings == files


@pytest.mark.parametrize("language", ["pt-PT", "pt-BR", "hsb", "dsb", "he", "cy", "kw", "br", "mk"])
def test_the_forms_of_a_new_catalogue_are_cldrs_categories(language):
    field, cldr = headers.usual_forms(language), Locale.parse(language, "-").plural_form
    form = gettext.c2py(field.split("plural=")[1].strip(";"))
    categories = headers.categories_of(headers.plurals_of(field), language)
    assert [categories[form(n)] for n in range(200)] == [cldr(n) for n in range(200)]
    assert not msgfmt_errors(translated("a.po", PO, language=language))


@settings(max_examples=40)
@given(noise=NOISE, place=st.integers(0, 60), language=st.sampled_from(["de", "fr", "ja", "pl"]))
def test_msgfmt_accepts_whatever_the_system_returns(noise, place, language):
    def noisy(messages):
        cut = [(each.text, place % len(each.text)) for each in messages]
        return [Answer(text[:at] + "".join(noise) + text[at + place % 3 :]) for text, at in cut]

    found = translated("a.po", PO, noisy, language)
    assert found == PO or not msgfmt_errors(found)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_filled_entry_says_what_it_is_worth_and_nothing_else_changes(newline):
    rest = '\nmsgid   "done"\nmsgstr  "fer" "tig"\n\n#, fuzzy\n#~ msgid "old"\n#~ msgstr ""\n\n'
    before = f'{HEAD}{rest}#: a.c:1\nmsgid "new"\nmsgstr ""\n'
    found = translated("a.po", before.replace("\n", newline), lambda m: shout(m, 41.2, ("term",)))
    remark = "# mtflows: origin=model confidence=41 flags=term"
    after = f'{HEAD}{rest}{remark}\n#: a.c:1\n#, fuzzy\nmsgid "new"\nmsgstr "NEW"\n'
    assert found == after.replace("\n", newline)
    assert confirmed("a.po", found) == before.replace(
        'new"\nmsgstr "', 'new"\nmsgstr "NEW'
    ).replace("\n", newline)


@pytest.mark.parametrize(
    "system", [always("Bold"), always("%s"), always(""), always("Kühn", "model", 9, ("omission",))]
)
def test_a_failed_translation_replaces_nothing(system):
    assert translated("a.po", FUZZY, system) == FUZZY


def test_a_replaced_translation_takes_its_old_source_with_it():
    found = translated("a.po", FUZZY)
    assert found.endswith('\n#, fuzzy, c-format\nmsgid "Bold"\nmsgstr "BOLD"\n')


def test_a_summary_counts_origins_flags_and_doubtful_messages():
    answers = [Answer("A", "memory", 100), Answer("B", "model", 60, ("number",)), Answer("C")]
    document = opened("a.po", "".join(f'msgid "{text}"\nmsgstr ""\n' for text in "abc"))
    assert str(fill(document, lambda _: answers, 50)) == (
        "2 translated; origin: 1 memory, 1 model; flags: 1 number; "
        "left for a person: 1 below the least confidence"
    )


def test_a_persons_plural_form_outlasts_the_machines_beside_it():
    first = translated("a.po", HEAD + 'msgid "a"\nmsgid_plural "b"\nmsgstr[0] "mine"\nmsgstr[1] ""')
    assert translated("a.po", first, always("X")).endswith('msgstr[0] "mine"\nmsgstr[1] "X"')


def test_a_persons_translation_must_keep_the_directives():
    with pytest.raises(InputError, match="placeholders"):
        opened("a.po", PO).write({0: Answer("kopieren", "person")})


@pytest.mark.parametrize(
    "body",
    [
        'msgid "a" msgstr "" msgid "b" msgstr "B"',
        'domain "help"\n\nmsgid "a"\nmsgstr ""\ndomain "b" msgid\n"b"\n\nmsgstr "B"',
        '  msgid"\\\na"\n\tmsgstr "" # why\nmsgid "\\142"\nmsgstr "\\x42"',
    ],
)
def test_what_msgfmt_accepts_is_read(body):
    found = translated("a.po", HEAD + body)
    assert [(m.text, m.translation, m.state) for m in opened("a.po", found).messages] == [
        ("a", "A", "draft"),
        ("b", "B", "approved"),
    ]
    assert "domain" in body or not msgfmt_errors(found)


def test_pairs_have_their_context_and_plural_category():
    russian = f'msgid ""\nmsgstr "Plural-Forms: {headers.usual_forms("ru")}\\n"\n'
    forms = "".join(f'msgstr[{at}] "{at}"\n' for at in range(3))
    text = f'{russian}msgctxt "menu"\nmsgid "a"\nmsgid_plural "b"\n{forms}'
    assert learned("a.po", text) == [("a", "0", "one"), ("b", "1", "few"), ("b", "2", "many")]
    assert {e.context for e in format_of("a.po").module.entries([text.encode()], "")} == {"menu"}


def test_a_catalogue_changes_its_encoding_only_for_a_translation_that_needs_it():
    text = HEAD.replace("UTF-8", "ISO-8859-1") + 'msgid "a"\nmsgstr "ä"\n\nmsgid "b"\nmsgstr ""\n'
    document = open_document(File("a.po", text.encode("latin-1")))
    assert document.write({1: Answer("ö")}).decode("latin-1").endswith('"ö"\n')
    found = document.write({1: Answer("犬")}).decode()
    assert "ä" in found and "charset=UTF-8" in found and not msgfmt_errors(found)


def test_an_existing_catalogue_gains_the_templates_new_entries():
    template = "".join(f'msgid "{text}"\nmsgstr ""\n\n' for text in "abc")
    old = f'{HEAD}# Mine.\nmsgid "a"\nmsgstr "mine"\n\n#~ msgid "b"\n#~ msgstr "old"\n'
    found = translated("a.pot", template, old=old)
    own = {each.text: each.translation for each in opened("a.po", found).messages}
    assert own == {"a": "mine", "b": "old", "c": "C"}
    assert "# Mine." in found and not msgfmt_errors(found)
    found = translated("a.po", 'msgid "c"\nmsgstr "theirs"', old=found)
    assert translations("a.po", found) == ["mine", "theirs", "old"]


def test_xliff_1_gets_targets_that_ask_for_review():
    content = 'A <g id="1">RED</g> &lt;HAT&gt;<ph id="2">&lt;br/&gt;</ph></target>'
    added = (
        f'\n    <target state="needs-review-translation" state-qualifier="mt-suggestion">{content}'
        '\n    <alt-trans match-quality="70" origin="mtflows:model" extradata="term">'
        f"<target>{content}</alt-trans>"
    )
    found = translated("a.xlf", XLIFF_1, lambda messages: shout(messages, flags=("term",)))
    assert found == XLIFF_1.replace("</ph></source>", f"</ph></source>{added}").replace(
        'original="a"', 'original="a" target-language="de"'
    )
    assert len(learned("a.xlf", found)) == 1 and translated("a.xlf", found).count("<alt-") == 1
    done = confirmed("a.xlf", found)
    assert len(learned("a.xlf", done)) == 3 and "alt-trans" not in done


def xliff_2(*segments):
    body = "".join(f"<segment>{own}</segment>" for own in segments)
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">'
        f'<file id="f"><unit id="1">{body}</unit></file></xliff>'
    )


def targets(text):
    return re.findall("<segment.*?<target>(.*?)</target>", text)


def test_xliff_2_gets_targets_that_ask_for_review():
    own = '<segment state="initial"><source>c</source><target>mine</target></segment>'
    text = xliff_2('<source>a <pc id="1">b</pc></source>').replace("</unit>", f"{own}</unit>")
    found = translated("a.xlf", translated("a.xlf", text))
    assert targets(found) == ['A <pc id="1">B</pc>', "mine"] and 'trgLang="de"' in found
    (match,) = etree.fromstring(found).iter("{*}match")
    assert (match.get("matchQuality"), match.get("origin")) == ("70", "mtflows:model")
    done = confirmed("a.xlf", found)
    assert (len(learned("a.xlf", found)), len(learned("a.xlf", done))) == (0, 2)
    assert "match" not in done


def test_text_between_markers_that_forbid_translation_stays():
    marked = ['a <sm id="m" translate="no"/>b', 'c<em startRef="m"/> d']
    found = translated("a.xlf", xliff_2(*(f"<source>{text}</source>" for text in marked)))
    assert targets(found) == ['A <sm id="m" translate="no"/>b', 'c<em startRef="m"/> D']


@pytest.mark.parametrize(("first", "order"), [("firstNo", "12"), ("yes", "21")])
def test_codes_change_places_only_if_they_may(first, order):
    second = "no" if first == "firstNo" else "yes"
    source = (
        f'<source>a<ph id="1" canReorder="{first}"/>b<ph id="2" canReorder="{second}"/></source>'
    )

    def swapping(messages):
        return [Answer("<x2/>B<x1/>A" if "<" in each.text else "C") for each in messages]

    (target,) = targets(translated("a.xlf", xliff_2(source), swapping))
    assert "".join(re.findall(r'id="(\d)', target)) == order


def segmented(sentences, states=""):
    """A unit of version 1.2, from each sentence's source and target."""
    sides = (
        " ".join(
            f'<mrk mtype="seg" mid="{at}">{own[side]}</mrk>' for at, own in enumerate(sentences)
        )
        for side in (0, 1)
    )
    return (
        '<xliff version="1.2" xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0"><file><body>'
        '<trans-unit id="u"><source>.</source><seg-source>{}</seg-source><target>{}</target>'
        "{}</trans-unit></body></file></xliff>"
    ).format(*sides, states)


def translations(name, text, language="de"):
    return [each.translation for each in opened(name, text, language).messages]


def test_each_sentence_of_a_unit_is_judged_by_itself():
    found = translated("a.xlf", segmented([("a", "mine"), ("b", "")]))
    assert translations("a.xlf", translated("a.xlf", found, always("X"))) == ["mine", "X"]
    assert learned("a.xlf", found) == [("a", "mine", "")]


def test_a_sentence_that_a_person_confirms_is_approved_while_its_unit_is_not():
    document = opened("a.xlf", segmented([("a", ""), ("b", "")]))
    found = document.write({0: Answer("mine", "person")}).decode()
    assert learned("a.xlf", found) == [("a", "mine", "")]
    found = translated("a.xlf", found)
    assert translations("a.xlf", found) == ["mine", "B"]
    assert "alt-trans" not in confirmed("a.xlf", found)


def test_the_states_of_trados_count():
    states = ['conf="Translated"', 'conf="Draft" origin="interactive"', 'locked="true"', ""]
    states += ['conf="Draft" origin="tm" percent="72"', 'conf="RejectedTranslation" origin="mt"']
    own = "".join(f'<sdl:seg id="{at}" {state}/>' for at, state in enumerate(states))
    sentences = list(zip("abcdef", ["done", "mine", "", "", "near", "bad"], strict=True))
    text = segmented(sentences, f"<sdl:seg-defs>{own}</sdl:seg-defs>")
    found = translated("a.sdlxliff", text)
    assert translations("a.sdlxliff", found) == ["done", "mine", "", "D", "E", "F"]
    assert learned("a.sdlxliff", text) == learned("a.sdlxliff", found) == [("a", "done", "")]
    assert len(learned("a.sdlxliff", confirmed("a.sdlxliff", found))) == 5


def test_the_states_of_memoq_count():
    states = {"Proofread": "done", "PartiallyEdited": "mine", "MachineTranslated": "bad"}
    states |= {'NotStarted" mq:locked="locked': "", "NotStarted": ""}
    body = "".join(
        f'<trans-unit mq:status="{state}"><source>a</source><target>{own}</target></trans-unit>'
        for state, own in states.items()
    )
    text = f'<xliff version="1.2" xmlns:mq="MQXliff"><file><body>{body}</body></file></xliff>'
    found = translated("a.mqxliff", text)
    assert translations("a.mqxliff", found) == ["done", "mine", "A", "", "A"]
    assert learned("a.mqxliff", text) == learned("a.mqxliff", found) == [("a", "done", "")]


def test_an_existing_xliff_file_gains_new_and_changed_units():
    source = re.sub("<target.*?</target>", "", XLIFF_1).replace(">b<", ">c<")
    old = re.sub(r'(?s)<trans-unit id="1">.*?</trans-unit>', "", XLIFF_1)
    found = translated("a.xlf", source, old=old)
    own = {each.key: each.translation for each in opened("a.xlf", found).messages}
    assert (own["1"][0], own["2"], own["5"]) == ("A", "fertig", "C") and "mine -->" in found


def test_a_units_own_source_language_overrules_the_headers():
    unit = '<tuv xml:lang="en"><seg>File</seg></tuv><tuv xml:lang="de"><seg>Datei</seg></tuv>'
    text = (
        f'<tmx><header srclang="en"/><body><tu srclang="de">{unit}</tu><tu>{unit}</tu></body></tmx>'
    )
    assert learned("a.tmx", text) == [("Datei", "File", ""), ("File", "Datei", "")]


def test_qt_gets_unfinished_translations_with_its_plural_forms():
    forms = "\n            <numerusform>%n FILES</numerusform>" * 3
    found = translated("a.ts", TS, language="pl")
    assert found == TS.replace(" />", ">IT'S</translation>").replace(
        "<numerusform></numerusform>", f"{forms}\n        "
    )
    assert learned("a.ts", found) == [("done", "gotowe", "")]
    plurals = [pair[2] for pair in learned("a.ts", confirmed("a.ts", found, "pl"))]
    assert plurals == ["", "", "", "one", "few", "many"]


def test_an_xcode_catalogue_gains_a_language_as_xcode_would_write_it():
    def unit(text, state="translated"):
        return {"stringUnit": {"state": state, "value": text}}

    def plural(**forms):
        count = {"argNum": 1, "variations": {"plural": forms}}
        return unit("%#@n@") | {"substitutions": {"n": count}}

    def saved(strings):
        catalogue = {"sourceLanguage": "en", "strings": strings}
        return json.dumps(catalogue, indent=2, separators=(",", " : "), sort_keys=True)

    files = {"en": plural(one=unit("%arg file"), other=unit("%arg files"))}
    strings = {"brand": {"shouldTranslate": False}, "files": {"localizations": files}, "new": {}}
    strings["done"] = {"localizations": {"ja": unit("mine")}}
    found = translated("a.xcstrings", saved(strings), always("X", "model"), "ja")
    strings["new"] = {"localizations": {"ja": unit("X", "needs_review")}}
    files["ja"] = plural(other=unit("X", "needs_review"))
    assert found == saved(strings)
    assert [pair for pair in learned("a.xcstrings", found) if "%" not in pair[0]] == [
        ("done", "mine", "")
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.po", 'msgid "a"\nmsgstr ""\n\nmsgid "b" c"\nmsgstr ""\n', "a.po, line 4 .* XLIFF"),
        ("a.po", 'msgid ""\nmsgstr "Language: fr\\n"\n', "to fr, but .* from en to de"),
        ("a.xlf", XLIFF_1.replace('"en"', '"es"'), "from es, but .* from en to de"),
        ("a.xlf", XLIFF_1.replace("</note>", ""), "a.xlf, line 7 is not well-formed"),
        ("a.xlf", '<!DOCTYPE x [<!ENTITY e SYSTEM "a.xlf">]><xliff>&e;</xliff>', "an entity"),
        (
            "a.xcstrings",
            '{"sourceLanguage": "en", "strings": {\n"a": 1}}',
            "line 2 starts an entry",
        ),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_translated_is_named_with_the_cause(name, text, message):
    with pytest.raises(InputError, match=message):
        opened(name, text)


def test_a_correction_that_is_not_confirmed_yet_is_never_replaced():
    source = 'msgid "Save"\nmsgstr ""\n'
    edited = translated("a.po", source, always("Sichern", "model", 50, ("edited",)))
    guessed = translated("a.po", source, always("Sichern", "model", 50))
    assert "Sichern" in translated("a.po", edited) and "SAVE" in translated("a.po", guessed)
