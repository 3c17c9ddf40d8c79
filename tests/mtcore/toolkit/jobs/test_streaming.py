import os
import shlex
import sys
from collections import Counter
from itertools import chain
from pathlib import Path

import pytest

from tests.chunk_store import new_store
from tests.corpora import write_lines, zipfian

__all__ = ["new_store"]

SCRIPTS = Path(__file__).parents[4] / "examples" / "streaming"
MAPPER, REDUCER = (
    shlex.join([sys.executable, str(SCRIPTS / name)]) for name in ("mapper.py", "reducer.py")
)
HADOOP = "org.apache.hadoop.mapred.lib."


def python(code):
    return shlex.join([sys.executable, "-c", f"import os, sys, time\n{code}"])


@pytest.fixture
def job(cli, tmp_path):
    """Runs a job on some lines. Returns its result, and the lines of each part."""

    def run(lines, *flags):
        text, out = write_lines(tmp_path / "in.txt", lines), tmp_path / "out"
        result = cli("mapreduce", "-input", text, "-output", out, *flags)
        assert (out / "_SUCCESS").exists() == (result.status == 0), result.err
        parts = [part.read_bytes().decode().split("\n")[:-1] for part in sorted(out.glob("part-*"))]
        return result, parts

    return run


def test_word_count_with_a_combiner_and_three_reducers(job):
    lines = zipfian(2000)
    flags = "-mapper", MAPPER, "-combiner", REDUCER, "-reducer", REDUCER
    _, parts = job(lines, *flags, "-numReduceTasks", 3, "--maps", 4)
    assert len(parts) == 3 and all(part == sorted(part) != [] for part in parts)
    expected = Counter(" ".join(lines).split())
    assert sorted(chain(*parts)) == sorted(f"{word}\t{n}" for word, n in expected.items())


def test_the_key_ends_at_the_first_tab_and_sorts_by_bytes(job, monkeypatch):
    monkeypatch.setenv("LC_ALL", "en_US.UTF-8")
    lines = ["a\t1", "word \t 1", "B\t1", "no tab", "\tempty key", "A\t1", "word\t2\t3", "b\t1"]
    _, [part] = job([*lines, "a\t0"], "-mapper", "cat", "-reducer", "cat")
    keys = [line.split("\t")[0] for line in part]
    assert keys == ["", "A", "B", "a", "a", "b", "no tab", "word", "word "]
    assert sorted(part) == sorted([*lines, "a\t0"])


@pytest.mark.parametrize(
    ("flags", "expected"),
    [([], "abc"), (["-reducer", "NONE"], "cab"), (["-numReduceTasks", 0], "cab")],
)
def test_only_a_map_only_job_keeps_its_order(job, flags, expected):
    assert job("cab", "-mapper", "cat", *flags)[1] == [list(expected)]


def test_a_combiner_may_change_its_key(job):
    lines = ["a\t1", "m\t1", "z\t1"] * 4
    _, [part] = job(lines, "-mapper", "cat", "-combiner", "tr az za", "--maps", 3)
    assert part == sorted(lines)


def test_secondary_sort_by_hadoops_options(job):
    lines = ["11.12.1.2", "11.14.2.3", "11.11.4.1", "11.12.10.1", "11.14.20.2", "11.12.9.1"]
    options = {
        "mapreduce.job.output.key.comparator.class": f"{HADOOP}KeyFieldBasedComparator",
        "stream.map.output.field.separator": ".",
        "stream.num.map.output.key.fields": 4,
        "mapreduce.map.output.key.field.separator": ".",
        "mapreduce.partition.keypartitioner.options": "-k1,2",
        "mapreduce.partition.keycomparator.options": "-k2,2 -k3,3nr",
        "mapreduce.job.reduces": 3,
    }
    flags = [word for name, value in options.items() for word in ("-D", f"{name}={value}")]
    partitioner = f"{HADOOP}KeyFieldBasedPartitioner"
    _, parts = job(lines, *flags, "-mapper", "cat", "-reducer", "cat", "-partitioner", partitioner)
    groups = [[line.strip() for line in part if line.startswith("11.12")] for part in parts]
    assert sorted(groups) == [[], [], ["11.12.10.1", "11.12.9.1", "11.12.1.2"]]


def test_total_order_sorts_across_parts(job):
    lines = [f"{number * 7919 % 1000:03d}" for number in range(1000)]
    _, parts = job(lines, "--partitioner", "total-order", "--reducers", 4)
    assert [line for part in parts for line in part] == sorted(lines)
    assert min(map(len, parts)) > 150


def test_the_aggregate_reducer(job):
    lines = ["LongValueSum:a\t2", "LongValueMax:b\t5", "LongValueSum:a\t3", "LongValueMax:b\t-1"]
    assert job(lines, "-mapper", "cat", "-reducer", "aggregate")[1] == [["b\t5", "a\t5"]]


