"""Pairs from the files that translators have."""

import csv
import gzip
import io
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.corpus.bitext import scan_pairs
from mtcore.corpus.oneline import from_line, to_line
from mtcore.formats import pairs as reading
from mtcore.formats.tables.pairs import Choice
from storage.errors import InputError

RUSSIAN = r"""msgid ""
msgstr ""
"Language: ru_RU\n"
"Content-Type: text/plain; charset=KOI8-R\n"
"Plural-Forms: nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 ? 1 : 2);\n"

msgid "%d file"
msgid_plural "%d files"
msgstr[0] "%d файл"
msgstr[1] "%d файла"
msgstr[2] "%d файлов"

msgctxt "menu"
msgid "  Open\ta \"file\"\a\n"
msgstr "  Открыть\t\"файл\"\a\n"

#, fuzzy
msgid "Close"
msgstr "Открыть"

msgid "Quit"
msgstr ""

#~ msgid "Old"
#~ msgstr "Старый"
"""
RUSSIAN_PAIRS = [
    ("%d file", "%d файл"),
    ("%d files", "%d файла"),
    ("%d files", "%d файлов"),
    ('  Open\ta "file"\a\n', '  Открыть\t"файл"\a\n'),
]
XLIFF_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en-US" target-language="de"><body>
<trans-unit id="1"><source><g id="a">red</g> <g id="b">hat</g></source>
  <target><g id="b">Hut</g>, <g id="a">rot</g></target>
  <alt-trans><target>Kappe</target></alt-trans></trans-unit>
<trans-unit id="2"><source>A</source>
  <target state="needs-review-translation">B</target></trans-unit>
<trans-unit id="3"><source>C</source></trans-unit>
<group translate="no"><trans-unit id="4"><source>D</source><target>D</target></trans-unit></group>
<trans-unit id="5"><source>Go. Stop.</source>
  <seg-source><mrk mtype="seg" mid="1">Go.</mrk> <mrk mtype="seg" mid="2">Stop.</mrk></seg-source>
  <target><mrk mtype="seg" mid="1">Geh.</mrk> <mrk mtype="seg" mid="2">Halt.</mrk></target>
</trans-unit></body></file></xliff>"""
XLIFF_2 = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="de"
trgLang="en"><file id="f"><unit id="1">
<segment state="final"><source>Ein<ph id="1"/>Hund</source>
  <target>A<ph id="1"/>dog</target></segment>
<segment state="initial"><source>Katze</source><target>Katze</target></segment>
</unit></file></xliff>"""


def tmx(*units, source="en", prolog=""):
    """Each unit has a segment's XML for each language, or None for a variant with no segment."""
    body = "\n".join(
        "<tu>{}</tu>".format(
            "".join(
                f'<tuv xml:lang="{tag}">{"" if text is None else f"<seg>{text}</seg>"}</tuv>'
                for tag, text in unit.items()
            )
        )
        for unit in units
    )
    return f'{prolog}<tmx version="1.4"><header srclang="{source}"/><body>\n{body}</body></tmx>'


@pytest.fixture
def read(tmp_path, engine):
    """Reads files in this process and on the cluster, which must agree."""

    def pairs_of(files, languages=(None, None), **options):
        for name, data in files.items():
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        urls = [str(tmp_path / name) for name in files]
        found = reading.read_pairs(urls, languages, **options)
        bitext = scan_pairs(engine, bitext=urls, languages=languages, **options)
        sides = (map(from_line, side.read(0, side.lines).to_strings()) for side in bitext[:2])
        assert [pair for pair in zip(*sides, strict=True) if all(pair)] == found.pairs
        assert bitext.languages == found.languages
        assert {**bitext.left_out, "empty": 0} == {**found.left_out, "empty": 0}
        return found

    return pairs_of


@given(st.text(" \t\r\nab"))
def test_a_segment_travels_as_one_line(segment):
    line = to_line(segment)
    assert "\n" not in line and not line.endswith("\r")
    assert from_line(line) == segment and line.split() == segment.split()


