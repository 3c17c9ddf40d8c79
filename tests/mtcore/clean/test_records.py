"""Records through `clean` and `export`, and the rows that are damaged."""

import io
import json

import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.corpora import parallel

PAIRS = list(dict.fromkeys(parallel(40, tokenized=False)))[:30]
RECORDS = [
    {"de": de, "en": en, "id": at, "tags": ["a"] * (at % 2)} for at, (de, en) in enumerate(PAIRS)
]
COPY = {"de": "Same.", "en": "Same.", "id": 30, "tags": []}
FIELDS = "--source-field", "de", "--target-field", "en"


def cleaned(cli, path, data, *flags):
    path.write_bytes(data)
    result = cli("clean", "--bitext", path, *flags, "--out", path.parent / "out")
    assert result.status == 0, result.err
    return path.parent / "out"


def exported(cli, out, *flags):
    result = cli("export", out, *flags)
    assert result.status == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def as_jsonl(records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def as_parquet(records):
    file = io.BytesIO()
    parquet.write_table(pa.Table.from_pylist(records), file, row_group_size=12)
    return file.getvalue()


@pytest.mark.parametrize(("name", "save"), [("a.jsonl", as_jsonl), ("a.parquet", as_parquet)])
def test_a_record_keeps_its_fields_and_can_gain_its_score_and_reason(cli, tmp_path, name, save):
    out = cleaned(cli, tmp_path / name, save([*RECORDS[:5], COPY, *RECORDS[5:]]), *FIELDS)
    assert exported(cli, out) == RECORDS
    assert exported(cli, out, "--scores") == [each | {"clean_score": 1} for each in RECORDS]
    assert exported(cli, out, "--dropped") == [COPY | {"clean_score": 0, "clean_reason": "copy"}]
    for to in "k.parquet", "k.tsv":
        assert cli("export", out, "--to", tmp_path / to).status == 0
    assert parquet.read_table(tmp_path / "k.parquet").to_pylist() == RECORDS
    assert (tmp_path / "k.tsv").read_text().splitlines() == list(map("\t".join, PAIRS))
    assert cli("clean", "--bitext", out, "--out", tmp_path / "again").status == 0
    assert exported(cli, tmp_path / "again") == RECORDS


def test_a_damaged_row_is_dropped_under_its_reason(cli, tmp_path):
    rows = [f"{at}\t{de}\t{en}\n".encode() for at, (de, en) in enumerate(PAIRS)]
    rows[2], rows[4] = rows[2].replace(b".", b"\xff."), rows[4].replace(b" ", b"\t", 1)
    out = cleaned(cli, tmp_path / "a.tsv", b"".join(rows), "--columns", 2, 3)
    dropped = exported(cli, out, "--dropped")
    assert [each["clean_reason"] for each in dropped] == ["bad-byte", "stray-tab"]
    assert dropped[0]["2"] == PAIRS[2][0].replace(".", "\ufffd.")
    assert cli("export", out).out.splitlines()[0] == "\t".join(PAIRS[0])

    lines = as_jsonl(RECORDS) + b'{"de": "cut\n{"de": "\xe4", "en": "a"}\n{"de": 1, "en": "a"}\n'
    dropped = exported(cli, cleaned(cli, tmp_path / "a.jsonl", lines, *FIELDS), "--dropped")
    assert [each["clean_reason"] for each in dropped] == ["bad-record", "bad-byte", "bad-record"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_file_in_another_encoding_is_refused(cli, tmp_path, encoding):
    (tmp_path / "a.tsv").write_text("".join(f"Größe: {de}\t{en}\n" for de, en in PAIRS), encoding)
    result = cli("clean", "--bitext", tmp_path / "a.tsv", "--out", tmp_path / "out")
    assert result.status == 1 and "--encoding" in result.err


def test_export_writes_the_format_that_a_name_says_or_nothing(cli, tmp_path):
    out = cleaned(cli, tmp_path / "a.tsv", "".join(f"{de}\t{en}\n" for de, en in PAIRS).encode())
    assert cli("export", out, "--to", tmp_path / "k.parquet").status == 0
    rows = parquet.read_table(tmp_path / "k.parquet").to_pylist()
    assert rows == [{"source": de, "target": en} for de, en in PAIRS]
    assert cli("sort", "--input", tmp_path / "a.tsv", "--out", tmp_path / "sorted").status == 0
    for url, name, *flags in [
        (out, "k.xlsx"),
        (out, "k.csv.gz"),
        (out, "s.parquet", "--format", "source"),
        (tmp_path / "sorted", "s.jsonl"),
        (tmp_path / "sorted", "s.parquet"),
    ]:
        result = cli("export", url, "--to", tmp_path / name, *flags)
        assert result.status == 2 and "promises" in result.err and not (tmp_path / name).exists()
    assert cli("export", tmp_path / "sorted", "--to", tmp_path / "s.tsv").status == 0


def test_a_crawl_with_nothing_to_keep_is_an_empty_result(cli, tmp_path):
    flags = "--like", tmp_path / "a.jsonl", "--keep", "10%", "--exclude", tmp_path / "a.jsonl"
    out = cleaned(cli, tmp_path / "a.jsonl", as_jsonl([COPY | {"more": {}}]), *FIELDS, *flags)
    assert exported(cli, out) == [] and len(exported(cli, out, "--dropped")) == 1
    assert cli("export", out, "--to", tmp_path / "k.parquet").status == 0


def test_fields_that_no_column_can_hold_become_text(cli, tmp_path):
    odd = {"id": "x", "half": "a\ud800", "empty": {}, "huge": 1 << 70, "list": [1, "a"]}
    (tmp_path / "b.parquet").write_bytes(as_parquet([RECORDS[2] | {"half": 5}]))
    lines, more = as_jsonl([RECORDS[0] | odd, RECORDS[1]]), tmp_path / "b.parquet"
    out = cleaned(cli, tmp_path / "a.jsonl", lines, more, *FIELDS)
    assert cli("export", out, "--to", tmp_path / "k.parquet").status == 0
    assert parquet.read_table(tmp_path / "k.parquet", columns=[*odd]).to_pydict() == {
        "id": ["x", "1", "2"],
        "half": ["a\ufffd", None, "5"],
        "empty": ["{}", None, None],
        "huge": [str(1 << 70), None, None],
        "list": ['[1, "a"]', None, None],
    }
