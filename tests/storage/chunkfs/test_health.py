import itertools
import random
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import fsspec.config
import pytest

from storage.chunkfs import admin, filesystem, repair
from storage.chunkfs.errors import UnavailableError
from storage.chunkfs.layout import configuration_file
from storage.errors import UsageError
from tests.chunk_store import empty, flip_bit, stored_files

FILES = {
    name: random.Random(size).randbytes(size)
    for name, size in {"empty": 0, "d/small": 99, "d/e/large": 400_000}.items()
}


@pytest.fixture
def filled(store, fs):
    fs.pipe({f"{store.url}/{name}": data for name, data in FILES.items()})
    return store


def contents(url):
    fs = fsspec.filesystem("chunkfs")
    return {name.partition("/")[2]: fs.cat_file(name) for name in fs.find(url)}


def kinds(health):
    return {problem.kind for problem in health.problems}


def chunk_count(volumes):
    return sum(len(stored_files(volume, "chunks")) for volume in volumes)


@contextmanager
def away(*volumes):
    for volume in volumes:
        volume.rename(f"{volume}.away")
    yield
    for volume in volumes:
        volume.with_suffix(".away").rename(volume)


def test_any_two_of_five_volumes_can_be_emptied(filled):
    for pair in itertools.combinations(filled.volumes, 2):
        for volume in pair:
            empty(volume)
        assert contents(filled.url) == FILES
        assert "down" in kinds(admin.fsck(filled.url))
        assert admin.repair(filled.url).is_whole
        assert admin.fsck(filled.url).is_whole


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_a_bit_can_flip_in_every_file_of_a_volume(filled, share):
    for volume in filled.volumes:
        for file in stored_files(volume):
            flip_bit(file, share)
        assert contents(filled.url) == FILES
        assert "corrupt" in kinds(admin.fsck(filled.url))
        assert admin.repair(filled.url).is_whole
        assert admin.fsck(filled.url).is_whole


def test_a_repaired_store_survives_two_more_lost_volumes(filled):
    for volume in filled.volumes[:2]:
        shutil.rmtree(volume)
    assert kinds(admin.repair(filled.url)) == {"down"}
    assert not filled.volumes[0].exists()
    for volume in filled.volumes[2:4]:
        shutil.rmtree(volume)
    assert contents(filled.url) == FILES


def test_with_as_many_volumes_down_as_replicas_the_store_does_not_guess(filled, fs):
    with away(*filled.volumes[:3]):
        for operation in (fs.cat_file, fs.exists, fs.ls, fs.find, fs.touch, fs.rm_file):
            with pytest.raises(UnavailableError, match=f"{filled.url}/d/small.*folder is gone"):
                operation(f"{filled.url}/d/small")
        assert "lost" in kinds(admin.repair(filled.url))
    assert contents(filled.url) == FILES


def test_a_returning_volume_brings_nothing_back(filled, fs):
    for volume in filled.volumes:
        fs.pipe({f"{filled.url}/{name}": b"old" * 20_000 for name in ("gone", "t/a", "changed")})
        with away(volume):
            fs.rm(f"{filled.url}/gone")
            fs.rm(f"{filled.url}/t", recursive=True)
            fs.pipe_file(f"{filled.url}/changed", b"new")
            admin.repair(filled.url)
            assert admin.gc(filled.url, grace=0).notes
        for maintain in (admin.fsck, admin.repair, lambda url: admin.gc(url, grace=0)):
            maintain(filled.url)
            assert contents(filled.url) == FILES | {"changed": b"new"}
    admin.rebalance(filled.url)
    assert sum(len(stored_files(volume, "names")) for volume in filled.volumes) == 4 * 3
    assert chunk_count(filled.volumes) == 7 * 3


def test_a_file_removed_while_it_is_repaired_stays_removed(store, fs, monkeypatch):
    fs.pipe_file(f"{store.url}/file", b"x")
    next(file for volume in store.volumes for file in stored_files(volume, "names")).unlink()
    examine = repair.examine

    def examine_then_remove(survey, item):
        copies = examine(survey, item)
        fs.rm(f"{store.url}/file")
        return copies

    monkeypatch.setattr(repair, "examine", examine_then_remove)
    assert admin.repair(store.url).copied == 1
    assert contents(store.url) == {}


def test_gc_spares_young_chunks_and_a_running_writer(store, fs):
    data = FILES["d/e/large"]
    fs.pipe_file(f"{store.url}/old", data)
    fs.rm(f"{store.url}/old")
    assert admin.gc(store.url).chunks == 0
    with fs.open(f"{store.url}/new", "wb") as file:
        file.write(data)
        assert admin.gc(store.url, grace=0).chunks == 7 * 3
    assert contents(store.url) == {"new": data}
    assert admin.fsck(store.url).is_whole


