import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.formats.tables.numbers import CsvOptions, Head, NumberColumns
from mtcore.toolkit.learners.rows import RowStream, Schema
from storage.columns import Ragged
from storage.errors import InputError

ROWS = [[1.5, 2.0], [-3.0, 1234.25], [0.5, 6.0]]
SAVED = {
    "clean": "x,y\n1.5,2\n-3,1234.25\n0.5,6",
    "semicolons": "x;y\n1,5;2\n-3;1234,25\n0,5;6",
    "semicolons and points": "x;y\n1.5;2\n-3;1234.25\n0.5;6",
    "tabs": "x\ty\n1,5\t2\n-3\t1234,25\n0,5\t6",
    "quoted": '"x","y"\n"1,5","2"\n"-3","1234,25"\n"0,5","6"',
    "title": "Survey 2024\n\nx,y\n1.5,2\n-3,1234.25\n0.5,6",
    "padded title": "Survey, in metres;\n;\nx;y\n1,5;2\n-3;1234,25\n0,5;6",
    "empty rows": "\nx,y\n1.5,2\n,\n\n-3,1234.25\n  \n0.5,6\n,",
    "empty columns": "x,y,,\n1.5,2,,\n-3,1234.25,,\n0.5,6,,",
    "spaces": " x , y \n 1.5 , 2\n−3, 1234.25\n5E-01,+6",
    "thousands": 'x,y\n1.5,2\n-3,"1,234.25"\n.5,6',
    "spaced thousands": "x;y\n1,5;2\n-3;1\u00a0234,25\n0,5;6",
    "declared": "sep=;\nx;y\n1,5;2\n-3;1234,25\n0,5;6",
    "wrapped header": '"Survey\n2024";\n"x\n";"\ny"\n1,5;2\n-3;1234,25\n0,5;6',
    "no header": "1.5,2\n-3,1234.25\n0.5,6",
    "no header and semicolons": "1,5;2\n-3;1234,25\n0,5;6",
}
FIELDS = [
    "1",
    "2.5",
    "2,5",
    '"3"',
    '"1,5"',
    "",
    " ",
    " 4 ",
    "1e5",
    "1e999",
    "nan",
    "inf",
    "0x1",
    "a",
]
FIELDS += ['"', '"7', '7"', "+1", "1_0", ".", "1.", "1e", "--1", "1,234.5", "\r", "\0", "\ufeff1"]
LINES = st.builds(str.join, st.sampled_from(",;"), st.lists(st.sampled_from(FIELDS), max_size=3))


def read(text, **options):
    lines = text.split("\n")
    head = Head(lines, lambda line: f"line {line + 1}", CsvOptions(**options), [])
    if not head.rows:
        return []
    layout, first = head.columns(head.default_columns()), head.first_line
    body = Ragged.of_strings(lines[first:])
    return layout.read(body, lambda line: f"line {first + line + 1}").values.tolist()


def streamed(text, features=("x", "y"), columns=("x", "y"), delimiter=","):
    stream = RowStream(Schema(list(features), list(columns), delimiter), "input")
    batches = [stream.read(Ragged.of_strings([line])).values for line in text.split("\n")]
    stream.finish()
    return np.concatenate(batches).tolist()


@pytest.mark.parametrize("reader", [read, streamed])
@pytest.mark.parametrize("form", SAVED)
def test_a_spreadsheets_file_reads_as_the_clean_one(reader, form):
    assert reader(SAVED[form]) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3,\n4,5", "line 3: column 'y' is empty"),
        ("x,y\n1,2\nabc,3", "line 3: column 'x' holds 'abc', which is not a number"),
        ("x,y\n1,2\nNaN,3", "line 3: column 'x' holds 'NaN'"),
        ("x,y\n1,2\n1e200,3", "line 3: .* past the limit"),
        ("x,y\n1,2\n1,2\n1,2,3", "line 4: the row has 3 fields"),
        ('x,y\n1,2\n"1,2', "line 3 has a misplaced quote"),
        ("x;y\n1.234;2\n5.678;3", "line 2: '1.234' may have .* --decimal"),
        ("x;y\n1.5;2\n1,5;3", "line 3: .* decimal mark is taken to be '.'"),
        ("x,2024\n1,2\n3,4", "line 1: .* --header-line 1"),
        ("1,abc\n1,2\n3,4", "line 1: 'abc' is not a number"),
        (",x\n0,2\n1,4", "line 1: column 1 has no name"),
        ("x,x\n1,2", "line 1: two columns are named 'x'"),
        ("x\n1,5\n2,5", "line 1: .* --delimiter ';'"),
        ("x,y\r1,2\r3,4", "line 1: the rows end with CR alone"),
        ('x,"y\n1,2\n3,4', "line 1 has a misplaced quote"),
        ("x,y\n" + "1,2\n" * 3000 + "1,", "line 3002: column 'y' is empty"),
    ],
    ids=range(16),
)
def test_a_fault_is_named_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_options_settle_what_is_ambiguous():
    assert read("x;y\n1.234;2", decimal=".") == [[1.234, 2]]
    assert read("x,2024\n1,2", header_line=1) == [[1, 2]]
    assert read("x\n1,5\n2,5", delimiter=";") == [[1.5], [2.5]]


def test_a_lone_mark_groups_thousands_only_where_the_column_shows_the_decimal_mark():
    assert read("x;y\n1.234;1\n2,5;2") == [[1234, 1], [2.5, 2]]
    assert read('x,y\n"1,234",1.5', decimal=".") == [[1234, 1.5]]
    with pytest.raises(InputError, match=r"line 2: .* --decimal"):
        read('x,y\n"1,234",1.5')


def test_rows_to_predict_may_have_other_columns():
    names = {"features": ["x"], "columns": ["x", "y"]}
    assert streamed("name,x\nfirst,1", **names) == [[1]]
    assert streamed("1,5", **names) == [[1]]
    assert streamed("1,5", **names, delimiter=";") == [[1.5]]
    assert streamed("cluster\t1\t2\n0\t3\t4", ["1", "2"], ["1", "2"]) == [[3, 4]]
    assert streamed("1,2", ["1", "2"], ["1", "2"]) == [[1, 2]]
    with pytest.raises(InputError, match="line 1: 'a,b' is neither a row"):
        streamed("a,b\n1,2")


@settings(max_examples=200)
@given(LINES, st.sampled_from([0, 40, 80]), st.sampled_from([",.", ";,", ";."]), st.integers(1, 2))
def test_the_bulk_reader_accepts_only_what_the_plain_one_does(odd, at, dialect, wanted):
    layout = NumberColumns(*dialect, ["x", "y"], list(range(wanted)))
    lines = [f"1{dialect[1]}5{dialect[0]}2"] * 80
    assert layout.read_in_bulk(Ragged.of_strings(lines))
    lines.insert(at, odd)
    if numbers := layout.read_in_bulk(Ragged.of_strings(lines)):
        assert numbers.values.tolist() == list(
            filter(None, (layout.row(line, str, 0) for line in lines))
        )


@settings(max_examples=300)
@given(st.lists(LINES | st.sampled_from(["x,y", "x;y", "sep=;", 'sep="', "sep=é"]), max_size=5))
def test_any_text_gives_finite_numbers_or_a_message(lines):
    for reader in (read, streamed):
        try:
            assert np.isfinite(reader("\n".join(lines))).all()
        except InputError as error:
            assert "line " in str(error)
