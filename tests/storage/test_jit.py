"""Compiling kernels, and their cache."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numba
import numpy as np
import pytest

from storage.jit import cache, inline, kernel, leaf
from storage.jit.interpreting import interpreted

PROJECT = Path(cache.__file__).parents[2]
SOURCE = PROJECT / "storage" / "columns.py"
OLD_CPU, NEW_CPU = frozenset({"+sse2"}), frozenset({"+sse2", "+avx2"})
NOTICE = "Compiling kernels. Later runs reuse them.\n"
PROGRAM = """
import multiprocessing
from storage.jit import kernel

@kernel
def double(number):
    return 2 * number

"""


def run(folder, program, **environment):
    (folder / "program.py").write_text(PROGRAM + program)
    environment |= {"XDG_CACHE_HOME": str(folder), "PYTHONPATH": str(PROJECT)}
    command = [sys.executable, folder / "program.py"]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    cache.writable.cache_clear()
    yield tmp_path / "cache"
    cache.writable.cache_clear()


def entry(cpu=NEW_CPU, types="int64"):
    return cache.CachedCode(SOURCE, "copy", types, cpu)


def test_a_kernel_is_first_used_in_a_forked_pool(tmp_path):
    program = "with multiprocessing.get_context('fork').Pool(2) as p: print(p.map(double, [1, 2]))"
    assert run(tmp_path, program)[0] == "[2, 4]"


def test_a_program_is_told_of_compiling_which_a_move_to_another_cpu_model_does_not_repeat(tmp_path):
    (tmp_path / "first").mkdir()
    assert run(tmp_path / "first", "print(double(2))") == ("4", NOTICE)
    shutil.move(tmp_path / "first", tmp_path / "moved")
    model = {"NUMBA_CPU_NAME": "x86-64"} if os.uname().machine == "x86_64" else {}
    assert run(tmp_path / "moved", "print(double(2))", **model) == ("4", "")


@inline
def _tail(values) -> np.ndarray:
    return values[1:]


@inline
def _scaled(value, factor):
    return max(value, 0) * factor


@leaf
def _total(values):
    return _scaled(values[0], 2) + _scaled(_tail(values)[0], 3)


@kernel
def _totals(values):
    return np.full(2, _total(values))


def test_callees_get_no_machine_code_and_constants_no_versions(home):
    assert _totals(np.array([5, 7])).tolist() == [31, 31]
    assert len(_scaled._parts) == 1
    assert [path.name.partition("-")[0] for path in home.glob("*/*.lock")] == ["_totals"]
    assert _total(np.array([-5, 7])) == 21
    assert numba.njit(lambda value: max(value, 0) + 1)(4) == 5


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="It is for `make test-bounds`.")
def test_bounds_are_checked_in_leaves_and_in_their_callers(home):
    for function in (_total, _totals):
        with pytest.raises(IndexError):
            function(np.array([5]))


def test_interpreted_kernels_do_the_arithmetic_of_compiled_ones(home):
    def mix(narrow, rows, out):
        out[0] = narrow[0] * 300 + rows[0].count * rows[0].count
        narrow[1] = narrow[0] + 100
        return rows[0].count << 20

    results = []
    for decorator in (interpreted, leaf):
        narrow, out = np.array([200, 0], np.uint8), np.zeros(1, np.int64)
        returned = decorator(mix)(narrow, np.array([(1 << 20,)], [("count", "i4")]), out)
        results.append((returned, type(returned), narrow[1], out[0]))
    assert results == [(1 << 40, int, 44, 60_000 + (1 << 40))] * 2


def test_a_folders_name_covers_what_its_module_imports(tmp_path, monkeypatch):
    names = set()
    for place, constant in enumerate([1, 1, 2]):
        package = tmp_path / str(place) / "storage"
        package.mkdir(parents=True)
        (package / "caller.py").write_text("from storage.callee import SIZE\n")
        (package / "callee.py").write_text(f"SIZE = {constant}\n")
        monkeypatch.setattr(cache, "_PROJECT", package.parent)
        names.add(cache.folder_name(package / "caller.py"))
    assert len(names) == 2


@pytest.mark.parametrize(
    ("writer", "reader", "found"), [(OLD_CPU, NEW_CPU, b"code"), (NEW_CPU, OLD_CPU, None)]
)
def test_code_serves_only_a_cpu_with_all_its_instructions(home, writer, reader, found):
    entry(writer).write(b"code")
    assert entry(reader).read() == found
    assert cache.holds(SOURCE, reader) == bool(found)


def test_a_damaged_file_counts_as_missing(home):
    entry().write(b"code")
    (path,) = home.glob("*/copy-*")
    path.write_bytes(path.read_bytes()[:-1])
    assert entry().read() is None


def test_a_read_only_cache_is_read_and_new_kernels_go_elsewhere(home, monkeypatch):
    def refuse(**_):
        raise PermissionError  # as permissions would, but for root too

    entry().write(b"old")
    before = set(home.rglob("*"))
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    cache.writable.cache_clear()
    with entry(types="int32").locked():
        entry(types="int32").write(b"new")
    assert (entry().read(), entry(types="int32").read()) == (b"old", b"new")
    assert set(home.rglob("*")) == before


def test_a_temporary_folder_that_others_can_write_is_not_used(home):
    home.touch()
    cache.writable().chmod(0o777)
    cache.writable.cache_clear()
    with entry().locked():
        entry().write(b"code")
    assert entry().read() is None


def test_only_long_unused_folders_of_other_versions_are_pruned(home):
    long_ago = time.time() - (cache.KEPT_DAYS + 1) * 24 * 3600
    old, recent = f"columns-{'0' * 16}", f"columns-{'1' * 16}"
    kept = {recent, cache.folder_name(SOURCE), "notes"}
    for name in kept | {old}:
        (home / name).mkdir(parents=True)
        os.utime(home / name, None if name == recent else (long_ago, long_ago))
    assert cache.prune() == 1
    assert {path.name for path in home.iterdir()} == kept
