"""Pairs from tables, as spreadsheets and data tools save them."""

import csv
import io
import json
import math
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from mtcore.corpus.bitext import scan_pairs
from mtcore.corpus.oneline import from_line
from mtcore.formats.pairs import read_pairs
from mtcore.formats.tables.dialect import Dialect
from mtcore.formats.tables.pairs import Choice
from mtcore.formats.tables.records import json_lines, rows_at
from storage.errors import MtflowsError

PAIRS = [
    ("Yes, sir; at once.", "Jawohl, sofort; gern."),
    ('He said "no".', "Er sagte nein."),
    ("Two\nlines", "Zwei\nZeilen"),
    ("It is late.", "Es ist spät."),
]


def sheet(header, delimiter, above=()):
    order = {"s": 0, "t": 1}
    rows = [[pair[order[key]] if key in order else key for key in header] for pair in PAIRS]
    text = io.StringIO()
    head = [list(header.values())] if any(header.values()) else []
    csv.writer(text, delimiter=delimiter).writerows([*above, *head, *rows])
    return text.getvalue()


@pytest.fixture
def read(tmp_path, engine):
    """Reads files in this process and on the cluster, which must agree."""

    def pairs_of(files, languages=(None, None), fields=(), columns=()):
        for name, data in files.items():
            if isinstance(data, pa.Table):
                parquet.write_table(data, tmp_path / name, row_group_size=3)
            else:
                (tmp_path / name).write_bytes(data.encode())
        urls, choice = [str(tmp_path / name) for name in files], Choice(columns, fields)
        found = read_pairs(urls, languages, choice=choice)
        bitext = scan_pairs(engine, bitext=urls, languages=languages, choice=choice)
        sides = (map(from_line, side.read(0, side.lines).to_strings()) for side in bitext[:2])
        assert [pair for pair in zip(*sides, strict=True) if all(pair)] == found.pairs
        assert bitext.languages == found.languages
        return found

    return pairs_of


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("header", "above"),
    [
        ({"s": "", "t": ""}, []),
        ({"t": "de", "s": "en"}, []),
        ({"7": "ID", "t": "German", "ok, checked": "Notes", "s": "English"}, []),
        ({"t": "Deutsch", "s": "Englisch", "": "Français"}, [["Export, May", "", ""], []]),
        ({"t": "Target", "x": "Comment", "s": "Source text"}, []),
        ({"t": "Translation (de-DE)", "s": "Source (en_US)"}, []),
    ],
    ids=range(6),
)
def test_a_spreadsheets_bitext_is_the_clean_one(read, delimiter, header, above):
    found = read({"a.csv": "\ufeff" + sheet(header, delimiter, above)}, ("en", "de"))
    assert found.pairs == PAIRS and not found.left_out


def test_rows_may_end_with_a_carriage_return_alone(read):
    text = "de;en\r" + "".join(f'"{de}";{en}\r' for en, de in PAIRS[3:] * 2)
    assert read({"a.csv": text}, ("en", "de")).pairs == PAIRS[3:] * 2


def test_the_first_header_gives_the_direction_of_all_files(read):
    first, second = sheet({"s": "en", "t": "de"}, ","), sheet({"t": "de", "s": "en"}, ";")
    found = read({"a.csv": first, "b.txt": second})
    assert (found.pairs, found.languages) == (2 * PAIRS, ("en", "de"))
    assert read({"b.txt": second}, ("en", None)).pairs == PAIRS
    assert read({"b.txt": second}, columns=(2, 1)).pairs == PAIRS


@pytest.mark.parametrize("first", [("English", "Englisch"), ("No", "Nein"), ("to", "zu")])
def test_a_pair_of_words_is_no_header(read, first):
    pairs = [first, ("dog", "Hund"), ("cat", "Katze")]
    assert read({"a.tsv": "".join(f"{a}\t{b}\n" for a, b in pairs)}, ("en", "de")).pairs == pairs


