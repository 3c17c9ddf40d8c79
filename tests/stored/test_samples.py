"""What each release stored still opens, and gives what it gave."""

import json
import tarfile
from pathlib import Path

import fsspec
import pytest

from mtflows import CellTable


@pytest.fixture(params=["version-1"])
def sample(request, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as tar:
        tar.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_artifacts(cli, sample):
    for command, stdin, expected in json.loads((sample / "expected.json").read_text()):
        assert cli(*command, stdin=stdin).out == expected != "", command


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