def test_a_catalogue_gives_its_finished_entries_and_counts_the_others(read):
    found = read({"ru.po.gz": gzip.compress(RUSSIAN.encode("koi8-r"))})
    assert found.pairs == RUSSIAN_PAIRS
    assert found[1:] == (("en", "ru-RU"), {"fuzzy": 1, "empty": 1, "obsolete": 1})


def test_a_compiled_catalogue_gives_the_same_pairs(read):
    command = ["msgfmt", "-o", "-", "-"]
    compiled = subprocess.run(command, input=RUSSIAN.encode("koi8-r"), capture_output=True).stdout
    assert read({"ru.mo": compiled}).pairs == RUSSIAN_PAIRS
    with pytest.raises(InputError, match=r"cut\.mo is not a whole MO file"):
        read({"cut.mo": compiled[:-5]})


def test_mixed_files_are_read_in_one_direction(read):
    found = read({"a.xlf": XLIFF_1, "b.xliff": XLIFF_2, "c.tsv": "cat\tKatze\n"})
    assert found.languages == ("en-US", "de")
    assert found.left_out == {"fuzzy": 2, "empty": 1, "not to be translated": 1}
    assert found.pairs == [
        ("<g1>red</g1> <g2>hat</g2>", "<g2>Hut</g2>, <g1>rot</g1>"),
        ("Go.", "Geh."),
        ("Stop.", "Halt."),
        ("A<x1/>dog", "Ein<x1/>Hund"),
        ("cat", "Katze"),
    ]


def test_inline_codes_are_tags_or_else_part_words(read):
    text = '<bpt i="1">&lt;b></bpt>one<ept i="1">&lt;/b></ept><ph>&lt;br/></ph>two'
    files = {"m.tmx": tmx({"en": text, "de": text})}
    assert read(files).pairs[0][0] == "<g1>one</g1><x2/>two"
    assert read(files, tagged=False).pairs[0][0].split() == ["one", "two"]


@pytest.mark.parametrize(
    ("memories", "languages"),
    [
        ([tmx({"de": "b", "en": "a"}), tmx({"de": "b", "en": "a"}, source="de")], (None, None)),
        ([tmx({"en-GB": "b", "en": "a"}, {"en": "a", "EN-gb": "b"})], (None, None)),
        ([tmx({"en-GB": "b", "en-US": "a"}, {"en": "a", "en-GB": "b"})], ("en", "en-GB")),
        ([tmx({"de": "b", "en": "a"}, {"en-US": "a", "de-DE": "b"}, source="en-US")], (None, None)),
        ([tmx({"en": "a", "de": "b"}, {"de-AT": "b", "en_GB": "a"})], ("eng", "de-DE")),
        ([tmx(*[{"pt-PT": "c", "pt-BR": "b", "en": "a"}] * 2)], ("en", "pt-BR")),
        ([tmx({"en": "b", "de": "a"}, {"de": "a", "en": "b"})], (None, "en")),
        ([tmx({"en": "a", "de": "b"}, {"de": "b", "en": "a"}, source="*all*")], (None, None)),
    ],
)
def test_the_best_match_of_the_tags_gives_the_direction(read, memories, languages):
    files = {f"{at}.tmx": memory for at, memory in enumerate(memories)}
    assert read(files, languages).pairs == [("a", "b")] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("control", ["\x0b", "\x00", "&#x1F;", "&#11;", "<![CDATA[\x01]]>"])