def test_a_command_gets_its_files_environment_and_counters(job, tmp_path):
    (tmp_path / "side file").write_text("shipped")
    mapper = python(
        "print(open('side file').read(), os.environ['X'], os.environ['mapreduce_map_input_file'])\n"
        "print('reporter:counter:group,name,7', file=sys.stderr)"
    )
    result, parts = job(["a"], "-mapper", mapper, "-file", tmp_path / "side file", "-cmdenv", "X=y")
    assert parts == [[f"shipped y {tmp_path}/in.txt"]]
    assert ["group.name", "7"] in map(str.split, result.err.splitlines())


def test_names_never_reach_a_shell(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "in $(touch made) 'x'"
    folder.mkdir()
    for name in ('a "b"; touch made', "_SUCCESS.log", ".hidden"):
        write_lines(folder / name, [name])
    cli("mapreduce", "--input", folder, "--mapper", "cat - ; `touch made`", "--out", "refused")
    cli("mapreduce", "--input", folder, "--mapper", "cat", "--output", "out")
    assert (tmp_path / "out" / "part-00000").read_text() == 'a "b"; touch made\n'
    assert not list(tmp_path.rglob("made"))


@pytest.mark.parametrize(
    "mapper", ["head -n 1", python("sys.stderr.write('noise\\n' * 17_000_000); print('line')")]
)
def test_a_mapper_that_stops_reading_does_not_hang(job, mapper):
    assert job(["line"] * 150_000, "-mapper", mapper, "--maps", 1)[1] == [["line"]]


def test_a_task_is_tried_again_and_only_its_last_output_counts(job, tmp_path):
    mapper = python(
        f"tries = open({str(tmp_path / 'tries')!r}, 'a')\n"
        "tries.write('x'); print(tries.tell()); sys.exit(tries.tell() < 3)"
    )
    assert job(["a"], "-mapper", mapper)[1] == [["3"]]


def test_a_failure_names_the_command_its_status_its_input_and_its_last_words(job):
    result, _ = job(["a"], "-mapper", python("print('last words', file=sys.stderr); sys.exit(3)"))
    assert result.status == 1
    for fact in (os.path.basename(sys.executable), "status 3", "in.txt, lines 1", "last words"):
        assert fact in result.err


def test_a_hung_command_times_out(job):
    result, _ = job(["a"], "-mapper", "sleep 600", "--timeout", 0.3, "--attempts", 1)
    assert result.status == 1 and "--timeout" in result.err


def test_an_output_is_replaced_only_on_request(cli, job, tmp_path):
    job(["old"], "--reducers", 2)
    again = (
        "mapreduce",
        "--input",
        write_lines(tmp_path / "new", ["new"]),
        "--out",
        tmp_path / "out",
    )
    assert "--overwrite" in cli(*again).err
    assert cli("export", tmp_path / "out").out == "old\n"
    assert cli(*again, "--overwrite").status == 0
    assert [part.read_text() for part in (tmp_path / "out").glob("part-*")] == ["new\n"]


@pytest.mark.parametrize("flags", [["-libjars", "x.jar"], ["-inputformat", "com.acme.Format"]])
def test_what_cannot_be_honoured_is_refused_by_name(job, flags):
    result, _ = job(["a"], *flags)
    assert result.status == 2 and any(flag in result.err for flag in flags)


def test_a_command_may_end_its_lines_with_crlf(job):
    crlf = "sed 's/$/\\r/'"
    assert job(["b\rc", "a"], "-mapper", crlf, "-reducer", crlf)[1] == [["a", "b\rc"]]


def test_a_record_delimiter_is_honoured(job):
    flags = "-D", "textinputformat.record.delimiter=;;", "-D", "stream.map.input.ignoreKey=false"
    assert job(["a;b;;c;;d;;"], *flags, "-mapper", "grep .", "-reducer", "NONE")[1] == [
        ["0\ta;b", "5\tc", "8\td", "11\t"]
    ]


@pytest.mark.parametrize("name", ["fs.defaultFS", "map.output.key.value.fields.spec"])
def test_a_property_that_would_change_the_result_is_refused(job, name):
    result, _ = job(["a"], "-D", f"{name}=x")
    assert result.status == 2 and name in result.err


def test_braces_in_an_input_and_brackets_in_the_output(cli, tmp_path, new_store):
    for name in "abcd":
        write_lines(tmp_path / f"{name}.txt", [name])
    out = f"{new_store(1, 1).url}/m[1]"
    given = f"{tmp_path}/{{a,c}}.txt,{tmp_path}/d.txt"
    assert cli("mapreduce", "-input", given, "-output", out).status == 0
    assert cli("export", out).out == "a\nc\nd\n"


def test_brackets_in_the_output_on_a_file_system_with_no_rename(cli, tmp_path):
    out = f"memory://{tmp_path.name}/m[1]"
    text = write_lines(tmp_path / "in", "ba")
    assert cli("mapreduce", "-input", text, "-output", out).status == 0
    assert cli("export", out).out == "a\nb\n"
