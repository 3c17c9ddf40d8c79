import os
import random
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import fsspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage.chunkfs import admin, formats
from storage.chunkfs.errors import LostDataError
from storage.errors import MtflowsError, UsageError
from tests.chunk_store import flip_bit, stored_files

DATA = random.Random(0).randbytes(1_700_003)


@pytest.mark.parametrize("chunk_bytes", [50_000 // 2, 1 << 16, 1 << 20])
def test_any_sequence_of_reads_gives_the_bytes_written(new_store, fs, chunk_bytes):
    url = f"{new_store(1, 1, chunk_bytes).url}/file"
    with fs.open(url, "wb") as file:
        for start in range(0, len(DATA) - 500, 99_991):
            file.write(DATA[start : min(start + 99_991, len(DATA) - 500)])
    fs.append(url, DATA[-500:])
    offsets = st.integers(0, len(DATA) + 9) | st.integers(0, 52).map(lambda n: n << 15)

    @given(st.lists(st.tuples(st.none() | offsets, offsets | st.integers(-1, 9)), max_size=6))
    def reads_agree(reads):
        with fs.open(url) as file:
            for start, size in reads:
                start = file.tell() if start is None else file.seek(start)
                assert file.read(size) == DATA[start : start + size if size >= 0 else None]

    reads_agree()
    assert fs.cat_file(url, -700, -3) == DATA[-700:-3]
    with fs.open(url) as file:
        assert b"".join(file) == DATA


@given(st.text(min_size=1, max_size=12).filter(lambda name: name.strip(".") and "/" not in name))
def test_any_name_is_kept_as_it_is(store, fs, name):
    path = f"{fs._strip_protocol(store.url)}/{name}/@{name}"
    fs.pipe_file(path, b"x")
    assert fs.find(store.url) == [path]
    fs.rm_file(path)


def test_paths_cannot_leave_a_volume(store, fs):
    for path in ["../x", "a/../../x", "a/.."]:
        with pytest.raises(UsageError, match="cannot contain"):
            fs.pipe_file(f"{store.url}/{path}", b"x")
    for path in ["/x", "%2E%2E/x", "..\\x", "./a//x"]:
        fs.pipe_file(f"{store.url}/{path}", b"x")
    assert sorted(os.listdir(store.volumes[0].parent)) == [volume.name for volume in store.volumes]
    assert sum(len(stored_files(volume, "names")) for volume in store.volumes) == 4 * 3
    with pytest.raises(OSError, match="over 255 bytes"):
        fs.pipe_file(f"{store.url}/{'x' * 256}", b"")


def test_a_file_appears_only_when_closed_without_an_error(store, fs):
    url = f"{store.url}/file"
    fs.pipe_file(url, b"old")
    with pytest.raises(ZeroDivisionError), fs.open(url, "wb") as file:
        file.write(DATA[:200_000])
        assert fs.cat_file(url) == b"old"
        raise ZeroDivisionError
    with pytest.raises(ZeroDivisionError), fs.transaction:
        fs.pipe_file(url, b"taken back")
        raise ZeroDivisionError
    with pytest.warns(UserWarning, match="never closed"):
        fs.open(url, "wb").write(b"dropped")
    assert fs.cat_file(url) == b"old"
    assert not any(stored_files(volume, "chunks") for volume in store.volumes)
    with fs.transaction:
        fs.pipe_file(url, b"new")
        assert fs.cat_file(url) == b"old"
    assert fs.cat_file(url) == b"new"


def test_an_open_file_keeps_its_content_through_an_overwrite(store, fs):
    url = f"{store.url}/file"
    fs.pipe_file(url, DATA[:200_000])
    with fs.open(url) as file:
        fs.pipe_file(url, b"new")
        assert file.read() == DATA[:200_000]


def test_readers_always_find_a_file_that_is_being_overwritten(store, fs):
    url = f"{store.url}/file"
    fs.pipe_file(url, b"\0" * 9)
    with ThreadPoolExecutor(1) as pool:
        writes = pool.submit(lambda: [fs.pipe_file(url, bytes([n]) * 9) for n in range(1, 40)])
        while not writes.done():
            assert len(set(fs.cat_file(url))) == 1
    assert fs.cat_file(url) == bytes([39]) * 9


def test_files_and_folders_are_told_apart(store, fs):
    fs.pipe_file(f"{store.url}/d/x", b"1")
    for operation in (fs.cat_file, fs.touch, fs.rm):
        with pytest.raises(IsADirectoryError):
            operation(f"{store.url}/d")
    fs.mv(f"{store.url}/d/x", f"{store.url}/d//x")
    assert fs.cat_file(f"{store.url}/d/x") == b"1"
    fs.rm(f"{store.url}/d", recursive=True)
    assert fs.ls(store.url) == []
    assert [os.listdir(v / "names") for v in store.volumes if (v / "names").exists()] == [[]] * 3
    with pytest.raises(FileNotFoundError):
        fs.rm(f"{store.url}/d", recursive=True)


def test_bad_replicas_are_passed_over_and_then_the_range_is_named(store, fs, caplog):
    url = f"{store.url}/file"
    fs.pipe_file(url, DATA[:150_000])
    replicas = [f for v in store.volumes for f in stored_files(v, "chunks") if f.name[-1] == "1"]
    originals = [replica.read_bytes() for replica in replicas]
    for spared in range(3):
        for replica, original in zip(replicas, originals, strict=True):
            replica.write_bytes(original)
        flip_bit(replicas[spared - 1])
        os.truncate(replicas[spared - 2], 1000)
        assert fs.cat_file(url) == DATA[:150_000]
    assert "has a corrupt replica" in caplog.text
    replicas[2].unlink()
    with pytest.raises(LostDataError, match=f"{url} has no good replica of bytes 65536 to 131072"):
        fs.cat_file(url)
    assert fs.cat_file(url, 0, 65536) == DATA[:65536]


def test_a_chunk_under_another_chunks_name_is_not_believed(new_store, fs):
    store = new_store(1, 1)
    fs.pipe_file(f"{store.url}/file", DATA[: 2 << 16])
    first, second = stored_files(store.volumes[0], "chunks")
    second.write_bytes(first.read_bytes())
    with pytest.raises(LostDataError):
        fs.cat_file(f"{store.url}/file")


def test_damaged_metadata_is_an_error_and_not_an_older_file(store, fs):
    url = f"{store.url}/file"
    fs.pipe_file(url, b"content")
    for volume in store.volumes:
        for file in stored_files(volume, "names"):
            flip_bit(file)
    with pytest.raises(LostDataError, match="bytes 0 to 7"):
        fs.cat_file(url)


@given(st.binary(max_size=40), st.binary(max_size=40))
def test_only_a_sealed_record_is_accepted(payload, junk):
    assert formats.unseal("key", formats.seal("key", payload)) == payload
    assert formats.unseal("other", formats.seal("key", payload)) is None
    assert formats.unseal("key", junk) is None


def test_a_newer_format_says_to_upgrade(store, fs, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(formats, "FORMAT_VERSION", 2)
        fs.pipe_file(f"{store.url}/file", b"x")
    with pytest.raises(MtflowsError, match="Upgrade"):
        fs.cat_file(f"{store.url}/file")


def test_memory_does_not_grow_with_the_file(new_store, fs):
    url = f"{new_store(1, 1, 1 << 20).url}/file"
    tracemalloc.start()
    with fs.open(url, "wb") as file:
        for _ in range(24):
            file.write(DATA)
    with fs.open(url) as file:
        size = sum(len(part) for part in iter(lambda: file.read(1 << 20), b""))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == 24 * len(DATA) and peak < 6 << 20


APPENDER = """
import sys, fsspec
for number in range(25):
    fsspec.filesystem("chunkfs").append(sys.argv[1], f"{sys.argv[2]} {number}\\n".encode())
"""


def test_records_from_many_processes_arrive_once_whole_and_in_each_writers_order(store, fs):
    url = f"{store.url}/log"
    fs.touch(url)
    writers = [subprocess.Popen([sys.executable, "-c", APPENDER, url, name]) for name in "abc"]

    def numbers():
        records = [line.split() for line in fs.read_text(url).splitlines()]
        return [[int(number) for writer, number in records if writer == name] for name in "abc"]

    while any(writer.poll() is None for writer in writers):
        assert all(seen == list(range(len(seen))) for seen in numbers())
    assert numbers() == [list(range(25))] * 3
    fs.pipe_file(url, b"")
    assert fs.size(url) == 0


def test_pandas_dask_and_zarr_use_the_store(store):
    import dask.bag
    import pandas
    import zarr

    frame = pandas.DataFrame({"word": ["é", "b"], "count": [3, 4]})
    frame.to_csv(f"{store.url}/t.csv.gz", index=False)
    frame.to_parquet(f"{store.url}/t.parquet")
    assert pandas.read_csv(f"{store.url}/t.csv.gz").equals(frame)
    assert pandas.read_parquet(f"{store.url}/t.parquet").equals(frame)

    lines = [f"line {number}\n" for number in range(20_000)]
    with fsspec.open(f"{store.url}/text/a.txt", "wt") as file:
        file.writelines(lines)
    bag = dask.bag.read_text(f"{store.url}/text/*.txt", blocksize=50_000)
    assert bag.compute(scheduler="threads") == lines

    zarr.create_array(f"{store.url}/array", data=np.arange(100), chunks=(30,))
    assert zarr.open_array(f"{store.url}/array")[:].tolist() == list(range(100))


def test_replicas_go_to_different_hosts_where_there_are_enough(new_store, fs):
    store = new_store(6, hosts="aaabbc")
    fs.pipe_file(f"{store.url}/file", DATA[:600_000])
    locations = fs.locations(f"{store.url}/file")
    assert [(found.start, found.stop) for found in locations][-2:] == [
        (8 << 16, 9 << 16),
        (9 << 16, 600_000),
    ]
    assert {found.hosts for found in locations} == {("a", "b", "c")}
    assert len({found.volumes for found in locations}) > 1


def test_a_volume_is_reached_by_its_path_on_its_own_host(store, fs, tmp_path, monkeypatch):
    monkeypatch.setenv("MTFLOWS_HOST", "here")
    admin.create_store("near", [f"memory://elsewhere,host=here,path={tmp_path}/disk"], 1)
    fs.pipe_file("near/file", b"x")
    assert len(stored_files(tmp_path / "disk", "names")) == 1


@pytest.mark.parametrize("size", [1024, 1500, 5000, 40_000])
def test_a_small_file_may_span_smaller_chunks(new_store, size):
    url, data = f"{new_store(chunk_bytes=1024).url}/file", random.Random(0).randbytes(size)
    fsspec.filesystem("chunkfs").pipe_file(url, data)
    assert fsspec.filesystem("chunkfs").cat_file(url) == data
