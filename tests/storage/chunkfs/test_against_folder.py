"""The store beside a local folder, over the calls of fsspec that change anything.

A store has no empty folders, and makes the folders above a new file itself. The local side is
given the same two habits. After each call, both hold the same files.
"""

import contextlib
import gzip
import io
import itertools
import os
import shutil
from pathlib import Path

import fsspec
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from storage.chunkfs.transfer import copy_files
from storage.errors import MtflowsError

PLAIN = st.lists(st.sampled_from(["a", "b"]), min_size=1, max_size=3).map("/".join)
PATHS = PLAIN | st.sampled_from(["[a]", "a/[b]", "[a]/b"])
LOCAL = fsspec.filesystem("file", auto_mkdir=True)


def contents(fs, root):
    return {name[len(root) :]: fs.cat_file(name) for name in fs.find(root)}


class BesideAFolder(RuleBasedStateMachine):
    def __init__(self, fs, root, folder):
        super().__init__()
        self.fs, self.root, self.folder = fs, root, str(folder / "model")
        self.outside, self.numbers = folder / "outside", itertools.count()
        os.makedirs(self.folder)

    def fresh(self):
        return b"%d;" % next(self.numbers)

    def both(self, call, *paths):
        """The call fails on both sides or on neither."""
        failed = []
        for fs, root in (LOCAL, self.folder), (self.fs, self.root):
            try:
                call(fs, *(f"{root}/{path}" for path in paths))
            except (OSError, ValueError):
                failed.append(fs)
        assert len(failed) != 1, failed

    def kind(self, path):
        return "folder" if os.path.isdir(at := f"{self.folder}/{path}") else os.path.exists(at)

    @initialize(paths=st.lists(PATHS, max_size=6))
    def fill(self, paths):
        for path in paths:
            self.write(path, "pipe_file")

    @rule(path=PATHS, how=st.sampled_from(["pipe_file", "pipe", "write_bytes", "wb", "ab", "xb"]))
    def write(self, path, how):
        data = self.fresh()

        def call(fs, path):
            if hasattr(fs, how):
                return getattr(fs, how)(path, data)
            if fs is LOCAL:
                fs.makedirs(os.path.dirname(path), exist_ok=True)
            with fs.open(path, how) as file:
                file.write(data)

        self.both(call, path)

    @rule(path=PATHS)
    def touch(self, path):
        if self.kind(path) != "folder":
            self.both(lambda fs, path: (fs.touch(path), fs.write_text(path, "text")), path)

    @rule(path=PATHS, mode=st.sampled_from(["wb", "w", "ab"]))
    def fail_while_writing(self, path, mode):
        with contextlib.suppress(KeyboardInterrupt), self.fs.open(f"{self.root}/{path}", mode):
            raise KeyboardInterrupt

    @rule(path=PLAIN, recursive=st.booleans())
    def put(self, path, recursive):
        LOCAL.pipe_file(str(self.outside / "tree" / "a"), self.fresh())
        source = str(self.outside / "tree" / ("" if recursive else "a"))
        self.both(lambda fs, path: fs.put(source, path, recursive), path)

    @rule(old=PLAIN, new=PLAIN)
    def copy(self, old, new):
        nested = f"{new}/".startswith(f"{old}/") or f"{old}/".startswith(f"{new}/")
        if self.kind(old) and not nested:
            self.both(lambda fs, old, new: fs.copy(old, new, recursive=True), old, new)

    @rule(old=PATHS, new=PATHS, how=st.sampled_from(["mv", "move", "rename"]), slash=st.booleans())
    def move(self, old, new, how, slash):
        """Where the local disk refuses, the store may also do nothing."""
        if not self.kind(old) and "[" in old:
            return
        new += "/" * (slash and self.kind(new) == "folder")
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(f"{self.folder}/{new}"), exist_ok=True)
            shutil.move(f"{self.folder}/{old}", f"{self.folder}/{new}")
        with contextlib.suppress(OSError):
            getattr(self.fs, how)(f"{self.root}/{old}", f"{self.root}/{new}")

    @rule(
        old=st.lists(PLAIN, min_size=1, max_size=2) | PLAIN.map("{}/*".format) | st.just("**"),
        new=PLAIN,
        depth=st.sampled_from([None, 1]),
    )
    def move_several(self, old, new, depth):
        """A local disk has no such call. No file may be lost, but to one that takes its place."""
        before = contents(self.fs, self.root)
        old = f"{self.root}/{old}" if isinstance(old, str) else [f"{self.root}/{o}" for o in old]
        try:
            self.fs.mv(old, f"{self.root}/{new}/", recursive=True, maxdepth=depth)
        except OSError:
            return
        after = contents(self.fs, self.root)
        assert all(data in after.values() or path in after for path, data in before.items())
        shutil.rmtree(self.folder)
        os.makedirs(self.folder)
        LOCAL.pipe({self.folder + path: data for path, data in after.items()})

    @rule(path=PATHS, how=st.sampled_from(["rm", "delete", "rm_file", "rmdir", "tree"]))
    def remove(self, path, how):
        if how == "tree" and (self.kind(path) or "[" not in path):
            self.both(lambda fs, path: fs.rm(path, recursive=True), path)
        elif how != "tree" and self.kind(path):
            self.both(lambda fs, path: getattr(fs, how)(path), path)

    @rule(path=PATHS)
    def make_folders(self, path):
        if not self.kind(path):
            self.fs.mkdir(f"{self.root}/{path}")
        self.fs.makedirs(f"{self.root}/{path}", exist_ok=True)

    @invariant()
    def both_hold_the_same(self):
        for folder, _, _ in os.walk(self.folder, topdown=False):
            if folder != self.folder and not os.listdir(folder):
                os.rmdir(folder)
        assert contents(self.fs, self.root) == contents(LOCAL, self.folder)