def jsonl(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.mark.parametrize(("name", "save"), [("a.jsonl", jsonl), ("a", pa.Table.from_pylist)])
def test_records_are_pairs_by_their_fields_names_or_by_those_given(read, name, save):
    flat = [{"id": "x", "b": target, "a": source} for source, target in PAIRS]
    nested = [{"translation": {"de": target, "en": source}} for source, target in PAIRS]
    assert read({name: save([*flat, {"a": None, "b": "x"}])}, fields=("a", "b")).pairs == PAIRS
    assert read({name: save(nested)}, ("en", None)).pairs == PAIRS
    assert read({name: save(nested)}, fields=("translation.en", "translation.de")).pairs == PAIRS
    for fields in (), ("a", "c"):
        with pytest.raises(MtflowsError, match=r"id, b, a\. .*--source-field"):
            read({name: save(flat)}, fields=fields)


def test_a_broken_record_is_left_out_and_counted(read):
    text = jsonl({"source": source, "target": target} for source, target in PAIRS)
    found = read({"a.jsonl": text + '{"source": "cut\n{"source": 1, "target": "x"}\n[]\n'})
    assert found.pairs == PAIRS and found.left_out == {"with a missing or broken field": 3}


@pytest.mark.parametrize(
    ("header", "languages", "message"),
    [
        ({"s": "fr", "t": "it"}, ("en", "de"), "line 1 has columns in fr, it"),
        ({"s": "en", "t": "de", "x": "fr"}, (None, None), "languages en, de, fr. Name two"),
        ({"s": "", "t": "", "a note": ""}, (None, None), "3 field.*--columns"),
    ],
)
def test_a_table_whose_sides_are_in_doubt_is_refused(read, header, languages, message):
    with pytest.raises(MtflowsError, match=message):
        read({"a.csv": sheet(header, ",")}, languages)


def test_one_file_is_refused_as_both_sides(engine, tmp_path):
    (tmp_path / "a").write_text("one\n")
    (tmp_path / "link").symlink_to(tmp_path / "a")
    with pytest.raises(MtflowsError, match="both the source and the target"):
        scan_pairs(engine, [str(tmp_path / "a")], [str(tmp_path / "link")])


@settings(max_examples=100, derandomize=True)
@given(st.lists(st.text('a", ', max_size=6), max_size=6))
def test_a_tolerant_reader_accounts_for_every_line(lines):
    rows = list(Dialect(",").rows(lines))
    assert [line for row in rows for line in range(row.line, row.next_line)] == [*range(len(lines))]


def test_any_parquet_row_is_strict_json():
    nanoseconds = pa.array([1, None], pa.timestamp("ns"))
    table = pa.table(
        {
            "view": pa.array(["a", "b"], pa.string_view()),
            "within": pa.StructArray.from_arrays([nanoseconds], ["t"]),
            "list": [[math.nan, 1.5, math.inf], None],
            "map": pa.array([[("k", b"\xff")], []], pa.map_(pa.string(), pa.binary())),
            "far": pa.array([10**7, 0], pa.date32()),
            "day": [date(2020, 1, 2), None],
            "sum": [Decimal("1.10"), None],
            "label": pa.array(["x", "y"]).dictionary_encode(),
        }
    )
    assert json.loads(json_lines(rows_at(table, [0]))) == {
        "view": "a",
        "within": {"t": "1970-01-01T00:00:00.000000001"},
        "list": [None, 1.5, None],
        "map": [{"key": "k", "value": "/w=="}],
        "far": "29349-01-26",
        "day": "2020-01-02",
        "sum": "1.10",
        "label": "x",
    }
    assert json.loads(json_lines(rows_at(table, [1])))["list"] is None


def test_a_few_quoted_labels_are_no_speech(read):
    assert read({"a.tsv": '"Open"\t"Öffnen"\n"Done."\t"Fertig."\n'}).pairs[0] == ("Open", "Öffnen")


def test_an_array_under_the_name_of_jsonl_is_refused_for_what_it_is(read):
    with pytest.raises(MtflowsError, match="line 1 is not a JSON object"):
        read({"a.jsonl": '[{"en": "a", "de": "b"}]'}, fields=("en", "de"))
