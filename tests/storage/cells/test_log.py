"""The commit log: what a crash, a full disk and damage leave of a table."""

import errno
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from mtflows import CellTable, MtflowsError
from storage.cells import log, writer
from storage.errors import CorruptionError
from tests.chunk_store import new_store  # noqa: F401
from tests.s3_server import s3, s3_server  # noqa: F401


def rows(url):
    return [cell.row.decode() for cell in CellTable.open(url).scan()]


def written(folder, names):
    """The log's only segment, and its size after each commit."""
    sizes = []
    with CellTable.create(folder, ["f"]) as table:
        for name in names:
            table.put(name, "f", "c", "value")
            [segment] = folder.glob("logs/*/*")
            sizes.append(segment.stat().st_size)
    return segment, sizes


def test_a_commit_is_one_synced_append(tmp_path, monkeypatch):
    with CellTable.create(tmp_path, ["f"]) as table:
        table.put("a", "f", "c", "1")
        before, synced = set(tmp_path.rglob("*")), []
        monkeypatch.setattr(log, "_sync_data", lambda file: synced.append(os.fstat(file).st_size))
        table.put("b", "f", "c", "2")
        assert set(tmp_path.rglob("*")) == before
        assert synced == [segment.stat().st_size for segment in tmp_path.glob("logs/*/*")]


def test_a_last_record_that_is_torn_anywhere_is_dropped(tmp_path):
    segment, sizes = written(tmp_path, "abc")
    whole = segment.read_bytes()
    (tmp_path / ".mtflows-writer-killed").touch()
    for size in range(sizes[1], sizes[2]):
        for filling in (b"", b"\0"):
            segment.write_bytes(whole[:size] + filling * (len(whole) - size))
            assert rows(tmp_path) == ["a", "b"]
    with CellTable.open(tmp_path, write=True) as table:
        table.put("d", "f", "c", "value")
        assert rows(tmp_path) == ["a", "b", "d"]


def test_damage_to_any_acknowledged_record_is_reported(tmp_path):
    segment, sizes = written(tmp_path, "abc")
    whole = segment.read_bytes()
    for at in range(log.EMPTY_BYTES, sizes[2]):
        segment.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(CorruptionError, match="commit log"):
            CellTable.open(tmp_path)
    shutil.rmtree(segment.parent)
    with pytest.raises(CorruptionError, match="missing"):
        CellTable.open(tmp_path)


def test_a_commit_can_be_repeated_after_a_full_disk(tmp_path, monkeypatch):
    def half(descriptor, header, body):
        os.write(descriptor, header + body[:5])
        raise OSError(errno.ENOSPC, "No space left on device")

    with CellTable.create(tmp_path, ["f"]) as table:
        table.put("a", "f", "c", "1")
        with monkeypatch.context() as patch, pytest.raises(MtflowsError, match="No space"):
            patch.setattr(log, "_write_all", half)
            table.put("b", "f", "c", "2")
        table.put("c", "f", "c", "3")
        assert rows(tmp_path) == ["a", "c"]


@pytest.mark.parametrize("store", ["disk", "s3", "chunkfs"])
def test_a_reader_follows_the_writers_through_logs_and_tablets(store, request, monkeypatch):
    monkeypatch.setattr(writer, "MOST_COMMITS", 4)
    monkeypatch.setattr(writer, "MOST_REMOTE_COMMITS", 4)
    monkeypatch.setattr(writer, "_CLOSING_SHARE", 1)
    place = request.getfixturevalue({"disk": "tmp_path", "chunkfs": "new_store"}.get(store, store))
    url = f"{place(1, 1).url if store == 'chunkfs' else place}/table"
    CellTable.create(url, ["f"]).close()
    reader = CellTable.open(url)
    for names in ("ab", "cde"):
        with CellTable.open(url, write=True) as table:
            for name in names:
                table.put(name, "f", "c", name)
                reader.refresh()
                assert reader.get(name, "f", "c") == name.encode()
    assert len(table.writer.state.runs["f"]) == 1
    assert rows(url) == list("abcde")


def test_a_table_of_version_1_can_be_written(tmp_path, cli):
    with tarfile.open(Path(__file__).parents[2] / "released/version-1.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    with CellTable.open(tmp_path / "cells", write=True) as table:
        table.put("later", "family", "c", "value")
    assert rows(tmp_path / "cells") == ["kept", "later"]
    assert "version: 2" in cli("inspect", tmp_path / "cells").out
