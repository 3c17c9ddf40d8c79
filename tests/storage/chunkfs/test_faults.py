"""The store against a dictionary, while volumes fail and writers die."""

import random
import uuid
from concurrent.futures import Future
from contextlib import contextmanager, suppress

import fsspec
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from storage.chunkfs import admin, replicas
from storage.chunkfs.errors import UnavailableError
from storage.chunkfs.leases import Lease
from tests.chunk_store import empty, flip_bit, stored_files
from tests.storage.chunkfs.faulty import Faults, FaultyFileSystem, Killed

CHUNK = 1 << 15
PATHS = st.sampled_from(["a", "d/b", "d/c", "d/e/f"])
VOLUMES = st.integers(0, 4)
CONTENTS = st.builds(
    lambda seed, size: random.Random(seed).randbytes(size),
    st.integers(0, 999),
    st.sampled_from([0, 7, CHUNK, CHUNK + 1, 2 * CHUNK + 9]),
)


class InOrder:
    """An executor with no threads, so that a kill always falls on the same step."""

    def submit(self, function, *args):
        future = Future()
        future.set_result(function(*args))
        return future


class Trial:
    def __init__(self, folder):
        name = f"s{uuid.uuid4().hex[:8]}"
        self.faults = FaultyFileSystem.faults = Faults()
        self.volumes = [folder / name / f"v{index}" for index in range(5)]
        admin.create_store(name, [f"faulty://{volume}" for volume in self.volumes], 3, CHUNK)
        self.url, self.fs = f"chunkfs://{name}", fsspec.filesystem("chunkfs")

    def contents(self):
        return {name.partition("/")[2]: self.fs.cat_file(name) for name in self.fs.find(self.url)}

    @contextmanager
    def killed_after(self, changes):
        self.faults.changes_until_kill = changes
        with suppress(Killed):
            yield
        self.faults.changes_until_kill = None


@pytest.fixture(autouse=True)
def one_process(new_store, monkeypatch):
    monkeypatch.setattr(replicas, "request_pool", InOrder)
    # The writers that die here share this process, and none runs beside `gc`.
    monkeypatch.setattr(Lease, "is_held", lambda lease: False)


class StoreMachine(RuleBasedStateMachine):
    """Between repairs, at most two volumes are harmed: the most that three replicas survive."""

    def __init__(self, folder):
        super().__init__()
        self.trial = Trial(folder)
        self.fs, self.url, self.faults = self.trial.fs, self.trial.url, self.trial.faults
        self.model = {}
        self.harmed = set()

    def may_harm(self, index):
        if len(self.harmed | {index}) > 2:
            return False
        self.harmed.add(index)
        return True

    def change(self, action, path, data):
        """The operation, and the dictionary as it leaves it."""
        url, model = f"{self.url}/{path}", self.model
        if action == "write":
            return lambda: self.fs.pipe_file(url, data), model | {path: data}
        if action == "append":
            return lambda: self.fs.append(url, data), model | {path: model.get(path, b"") + data}
        if action == "remove":
            return lambda: self.fs.rm_file(url), {p: d for p, d in model.items() if p != path}
        kept = {p: d for p, d in model.items() if not p.startswith("d/")}
        return lambda: self.fs.rm(f"{self.url}/d", recursive=True), kept

    actions = st.sampled_from(["write", "write", "append", "remove", "remove tree"])

    @rule(action=actions, path=PATHS, data=CONTENTS)
    def modify(self, action, path, data):
        operation, after = self.change(action, path, data)
        try:
            operation()
            self.model = after
        except FileNotFoundError:
            assert after == self.model
        except UnavailableError:
            assert self.harmed or self.faults.full

    @precondition(lambda self: not self.harmed and not self.faults.full)
    @rule(action=actions, path=PATHS, data=CONTENTS, step=st.integers(0, 32))
    def modify_and_die(self, action, path, data, step):
        operation, after = self.change(action, path, data)
        with self.trial.killed_after(step), suppress(FileNotFoundError):
            operation()
        found = self.trial.contents()
        assert found in (self.model, after)
        self.model = found
        assert admin.repair(self.url).is_whole

    @rule(index=VOLUMES)
    def volume_goes_or_returns(self, index):
        if self.may_harm(index):
            self.faults.down ^= {str(self.trial.volumes[index])}

    @rule(index=VOLUMES)
    def volume_fills_or_frees(self, index):
        self.faults.full ^= {str(self.trial.volumes[index])}

    @rule(index=VOLUMES)
    def volume_is_emptied(self, index):
        if self.may_harm(index):
            empty(self.trial.volumes[index])
            assert not admin.fsck(self.url).is_whole

    @rule(index=VOLUMES, share=st.floats(0, 1))
    def volume_rots(self, index, share):
        if self.may_harm(index):
            for file in stored_files(self.trial.volumes[index]):
                flip_bit(file, share)

    @rule(task=st.sampled_from(["repair", "gc", "rebalance"]), step=st.none() | st.integers(0, 12))
    def maintain(self, task, step):
        with self.trial.killed_after(step), suppress(UnavailableError):
            admin.gc(self.url, grace=0) if task == "gc" else getattr(admin, task)(self.url)

    @rule()
    def recover(self):
        self.faults.down.clear()
        self.faults.full.clear()
        assert admin.repair(self.url).problems == []
        assert admin.fsck(self.url).problems == []
        self.harmed.clear()

    @invariant()
    def reads_as_the_dictionary(self):
        assert self.trial.contents() == self.model
        assert self.fs.isdir(f"{self.url}/d") == any(p.startswith("d/") for p in self.model)


