import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.mapreduce import shuffle
from storage.artifacts.artifact import Artifact
from tests.corpora import write_lines, zipfian

FIELDS = ["", "a", "B", "ab", "é", "10", "9", "-3", "09", "1.5", "1.50", " 2", "-0", "1e3", "a\0"]


def system_sort(path, field=None, numeric=False, reverse=False, unique=False):
    flags = ["-t", "\t", f"-k{field},{field}"] if field else []
    flags += [flag for flag, on in (("-n", numeric), ("-r", reverse), ("-u", unique)) if on]
    return subprocess.check_output(
        ["sort", *flags, path], env=os.environ | {"LC_ALL": "C"}
    ).decode()


@settings(max_examples=30)
@given(
    st.lists(st.lists(st.sampled_from(FIELDS), max_size=3).map("\t".join), max_size=40),
    st.sampled_from([None, 1, 2]),
    st.fixed_dictionaries(dict.fromkeys(["numeric", "reverse", "unique"], st.booleans())),
)
def test_the_order_is_that_of_the_system_sort(cli, tmp_path_factory, lines, field, switches):
    folder = tmp_path_factory.mktemp("sort")
    text = write_lines(folder / "text", [*lines, "a"])
    flags = [f"--{name}" for name, on in switches.items() if on]
    flags += ["--key-field", field] if field else []
    assert cli("sort", "--input", text, *flags, "--out", folder / "out").status == 0
    assert cli("export", folder / "out").out == system_sort(text, field, **switches)


@pytest.mark.parametrize("field", [None, 1])
def test_a_key_that_is_half_the_input_is_no_burden(cli, tmp_path, monkeypatch, field):
    monkeypatch.setattr(shuffle, "MOST_RANGE_BYTES", 40_000)
    monkeypatch.setattr(shuffle, "LEAST_RANGE_BYTES", 1000)
    lines = [f"{'same' if at % 2 else line}\t{at}" for at, line in enumerate(zipfian(20_000))]
    text = write_lines(tmp_path / "text", lines)
    cli("sort", "--input", text, *(["--key-field", 1] if field else []), "--out", tmp_path / "out")
    assert cli("export", tmp_path / "out").out == system_sort(text, field)
    assert max(part.lines for part in Artifact.open(str(tmp_path / "out"), None, 1).text) < 5000
