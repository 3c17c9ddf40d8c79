"""A user's own modules may have the names of our packages."""

import subprocess
import sys

import pytest


def import_beside(folder, name):
    (folder / name).write_text("raise SystemExit('the file of the user was run')\n")
    program = "from mtflows import Aligner, CellTable, Engine, LanguageModel, Translator, run_job"
    return subprocess.run(
        [sys.executable, "-c", program], cwd=folder, capture_output=True, text=True
    )


def test_the_python_api_works_beside_a_file_named_flows(tmp_path):
    done = import_beside(tmp_path, "flows.py")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("name", ["storage.py", "mtcore.py"])
def test_a_file_in_the_way_is_named(tmp_path, name):
    assert f"{tmp_path / name} is in the way" in import_beside(tmp_path, name).stderr