def test_a_control_character_costs_only_its_unit(read, monkeypatch, encoding, control):
    monkeypatch.setattr(reading, "READ_BYTES", 6)
    units = {"en": f"x{control}", "de": "y"}, {"en": "a&#10;", "de": "ä"}, {"en": "z", "de": None}
    found = read({"m.tmx": tmx(*units).encode(encoding)})
    assert found.pairs == [("a\n", "ä")]
    assert found.left_out == {"with a control character": 1, "empty": 1}


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    ("name", "data", "languages", "message"),
    [
        ("m.tmx", tmx({"en": "a", "de": "b", "fr": "c"}), (), "languages en, de, fr. Name two"),
        ("m.tmx", tmx({"en": "a", "fr": "b"}), ("en", "de"), "from en to de.* are: en, fr"),
        ("m.tmx", tmx({"en": "a", "zh-TW": "b"}), ("en", "zh-CN"), "to zh-CN.* en, zh-TW"),
        ("m.tmx", tmx({"en": None, "de": None}), (), "no sentence pairs. Left out: 1 empty"),
        ("m.tmx", tmx({"en": "a", "de": "<b"}), (), r"m.tmx, line 2 is not well-formed.*TSV"),
        (
            "m.tmx",
            tmx({"en": "&e12;"}, prolog=f"<!DOCTYPE tmx [\n{LAUGHS}]>"),
            (),
            "line 2.*entity",
        ),
        ("m.xlf", '<!DOCTYPE x [<!ENTITY e SYSTEM "m.xlf">]><xliff>&e;</xliff>', (), "entity"),
        ("m.xlf", "<html/>", (), "line 1 has <html> in place of <xliff>"),
        ("m.po", RUSSIAN.encode("koi8-r"), ("en", "de"), "from en to de.* are: ru-RU"),
        ("m.po", 'msgid "a"\nmsgstr "b"\n\nmsgid "c\n', (), "m.po, line 4 is not valid PO"),
        ("m.po", 'msgid "a"\nmsgstr "b"\n\n#\nmsgid "c"\n', (), "line 4.*no msgstr"),
        ("m.po", b'msgid "a"\nmsgstr "b"\n\nmsgid "c"\nmsgstr "\xe4"\n', (), "line 5 has bytes"),
        ("m.txt", "a, b\n", (), "m.txt, line 1 .*TMX .*XLIFF"),
        ("m.tsv", "1\ta\tb\n2\tc\td\n", (), "line 1 has 3 .*--columns"),
    ],
    ids=range(14),
)
def test_a_file_that_cannot_be_used_is_named_with_the_cause(read, name, data, languages, message):
    with pytest.raises(InputError, match=message):
        read({name: data}, languages or (None, None))


PLAIN = [(f"word {n}", f"Wort {n}") for n in range(6)]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("field", ['Say "hi"', '"Hi"', "two\nlines", "a\ttab", "plain"])
def test_fields_as_a_spreadsheet_quotes_them_are_the_clean_ones(read, quoting, field):
    pairs, saved = [(field, "x"), *PLAIN], io.StringIO()
    csv.writer(saved, "excel-tab", quoting=quoting).writerows(pairs)
    assert read({"pairs.txt": saved.getvalue()}).pairs == pairs


def test_excel_quotes_a_field_for_its_comma(read):
    assert read({"p.tsv": '"Yes, sir"\tJawohl\nNo\tNein\n'}).pairs[0] == ("Yes, sir", "Jawohl")


@pytest.mark.parametrize(
    "pairs",
    [
        [('"Come here."', '"Komm her."'), *PLAIN],
        [('"Come, now."', '"Komm, los."'), ("Yes, sir", "Ja, Herr")],
        [('"Go," he said.', '"Geh", sagte er.'), ('"Yes, sir"', '"Ja, Herr"')],
        [('"It opens', '"Es beginnt'), ('and ends."', 'und endet."'), *PLAIN],
        [('"It opens', "Es beginnt"), ('and ends."', "und endet."), *PLAIN],
        [('"It never ends', "Es endet nie"), *PLAIN],
    ],
)
def test_quotes_that_are_part_of_a_sentence_stay(read, pairs):
    assert read({"p.tsv": "".join(f"{a}\t{b}\n" for a, b in pairs)}).pairs == pairs


@pytest.mark.parametrize(("columns", "more"), [((), ""), ((1, 2), ""), ((1, 2), "\t0.9")])
def test_a_row_with_a_stray_tab_is_left_out_and_counted(read, columns, more):
    rows = ["half a\tline\tZeile", *map("\t".join, PLAIN)]
    found = read(
        {"p.tsv": "".join(f"{row}{more}\n" for row in rows) + "no tab\n"}, choice=Choice(columns)
    )
    assert found.pairs == PLAIN and found.left_out == {"with a stray or missing tab": 2}
