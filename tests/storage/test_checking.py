"""Damage anywhere in an artifact is found, and its data is on the disk before its manifest."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from storage.artifacts.artifact import Artifact
from storage.artifacts.checking import faults
from storage.artifacts.draft import Draft, copy_artifact
from storage.artifacts.manifest import write_manifest
from storage.artifacts.stream import part_url, write_part
from storage.columns import Ragged
from storage.fs import files
from storage.tables.table import tablet_url, write_table
from storage.tables.tablet import write_tablet
from tests.chunk_store import flip_bit


def build(root):
    inner = Draft(f"{root}/inner", str(root))
    rows = {"key": np.arange(500, dtype=np.uint64), "word": Ragged.of_strings(["ab"] * 500)}
    write_table(inner.data("table"), [write_tablet(tablet_url(inner.data("table"), 0), rows)])
    outer = Draft(str(root), str(root))
    outer.parts["inner"] = inner.commit("inner", 1, {}, "i")
    outer.write_arrays("numbers", {"some": np.arange(9), "none": np.arange(0)})
    outer.text = [write_part(part_url(outer.data(), 0), b"a line\n")]
    files.write_bytes(outer.data("loose/notes"), b"no checksum of its own")
    return outer.commit("outer", 1, {}, "o")


def is_whole(artifact):
    return not any(faults(artifact))


def cut(file):
    file.write_bytes(file.read_bytes()[:-1])


@pytest.mark.parametrize("damage", [flip_bit, lambda file: flip_bit(file, 1), cut, Path.unlink])
def test_damage_to_any_file_is_found(tmp_path, damage):
    artifact = build(tmp_path)
    stored = [file for file in tmp_path.rglob("data-*/**/*") if file.is_file()]
    for file in [*stored, *tmp_path.glob("inner/_manifest*")]:
        whole = file.read_bytes()
        damage(file)
        assert not is_whole(artifact), file
        file.write_bytes(whole)
    assert len(stored) > 20
    assert is_whole(artifact)


@pytest.mark.parametrize("lost", ["data-*", "data-*/numbers", "inner", "inner/*/table/tablet-*"])
def test_a_lost_folder_is_named(tmp_path, lost):
    artifact = build(tmp_path)
    shutil.rmtree(folder := next(tmp_path.glob(lost)))
    assert str(folder) in next(faults(artifact))


def test_the_first_releases_manifests_list_no_files_and_are_checked_too(tmp_path):
    inner = build(tmp_path).part("inner")
    write_manifest(inner.url, {k: v for k, v in inner.manifest.items() if k != "files"})
    assert is_whole(Artifact.open(inner.url))
    shutil.rmtree(inner.data("table", "tablet-000000"))
    assert "tablet-000000" in next(faults(Artifact.open(inner.url)))
    shutil.rmtree(inner.data())
    assert not is_whole(Artifact.open(inner.url))


def test_a_file_browsers_hidden_files_are_no_damage(tmp_path):
    artifact = build(tmp_path)
    Path(artifact.data("numbers", ".DS_Store")).write_text("x")
    assert is_whole(artifact)


def test_a_damaged_copy_is_made_again(tmp_path):
    artifact, url = build(tmp_path / "first"), str(tmp_path / "copy")
    flip_bit(Path(copy_artifact(artifact, url, url).data("loose/notes")))
    assert is_whole(copy_artifact(artifact, url, url))


def test_check_names_the_fault_and_exits_1(cli, tmp_path):
    (tmp_path / "in.txt").write_text("b\na\n")
    cli("sort", "--input", tmp_path / "in.txt", "--out", tmp_path / "out")
    assert "is whole" in cli("check", tmp_path / "out").out
    flip_bit(part := next(tmp_path.glob("out/data-*/part-*")))
    checked = cli("check", tmp_path / "out")
    assert checked.status == 1 and str(part) in checked.out


def test_all_data_is_synced_before_its_manifest_appears(tmp_path, monkeypatch):
    synced, real = [], os.fsync

    def fsync(descriptor):
        real(descriptor)
        synced.append((os.fstat(descriptor).st_ino, bool(list(tmp_path.glob("out/_manifest*")))))

    monkeypatch.setattr(os, "fsync", fsync)
    build(tmp_path / "out")
    before = {inode for inode, published in synced if not published}
    written = [tmp_path, *(p for p in tmp_path.rglob("*") if not p.name.startswith("."))]
    assert [path for path in written if path.stat().st_ino not in before] == []
    assert synced[-1] == ((tmp_path / "out").stat().st_ino, True)
