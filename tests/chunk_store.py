"""Chunk stores for tests. A test file gets them with `from tests.chunk_store import new_store`."""

import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import fsspec.config
import pytest

from storage.chunkfs.admin import create_store


class TrialStore(NamedTuple):
    url: str
    volumes: list[Path]


@pytest.fixture
def new_store(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[..., TrialStore]:
    """Makes stores on folders, recorded in a configuration folder of the test's own."""
    monkeypatch.setenv("FSSPEC_CONFIG_DIR", str(tmp_path / "fsspec"))
    monkeypatch.setitem(fsspec.config.conf, "chunkfs", {})

    def create(
        count: int = 5, replicas: int = 3, chunk_bytes: int = 1 << 16, hosts: str = ""
    ) -> TrialStore:
        name = f"s{uuid.uuid4().hex[:8]}"
        volumes = [tmp_path / name / f"volume{index}" for index in range(count)]
        specs = [f"{path},host={host}" for path, host in zip(volumes, hosts, strict=False)]
        create_store(name, specs or volumes, replicas, chunk_bytes)
        return TrialStore(f"chunkfs://{name}", volumes)

    return create


def stored_files(volume: Path, folder: str = "") -> list[Path]:
    return sorted(path for path in (volume / folder).rglob("*") if path.is_file())


def empty(volume: Path) -> None:
    shutil.rmtree(volume)
    volume.mkdir()


def flip_bit(file: Path, share: float = 0.5) -> None:
    data = bytearray(file.read_bytes())
    data[int(share * (len(data) - 1))] ^= 4
    file.write_bytes(data)
