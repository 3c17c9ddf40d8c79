"""What `train` makes of a folder that it wrote before, and of sets that do not fit."""

import shutil

import pytest


def rebuilt(result):
    return {line.split(":")[0] for line in result.err.splitlines() if ": done in" in line}


def test_only_damaged_stages_are_built_again(cli, trained, is_same_system, tmp_path):
    system = shutil.copytree(trained.system, tmp_path / "system")
    for stage, damage in ("phrases", lambda data: data[:-1]), ("lm", lambda data: data[::-1]):
        stored = (path for path in (system / stage).glob("data-*/**/*") if path.is_file())
        largest = max(stored, key=lambda path: path.stat().st_size)
        largest.write_bytes(damage(largest.read_bytes()))
    again = cli("train", *trained.flags, "--out", system)
    assert rebuilt(again) == {"phrases", "lm"} and "lm is damaged" in again.err
    assert is_same_system(system) and cli("check", system).status == 0


@pytest.mark.parametrize("name", ["dev", "test"])
def test_swapped_sides_are_refused_before_training(cli, trained, tmp_path, name):
    swap = {f"--{name}-source": f"--{name}-target", f"--{name}-target": f"--{name}-source"}
    result = cli("train", *(swap.get(flag, flag) for flag in trained.flags), "--out", tmp_path)
    assert result.status == 1 and f"{name} set's sides seem to be swapped" in result.err
    assert not rebuilt(result)


def test_tune_refuses_swapped_sides(cli, trained, tmp_path):
    sides = "--source", trained.test.with_suffix(".en"), "--target", trained.test
    result = cli("tune", "--model", trained.system, *sides, "--out", tmp_path)
    assert result.status == 1 and "swapped" in result.err
