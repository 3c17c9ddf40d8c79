import subprocess
import sys

import pytest

from mtflows import CellTable, MtflowsError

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
