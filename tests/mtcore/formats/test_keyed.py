"""Files of keyed messages: new translations, and entries added to existing ones."""

import json
import plistlib
import re
import stat

import pytest
import yaml
from fluent.syntax import FluentParser, ast
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from mtcore.formats.document import File
from mtcore.formats.entries import Foreign
from mtcore.formats.filling import fill
from mtcore.formats.saving import translate_file
from mtcore.formats.table import is_document
from mtcore.formats.translating import open_document, translate_document
from mtcore.text.message import Answer
from storage.errors import InputError, UsageError

# Just the words between « and » are text to translate. Lines that end with ¶ are one entry's.
SAMPLES = {
    "a.json": r"""{
    "@@x": "note", "first" : "«hello» {name}, \"«dear»\"\n",
    "menu": {
        "items": ["«open»", "«close» %s"],
        "new": "«new»",¶
        "n": 1.50,
        "url": "https://a.org/b"
    },
    "deep": {¶
        "er": "«deeper»"¶
    },¶
    "last": "«last»"
}
""",
    "a.yml": """# A comment.
first: «hello» %{name}  # why
menu:
  items:
  - '«open»'
  - "«close»\\n"
  new: «new»¶
  order:
  - :day
  - 2
deep:¶
  er: «deeper»¶
last: «last»
""",
    "a.xml": r"""<?xml version='1.0' encoding='utf-8'?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <string name='first'>«it»\'«s» <b>«red»</b> &amp; <xliff:g id="n">%s</xliff:g></string><!--a-->
    <string name="new" formatted="false"><![CDATA[«new» <i>«one»</i>]]></string>¶
    <string-array name="items">¶
        <item>«open»</item>¶
        <item>@string/new</item>¶
    </string-array>¶
    <string name="last">«last»</string>
</resources>
""",
    "a.strings": r"""/* A comment; "a" = "b"; */
"first" = "«hello» \"%@\"\n"; // why
new="«new»";¶
"last" = "«last»";
""",
    "a.stringsdict": """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
\t<key>files</key>¶
\t<dict>¶
\t\t<key>NSStringLocalizedFormatKey</key>¶
\t\t<string>%#@n@</string>¶
\t\t<key>n</key>¶
\t\t<dict>¶
\t\t\t<key>NSStringFormatSpecTypeKey</key>¶
\t\t\t<string>NSStringPluralRuleType</string>¶
\t\t\t<key>one</key>¶
\t\t\t<string>«a file»</string>¶
\t\t\t<key>other</key>¶
\t\t\t<string>%d «files»</string>¶
\t\t</dict>¶
\t</dict>¶
\t<key>last</key>
\t<dict><key>NSStringLocalizedFormatKey</key><string>«last»</string></dict>
</dict>
</plist>
""",
    "a.properties": r"""# a = comment
first\ key = «hello» {0}\n
new:«new»¶
! another
last «last»
""",
    "a.resx": """<?xml version="1.0" encoding="utf-8"?>
<root>
  <resheader name="version"><value>2.0</value></resheader>
  <data name="new" xml:space="preserve">¶
    <value>«new» &lt; {0}¶
«line»</value>¶
    <comment>why</comment>¶
  </data>¶
  <data name="last"><value>«last»</value></data>
</root>
""",
    "a.ftl": """# A comment.
-brand = acme
first = «hello» { $name }
new =¶
    «new»¶
    «line»¶
last = «last»
    .title = «more»¶
    .accesskey = k
""",
}
PLURALS = {
    "a.json": '{"n_one": "a file", "n_other": "{{count}} files", "x": "y"}',
    "a.yml": "en:\n  n:\n    one: a file\n    other: '%{count} files'\n",
    "a.xml": '<resources><plurals name="n"><item quantity="one">a file</item>'
    '<item quantity="other">%d files</item></plurals></resources>',
    "a.stringsdict": re.sub("[«»¶]", "", SAMPLES["a.stringsdict"]),
}
NOISE = st.lists(st.sampled_from([*"aä犬😀 <>&\"'\\%$*@?[]#|!=:;,.-\n\t\x85", "]]>", "no", "//"]))


def unmarked(text, change):
    return re.sub("«(.*?)»", lambda match: change(match[1]), text).replace("¶", "")


def sample(name, change=str):
    return unmarked(SAMPLES[name], change)


def shout(messages):
    kept = r"(</?[gx]\d+/?>|</?i>|%?\{[^}]*\}+|%[sd]|%#@n@)"
    pieces = (enumerate(re.split(kept, message.text)) for message in messages)
    return [Answer("".join(text if at % 2 else text.upper() for at, text in own)) for own in pieces]


def echo(messages):
    return [Answer(message.text) for message in messages]


