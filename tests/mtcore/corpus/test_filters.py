import io
import os
import sys
import threading

import pytest

from mtcore.inputs.filters import filter_batches, in_parallel
from mtflows import MtflowsError

MIB = 1 << 20


@pytest.fixture
def pipe(monkeypatch):
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "wb", 0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield writer


def test_one_line_comes_at_once_and_what_arrives_meanwhile_is_one_batch(pipe):
    batches = filter_batches()
    pipe.write(b"first\nsec")
    assert next(batches).to_strings() == ["first"]
    # Many times what a pipe holds, so the writer ends only if something reads ahead.
    writer = threading.Thread(target=pipe.write, args=(b"ond\n" * 200_000,), daemon=True)
    writer.start()
    writer.join(60)
    assert not writer.is_alive()
    pipe.close()
    sizes = [batch.rows for batch in batches]
    assert sum(sizes) == 200_000 and sizes[0] > 150_000


def test_a_token_over_the_limit_is_refused_after_the_lines_before_it(monkeypatch):
    text = b"a\n" + b"x" * MIB + b" y\nb\n" + b"c " + b"x" * (MIB + 1) + b"\nd\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
    lengths = []
    with pytest.raises(MtflowsError, match="line 4 has a token longer than the limit of 1 MiB"):
        for batch in filter_batches():
            lengths += batch.lengths.tolist()
    assert lengths == [1, MIB + 2, 1]


def test_batches_are_worked_on_together_and_answered_in_order_before_more_input():
    both, answered = threading.Barrier(min(os.cpu_count(), 2)), threading.Event()

    def batches():
        yield from (1, 2)
        assert answered.wait(60)
        raise MtflowsError("bad input")

    def work(batch):
        both.wait(60)
        return -batch

    results = in_parallel(work, batches())
    assert [next(results), next(results)] == [-1, -2]
    answered.set()
    with pytest.raises(MtflowsError, match="bad input"):
        next(results)
