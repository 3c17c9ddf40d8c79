"""The decorator of kernels: its cache's names, forks, and running with no compiler."""

import os
import subprocess
import sys
from pathlib import Path

from storage import columns, jit

KERNEL = """
import multiprocessing
from storage.jit import kernel

@kernel
def double(number):
    return 2 * number

def use(number):
    return double(number)
"""


def run(tmp_path, program, **environment):
    (tmp_path / "program.py").write_text(KERNEL + program)
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)} | environment
    environment["PYTHONPATH"] = str(Path(jit.__file__).parents[1])
    command = [sys.executable, tmp_path / "program.py"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_kernel_is_first_used_in_a_forked_pool(tmp_path):
    program = "with multiprocessing.get_context('fork').Pool(2) as p: print(p.map(use, [1, 2]))"
    assert run(tmp_path, program) == "[2, 4]"


def test_kernels_run_as_python_when_the_compiler_is_off(tmp_path):
    assert run(tmp_path, "print(double('a'), double.py_func(2))", NUMBA_DISABLE_JIT="1") == "aa 4"


def test_a_caches_name_covers_the_compile_options_but_not_the_decorators_text(monkeypatch):
    source, name_of = Path(columns.__file__), jit._source_hash.__wrapped__
    assert Path(jit.__file__) not in jit._read(source)[1]
    before = name_of(source)
    monkeypatch.setitem(jit._OPTIONS, "leaf", {})
    assert name_of(source) != before
