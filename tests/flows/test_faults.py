import errno
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from storage.fs import files
from tests.cluster import is_running, wait_until
from tests.corpora import write_lines, zipfian


def start(*arguments, **options):
    command = [sys.executable, "-m", "flows", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def read_until(process, text):
    assert any(text in line for line in process.stderr), f"The run ended before '{text}'."


def test_a_killed_driver_resumes_to_the_same_system(cli, trained, is_same_system, tmp_path):
    for moment in ("trim", "EM iteration 2", "EM iteration 6", "phrases", "tune-2", "decode"):
        with start("train", *trained.flags, "--direct", "--out", tmp_path) as run:
            read_until(run, f"{moment} ")
            run.kill()
        assert "unfinished" in cli("inspect", tmp_path).err
    assert "tune: already done" in cli("train", *trained.flags, "--out", tmp_path).err
    assert is_same_system(tmp_path)


@pytest.mark.parametrize("seed", range(4))
def test_a_disk_that_fills_is_named_and_the_next_run_resumes(
    cli, trained, is_same_system, tmp_path, monkeypatch, seed
):
    write, room = files._write_local, [random.Random(seed).randrange(10, 150)]

    def fill(path, *arguments):
        room[0] -= 1
        if room[0] < 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(path, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(files, "_write_local", fill)
        failed = cli("train", *trained.flags, "--out", tmp_path)
    assert failed.status == 1 and f"Cannot write {tmp_path}" in failed.err
    assert "No space left" in failed.err and "Traceback" not in failed.err
    cli("train", *trained.flags, "--out", tmp_path)
    assert is_same_system(tmp_path)


def test_a_failed_rebuild_leaves_the_earlier_artifact_whole(cli, mtflows, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    cli("sort", "--input", write_lines(tmp_path / "old", "ba"), "--out", tmp_path / "out")
    larger = write_lines(tmp_path / "new", zipfian(5000))
    flags = "--input", larger, "--out", tmp_path / "out", "--direct"
    failed = mtflows("sort", *flags, preexec_fn=limit_file_size)
    assert failed.status == 1 and str(tmp_path / "out") in failed.err
    assert cli("export", tmp_path / "out").out == "a\nb\n"


@pytest.mark.parametrize("flow", ["sort", "lm", "mapreduce"])
def test_a_read_only_output_is_named_and_stays_whole(cli, tmp_path, flow):
    old, new = write_lines(tmp_path / "old", "ba"), write_lines(tmp_path / "new", "dc")
    out, more = tmp_path / "runs/out", ["--overwrite"] * (flow == "mapreduce")
    assert cli(flow, "--input", old, "--out", out).status == 0

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in out.parent.rglob("*")}

    before = contents()
    # Permissions bind root only when it has given up this capability.
    bound = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    subprocess.run(["chmod", "-R", "a-w", out.parent], check=True)
    for place in (out, out.parent / "other"):
        command = [sys.executable, "-m", "flows", flow, "--input", new, "--out", place, *more]
        failed = subprocess.run([*bound, *command, "--direct"], capture_output=True, text=True)
        assert failed.returncode == 1 and "Traceback" not in failed.stderr
        assert str(place) in failed.stderr and "Permission denied" in failed.stderr
    subprocess.run(["chmod", "-R", "u+w", out.parent], check=True)
    assert contents() == before
    assert cli(flow, "--input", new, "--out", out, *more).status == 0


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "flipped": lambda path: path.write_bytes(
        bytes(byte ^ (at == path.stat().st_size // 2) for at, byte in enumerate(path.read_bytes()))
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_never_changes_a_translation_silently(cli, trained, tmp_path, damage):
    stored = [path for part in ("phrases", "lm") for path in (trained.system / part).rglob("*")]
    text, expected = (
        "".join(own.splitlines(True)[:6])
        for own in (trained.test.read_text(), trained.translations)
    )
    refused = 0
    for number, path in enumerate(path for path in sorted(stored) if path.is_file()):
        # Each copy has a path of its own, so no cache answers for it.
        copy = shutil.copytree(trained.system, tmp_path / str(number), copy_function=os.link)
        damaged = copy / path.relative_to(trained.system)
        damaged.unlink()
        DAMAGE[damage](shutil.copy(path, damaged))
        result = cli("translate", "--model", copy, "--scores", stdin=text)
        if result.out != expected:
            refused += 1
            assert result.status == 1 and "Traceback" not in result.err, (damaged, result.err)
            assert str(copy) in result.err and result.out == ""
    assert refused > 10


def test_a_second_run_on_one_folder_is_refused(cli, trained, is_same_system, tmp_path):
    with start("train", *trained.flags, "--direct", "--out", tmp_path) as first:
        read_until(first, "align ...")
        first.send_signal(signal.SIGSTOP)
        second = cli("train", *trained.flags, "--out", tmp_path)
        first.send_signal(signal.SIGCONT)
        first.communicate()
    assert second.status == 1 and f"process {first.pid}" in second.err
    assert is_same_system(tmp_path)


@pytest.mark.parametrize("flow", ["sort", "count", "lm", "mapreduce"])
def test_a_folder_of_the_users_own_is_left_alone(cli, tmp_path, flow):
    text = write_lines(tmp_path / "part-00000", ["b", "a"])
    for out in (tmp_path, text):
        assert cli(flow, "--input", text, "--out", out).status != 0
    assert list(tmp_path.iterdir()) == [text] and text.read_text() == "b\na\n"


@pytest.mark.parametrize("flags", [[], ["--memory", "600MB"]])
def test_ctrl_c_leaves_no_traceback_process_or_scratch_file(trained, tmp_path, flags):
    (tmp_path / "tmp").mkdir()
    options = {"start_new_session": True, "env": os.environ | {"TMPDIR": str(tmp_path / "tmp")}}
    out = tmp_path / "out"
    with start("train", *trained.flags, *flags, "--direct", "--out", out, **options) as run:
        read_until(run, "EM iteration 3 ")
        family = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, signal.SIGINT)
        rest = run.communicate()[1]
    assert run.returncode == 130 and "Traceback" not in rest and "Warning" not in rest
    wait_until(lambda: not any(map(is_running, family)), 20)
    assert not [
        path for path in (tmp_path / "tmp").rglob("*") if path.is_file() and path.stat().st_size
    ]
    assert not [*out.rglob(".mtflows-scratch"), *out.rglob(".mtflows-lock*")]


def test_a_closed_pipe_ends_an_export_quietly(trained):
    with start("export", trained.system, "--part", "phrases", stdout=subprocess.PIPE) as run:
        assert " ||| " in run.stdout.readline()
        run.stdout.close()
        assert run.stderr.read() == ""
    assert run.returncode == 141


@pytest.mark.parametrize("field", ["version", "manifest_version"])
def test_a_newer_format_asks_for_an_upgrade(cli, trained, tmp_path, field):
    [manifest] = shutil.copytree(trained.system, tmp_path / "system").glob("_manifest-*")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {field: 99}))
    for command in (["translate", "--model"], ["inspect"], ["export"]):
        result = cli(*command, tmp_path / "system")
        assert result.status == 1 and "upgrade" in result.err.lower()