def opened(name, text, old=None, language="de"):
    target = None if old is None else File(f"old/{name}", old.encode())
    return open_document(File(name, text.encode()), ("en", language), target)


def translated(name, text, old=None, system=shout, language="de"):
    document = opened(name, text, old, language)
    return document.write(fill(document, system).answers).decode()


def on_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


every_format = pytest.mark.parametrize("name", SAMPLES)
as_saved = pytest.mark.parametrize("saved", [str, on_windows])


@every_format
@as_saved
def test_only_text_is_translated(name, saved):
    assert translated(name, saved(sample(name)), system=echo) == saved(sample(name))
    assert translated(name, saved(sample(name))) == saved(sample(name, str.upper))


@every_format
@as_saved
def test_an_existing_translation_gains_just_its_missing_entries(name, saved):
    def version(keeps_new):
        lines = SAMPLES[name].splitlines(keepends=True)
        changed = (
            unmarked(line, str.upper if "¶" in line else str.title)
            for line in lines
            if keeps_new or "¶" not in line
        )
        return saved("".join(changed))

    assert translated(name, sample(name), version(False)) == version(True)
    assert translated(name, sample(name), version(True), system=None) == version(True)


def parsed(name, text):
    """By a parser other than the one that translates, where there is one."""
    if name == "a.ftl":
        assert not any(isinstance(entry, ast.Junk) for entry in FluentParser().parse(text).body)
    parse = {"a.json": json.loads, "a.yml": yaml.safe_load}.get(name)
    parse = plistlib.loads if name == "a.stringsdict" else parse
    parse = etree.fromstring if name in ("a.xml", "a.resx") else parse
    return parse(text.encode()) if parse else None


@every_format
@settings(max_examples=30)
@given(noise=NOISE)
def test_any_translation_is_read_back_as_it_was_written(name, noise):
    answer = f"{''.join(noise)}z".lstrip("\n")
    answer = re.sub(r"\s+|^[\[*.]", "_", answer) if name == "a.ftl" else answer

    def system(messages):
        return [Answer(answer if each.text in ("last", "new") else each.text) for each in messages]

    text = translated(name, sample(name), system=system)
    found, own = parsed(name, text), opened(name, sample(name), text).messages
    assert {each.translation for each in own if each.text == "last"} == {answer}
    assert name not in ("a.json", "a.yml") or found["last"] == answer


@every_format
@pytest.mark.parametrize("doubtful", ["hello", "new", "last", "open", "e"])
def test_a_withheld_message_gets_no_entry_so_a_later_run_fills_it(name, doubtful):
    def system(messages):
        flags = (("negation",) * (doubtful in message.text) for message in messages)
        return [own._replace(flags=f) for own, f in zip(shout(messages), flags, strict=True)]

    first = translated(name, sample(name), system=system)
    parsed(name, first)
    states = {m.state for m in opened(name, sample(name), first).messages if doubtful in m.text}
    assert states <= {"missing"} or doubtful == "e"
    second = opened(name, sample(name), translated(name, sample(name), first)).messages
    assert second == opened(name, sample(name), sample(name, str.upper)).messages


@pytest.mark.parametrize("name", PLURALS)
@pytest.mark.parametrize(
    ("language", "categories"),
    [("ru", "one few many other"), ("ja", "other"), ("ar", "zero one two few many other")],
)
def test_a_plural_gets_the_categories_of_the_target_language(name, language, categories):
    text = translated(name, PLURALS[name], language=language)
    parsed(name, text)
    assert re.findall(r"(?<=[ _\">])(zero|one|two|few|many|other)\b", text) == categories.split()
    # In Russian, "one" is also the form for 21.
    assert ("A FILE" in text) == (language == "ar")


@pytest.mark.parametrize("name", PLURALS)
def test_an_existing_plural_gains_only_the_forms_that_small_counts_need(name):
    def old(language):
        return PLURALS[name].replace("en:", f"{language}:")

    assert translated(name, PLURALS[name], old("fr"), language="fr") == old("fr")
    text = translated(name, PLURALS[name], old("ru"), language="ru")
    forms = [m for m in opened(name, PLURALS[name], text, "ru").messages if m.plural]
    new = [each.plural for each in forms if "FILES" in each.translation]
    assert new == ["few", "many"] and len({each.key for each in forms}) == 1