DOOMED_WRITER = """
import os, signal, sys, fsspec
file = fsspec.filesystem("chunkfs").open(sys.argv[1], "wb")
file.write(bytes(400_000))
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_gc_clears_up_after_a_killed_writer(store):
    before = [stored_files(volume) for volume in store.volumes]
    writer = subprocess.run([sys.executable, "-c", DOOMED_WRITER, f"{store.url}/file"])
    assert writer.returncode == -signal.SIGKILL
    assert admin.fsck(store.url).is_whole and chunk_count(store.volumes)
    admin.gc(store.url, grace=0)
    assert [stored_files(volume) for volume in store.volumes] == before


def test_a_file_has_all_its_replicas_though_a_volume_went_while_it_was_written(store, fs):
    with fs.open(f"{store.url}/file", "wb") as file:
        file.write(FILES["d/e/large"])
        store.volumes[0].rename(f"{store.volumes[0]}.away")
    assert kinds(admin.fsck(store.url)) == {"down"}


def test_volumes_are_added_rebalanced_and_drained(filled, tmp_path):
    added = [tmp_path / "added0", tmp_path / "added1", tmp_path / "added2"]
    for volume in added:
        admin.add_volume(filled.url, str(volume))
    assert admin.rebalance(filled.url).is_whole
    assert chunk_count(added) > 0 and chunk_count(added + filled.volumes) == 7 * 3
    assert admin.rebalance(filled.url).copied == 0
    shutil.rmtree(filled.volumes[0])
    for volume in filled.volumes:
        assert admin.drain_volume(filled.url, str(volume)).is_whole
    assert chunk_count(filled.volumes) == 0
    assert contents(filled.url) == FILES and admin.fsck(filled.url).is_whole
    with pytest.raises(UsageError, match="too few volumes"):
        admin.drain_volume(filled.url, str(added[0]))


def test_a_volume_with_the_last_copy_is_drained_only_by_force(new_store, fs):
    store = new_store(2, replicas=1)
    fs.pipe({f"{store.url}/{index}": b"x" for index in range(24)})
    shutil.rmtree(store.volumes[0])
    with pytest.raises(UnavailableError):
        admin.drain_volume(store.url, str(store.volumes[0]))
    admin.drain_volume(store.url, str(store.volumes[0]), force=True)
    assert len(contents(store.url)) == len(stored_files(store.volumes[1], "names"))


def test_a_host_with_an_old_configuration_follows_the_volumes(filled, tmp_path):
    old = dict(fsspec.config.conf["chunkfs"])
    for index, volume in enumerate(filled.volumes[:3]):
        admin.add_volume(filled.url, str(tmp_path / f"added{index}"))
        admin.drain_volume(filled.url, str(volume))
    fsspec.config.conf["chunkfs"] = old
    filesystem._stores.clear()
    assert contents(filled.url) == FILES


def test_a_host_joins_a_store_by_any_one_volume(filled):
    name = filled.url.removeprefix("chunkfs://")
    configuration_file(name).unlink()
    fsspec.config.conf["chunkfs"].clear()
    with pytest.raises(UsageError, match=f"store init {name}"):
        contents(filled.url)
    admin.create_store(name, filled.volumes[3:4])
    assert contents(filled.url) == FILES


def test_a_store_is_not_created_over_anything(store, tmp_path):
    (tmp_path / "mine" / "tmp").mkdir(parents=True)
    (tmp_path / "mine" / "tmp" / "notes").touch()
    for name, volumes, replicas, message in [
        ("a/b", [tmp_path / "v"], 1, "cannot name a store"),
        ("new", [tmp_path / "v"], 3, "3 replicas do not fit 1 volumes"),
        ("new", [tmp_path / "v", tmp_path / "v" / "w"], 1, "overlap"),
        ("new", [tmp_path / "mine"], 1, "already holds files"),
        ("new", store.volumes, 1, "another store"),
        ("new", ["memory://user:secret@host/v"], 1, "cannot hold a password"),
        (store.url.removeprefix("chunkfs://"), [tmp_path / "v"], 1, "already exists"),
        (store.url.removeprefix("chunkfs://"), store.volumes, 2, "already exists"),
    ]:
        with pytest.raises(UsageError, match=message):
            admin.create_store(name, volumes, replicas)


def test_volumes_on_s3_serve_beside_a_folder(s3, store, fs, tmp_path):
    url = "chunkfs://mixed"
    admin.create_store("mixed", [f"{s3}/a", f"{s3}/b", tmp_path / "c"], 2, 1 << 18)
    fs.pipe({f"{url}/{name}": data for name, data in FILES.items()})
    assert fs.ls(f"{url}/d", detail=False) == ["mixed/d/e", "mixed/d/small"]
    bucket = fsspec.filesystem("s3", use_listings_cache=False)
    bucket.rm(f"{s3}/a", recursive=True)
    assert not admin.fsck(url).is_whole
    assert admin.repair(url).is_whole
    with away(tmp_path / "c"):
        assert contents(url) == FILES
        assert fs.cat_file(f"{url}/d/e/large", 300_000, 300_009) == FILES["d/e/large"][300_000:][:9]
    fs.rm(url, recursive=True)
    admin.gc(url, grace=0)
    assert [key.split("/")[2][:6] for key in bucket.find(s3)] == ["layout", "layout"]
