import os
import subprocess
import sys
from pathlib import Path

import pytest

from mtflows import CellTable, MtflowsError
from tests.cluster import wait_until

WRITER = """
import itertools, sys
from mtflows import CellTable
table = CellTable.open(sys.argv[1], write=True)
for number in itertools.count():
    with table.batch() as batch:
        for family in "ab":
            batch.put_many([f"{number:04d}-{row}" for row in range(50)], family, "c", [b"x"] * 50)
    print(number, flush=True)
"""


@pytest.mark.parametrize("commits", [1, 9, 20])
def test_a_killed_writer_loses_no_commit_and_leaves_no_part_of_one(tmp_path, commits):
    CellTable.create(tmp_path, ["a", "b"]).close()
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, tmp_path], stdout=subprocess.PIPE
    ) as writer:
        acknowledged = [writer.stdout.readline() for _ in range(commits)]
        with pytest.raises(MtflowsError, match=f"process {writer.pid}"):
            CellTable.open(tmp_path, write=True)
        writer.kill()
        acknowledged += writer.stdout.readlines()
    with CellTable.open(tmp_path, write=True) as table:
        assert len(list(table.scan())) in (100 * len(acknowledged), 100 * len(acknowledged) + 100)


def test_a_forked_child_is_refused_a_write_but_reads_and_leaves_the_lock(tmp_path):
    with CellTable.create(tmp_path, ["f"]) as table:
        table.put("before", "f", "c", "1")
        if (child := os.fork()) == 0:
            status = 1
            try:
                with pytest.raises(MtflowsError, match="forked"):
                    table.put("child", "f", "c", "2")
                table.refresh()
                table.close()
                status = int(table.last_commit == 0)
            finally:
                os._exit(status)
        assert os.waitpid(child, 0)[1] == 0
        table.put("after", "f", "c", "3")
    assert [cell.row for cell in CellTable.open(tmp_path).scan()] == [b"after", b"before"]


def test_a_writer_that_lost_its_lock_is_told_and_spoils_no_later_commit(tmp_path):
    paused = CellTable.create(tmp_path, ["f"])
    paused.put("first", "f", "c", "1")
    for lock in tmp_path.glob(".mtflows-lock-*"):
        lock.unlink()
    with CellTable.open(tmp_path, write=True) as table:
        table.put("second", "f", "c", "2")
        with pytest.raises(MtflowsError, match="taken over"):
            paused.put("stale", "f", "c", "3")
        table.put("third", "f", "c", "4")
    paused.close()
    rows = [cell.row for cell in CellTable.open(tmp_path).scan()]
    assert [row for row in rows if row != b"stale"] == [b"first", b"second", b"third"]


def test_a_merge_keeps_the_tablets_that_overlap_no_other(tmp_path):
    def stored():
        return {path.stat().st_ino for path in tmp_path.rglob("value.data/c/0")}

    expected = {}
    with CellTable.create(tmp_path, ["f"], tablet_bytes=8000) as table:
        for number, first in enumerate([0, 100, 200, 210, 300, 400, 500, 600]):
            before = stored()
            cells = {b"%03d" % row: b"%d" % number * 100 for row in range(first, first + 30)}
            table.put_many(cells, "f", "c", cells.values())
            table.writer.flush()
            expected |= cells
        wait_until(lambda: len(table.writer.state.runs["f"]) == 1)
        kept = table.writer.state.runs["f"][0].url
        merged = {path.stat().st_ino for path in Path(kept).rglob("value.data/c/0")}
    assert len(before & merged) == 5
    assert {cell.row: cell.value for cell in CellTable.open(tmp_path).scan()} == expected
