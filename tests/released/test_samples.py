"""What each release stored still opens, and gives what it gave."""

import json
import tarfile
from pathlib import Path

import fsspec
import pytest

from mtflows import CellTable


def unpack(name, folder, monkeypatch):
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as tar:
        tar.extractall(folder, filter="data")
    monkeypatch.chdir(folder)
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture(params=["version-1"])
def sample(request, tmp_path, monkeypatch):
    unpack(request.param, tmp_path, monkeypatch)
    return tmp_path


@pytest.mark.parametrize("name", ["version-1", "systems-1"])
def test_artifacts_give_what_they_gave(cli, name, tmp_path, monkeypatch):
    for command, stdin, expected in unpack(name, tmp_path, monkeypatch):
        assert cli(*command, stdin=stdin).out == expected != "", command


def test_a_folder_of_versions_rolls_back(cli, tmp_path, monkeypatch):
    *_, (command, stdin, second), (_, _, first) = unpack("systems-1", tmp_path, monkeypatch)
    assert cli("rollback", "versions").status == 0
    assert cli(*command, stdin=stdin).out == first != second


def test_a_table_of_cells(sample):
    cells = CellTable.open("cells").scan(versions="all")
    assert [(cell.row, cell.value) for cell in cells] == [(b"kept", b"new"), (b"kept", b"old")]


def test_a_chunk_store(sample):
    [record] = (sample / "volume").glob("layout-*")
    layout = json.loads(record.read_bytes()[8:-8])
    layout["volumes"][0]["url"] = str(sample / "volume")
    store = fsspec.filesystem("chunkfs", **{"store-sample": layout})
    assert store.ls("sample", detail=False) == ["sample/large", "sample/small"]
    assert store.cat("sample/large") == b"x" * 40_000 + b"\n"
    assert store.cat("sample/small") == b"x" * 10 + b"\nrecord\n"
