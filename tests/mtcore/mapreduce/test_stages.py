import errno
import os
import threading
import time

import pytest

from mtcore.corpus.text import text_of_stream
from mtcore.mapreduce import retrying
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.observer import Observer
from storage.artifacts.stream import part_url, write_part
from storage.errors import InputError
from storage.fs import files


def stage(engine, out, build=None, inputs=()):
    def write(draft):
        if build:
            build(draft)
        draft.text = [write_part(part_url(draft.data(), 0), f"{out.name}\n".encode())]

    recipe = {"kind": "lines", "version": 1, "parameters": {"name": out.name}, "inputs": inputs}
    return engine.stage(out.name, out, build=write, **recipe)


def fail_to_write(code):
    with files.naming("write", "s3://bucket/part"):
        raise OSError(code, os.strerror(code))


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr(retrying, "PAUSES", (0, 0))


def test_a_passing_fault_in_a_task_is_tried_again(engine, tmp_path, no_pauses):
    codes = [errno.ECONNRESET, errno.EBUSY]

    def build(_):
        if codes:
            engine.gather(engine.bag([codes.pop()]).map(fail_to_write), "test")

    assert stage(engine, tmp_path, build).text and not codes


@pytest.mark.parametrize(("code", "tries"), [(errno.EIO, 3), (errno.ENOSPC, 1), (errno.EACCES, 1)])
def test_a_lasting_fault_is_not_tried_again_by_outer_stages(
    engine, tmp_path, no_pauses, code, tries
):
    drafts = []

    def build(draft):
        drafts.append(draft)
        fail_to_write(code)

    with pytest.raises(Exception, match="Cannot write s3://bucket/part"):
        stage(engine, tmp_path, lambda _: stage(engine, tmp_path / "inner", build))
    assert len(drafts) == tries


def test_a_stage_knows_the_stages_whose_artifacts_or_lines_it_reads(tmp_path):
    seen = {}

    class Watching(Observer):
        def stage(self, name, work):
            seen[name] = work.inputs
            return work()

    with Engine(observer=Watching()) as engine, engine.output(tmp_path):
        first, second, _ = (stage(engine, tmp_path / name) for name in "abc")
        inputs = [first.fingerprint, text_of_stream(second.text).fingerprint]
        stage(engine, tmp_path / "d", inputs=inputs)
    assert seen == {"a": [], "b": [], "c": [], "d": [first.url, second.url]}


def test_stages_side_by_side_overlap_and_are_each_outermost(engine, tmp_path):
    both = threading.Barrier(2, timeout=60)

    def meeting(name):
        return lambda: stage(engine, tmp_path / name, lambda _: both.wait())

    with engine.new_run(), engine.output(tmp_path):
        engine.side_by_side(meeting("a"), meeting("b"))
        assert sorted(record[:2] for record in engine.records) == [("a", 0), ("b", 0)]


@pytest.mark.parametrize("error", [InputError("bad"), KeyboardInterrupt()])
@pytest.mark.parametrize("order", [1, -1])
def test_a_failure_stops_the_work_beside_it(engine, error, order):
    def fail():
        raise error

    def endless():
        while True:
            engine.gather(engine.bag([0.01]).map(time.sleep), "test")

    with pytest.raises(type(error)):
        engine.side_by_side(*[fail, endless][::order])
    assert engine.gather(engine.bag([-1]).map(abs), "test") == [1]


@pytest.mark.parametrize("options", [{"workers": 1}, {"workers": 2, "memory": "1GB"}])
def test_with_nothing_to_spare_the_works_take_turns(options):
    threads = []
    with Engine(**options) as engine:
        engine.side_by_side(*[lambda: threads.append(threading.current_thread())] * 2)
    assert threads == [threading.current_thread()] * 2
