"""`compile`, compiling ahead of a training's stages, and running with no compiler."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from flows import rehearsals
from mtcore.training import rehearsal
from storage import jit

PROJECT = Path(rehearsals.__file__).parents[1]
COMMANDS = [
    "train --source source --target target --tokenized --no-tune --out system",
    "translate --model system",
    "align --source source --target target --out alignment",
    "export alignment",
    "lm --input source --order 3 --out lm",
    "score --model lm",
    "count --input source --order 2 --out counts",
    "export counts",
    "sort --input source --out sorted",
    "export sorted",
]
INTERPRETED = """
import json, sys
from tests.conftest import run_in_process
print(json.dumps([run_in_process(*line.split(), stdin=sys.argv[1]) for line in sys.argv[2:]]))
"""


def test_commands_give_the_same_results_with_the_compiler_off(cli, tmp_path, monkeypatch):
    source, target = rehearsal.made_up_pairs(12)
    for way in ("compiled", "interpreted"):
        (tmp_path / way).mkdir()
        (tmp_path / way / "source").write_text("\n".join(source))
        (tmp_path / way / "target").write_text("\n".join(target))
    done = subprocess.run(
        [sys.executable, "-c", INTERPRETED, source[0], *COMMANDS],
        cwd=tmp_path / "interpreted",
        env=os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": str(PROJECT)},
        stdout=subprocess.PIPE,
        check=True,
    )
    monkeypatch.chdir(tmp_path / "compiled")
    for command, (status, out, err) in zip(COMMANDS, json.loads(done.stdout), strict=True):
        assert status == 0, err
        assert out == cli(*command.split(), stdin=source[0]).out, command
        assert out or "--out" in command


def test_compile_runs_its_scripts_and_reports_one_that_fails(cli, monkeypatch):
    """To run them all takes long, and is left to .ci/run."""
    monkeypatch.setattr(rehearsals, "scripts", lambda: ["jobs and learners", "no such script"])
    result = cli("compile")
    assert result.status == 1
    assert "The kernels of no such script could not be compiled" in result.err


def test_compile_refuses_a_cache_that_it_cannot_fill(mtflows, tmp_path):
    (tmp_path / "file").touch()
    result = mtflows("compile", env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file")})
    assert result.status == 1
    assert "cannot be written" in result.err


@pytest.mark.parametrize("name", rehearsal._REHEARSALS)
def test_a_rehearsal_runs_to_its_end(tmp_path, name):
    """A training would not notice its failure, and would only be slower."""
    rehearsal.rehearse(name, str(tmp_path))
    assert list(tmp_path.glob("lm/_manifest-*"))


@pytest.mark.parametrize("is_cold", [True, False])
def test_only_a_cold_cache_starts_a_rehearsal_and_none_outlives_the_run(
    engine, monkeypatch, is_cold
):
    started, start = [], subprocess.Popen

    def noted(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", noted)
    monkeypatch.setattr(jit, "is_worth_compiling", lambda _: is_cold)
    with rehearsal.compiling_ahead(engine):
        assert [process.poll() for process in started] == [None] * is_cold
    assert all(process.returncode is not None for process in started)