@pytest.mark.parametrize(
    ("name", "source", "old", "expected"),
    [
        ("a.json", '{"a":"x","b":"y"}', '{"b":"Z","c":1}', '{"a":"X","b":"Z","c":1}'),
        ("a.json", '{"a": "x", "b": "y"}', '{"a": "", "b": null}', '{"a": "X", "b": "Y"}'),
        ("a.json", '{"a": ["x", "y"]}', '{"a": ["Z"]}', '{"a": ["Z"]}'),
        ("a.json", '// "c"\n{"a": /* b */ "x//"}', None, '// "c"\n{"a": /* b */ "X//"}'),
        ("a.json", '{"a": {"b": "x"}}', '{"a": ["Z"]}', '{"a": ["Z"]}'),
        ("a.json", '{"a": "x"}', "{}", '{"a": "X"}'),
        (
            "a.json",
            '{"k": {"message": "a", "description": "b"}}',
            None,
            '{"k": {"message": "A", "description": "b"}}',
        ),
        (
            "a.json",
            '[{"id": "a", "t": "x"}, {"id": "b", "t": "y"}]',
            '[{"id": "b", "t": "Z"}]',
            '[{"id": "a", "t": "X"},{"id": "b", "t": "Z"}]',
        ),
        ("a.arb", '{"@@locale": "en", "a": "x"}', None, '{"@@locale": "de", "a": "X"}'),
        ("a.yml", "en:\n  a: x\n  b: yes\n", None, 'de:\n  a: X\n  b: "YES"\n'),
        ("a.yml", "en:\n  a:\n    b: x\n", "---\nde:\n", "---\nde:\n  a:\n    b: X\n"),
        ("a.yml", "en:\n  a: x\n  b: z\n", "de:\n    a:\n", "de:\n    a: X\n    b: Z\n"),
        ("a.yml", "a: |\n  x\n\nb: z\n", "a: |\n  W\n", "a: |\n  W\nb: Z\n"),
        ("a.yml", "a: &t\n  b: x\nc: *t\n", None, "a: &t\n  b: X\nc: *t\n"),
        ("a.yml", "a: &t\n  b: x\nc:\n  <<: *t\n", "a:\n  b: W\n", "a:\n  b: W\nc:\n  b: X\n"),
        ("a.yml", "c:\n  b: x\n", "a: &t {b: W}\nc:\n  <<: *t\n", "a: &t {b: W}\nc:\n  <<: *t\n"),
        ("a.properties", "a = x \\\n  y\nb=\\u00e4", None, "a = X Y\nb=\\u00c4"),
        ("a.properties", "a=x\nb=ä", "a=Ö", "a=Ö\nb=Ä"),
        ("a.strings", '"ok";', None, '"ok" = "OK";'),
        ("a.strings", '"a" = "x";', "/* Empty. */\n", '/* Empty. */\n"a" = "X";\n'),
        ("a.ftl", "a = x\n    .b = y\n", "a = W\n", "a = W\n    .b = Y\n"),
        (
            "a.xml",
            '<resources>\n<string name="a" translatable="false">x</string>\n'
            '<color name="c">#fff</color>\n<string name="b">" y"</string>\n</resources>',
            None,
            '<resources>\n<string name="b">\\u0020Y</string>\n</resources>',
        ),
        (
            "a.xml",
            '<resources xmlns:x="u">\n<string name="a">y <x:g>z</x:g></string></resources>',
            "<resources>\n</resources>",
            '<resources xmlns:x="u">\n<string name="a">Y <x:g>z</x:g></string>\n</resources>',
        ),
        (
            "a.xml",
            '<resources><string name="a">y</string></resources>',
            "<resources/>",
            '<resources><string name="a">Y</string></resources>',
        ),
        (
            "a.resx",
            '<root><data name="a" type="System.Int32"><value>b</value></data></root>',
            None,
            "<root></root>",
        ),
    ],
)
def test_entries_are_written_as_their_format_needs(name, source, old, expected):
    assert translated(name, source, old) == expected


def test_a_file_keeps_its_encoding():
    source = File("a.strings", '"a" = "x";\n"b" = "ä";\n'.encode())
    old = File("b.strings", '\ufeff"a" = "Ö";\n'.encode("utf-16-be"))
    expected = '\ufeff"a" = "Ö";\n"b" = "Ä";\n'.encode("utf-16-be")
    assert translate_document(source, shout, target=old)[0] == expected
    source, old = File("a.properties", "a=x\nb=ä😀".encode()), File("b.properties", b"a=\xd6")
    assert translate_document(source, shout, target=old)[0] == b"a=\xd6\nb=\xc4\\ud83d\\ude00"


