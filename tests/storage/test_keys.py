import bisect

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from storage.columns import Ragged, concatenate, slice_rows, take
from storage.tables.key_index import number_rows
from storage.tables.key_kernels import Spans
from storage.tables.keys import (
    group_starts,
    keys_from_bytes,
    keys_to_bytes,
    search,
    sort_order,
    sort_spans,
)

texts = st.lists(st.lists(st.sampled_from([b"\0", b"a", b"\xff", b"abcdefg"])).map(b"".join))
pairs = st.lists(st.tuples(*[st.sampled_from([0, 1, 2**40, 2**63, 2**64 - 1])] * 2))


def matrix(rows):
    return np.array(rows, np.uint64).reshape(-1, 2)


@pytest.mark.parametrize(("values", "column"), [(texts, Ragged.of_bytes), (pairs, matrix)])
@given(data=st.data())
def test_keys_sort_search_and_group_as_python_values_do(values, column, data):
    keys, probes = data.draw(values), data.draw(values)
    assert sort_order(column(keys)).tolist() == sorted(range(len(keys)), key=keys.__getitem__)
    keys.sort()
    for side, place in [("left", bisect.bisect_left), ("right", bisect.bisect_right)]:
        found = search(column(keys), column(probes), side)
        assert found.tolist() == [place(keys, probe) for probe in probes]
    assert group_starts(column(keys)).tolist() == sorted({keys.index(key) for key in keys})
    as_bytes = keys_to_bytes(column(keys))
    assert as_bytes == sorted(as_bytes)
    assert keys_to_bytes(keys_from_bytes(as_bytes, column(keys))) == as_bytes


@pytest.mark.parametrize("top", [2, 1000, 2**63])
def test_many_skewed_keys_sort_stably(top):
    random = np.random.default_rng(0)
    keys = (random.random((50_000, 2)) ** 8 * top).astype(np.uint64)
    assert np.array_equal(sort_order(keys), np.lexsort(keys.T[::-1]))
    lines = [b"%d %d" % tuple(row) for row in keys.tolist()]
    expected = sorted(range(len(lines)), key=lines.__getitem__)
    assert sort_order(Ragged.of_bytes(lines)).tolist() == expected


@given(st.lists(st.lists(st.integers(0, 99))), st.integers(0, 9))
def test_ragged_rows_slice_take_and_join_as_lists_do(rows, cut):
    ragged = Ragged.of_lists(rows)
    head, tail = slice_rows(ragged, 0, cut), slice_rows(ragged, cut, len(rows) + cut)
    assert concatenate([tail, head]).to_lists() == rows[cut:] + rows[:cut]
    assert take(ragged, np.arange(len(rows))[::-1]).to_lists() == rows[::-1]


@pytest.mark.parametrize(
    "masks", [[0], [0xFF00FF0000000F01], [2**64 - 1], [7 << 61, 2**40 - 1], [2**64 - 1] * 3]
)
def test_keys_sort_stably_whichever_bits_vary(masks):
    random = np.random.default_rng(1)
    values = random.integers(0, 2**64, (40, len(masks)), np.uint64) & np.array(masks, np.uint64)
    keys = np.column_stack([random.choice(column, 8192) for column in values.T]) | np.uint64(16)
    assert np.array_equal(sort_order(keys), np.lexsort(keys.T[::-1]))


@given(texts)
def test_spans_sort_within_their_text_and_mark_repeats(keys):
    spaced = Ragged.of_bytes(key + b"\n" for key in keys)
    order, new = sort_spans(Spans(spaced.data, spaced.offsets[:-1], spaced.offsets[1:] - 1))
    assert [keys[row] for row in order] == sorted(keys)
    assert order[new].tolist() == [keys.index(key) for key in sorted(set(keys))]


@given(texts)
@example([b"\0" * length for length in range(20)] * 2)
def test_rows_are_numbered_as_they_first_come(keys):
    ids, firsts = number_rows(Ragged.of_bytes(keys))
    distinct = list(dict.fromkeys(keys))
    assert ids.tolist() == [distinct.index(key) for key in keys]
    assert firsts.tolist() == [keys.index(key) for key in distinct]
