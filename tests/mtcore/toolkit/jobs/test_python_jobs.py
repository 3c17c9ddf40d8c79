import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from mtflows import Job, JobSettings, MtflowsError, run_job
from tests.corpora import write_lines

EXAMPLES = Path(__file__).parents[4] / "examples"
KEYED = {"input_format": "key-value"}
PAGES = ['http://a.org/x\tsee <a href="y"> see', 'http://b.org/\tsee <a href="http://a.org/y">']


@pytest.fixture
def run(processes, tmp_path):
    def lines_of(job, lines, **settings):
        job = f"{EXAMPLES}/{job}" if isinstance(job, str) else job
        text = write_lines(tmp_path / "in", lines)
        chosen = JobSettings(overwrite=True, **settings)
        result = run_job(job, text, tmp_path / "out", chosen, processes)
        return [line for part in result.parts for line in Path(part).read_text().splitlines()]

    return lines_of


def test_word_count(run):
    assert run("word_count.py:job", ["b a", "a"]) == ["a\t2", "b\t1"]


def test_grep(run, tmp_path):
    patterns = [str(write_lines(tmp_path / "patterns.txt", ["^b.d"]))]
    assert run("grep.py:job", ["abed", "bed"], files=patterns) == [f"{tmp_path}/in:5\tbed"]


def test_url_frequency(run):
    log = [f'host - - "GET {url} HTTP/1.1" 200' for url in ("/a", "/b", "/b")]
    assert run("url_frequency.py:job", [*log, "noise"]) == ["/b\t2", "/a\t1"]


def test_reverse_links(run):
    found = run("reverse_links.py:job", PAGES, **KEYED)
    assert found == ['http://a.org/y\t["http://a.org/x", "http://b.org/"]']


def test_term_vectors(run):
    assert run("term_vectors.py:job", PAGES, **KEYED)[0].startswith('a.org\t{"see": 2, ')


def test_inverted_index(run):
    found = run("inverted_index.py:job", ["d1,x y", "d2,y"], **KEYED, input_separator=",")
    assert found == ['x\t["d1"]', 'y\t["d1", "d2"]']


def test_a_combiner_must_carry_sum_and_count(run):
    lines = ["k\t1", "k\t2", "k\t3", "k\t10", "k\t4"]
    assert run("mean.py:job", lines, **KEYED, maps=2) == ["k\t4.0"]
    assert run("mean.py:wrong", lines, **KEYED, maps=2) != ["k\t4.0"]


def test_values_come_as_an_iterator_in_input_order(run):
    def in_order(key, values):
        yield key, iter(values) is values and all(at == n for at, n in enumerate(values))

    job = Job(map=lambda _, line: [("one", int(line))], reduce=in_order)
    assert run(job, range(30_000), maps=5) == ["one\tTrue"]


def test_a_partition_function_chooses_the_part(run):
    job = Job(map=lambda _, line: [(int(line), None)], partition=lambda key, n: key % n, reducers=2)
    assert run(job, [10, 9, 3, 2]) == ["2", "10", "3", "9"]


def test_an_exception_names_its_record(run):
    with pytest.raises(MtflowsError, match=r"map\(2, 'x'\) raised ValueError"):
        run(Job(map=lambda _, line: [(int(line), 1)]), ["1", "x"])


@pytest.mark.parametrize("reducers", [0, 1])
def test_a_mapper_that_gives_no_pairs_is_told_so(run, reducers):
    with pytest.raises(MtflowsError, match="'ab' where a pair"):
        run(Job(map=lambda _, line: [line], reducers=reducers), ["ab"])


def test_a_program_with_no_main_guard_is_told_to_add_one(tmp_path):
    write_lines(tmp_path / "in", "a")
    program = ["from mtflows import Job, run_job", "run_job(Job(map=max), 'in', 'out')"]
    command = [sys.executable, write_lines(tmp_path / "program.py", program)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1 and "if __name__ ==" in result.stderr.splitlines()[-1]
    assert "is being written" not in result.stderr


def hanging(way):
    def hang(*_):
        while way == "loop":
            pass
        if way == "pattern":
            from mtcore.toolkit.jobs.python import watching

            watching.FROZEN_SECONDS = 1
            time.sleep(0.8)
            re.match("(a+)+$", "a" * 99 + "b")
        time.sleep(1000)

    return hang


@pytest.mark.parametrize(("role", "way"), [("map", "sleep"), ("reduce", "loop")])
def test_code_that_hangs_times_out(run, role, way):
    with pytest.raises(MtflowsError, match=r"(?s)failed 2 times.*timed out.*in hang"):
        run(Job(**{role: hanging(way)}), ["a"], timeout=0.3, attempts=2)


def test_code_that_freezes_its_worker_times_out(run):
    with pytest.raises(MtflowsError, match=r"froze its worker.*timed out"):
        run(Job(map=hanging("pattern")), ["a"], timeout=2)


def test_slow_code_that_keeps_going_does_not_time_out(run):
    def slow(key, values):
        for value in values:
            time.sleep(0.1)
            del value
        yield key, "done"

    assert run(Job(lambda _, line: [(line, 1)], slow), ["a"] * 25, timeout=1.5) == ["a\tdone"]