LAUGHS = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{\n"a": "b",\n"c" "d"}', "line 3 is not valid JSON"),
        ("a.json", "[" * 200 + "]" * 200, "nested more than 100"),
        ("a.yml", "a: b\nc: d: e\n", "line 2 is not valid YAML"),
        ("a.yml", LAUGHS, "line 6 has aliases that multiply"),
        ("a.yml", "a: &a [*a]", "line 1 has the alias"),
        ("fr.yml", "fr:\n  a: b\n", "from fr, but"),
        ("a.xml", "<resources>\n<string name='a'>&</string>", "line 2 is not well-formed"),
        ("a.strings", '"a" = "b";\n"c" = "d"\n"e" = "f";', "line 2 is not an entry"),
        ("a.stringsdict", "<plist><dict>\n<key>a</key></dict></plist>", "line 2 does not have"),
        ("a.properties", "a=b\nc=\\u12", r"line 2 has a \\u"),
        ("a.ftl", "a = b\nc\n", "line 2 is not valid Fluent"),
    ],
    ids=range(11),
)
def test_a_broken_file_is_named_with_its_line(name, text, message):
    with pytest.raises(InputError, match=f"{name}.* {message}"):
        opened(name, text)


@pytest.mark.parametrize(("name", "text"), [("a.xml", "<urlset/>"), ("a.ts", "let a = 1")])
def test_a_file_of_another_kind_with_the_same_suffix_is_told_apart(name, text):
    with pytest.raises(Foreign):
        opened(name, text)


@pytest.fixture
def save(tmp_path):
    (tmp_path / "en.json").write_text('{"a": "x", "b": "y"}')

    def saved(to, system=shout, **options):
        paths = (str(tmp_path / name) for name in ("en.json", to))
        translate_file(*paths, system, ("en", "de"), **options)
        return json.loads((tmp_path / to).read_text())

    return saved


def test_an_existing_file_keeps_its_translations_and_its_permissions(tmp_path, save):
    (out := tmp_path / "de.json").write_text('{"a": "mine"}')
    out.chmod(0o600)
    assert save("de.json") == {"a": "mine", "b": "Y"}
    assert save("de.json", overwrite=True) == {"a": "X", "b": "Y"}
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    out.write_text('{"a": "mine"')
    with pytest.raises(InputError, match=r"de\.json, line 1 .* --overwrite"):
        save("de.json")


def test_a_file_that_is_translated_in_place_loses_no_message(save):
    def system(messages):
        return [Answer(each.text.upper(), confidence=90 * (each.key == "a")) for each in messages]

    assert save("en.json", system, min_confidence=50) == {"a": "X", "b": "y"}


@pytest.mark.parametrize(("link", "to"), [("en.json", "de"), (".", "de/en.json")])
def test_no_link_leads_a_translation_into_its_source(tmp_path, save, link, to):
    (tmp_path / "de").symlink_to(tmp_path / link)
    with pytest.raises(UsageError, match="one file, by a link"):
        save(to)
    assert "x" in (tmp_path / "en.json").read_text()


@pytest.mark.parametrize(
    ("name", "marked"),
    [
        ("a.yml", "- id: home\n  translation: «home»\n- id: more¶\n  translation: «more»¶\n"),
        ("a.yml", "a:\n  other: «a»\nb:¶\n  description: why¶\n  one: «b»¶\n  other: «c»¶\n"),
        ("a.json", '{"a": {"message": "«one»", "meaning": "why", "description": "why"}}'),
        ("a.json", '{"a": {"string": "«one»", "context": "menu", "developer_comment": "why"}}'),
        ("a.json", '{"error": {"message": "«one»", "description": "«two»"}, "b": "«three»"}'),
    ],
)
def test_the_notes_beside_a_message_stay(name, marked):
    source, done = unmarked(marked, str), unmarked(marked, str.upper)
    assert translated(name, source) == done
    assert translated(name, source, unmarked(re.sub(".*¶\n", "", marked), str.upper)) == done


def test_angulars_json_names_its_language():
    source = '{"locale": "en-US", "translations": {"1": "one"}}'
    done = json.loads(translated("a.json", source, language="pt-BR"))
    assert done == {"locale": "pt-BR", "translations": {"1": "ONE"}}


def test_what_an_android_app_stores_is_not_translated():
    source = """<resources><string name="pref_theme_key">theme</string>
    <string-array name="theme_values"><item>dark</item><item>LIGHT</item></string-array>
    <string-array name="size_values"><item>Very large</item></string-array>
    <string name="pref_key_title">Key</string><string name="enter_key">enter</string></resources>"""
    assert re.findall(r">(\w[^<]*)<", translated("a.xml", source)) == ["VERY LARGE", "KEY", "ENTER"]


def test_a_translation_is_not_written_under_the_name_of_another_format(tmp_path):
    (source := tmp_path / "a.json").write_text('{"a": "one"}')
    with pytest.raises(UsageError, match="named as YAML messages"):
        translate_file(str(source), str(tmp_path / "b.yml"), shout, ("en", "de"))
    translate_file(str(source), str(tmp_path / "b.txt"), shout, ("en", "de"))


@pytest.mark.parametrize("name", ["package.json", "docs/_category_.json", "site/robots.txt"])
def test_the_settings_of_tools_are_no_documents(name):
    assert not is_document(name)