def test_the_store_reads_as_a_dictionary_under_faults(tmp_path):
    run_state_machine_as_test(
        lambda: StoreMachine(tmp_path), settings=settings(max_examples=25, stateful_step_count=25)
    )


def test_a_writer_killed_at_every_step_leaves_the_old_file_or_the_new(tmp_path):
    trial = Trial(tmp_path)
    url, old, new = f"{trial.url}/file", b"o" * (CHUNK + 5), b"n" * (CHUNK + 9)
    outcomes = []
    for step in range(32):
        trial.fs.pipe_file(url, old)
        with trial.killed_after(step):
            trial.fs.pipe_file(url, new)
        admin.gc(trial.url, grace=0)
        outcomes.append([old, new].index(trial.fs.cat_file(url)))
    assert outcomes == sorted(outcomes) and set(outcomes) == {0, 1}
    assert sum(len(stored_files(volume, "chunks")) for volume in trial.volumes) == 2 * 3
    assert not any(stored_files(volume, "tmp") for volume in trial.volumes)


def test_full_volumes_are_passed_over_until_too_few_are_left(tmp_path):
    trial = Trial(tmp_path)
    url, data = f"{trial.url}/file", b"x" * (3 * CHUNK)
    trial.faults.full = {str(volume) for volume in trial.volumes[:2]}
    trial.fs.pipe_file(url, data)
    trial.faults.full.add(str(trial.volumes[2]))
    with pytest.raises(UnavailableError, match=f"Cannot write {url}.*No space left"):
        trial.fs.pipe_file(url, b"y" * (3 * CHUNK))
    assert trial.contents() == {"file": data}
    assert admin.fsck(trial.url).is_whole


def test_a_small_read_fetches_little(tmp_path):
    trial = Trial(tmp_path)
    admin.create_store("big", [f"faulty://{tmp_path}/big{i}" for i in range(3)], 3, 1 << 20)
    data = random.Random(0).randbytes(3 << 20)
    trial.fs.pipe_file("big/file", data)
    for start in [0, 32767, (1 << 20) - 9, *random.Random(1).sample(range(len(data)), 30)]:
        trial.faults.bytes_read = 0
        with trial.fs.open("big/file") as file:
            file.seek(start)
            assert file.read(4096) == data[start : start + 4096]
        assert trial.faults.bytes_read < 100_000


def test_opening_and_appending_ask_no_more_in_a_crowded_folder(tmp_path):
    trial = Trial(tmp_path)

    def requests():
        trial.faults.requests = 0
        trial.fs.cat_file(f"{trial.url}/d/0")
        trial.fs.append(f"{trial.url}/d/log", b"record")
        return trial.faults.requests

    trial.fs.pipe_file(f"{trial.url}/d/0", b"")
    alone = requests()
    for index in range(1, 20):
        trial.fs.pipe_file(f"{trial.url}/d/{index}", b"")
        assert requests() == alone
