import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.columns import Ragged, slice_rows
from storage.errors import CorruptionError
from storage.fs import files
from storage.tables.arrays import read_arrays, write_arrays
from storage.tables.table import Table, tablet_url, write_table
from storage.tables.tablet import TabletInfo, write_tablet


def build(url, keys, tablet_rows, block_bytes=64):
    rows = {
        "key": np.array(keys, np.uint64),
        "place": np.arange(len(keys)),
        "text": Ragged.of_bytes(b"x" * (key % 5) for key in keys),
    }
    starts = range(0, max(len(keys), 1), tablet_rows)
    pieces = [slice_rows(rows, start, start + tablet_rows) for start in starts]
    return write_table(
        url,
        [
            write_tablet(tablet_url(url, index), piece, block_bytes=block_bytes)
            for index, piece in enumerate(pieces)
        ],
    )


@settings(max_examples=15)
@given(
    st.lists(st.integers(0, 30), max_size=40).map(sorted),
    st.lists(st.tuples(st.integers(0, 32), st.integers(0, 32))),
)
def test_lookups_find_what_a_list_holds(tmp_path_factory, keys, probes):
    stored = build(str(tmp_path_factory.mktemp("table")), keys, 9)
    low, high = np.array(probes, np.uint64).reshape(-1, 2).T
    for found, limits in [(stored.between(low, high), high), (stored.lookup(low).in_order(), low)]:
        for start, stop, least, most in zip(found.starts, found.stops, low, limits, strict=True):
            places = [place for place, key in enumerate(keys) if least <= key <= most]
            rows = slice_rows(found.rows, start, stop)
            assert rows["place"].tolist() == places
            assert rows["text"].to_bytes() == [b"x" * (keys[place] % 5) for place in places]
    assert [key for rows in stored.scan(rows=4) for key in rows["key"]] == keys


def test_a_lookup_among_100_000_tablets_reads_only_the_metadata_on_its_way(tmp_path, monkeypatch):
    def tablet(number):
        url, key = tablet_url(str(tmp_path), number), number.to_bytes(8)
        if number not in (0, 77_777):
            return TabletInfo(url, key, key, 1, 16, 0)  # To open it would be an error.
        return write_tablet(url, {"key": np.array([number], np.uint64), "place": np.array([35])})

    write_table(str(tmp_path), map(tablet, range(100_000)))
    opened, read_bytes = set(), files.read_bytes
    monkeypatch.setattr(
        files, "read_bytes", lambda url, *span: opened.add(url) or read_bytes(url, *span)
    )
    found = Table(str(tmp_path)).lookup(np.array([77_777], np.uint64), ["place"])
    assert found.rows["place"].tolist() == [35]
    groups = {url.removeprefix(f"{tmp_path}/").split("/")[0] for url in opened}
    assert groups == {"root", "METADATA-000075", "tablet-077777"}


@pytest.mark.parametrize("codec", ["lz4", "zstd", "none"])
def test_zarr_reads_what_was_written(tmp_path, codec):
    scores = np.random.default_rng(0).random((1000, 3), np.float32)
    words = Ragged.of_strings(map(str, range(1000)))
    columns = {"scores": scores, "words": words, "none": np.zeros((4, 0))}
    write_arrays(str(tmp_path), columns, codec=codec, chunk_rows=64)
    group = zarr.open_group(tmp_path, mode="r")
    assert np.array_equal(group["scores"][:], scores)
    assert np.array_equal(group["words.data"][:], words.data)
    assert read_arrays(str(tmp_path))["words"].to_strings() == words.to_strings()


@pytest.mark.parametrize("name", ["place/c/0", "zarr.json"])
@pytest.mark.parametrize("fault", ["missing", "short", "flipped"])
def test_damage_is_an_error_that_names_the_file(tmp_path, name, fault):
    build(str(tmp_path), range(100), 100, block_bytes=4096)
    path = tmp_path / "tablet-000000" / name
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data[:20] if fault == "short" else data)
    if fault == "missing":
        path.unlink()
    with pytest.raises(CorruptionError, match=f"tablet-000000/{name}"):
        Table(str(tmp_path)).lookup(np.array([7], np.uint64))
