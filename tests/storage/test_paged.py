import bisect
import tempfile
from unittest import mock

import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st

from storage.columns import Ragged
from storage.tables import paged
from storage.tables.arrays import Arrays, write_arrays, write_pages
from storage.tables.paged import Paged

WORDS = st.lists(st.binary(max_size=2), max_size=30)


@given(WORDS, WORDS, st.randoms())
def test_a_stored_column_answers_as_a_list_does(words, probes, chance):
    words = sorted(set(words))
    counts = [chance.randrange(4) for _ in words]
    rows = chance.choices(range(len(words)), k=9) if words else []
    with (
        tempfile.TemporaryDirectory() as url,
        mock.patch.multiple(paged, PAGE_ROWS=4, HELD_BYTES=0),
    ):
        spelled = Paged.of(Ragged.of_bytes(words)).pages()
        counted = Paged.of(np.array(counts, np.int64)).pages()
        write_pages(url, ({"w": w, "c": c} for w, c in zip(spelled, counted, strict=True)))
        column, numbers = Paged.open(Arrays(url), "w"), Paged.open(Arrays(url), "c")
        asked = Ragged.of_bytes(probes + words)
        assert column.take(np.array(rows, np.int64)).to_bytes() == [words[at] for at in rows]
        assert list(column.search(asked)) == [bisect.bisect_left(words, p) for p in probes + words]
        found = [words.index(probe) if probe in words else -1 for probe in probes + words]
        assert list(column.find(asked)) == found
        assert numbers.sum() == sum(counts)
        assert list(numbers.largest(5)) == sorted(range(len(words)), key=lambda n: -counts[n])[:5]


@pytest.mark.parametrize("store", ["{}", "memory://{}"])
def test_a_column_streamed_in_pages_is_stored_as_if_it_came_whole(store, tmp_path):
    values, url = np.random.default_rng(0).integers(0, 1 << 62, 1_500_000), store.format(tmp_path)
    streamed = write_pages(f"{url}/a", ({"x": page} for page in np.array_split(values, 7)))
    assert streamed == write_arrays(f"{url}/b", {"x": values})
    Arrays(f"{url}/a").check()
    assert np.array_equal(zarr.open_group(f"{url}/a", mode="r")["x"][:], values)
