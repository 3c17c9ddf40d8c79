import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.toolkit.jobs.hadoop.sequencefile import Reader, Writer
from mtflows import MtflowsError
from tests.corpora import write_lines

KINDS = [st.text(), st.binary(), st.integers(-(2**63), 2**63 - 1), st.booleans(), st.none()]


def written(pairs):
    file = io.BytesIO()
    writer = Writer(file)
    for pair in pairs:
        writer.write(*pair)
    writer.finish()
    return file.getvalue()


def read(data, *span):
    return list(Reader(io.BytesIO(data), "name").pairs(*span))


@given(st.data())
def test_pairs_come_back(data):
    pairs = data.draw(st.lists(st.tuples(*(data.draw(st.sampled_from(KINDS)) for _ in "kv"))))
    assert read(written(pairs)) == pairs


@given(st.integers(1, 400_000))
def test_two_splits_hold_each_record_once(cut):
    pairs = [(number, "x" * 300) for number in range(1000)]
    data = written(pairs)
    assert read(data, 0, cut) + read(data, cut, len(data) + 400_000) == pairs


@given(st.integers(0, 200), st.integers(0, 8), st.binary(max_size=5))
def test_a_damaged_file_gives_pairs_or_a_message(at, cut, added):
    data = written([(f"key {number}", number) for number in range(5)])
    try:
        assert len(read(data[:at] + added + data[at + cut :])) <= 6
    except MtflowsError as error:
        assert "name" in str(error)


@pytest.mark.parametrize("package", ["mapred", "mapreduce.lib.input"])
def test_one_job_writes_what_another_reads(cli, tmp_path, package):
    text, hadoop = write_lines(tmp_path / "in", ["b\t2", "a\té"]), "org.apache.hadoop"
    writing = "-outputformat", f"{hadoop}.mapred.SequenceFileOutputFormat"
    reading = "-inputformat", f"{hadoop}.{package}.SequenceFileAsTextInputFormat"
    cli("mapreduce", "-input", text, "-output", tmp_path / "binary", *writing)
    cli("mapreduce", "-input", tmp_path / "binary", "-output", tmp_path / "text", *reading)
    assert (tmp_path / "text" / "part-00000").read_text() == "a\té\nb\t2\n"