@pytest.fixture
def root(new_store):
    return new_store(count=1, replicas=1).url.removeprefix("chunkfs://")


def test_the_store_does_what_a_folder_does(root, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    fs, runs = fsspec.filesystem("chunkfs"), map(str, itertools.count())

    def machine():
        return BesideAFolder(fs, f"{root}/{(run := next(runs))}", tmp_path / run)

    run_state_machine_as_test(machine, settings=settings(max_examples=60, stateful_step_count=15))


@pytest.mark.parametrize(
    ("old", "new"),
    [("m/a", "m/"), ("m", "m/sub"), ("m/*", "m/old/"), ("m/old", "m"), (["m/a", "m/old/a"], "n/")],
)
def test_a_move_onto_or_into_itself_changes_nothing(root, old, new):
    fs = fsspec.filesystem("chunkfs")
    fs.pipe({f"{root}/m/a": b"1", f"{root}/m/old/a": b"2"})
    old = f"{root}/{old}" if isinstance(old, str) else [f"{root}/{each}" for each in old]
    with contextlib.suppress(OSError):
        fs.mv(old, f"{root}/{new}", recursive=True)
    assert contents(fs, root) == {"/m/a": b"1", "/m/old/a": b"2"}


def test_a_move_in_a_transaction_happens_whole_or_not_at_all(root):
    fs = fsspec.filesystem("chunkfs")
    fs.pipe({f"{root}/d/a": b"1", f"{root}/d/b": b"2"})
    with pytest.raises(KeyError), fs.transaction:
        fs.mv(f"{root}/d/*", f"{root}/d/old/")
        raise KeyError
    assert contents(fs, root) == {"/d/a": b"1", "/d/b": b"2"}
    with fs.transaction:
        fs.mv(f"{root}/d/*", f"{root}/d/old/")
    assert contents(fs, root) == {"/d/old/a": b"1", "/d/old/b": b"2"}


OPENERS = {
    "fsspec.open": lambda fs, url: fsspec.open(url, "wb"),
    "fsspec.open for text": lambda fs, url: fsspec.open(url, "wt"),
    "fsspec.open for gzip": lambda fs, url: fsspec.open(url, "wt", compression="gzip"),
    "fs.open for text": lambda fs, url: fs.open(url, "w"),
    "fs.open for gzip": lambda fs, url: fs.open(url, "wb", compression="gzip"),
    "fs.open for gzip text": lambda fs, url: fs.open(url, "wt", compression="gzip"),
    "a wrapper": lambda fs, url: io.BufferedWriter(fs.open(url, "wb")),
    "closing": lambda fs, url: contextlib.closing(fs.open(url, "wb")),
}


@pytest.mark.parametrize("opener", OPENERS)
def test_only_a_block_that_ends_well_replaces_the_file(root, opener):
    fs, url = fsspec.filesystem("chunkfs"), f"chunkfs://{root}/file"
    fs.pipe_file(url, b"old")
    with pytest.raises(KeyboardInterrupt), OPENERS[opener](fs, url) as file:
        file.write("half" if "encoding" in dir(file) else b"half")
        raise KeyboardInterrupt
    assert fs.cat_file(url) == b"old"
    with OPENERS[opener](fs, url) as file:
        file.write("new" if "encoding" in dir(file) else b"new")
    assert (gzip.decompress if "gzip" in opener else bytes)(fs.cat_file(url)) == b"new"


def test_files_are_written_while_an_error_is_handled(root):
    fs = fsspec.filesystem("chunkfs")
    log = fs.open(f"{root}/log", "w")
    try:
        with contextlib.ExitStack() as stack:
            stack.callback(fs.write_text, f"{root}/report", "failed")
            raise KeyError
    except KeyError:
        log.write("ended")
        log.close()
    assert contents(fs, root) == {"/log": b"ended", "/report": b"failed"}


@pytest.mark.parametrize(
    ("source", "destination", "message"),
    [
        ("g/*/t", "gg/", "would both become"),
        ("g/1/t", "ff/inner", "ff is a file"),
        ("g", "ff/deep/er/", "ff is a file"),
        ("circle", "c", "link to a folder that holds it"),
        ("broken", "c", "broken link"),
    ],
)
def test_a_put_that_cannot_be_whole_copies_nothing(root, tmp_path, source, destination, message):
    fs = fsspec.filesystem("chunkfs")
    fs.pipe_file(f"{root}/ff", b"file")
    LOCAL.pipe({f"{tmp_path}/{name}": b"x" for name in ("g/1/t", "g/2/t", "circle/a", "broken/a")})
    Path(tmp_path, "circle/z").symlink_to(tmp_path / "circle")
    Path(tmp_path, "broken/z").symlink_to(tmp_path / "nothing")
    with pytest.raises(MtflowsError, match=message):
        copy_files(f"{tmp_path}/{source}", f"chunkfs://{root}/{destination}")
    assert contents(fs, root) == {"/ff": b"file"}


def test_a_put_follows_a_linked_folder(root, tmp_path):
    LOCAL.pipe({f"{tmp_path}/g/a": b"1", f"{tmp_path}/elsewhere/b": b"2"})
    Path(tmp_path, "g/link").symlink_to(tmp_path / "elsewhere")
    assert copy_files(f"{tmp_path}/g", f"chunkfs://{root}/g") == (2, 2)
    assert contents(fsspec.filesystem("chunkfs"), root) == {"/g/a": b"1", "/g/link/b": b"2"}
